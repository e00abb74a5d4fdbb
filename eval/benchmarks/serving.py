"""Latency and throughput of the embedded engine, side by side with Ollama and transformers.

python -m eval.benchmarks.serving RUN [--cases FILE] [--only BACKEND ...]

Every backend gets the same prompts and decodes greedily, and none gets a prompt twice. `int8` and
`float32` are the embedded engine with the run's grammar, confidence and retries, called in-process
(`front_end` measures what HTTP adds). `ollama` has the merged weights as Q8_0. transformers runs in
fp32.
"""

import asyncio
import shutil
import statistics
import sys
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import cyclopts

from eval.benchmarks.ollama_peer import run_ollama_peer
from eval.benchmarks.peers import (
    TransformersEngine,
    load_run_in_fp32,
    load_shuffled_cases,
    run_in_subprocess,
)
from tooltune.engines.chat_types import ChatInput, ChatOutput
from tooltune.engines.engine import Sampling
from tooltune.formats.parser import parse
from tooltune.runs.cases import Case
from tooltune.runs.trained import TrainedRun
from tooltune.tools.matching import calls_match

CONCURRENCY, MAX_TOKENS = 16, 96
# The request count of each phase, in order. The "concurrent" phases have several clients, and come
# last, so that Ollama serves one client with one slot filled, and sixteen with all slots filled.
PHASE_SIZES = {"cold": 1, "warmup": 24, "sequential": 24, "concurrent warmup": 16, "concurrent": 64}
Backend = Literal["int8", "float32", "ollama", "generate", "generate_batch"]
PromptsByPhase = dict[str, list[list[int]]]


@dataclass(frozen=True)
class PhaseResult:
    """A phase's total `seconds`, its `completions`, and its per-request `latencies`, if any."""

    seconds: float
    completions: list[list[int]]
    latencies: list[float]


def main(
    run: Path,
    *,
    cases: Path | None = None,
    only: Annotated[tuple[Backend, ...], cyclopts.Parameter(consume_multiple=True)] = (
        "float32",
        "int8",
        "ollama",
    ),
) -> None:
    """Print throughput, latency and exact calls per backend and phase.

    Args:
        run: A trained run.
        cases: Real requests for the run's tools, instead of its generated test set.
        only: The backends to measure.
    """
    if "ollama" in only and not shutil.which("ollama"):
        sys.exit("The ollama backend requires ollama on PATH; choose others with --only.")
    trained = TrainedRun.open(run)
    cases_by_prompt = {
        tuple(trained.renderer.prompt(case.messages, case.tools, case.today)): case
        for case in load_shuffled_cases(trained, cases)
        if list(case.tools) == trained.tools
    }
    unique, required_count = list(map(list, cases_by_prompt)), sum(PHASE_SIZES.values())
    if len(unique) < required_count:
        sys.exit(f"Expected {required_count} unique cases with the run's tools, got {len(unique)}.")
    prompts = {phase: [unique.pop() for _ in range(size)] for phase, size in PHASE_SIZES.items()}
    backends: dict[Backend, tuple[Any, ...]] = {
        "int8": (_measure_embedded, run, prompts, cases_by_prompt, "int8"),
        "float32": (_measure_embedded, run, prompts, cases_by_prompt, "float32"),
        "ollama": (_measure_ollama, run, prompts),
        "generate": (_measure_generate, run, prompts),
        "generate_batch": (_measure_generate_batch, run, prompts),
    }
    for backend in only:
        for phase, result in run_in_subprocess(*backends[backend]).items():
            exact_count = sum(
                _is_exact(trained, cases_by_prompt[tuple(prompt)], completion)
                for prompt, completion in zip(prompts[phase], result.completions, strict=True)
            )
            line = f"{sum(map(len, result.completions)) / result.seconds:6.1f} tokens/s"
            line += f", {PHASE_SIZES[phase] / result.seconds:.2f} requests/s"
            if result.latencies:
                line += f", median latency {statistics.median(result.latencies):.3f} s"
            line += f", {exact_count}/{PHASE_SIZES[phase]} exact"
            print(f"{backend:15}{phase:18}{line}", flush=True)


