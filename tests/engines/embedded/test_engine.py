"""The embedded engine's public interface: concurrency, error isolation and numerical parity."""

import asyncio
import gc
import threading
import weakref
from contextlib import aclosing
from dataclasses import replace

import pytest
import torch
from llguidance import LLMatcher

from tests.helpers.devices import DEVICES
from tests.helpers.lora_models import TARGET_MODULES, compute_reference_log_probs, create_lora_model
from tooltune.engines.embedded import engine as engine_module
from tooltune.engines.embedded import kv_cache, transformers_model
from tooltune.engines.embedded.engine import EmbeddedEngine
from tooltune.engines.embedded.scheduler import MAX_NUM_SEQS
from tooltune.engines.engine import Request, Sampling
from tooltune.errors import InputError, StageError
from tooltune.formats.detection import read_model_family
from tooltune.formats.renderer import Renderer, read_tokenizer
from tooltune.model.loading import load_base_model

PROMPT = list(range(400, 440))
LONG_REQUEST = Request(PROMPT, Sampling(4000, temperature=1), "start: /[0-9]{9000}/")
TIMEOUT_SECONDS = 300


def create_engine(
    directory, adapter_directory, peft_model=None, dtype="float32", load_in_4bit=False
):
    peft_model = peft_model or create_lora_model(directory)
    peft_model.save_pretrained(adapter_directory, save_embedding_layers=False)
    tokenizer = read_tokenizer(directory)
    renderer = Renderer(tokenizer, read_model_family(directory, tokenizer), "")
    return EmbeddedEngine(str(directory), None, dtype, load_in_4bit, adapter_directory, renderer)


@pytest.fixture(scope="module")
def engine(tiny_model, tmp_path_factory):
    return create_engine(tiny_model("gemma3"), tmp_path_factory.mktemp("adapter"))


async def collect_stream(engine, request, tuned=True):
    return [token async for tokens in engine.stream(request, tuned=tuned) for token in tokens]


def test_concurrent_streams_match_complete(engine):
    requests = [
        Request([*PROMPT, 300 + seed], Sampling(4, temperature=seed % 2, seed=seed), None)
        for seed in range(MAX_NUM_SEQS + 5)
    ]

    async def stream_concurrently():
        streams = [
            collect_stream(engine, request, tuned)
            for tuned in (False, True)
            for request in requests
        ]
        return await asyncio.gather(*streams)

    base, tuned = (dict(engine.complete(requests, tuned=tuned)) for tuned in (False, True))
    assert base != tuned
    expected = [outputs[index] for outputs in (base, tuned) for index in sorted(outputs)]
    assert asyncio.run(stream_concurrently()) == expected


def test_long_request_does_not_block_others_and_aborts_when_closed(engine):
    async def run_requests():
        async with aclosing(engine.stream(LONG_REQUEST, tuned=False)) as long_stream:
            assert await anext(long_stream)
            assert await collect_stream(engine, Request(PROMPT, Sampling(3), None))
            assert engine._thread._scheduler.has_unfinished_requests

    asyncio.run(run_requests())
    # The engine thread runs tasks in order, so a scheduler step runs between these two.
    for _ in range(2):
        engine.compute_log_probability(PROMPT, [1], tuned=True)
    assert not engine._thread._scheduler.has_unfinished_requests


@pytest.mark.parametrize(
    ("invalid_request", "expected_message"),
    [
        (Request(PROMPT, Sampling(3), "start: nothing"), "cannot compile a grammar"),
        (Request([10**6], Sampling(3), None), "token ids"),
        (Request([], Sampling(3), None), "token ids"),
        (Request(PROMPT * 200, Sampling(3), None), "context length of 4096"),
    ],
)
def test_invalid_request_does_not_affect_others(invalid_request, expected_message, engine):
    valid_request = Request(PROMPT, Sampling(10), None)

    async def run_requests():
        streams = collect_stream(engine, valid_request), collect_stream(engine, invalid_request)
        return await asyncio.gather(*streams, return_exceptions=True)

    completion, error = asyncio.run(run_requests())
    assert [(0, completion)] == list(engine.complete([valid_request], tuned=True))
    assert isinstance(error, InputError)
    assert expected_message in str(error)


def test_slow_grammar_compilation_does_not_block_other_requests(engine, monkeypatch):
    compilation_started, fast_request_done = threading.Event(), threading.Event()

    def compile_grammar(tokenizer, grammar, **options):
        if "slow" in grammar:
            compilation_started.set()
            assert fast_request_done.wait(TIMEOUT_SECONDS)
        return LLMatcher(tokenizer, grammar, **options)

    async def run_requests():
        slow_request = Request(PROMPT, Sampling(9), 'start: "slow"')
        slow_task = asyncio.create_task(collect_stream(engine, slow_request))
        await asyncio.to_thread(compilation_started.wait, TIMEOUT_SECONDS)
        assert await collect_stream(engine, Request(PROMPT, Sampling(9), 'start: "quick"'))
        fast_request_done.set()
        assert await slow_task

    monkeypatch.setattr("tooltune.engines.embedded.sampler.LLMatcher", compile_grammar)
    asyncio.run(run_requests())


