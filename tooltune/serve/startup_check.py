"""The startup check, a smoke test that the engine applies the trained adapter correctly.

The server does not start if the adapter:

- has no effect or overflows, judged by the log probability of a greeting;
- has regressed: it now fails over half of at least four replayed requests that it passed in
  evaluation, and also over half of the replayed validation requests;
- has no such evaluation results, fails over half of the validation requests, and has more than
  twice the base model's loss.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from pydantic import BaseModel

from tooltune.engines.chat import ChatModel
from tooltune.engines.chat_types import ChatInput, PreparedRequest
from tooltune.engines.engine import Sampling
from tooltune.errors import InputError, StageError
from tooltune.formats.messages import OpenAIMessage
from tooltune.runs.cases import ExpectedCallSpec, split_conversation
from tooltune.runs.rows import OptionalDate, Row, has_rows, tokenize_prompt_and_reply
from tooltune.runs.run_directory import EVAL_RESULT_FILES
from tooltune.runs.toolsets import load_toolset
from tooltune.runs.trained import TrainedRun, check_adapter_applied
from tooltune.terminal import log_info
from tooltune.tools.matching import ExpectedCall, calls_match
from tooltune.tools.tool import Tool

_MAX_REPLAYED_CASES = 6
_MAX_CANDIDATE_CASES = 200
# Fewer cases are inconclusive, because an occasional output differs between engines.
_MIN_CONCLUSIVE_CASES = 4
# Added to the expected reply's length to get `max_tokens`, which bounds a runaway generation.
_EXTRA_REPLY_TOKENS = 24


class _StoredOutput(BaseModel):
    exact: bool
    text: str


class _StoredPrediction(BaseModel):
    """The fields of a line of `predictions.jsonl` that are needed to replay it."""

    messages: tuple[OpenAIMessage, ...]
    expected: list[ExpectedCallSpec]
    tuned: _StoredOutput
    tools: list[Any] | None = None
    today: OptionalDate = None


@dataclass(frozen=True)
class _ReplayCase:
    chat_input: ChatInput
    expected: Sequence[ExpectedCall]


@dataclass(frozen=True)
class _ReplayResult:
    correct_count: int
    replayed_count: int
    total_count: int

    @property
    def is_below_half(self) -> bool:
        return 2 * self.correct_count < self.total_count


def check_adapter(run: TrainedRun, chat_model: ChatModel) -> None:
    """Replay a few of the stored requests of `run` through `chat_model`, and log the result.

    A merged export has no adapter, and is not checked.

    Raises:
        StageError: If the adapter has no effect, or is clearly worse than it was in evaluation or
            than the base model.
    """
    if run.is_merged:
        return
    check_adapter_applied(chat_model.engine, chat_model.renderer)
    candidates = list(islice(_iter_correct_eval_cases(run), _MAX_CANDIDATE_CASES))
    evaluation = _replay_cases(chat_model, candidates)
    is_conclusive = evaluation.total_count >= _MIN_CONCLUSIVE_CASES
    if is_conclusive and not evaluation.is_below_half:
        log_info(
            f"Startup check: {evaluation.correct_count} of {evaluation.replayed_count} replayed "
            "evaluation requests are still correct"
        )
        return
    rows = _load_validation_call_rows(run)
    # Validation rows always store their tools and date, which stored predictions may lack.
    validation = _replay_cases(
        chat_model, [_create_replay_case(chat_model, row, tools) for row, tools in rows]
    )
    if is_conclusive and (validation.is_below_half or not validation.total_count):
        raise StageError(
            f"startup check failed: only {evaluation.correct_count} of {evaluation.total_count} "
            "requests that were correct in evaluation are still correct. Check that the engine "
            "has the run's base model and revision; if the adapter was changed, evaluate it again "
            f"with `tooltune eval {run.directory.path}`"
        )
    if validation.is_below_half and _has_twice_base_loss(chat_model, rows):
        raise StageError(
            f"startup check failed: only {validation.correct_count} of {validation.total_count} "
            "validation requests are correct, and the adapter has over twice the base model's "
            "loss. Check that the engine has the run's base model and revision, or train again"
        )
    if validation.total_count:
        log_info(
            f"Startup check: {validation.correct_count} of {validation.replayed_count} replayed "
            "validation requests are correct"
        )


def _has_twice_base_loss(chat_model: ChatModel, rows: Sequence[tuple[Row, list[Tool]]]) -> bool:
    base, tuned = check_adapter_applied(chat_model.engine, chat_model.renderer, rows)
    return tuned < 2 * base


def _load_validation_call_rows(run: TrainedRun) -> list[tuple[Row, list[Tool]]]:
    """Return a sample of the validation rows that have a tool call, truncated to end with it."""
    path = run.directory.get_split_file("validation")
    # Files with imported conversations are owner-only, and the server may run as another user.
    is_readable = os.access(path, os.R_OK) and has_rows(path)
    rows = run.directory.load_split("validation") if is_readable else {}
    call_rows = [
        (row, tools)
        for row, tools in rows.values()
        if any(message.calls for message in row.messages)
    ]
    return [
        (replace(row, messages=row.messages[: len(split_conversation(row.messages)[0]) + 1]), tools)
        for row, tools in _sample_evenly(call_rows)
    ]


def _iter_correct_eval_cases(run: TrainedRun) -> Iterator[_ReplayCase]:
    """Yield the evaluation cases in which the tuned model made the expected tool calls.

    Cases that expect no call are skipped, because a broken model passes them too.
    """
    path = run.directory.evaluation / EVAL_RESULT_FILES[0]
    if not os.access(path, os.R_OK):
        return
    with path.open("rb") as lines:
        for line in lines:
            # An invalid line says nothing about the adapter.
            with suppress(ValueError):
                case = _StoredPrediction.model_validate_json(line)
                tools = run.tools if case.tools is None else load_toolset(case.tools)
                names = {call.name for call in case.expected}
                if case.tuned.exact and names and names <= {tool.name for tool in tools}:
                    reply_length = len(run.renderer.tokenizer.encode(case.tuned.text))
                    sampling = Sampling(reply_length + _EXTRA_REPLY_TOKENS)
                    yield _ReplayCase(
                        ChatInput(case.messages, tools, sampling, today=case.today),
                        [ExpectedCall(call.name, call.arguments) for call in case.expected],
                    )


def _create_replay_case(chat_model: ChatModel, row: Row, tools: Sequence[Tool]) -> _ReplayCase:
    messages, expected = split_conversation(row.messages)
    _, reply_tokens = tokenize_prompt_and_reply(row, tools, chat_model.renderer)
    sampling = Sampling(len(reply_tokens) + _EXTRA_REPLY_TOKENS)
    return _ReplayCase(ChatInput(messages, tools, sampling, today=row.today), expected)


def _replay_cases(chat_model: ChatModel, cases: Sequence[_ReplayCase]) -> _ReplayResult:
    requests: list[PreparedRequest] = []
    expected_calls: list[Sequence[ExpectedCall]] = []
    for case in _sample_evenly(cases):
        # This engine's context length may be shorter than that of the evaluation engine.
        with suppress(InputError):
            requests.append(chat_model.prepare_request(case.chat_input))
            expected_calls.append(case.expected)
    # If the shorter half is correct, the rest cannot change the verdict, so startup skips it.
    order = sorted(range(len(requests)), key=lambda i: requests[i].request.sampling.max_tokens)
    half_count = (len(order) + 1) // 2
    correct_count = replayed_count = 0
    for indices in (order[:half_count], order[half_count:]):
        if correct_count < half_count:
            outputs = chat_model.generate_replies([requests[i] for i in indices], tuned=True)
            correct_count += sum(
                not output.cut_off and calls_match(output.reply.calls, expected_calls[indices[i]])
                for i, output in outputs
            )
            replayed_count += len(indices)
    return _ReplayResult(correct_count, replayed_count, len(requests))


def _sample_evenly[T](items: Sequence[T]) -> Sequence[T]:
    return items[:: max(len(items) // _MAX_REPLAYED_CASES, 1)][:_MAX_REPLAYED_CASES]
