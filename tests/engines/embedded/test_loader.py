"""Each architecture gets the fastest runner whose logits are those of transformers."""

import shutil
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch
import transformers
from huggingface_hub import constants as hub_constants
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from transformers.models.llama.modeling_llama import LlamaMLP

from tests.helpers.commands import ROOT, run_cli, write_json
from tests.helpers.devices import needs_int8
from tests.helpers.lora_models import (
    compute_reference_log_probs,
    create_lora_model,
    load_runner,
    make_token_ids,
)
from tooltune.engines.embedded import equivalence, fused_linear
from tooltune.engines.embedded.decoder_inspection import inspect_decoder
from tooltune.engines.embedded.engine import EmbeddedEngine
from tooltune.engines.embedded.fused_model_runner import FusedModelRunner
from tooltune.engines.embedded.loader import load_model
from tooltune.engines.embedded.packed_model_runner import PackedModelRunner
from tooltune.engines.embedded.stock_model_runner import StockModelRunner
from tooltune.engines.embedded.teacher_forcing import score_completions
from tooltune.engines.engine import Request, Sampling
from tooltune.formats.renderer import read_tokenizer
from tooltune.model.int8_linear import Int8Linear
from tooltune.model.loading import load_base_model
from tooltune.runs.trained import TrainedRun

CPU = torch.device("cpu")
PROMPT, COMPLETION = make_token_ids(30, 0), make_token_ids(10, 1)
RUNNERS = {
    **dict.fromkeys(["qwen3", "smollm3", "granite", "gemma4"], FusedModelRunner),
    "gemma4-multimodal": FusedModelRunner,
    "ministral3-multimodal": PackedModelRunner,
    "qwen3.5-multimodal": StockModelRunner,
    **dict.fromkeys(["ministral3", "olmo3"], PackedModelRunner),
    **dict.fromkeys(["qwen3.5", "lfm2.5", "lfm3"], StockModelRunner),
}


def assert_engine_matches_reference(directory, reference, expected_runner, adapter_directory):
    reference.save_pretrained(adapter_directory, save_embedding_layers=False)
    renderer = SimpleNamespace(tokenizer=read_tokenizer(directory), stop_ids=[1])
    engine = EmbeddedEngine(str(directory), None, "float32", False, adapter_directory, renderer)
    assert type(engine._model_runner) is expected_runner
    # Longer than the sliding window, and than the shortest prefix whose cache is copied.
    prompts = [make_token_ids(40, "prefix") + make_token_ids(seed + 1, seed) for seed in range(3)]
    requests = [Request(prompt, Sampling(4, top_logprobs=20), None) for prompt in prompts]
    for tuned in True, False:
        for index, tokens in engine.complete(requests, tuned=tuned):
            expected = compute_reference_log_probs(reference, prompts[index], list(tokens), tuned)
            for entry, row in zip(tokens.logprobs, expected, strict=True):
                ids, logprobs = zip(*entry.top_logprobs, strict=True)
                assert entry.token_id == row.argmax()
                assert logprobs == pytest.approx(row[list(ids)].tolist(), abs=1e-3)
        score = engine.compute_log_probability(prompts[index], list(tokens), tuned=tuned)
        assert score == pytest.approx(expected.max(-1).values.sum().item(), abs=1e-3)


def assert_loss_matches_reference(runner, reference, tolerance):
    [score] = score_completions(runner, [(PROMPT, COMPLETION)], tuned=True)
    log_probs = compute_reference_log_probs(reference, PROMPT, COMPLETION, tuned=True)
    expected = -log_probs[range(len(COMPLETION)), COMPLETION].sum().item()
    assert score.loss == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize("name", RUNNERS)
def test_log_probabilities_equal_transformers(name, tiny_model, tmp_path, capsys):
    reference = create_lora_model(tiny_model(name))
    assert_engine_matches_reference(tiny_model(name), reference, RUNNERS[name], tmp_path)
    assert ("Running transformers'" in capsys.readouterr().err) == (
        RUNNERS[name] is not FusedModelRunner
    )


