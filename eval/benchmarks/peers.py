"""The transformers baseline and the case loading of the serving and scoring benchmarks."""

import random
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from tooltune.runs.cases import Case, load_held_out_cases, read_cases
from tooltune.runs.trained import TrainedRun


def run_in_subprocess[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    """Return `function(*arguments)` from a new process, which shares no thread or cache."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def load_run_in_fp32(path: Path, grammar: bool = False) -> TrainedRun:
    run = TrainedRun.open(path)
    changes = {"dtype": "float32", "load_in_4bit": False, "grammar": grammar}
    return replace(run, recipe=run.recipe.model_copy(update=changes))


def load_shuffled_cases(run: TrainedRun, path: Path | None) -> list[Case]:
    cases = read_cases(path, run.tools) if path else load_held_out_cases(run.directory)
    random.Random(0).shuffle(cases)
    return cases


class TransformersEngine:
    """The run's base and adapter in stock transformers and PEFT, decoding greedily."""

    def __init__(self, run: TrainedRun, tuned: bool) -> None:
        import torch
        from peft import PeftModel

        from tooltune.model.hardware import get_default_device
        from tooltune.model.loading import load_base_model

        name, revision = run.recipe.model_name_or_path, run.recipe.model_revision
        self._base = load_base_model(name, revision, torch.float32, get_default_device())
        adapter = run.directory.adapter
        self._model = PeftModel.from_pretrained(self._base, adapter) if tuned else self._base
        self._stop_token_ids = list(run.renderer.stop_ids)

    def generate(self, prompts: Sequence[list[int]], max_tokens: int) -> list[list[int]]:
        """Generate up to `max_tokens` for each of `prompts`, in one left-padded batch."""
        import torch

        width, device = max(map(len, prompts)), self._base.device
        ids = torch.tensor(
            [[0] * (width - len(prompt)) + prompt for prompt in prompts], device=device
        )
        mask = torch.tensor([[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts])
        output = self._model.generate(
            input_ids=ids,
            attention_mask=mask.to(device),
            generation_config=self._build_greedy_config(max_tokens),
        )
        return [list(self._truncate_after_stop(row)) for row in output[:, width:].tolist()]

    def generate_batch(
        self, prompts: Sequence[list[int]], max_tokens: int, max_batch_size: int
    ) -> list[list[int]]:
        """Generate with continuous batching, in pages small enough to share the prompt prefix."""
        from transformers import ContinuousBatchingConfig

        config = ContinuousBatchingConfig(
            page_size=32,
            num_blocks=1024,
            max_batch_tokens=512,
            max_requests_per_batch=max_batch_size,
        )
        outputs = self._base.generate_batch(
            list(prompts), self._build_greedy_config(max_tokens), config
        )
        replies = {tuple(output.prompt_ids): output.generated_tokens for output in outputs.values()}
        return [replies[tuple(prompt)] for prompt in prompts]

    def _build_greedy_config(self, max_tokens: int) -> Any:
        from transformers import GenerationConfig

        return GenerationConfig(
            max_new_tokens=max_tokens,
            do_sample=False,
            repetition_penalty=1.0,
            eos_token_id=self._stop_token_ids,
            pad_token_id=self._stop_token_ids[0],
        )

    def _truncate_after_stop(self, tokens: list[int]) -> Iterator[int]:
        for token in tokens:
            yield token
            if token in self._stop_token_ids:
                return