def _is_exact(run: TrainedRun, case: Case, completion: list[int]) -> bool:
    text = run.renderer.decode(
        [token for token in completion if token not in run.renderer.stop_ids]
    )
    reply = parse(text, format=run.call_format, tools=run.tools)
    return not reply.error and calls_match(reply.calls, case.expected)


def _run_phases(
    generate: Callable[[list[int]], Awaitable[list[int]]], prompts: PromptsByPhase
) -> dict[str, PhaseResult]:
    """Run closed-loop clients, each of which sends its next request when the last one finishes."""

    async def run_phase(phase: str) -> PhaseResult:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(CONCURRENCY))
        semaphore, latencies = asyncio.Semaphore(CONCURRENCY if "concurrent" in phase else 1), []

        async def time_request(prompt: list[int]) -> list[int]:
            async with semaphore:
                request_start = time.perf_counter()
                completion = await generate(prompt)
                latencies.append(time.perf_counter() - request_start)
                return completion

        start = time.perf_counter()
        completions = await asyncio.gather(*map(time_request, prompts[phase]))
        return PhaseResult(time.perf_counter() - start, completions, latencies)

    return {phase: asyncio.run(run_phase(phase)) for phase in prompts}


def _measure_embedded(
    path: Path, prompts: PromptsByPhase, cases: dict[tuple[int, ...], Case], dtype: str
) -> dict[str, PhaseResult]:
    run = TrainedRun.open(path).with_dtype(dtype)
    model, sampling = run.create_chat_model(run.embedded_engine()), Sampling(MAX_TOKENS)

    async def generate(prompt: list[int]) -> list[int]:
        case = cases[tuple(prompt)]
        request = model.prepare_request(
            ChatInput(case.messages, run.tools, sampling, today=case.today)
        )
        *_, output = [event async for event in model.stream_reply(request, tuned=True)]
        assert isinstance(output, ChatOutput)
        return [entry.token_id for entry in output.logprobs]

    return _run_phases(generate, prompts)


def _measure_generate(path: Path, prompts: PromptsByPhase) -> dict[str, PhaseResult]:
    engine = TransformersEngine(load_run_in_fp32(path), tuned=True)

    async def generate(prompt: list[int]) -> list[int]:
        return list(engine.generate([prompt], MAX_TOKENS)[0])

    results = _run_phases(generate, {phase: prompts[phase] for phase in ("cold", "sequential")})
    start, batched = time.perf_counter(), prompts["concurrent"]
    batches = (
        batched[index : index + CONCURRENCY] for index in range(0, len(batched), CONCURRENCY)
    )
    completions = [tokens for batch in batches for tokens in engine.generate(batch, MAX_TOKENS)]
    return results | {"concurrent": PhaseResult(time.perf_counter() - start, completions, [])}


def _measure_generate_batch(path: Path, prompts: PromptsByPhase) -> dict[str, PhaseResult]:
    engine = TransformersEngine(load_run_in_fp32(path), tuned=True)
    engine.generate(prompts["cold"], 1)
    start = time.perf_counter()
    completions = engine.generate_batch(prompts["concurrent"], MAX_TOKENS, CONCURRENCY)
    return {"concurrent": PhaseResult(time.perf_counter() - start, completions, [])}


def _measure_ollama(path: Path, prompts: PromptsByPhase) -> dict[str, PhaseResult]:
    context_length = MAX_TOKENS + max(len(prompt) for phase in prompts.values() for prompt in phase)
    with run_ollama_peer(
        TrainedRun.open(path), CONCURRENCY, context_length, MAX_TOKENS
    ) as generate:
        return _run_phases(lambda prompt: asyncio.to_thread(generate, prompt), prompts)


if __name__ == "__main__":
    cyclopts.run(main)