@pytest.mark.parametrize(
    ("model_type", "options", "target_module"),
    [
        ("bloom", {"n_head": 2}, "query_key_value"),
        ("mamba", {"state_size": 4}, "x_proj"),
    ],
)
def test_model_without_standard_attention_takes_stock_path(
    model_type, options, target_module, tiny_model, tmp_path
):
    options = options | {"hidden_size": 16, "num_hidden_layers": 2, "initializer_range": 0.3}
    config = transformers.AutoConfig.for_model(model_type, vocab_size=740, **options)
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path)
    shutil.copy(tiny_model("smollm2") / "tokenizer.json", tmp_path)
    reference = create_lora_model(tmp_path, target_modules=[target_module])
    assert_engine_matches_reference(tmp_path, reference, StockModelRunner, tmp_path / "adapter")


def test_rounding_does_not_fail_the_proof_of_a_deep_model(monkeypatch):
    monkeypatch.setitem(equivalence._TOLERANCES, 4, 1e-4)
    config = transformers.Gemma4TextConfig(num_kv_shared_layers=12, attention_k_eq_v=True)
    spec = inspect_decoder(config, CPU)
    assert [layer.kv_layer for layer in spec.layers[-3:]] == [16, 16, 17]


@needs_int8
def test_fused_runner_is_refused_if_transformers_computes_something_else(
    tiny_model, tmp_path, monkeypatch, capsys
):
    stock_forward = LlamaMLP.forward
    monkeypatch.setattr(LlamaMLP, "forward", lambda self, x: 1.02 * stock_forward(self, x))
    monkeypatch.setattr(hub_constants, "HF_ASSETS_CACHE", tmp_path)
    model = load_model(str(tiny_model("smollm2")), None, "int8", False, None, CPU)
    assert type(model.runner) is PackedModelRunner
    assert "fused forward pass or int8: its logits have a relative" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "expected_runner"),
    [
        ({"use_rslora": True}, FusedModelRunner),
        ({"use_dora": True}, PackedModelRunner),
        ({"alpha_pattern": {"q_proj": 3}}, PackedModelRunner),
    ],
)
def test_adapter_options_are_applied(options, expected_runner, tiny_model):
    directory = tiny_model("smollm2")
    config = LoraConfig(r=4, target_modules=["q_proj"], init_lora_weights=False, **options)
    reference = get_peft_model(load_base_model(str(directory), None, torch.float32), config)
    runner = load_runner(directory, reference)
    assert type(runner) is expected_runner
    assert_loss_matches_reference(runner, reference, 1e-5)


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [("float32", 1e-6), pytest.param("int8", 0.02, marks=needs_int8)]
)
def test_bf16_checkpoint_with_biases(dtype, tolerance, tiny_model, tmp_path):
    weights_file = shutil.copytree(tiny_model("qwen2.5"), tmp_path / "model") / "model.safetensors"
    weights = {
        name: (torch.linspace(-1, 1, len(weight)) if name.endswith("bias") else weight).bfloat16()
        for name, weight in load_file(weights_file).items()
    }
    save_file(weights, weights_file, {"format": "pt"})
    reference = create_lora_model(weights_file.parent)
    runner = load_runner(weights_file.parent, reference, dtype)
    assert_loss_matches_reference(runner, reference, tolerance)


@needs_int8
def test_eval_runs_in_int8_with_embedded_engine_only(tiny_run, tmp_path, monkeypatch, capsys):
    call = Mock(wraps=Int8Linear)
    monkeypatch.setattr(fused_linear, "Int8Linear", call)
    case = {"messages": [{"role": "user", "content": "Hi"}], "expected": []}
    options = ["--int8", "--cases", write_json(tmp_path / "cases.json", [case])]
    assert run_cli("eval", tiny_run, *options, "--out", tmp_path / "eval") == 0
    assert call.called
    assert run_cli("serve", tiny_run, "--int8", "--print-command") == 2
    assert "--int8 requires the embedded engine" in capsys.readouterr().err


def test_serving_imports_no_training_library_once_architecture_is_proven(tiny_run):
    TrainedRun.open(tiny_run).embedded_engine()
    script = f"""
import sys
from pathlib import Path
import tooltune.cli.serve
from tooltune.runs.trained import TrainedRun
TrainedRun.open(Path({str(tiny_run)!r})).embedded_engine()
print({{"trl", "peft", "datasets", "accelerate", "transformers"}} & sys.modules.keys())
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, cwd=ROOT)
    assert result.stdout.strip() == b"set()", result.stderr
