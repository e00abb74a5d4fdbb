"""Evaluation throughput: the embedded engine against batched `generate` in transformers.

python -m eval.benchmarks.scoring RUN [--cases FILE] [--count N]

Both decode greedily in fp32, without a grammar, from a cold cache. Model loading is not timed.
"""

import time
from pathlib import Path

import cyclopts

from eval.benchmarks.peers import (
    TransformersEngine,
    load_run_in_fp32,
    load_shuffled_cases,
    run_in_subprocess,
)
from tooltune.engines.chat_types import ChatInput
from tooltune.engines.engine import Sampling
from tooltune.runs.cases import Case

# The token limit of the first pass of a quick evaluation.
MAX_TOKENS = 48
TimedTexts = tuple[float, list[str]]


def main(
    run: Path, *, cases: Path | None = None, count: int | None = None, batch: int = 16
) -> None:
    """Print each engine's time for the tuned and the base model, and how many replies match.

    Args:
        run: A trained run, which is not modified.
        cases: A case file. By default, the run's test split.
        count: Use a random subset of this size, the same for both engines.
        batch: The batch size for transformers.
    """
    eval_cases = load_shuffled_cases(load_run_in_fp32(run), cases)[:count]
    totals = [0.0, 0.0]
    for model in ("tuned", "base"):
        embedded_seconds, texts = run_in_subprocess(
            _time_embedded_engine, run, eval_cases, model == "tuned"
        )
        reference_seconds, expected = run_in_subprocess(
            _time_transformers, run, eval_cases, model == "tuned", batch
        )
        match_count = sum(a == b for a, b in zip(texts, expected, strict=True))
        timings = _format_timings(model, embedded_seconds, reference_seconds)
        print(f"{timings}, {match_count}/{len(eval_cases)} identical", flush=True)
        totals = [totals[0] + embedded_seconds, totals[1] + reference_seconds]
    print(_format_timings("both", *totals))


def _format_timings(model: str, embedded_seconds: float, reference_seconds: float) -> str:
    return (
        f"{model}: embedded {embedded_seconds:.1f} s, transformers {reference_seconds:.1f} s, "
        f"speedup {reference_seconds / embedded_seconds:.1f}x"
    )


def _time_embedded_engine(path: Path, cases: list[Case], tuned: bool) -> TimedTexts:
    run = load_run_in_fp32(path)
    chat = run.create_chat_model(run.embedded_engine())
    start, sampling = time.perf_counter(), Sampling(MAX_TOKENS)
    inputs = (ChatInput(case.messages, case.tools, sampling, today=case.today) for case in cases)
    outputs = dict(chat.generate_replies(list(map(chat.prepare_request, inputs)), tuned=tuned))
    return time.perf_counter() - start, [outputs[index].reply.text for index in range(len(cases))]


def _time_transformers(path: Path, cases: list[Case], tuned: bool, batch: int) -> TimedTexts:
    run = load_run_in_fp32(path)
    engine, renderer = TransformersEngine(run, tuned), run.renderer
    start, texts = time.perf_counter(), {}
    prompts = [renderer.prompt(case.messages, case.tools, case.today) for case in cases]
    # Sorting by length minimizes padding.
    order = sorted(range(len(cases)), key=lambda index: len(prompts[index]))
    for offset in range(0, len(order), batch):
        indices = order[offset : offset + batch]
        replies = engine.generate([prompts[index] for index in indices], MAX_TOKENS)
        for index, reply in zip(indices, replies, strict=True):
            texts[index] = renderer.decode([id for id in reply if id not in renderer.stop_ids])
    return time.perf_counter() - start, [texts[index] for index in range(len(cases))]


if __name__ == "__main__":
    cyclopts.run(main)