def test_shutdown_fails_running_requests_and_releases_thread_and_model(tiny_model, tmp_path):
    threads_before = set(threading.enumerate())
    engine = create_engine(tiny_model("gemma3"), tmp_path)

    async def shut_down_while_streaming(engine):
        async for _ in engine.stream(LONG_REQUEST, tuned=True):
            # The interpreter does this to every executor at exit.
            engine._thread._executor.shutdown()

    with pytest.raises(StageError, match="exiting"):
        asyncio.run(shut_down_while_streaming(engine))
    model_runner = weakref.ref(engine._model_runner)
    del engine
    gc.collect()
    assert model_runner() is None
    new_threads = set(threading.enumerate()) - threads_before
    assert not [thread for thread in new_threads if thread.name.startswith("tooltune")]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("target_modules", "dtype", "load_in_4bit", "tolerance"),
    [
        (TARGET_MODULES, "float32", False, 1e-3),
        (TARGET_MODULES, "bfloat16", False, 0.3),
        (TARGET_MODULES, "float32", True, 1e-3),
        (["lm_head", "q_proj"], "float32", False, 1e-3),
    ],
)
@pytest.mark.filterwarnings("ignore:.*tie_word_embeddings")
def test_completions_and_log_probabilities_match_peft(
    target_modules, dtype, load_in_4bit, tolerance, device, tiny_model, tmp_path, monkeypatch
):
    monkeypatch.setattr(engine_module, "get_default_device", lambda: torch.device(device))
    directory, torch_dtype = tiny_model("gemma3"), getattr(torch, dtype)
    reference = create_lora_model(directory, device, target_modules, torch_dtype, load_in_4bit)
    engine = create_engine(directory, tmp_path, reference, dtype, load_in_4bit)
    for tuned in (True, False, True):
        [(_, completion)] = engine.complete([Request(PROMPT, Sampling(5), None)], tuned=tuned)
        expected = compute_reference_log_probs(reference, PROMPT, completion, tuned)
        sampled = expected[range(len(completion)), completion]
        assert (expected.max(-1).values - sampled).max() <= tolerance
        assert engine.compute_log_probability(PROMPT, completion, tuned=tuned) == pytest.approx(
            sampled.sum().item(), abs=tolerance
        )


def test_logprobs_ignore_grammar_and_temperature(engine, tiny_model):
    sampling = Sampling(6, temperature=0.5, seed=0, top_logprobs=3)
    [(_, tokens)] = engine.complete([Request(PROMPT, sampling, "start: /[0-9]{9}/")], tuned=True)
    reference = create_lora_model(tiny_model("gemma3"))
    expected = compute_reference_log_probs(reference, PROMPT, list(tokens), tuned=True)
    for entry, row in zip(tokens.logprobs, expected, strict=True):
        top = row.topk(3)
        assert entry.logprob == pytest.approx(row[entry.token_id].item(), abs=1e-3)
        assert dict(entry.top_logprobs) == pytest.approx(
            dict(zip(top.indices.tolist(), top.values.tolist(), strict=True)), abs=1e-3
        )


def test_reply_prefix_continues_the_grammar_and_counts_toward_max_tokens(engine):
    request = Request(PROMPT, Sampling(6), "start: /a[0-9]{40}/")
    [(_, tokens)] = engine.complete([request], tuned=True)
    prefixed = [replace(request, reply_prefix=tuple(ids)) for ids in (tokens[:2], tokens[1:3])]
    results = dict(engine.complete(prefixed, tuned=True))
    assert results[0] == tokens[2:]
    assert len(results[1]) == 1


@pytest.mark.gpu
def test_cpu_offload_does_not_change_completion(tiny_model, tmp_path, monkeypatch):
    directory, requests = tiny_model("gemma3"), [Request(PROMPT, Sampling(20), None)]
    expected = list(create_engine(directory, tmp_path).complete(requests, tuned=False))
    device_map = {f"model.{name}": 0 for name in ["embed_tokens", "rotary_emb", "layers.0", "norm"]}
    device_map |= {"model.layers.1": "cpu", "lm_head": 0}
    monkeypatch.setattr(kv_cache, "_MAX_WEIGHT_MEMORY_RATIO", 0)
    monkeypatch.setattr(
        transformers_model, "load_base_model", lambda *args: load_base_model(*args[:3], device_map)
    )
    assert list(create_engine(directory, tmp_path).complete(requests, tuned=False)) == expected
