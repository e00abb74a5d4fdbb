"""Grading of one reply against one case: error type, tool choices and per-argument correctness."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any

from tooltune.engines.chat_types import ChatOutput
from tooltune.eval.summary import TUNED
from tooltune.formats.reply import Reply
from tooltune.runs.cases import Case
from tooltune.tools.error_types import ErrorType, classify_error
from tooltune.tools.matching import ExpectedCall
from tooltune.tools.tool import Call, Tool
from tooltune.tools.words import split_normalized_words

# The labels of the confusion matrix that are not tool names. Both are stored in `summary.json`.
NO_CALL, BROKEN = "(no call)", "(broken)"
CLARIFY_KIND = "clarify"
"""The kind of a case whose correct reply asks for a missing value."""

_CallPair = tuple[ExpectedCall | None, Call | None]


@dataclass(frozen=True)
class ArgumentGrade:
    """The grade of an argument that was expected, predicted or both.

    An optional argument counts as `expected` only if it was predicted correctly, so omitting it
    does not lower recall.
    """

    tool: str
    name: str
    expected: bool
    predicted: bool
    correct: bool


@dataclass(frozen=True)
class ReplyGrade:
    """The grade of one reply. `error_type` is None for an exact match."""

    error_type: ErrorType | None
    tool_pairs: list[tuple[str, str]]
    """The expected and the predicted tool name of each aligned pair of calls."""
    arguments: list[ArgumentGrade]


@dataclass(frozen=True)
class Prediction:
    """A case with each model's output, keyed by model name: one line of `predictions.jsonl`."""

    case: Case
    outputs: dict[str, ChatOutput]
    seen_in_training: bool = False
    """Whether the training data contains the same request."""

    @cached_property
    def grades(self) -> dict[str, ReplyGrade]:
        """The grade of each output, keyed by model name."""
        return {
            model: grade_reply(output.reply, self.case) for model, output in self.outputs.items()
        }

    def is_exact_match(self, model: str) -> bool:
        """Return whether `model` made exactly the expected calls."""
        return self.grades[model].error_type is None

    def to_json(self, default_tools: Sequence[Tool]) -> dict[str, Any]:
        """Return the stored line, which lists the case's tools unless they are `default_tools`."""
        optional = {"family": self.case.family, "seen_in_training": self.seen_in_training}
        return {
            **self.case.to_json(default_tools),
            **{key: value for key, value in optional.items() if value},
            **{model: self._serialize_output(model) for model in self.outputs},
        }

    def _serialize_output(self, model: str) -> dict[str, Any]:
        output = self.outputs[model]
        reply = output.reply
        confidence = {"confidence": reply.confidence, "confidence_features": output.features}
        return {
            "content": reply.content,
            "calls": [{"name": call.name, "arguments": call.arguments} for call in reply.calls],
            "error": reply.error and {"kind": reply.error.kind, "message": reply.error.message},
            "text": reply.text,
            "cut_off": output.cut_off,
            "exact": self.is_exact_match(model),
            "fault": self.grades[model].error_type,
            "prompt_tokens": output.prompt_tokens,
            "reply_tokens": output.reply_tokens,
            **(confidence if model == TUNED else {}),
        }


@dataclass(frozen=True)
class CheckOutput:
    """A model's text in an episode or on a forgetting probe, and whether it passed."""

    correct: bool
    text: str


@dataclass(frozen=True)
class CheckResult:
    """An episode or a forgetting probe, with each model's output keyed by model name."""

    case: Case
    expected: str
    """A description of a passing output, for the report."""
    outputs: dict[str, CheckOutput]


def classify_reply(reply: Reply, case: Case) -> ErrorType | None:
    """Return the error type of `reply` on `case`, or None for an exact match."""
    return classify_error(
        reply.calls,
        case.expected,
        parse_error_kind=reply.error.kind if reply.error else None,
        expects_question=case.kind == CLARIFY_KIND,
    )


def grade_reply(reply: Reply, case: Case) -> ReplyGrade:
    """Align the calls of `reply` with those that `case` expects, and return their grade."""
    pairs = align_calls(case.expected, reply.calls)
    missing_call_label = BROKEN if reply.error else NO_CALL
    tool_pairs = [
        (expected.name if expected else NO_CALL, call.name if call else missing_call_label)
        for expected, call in pairs or [(None, None)]
    ]
    arguments = []
    for expected, call in pairs:
        if expected and call and expected.name != call.name:
            arguments += _grade_arguments(expected, None) + _grade_arguments(None, call)
        else:
            arguments += _grade_arguments(expected, call)
    return ReplyGrade(classify_reply(reply, case), tool_pairs, arguments)


def contains_value(text: str, value: str) -> bool:
    """Return whether `text` contains `value` at word boundaries.

    Letter case, punctuation and thousands separators are ignored. A Korean particle may follow the
    value, and a unit may follow a number.
    """
    text, value = (
        " ".join(split_normalized_words(re.sub(r"(?<=\d),(?=\d{3}\b)", "", string)))
        for string in (text, value)
    )
    continuation = r"\d" if value[-1:].isdigit() else r"[a-z\d]"
    return bool(value and re.search(rf"(?<![a-z\d]){re.escape(value)}(?!{continuation})", text))


def align_calls(expected_calls: Sequence[ExpectedCall], calls: Sequence[Call]) -> list[_CallPair]:
    """Pair predicted with expected calls by maximum-weight bipartite matching."""
    if min(len(expected_calls), len(calls)) == 0 or len(expected_calls) == len(calls) == 1:
        return list(zip_longest(expected_calls, calls))
    from scipy.optimize import linear_sum_assignment

    weights = [
        [_compute_similarity(expected, call) for call in calls] for expected in expected_calls
    ]
    rows, columns = (indices.tolist() for indices in linear_sum_assignment(weights, maximize=True))
    return [
        *((expected_calls[row], calls[column]) for row, column in zip(rows, columns, strict=True)),
        *((expected, None) for row, expected in enumerate(expected_calls) if row not in rows),
        *((None, call) for column, call in enumerate(calls) if column not in columns),
    ]


def _compute_similarity(expected: ExpectedCall, call: Call) -> float:
    """Return 0 for different tools, and otherwise 1 plus the ratio of correct arguments."""
    if expected.name != call.name:
        return 0
    grades = _grade_arguments(expected, call)
    return 1 + (sum(grade.correct for grade in grades) / len(grades) if grades else 1)


def _grade_arguments(expected: ExpectedCall | None, call: Call | None) -> list[ArgumentGrade]:
    tool = expected.name if expected else call.name if call else ""
    accepted_values = expected.arguments if expected else {}
    grades = []
    for name in {**accepted_values, **(call.arguments if call else {})}:
        correct = bool(expected and call and expected.accepts_argument(name, call))
        predicted = bool(call and call.arguments.get(name) is not None)
        required = None not in accepted_values.get(name, [None])
        if required or predicted:
            grades.append(ArgumentGrade(tool, name, required or correct, predicted, correct))
    return grades
