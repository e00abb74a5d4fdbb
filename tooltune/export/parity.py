"""The export parity check: whether an export makes the same tool calls as the adapter.

The adapter and the export answer the same requests. Calls match if their names, arguments and
order are equal, and any two text replies match. The check fails if a prompt has a different token
count than in training, if the adapter makes no call, or if over 5% of the replies differ.
"""

import json
import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum

from tooltune.engines.chat import ChatModel
from tooltune.engines.chat_types import ChatInput, ChatOutput
from tooltune.engines.engine import Sampling
from tooltune.errors import InputError
from tooltune.formats.call_format import CallFormat
from tooltune.formats.parser import parse
from tooltune.formats.reply import Reply
from tooltune.runs.cases import Case, split_conversation
from tooltune.runs.rows import SPLITS
from tooltune.runs.trained import TrainedRun
from tooltune.terminal import create_progress_bar
from tooltune.tools.arguments import order_parameters
from tooltune.tools.tool import Call, Tool

# Only calls are compared, so a text reply can be truncated early.
_MAX_TEXT_TOKENS = 32
_MAX_CALL_TOKENS = 256
# Rounding occasionally flips a near tie, and so does the absence of constrained decoding.
_MIN_MATCH_PERCENT = 95


@dataclass(frozen=True)
class ParitySample:
    """A request, with the adapter's reference outputs.

    Attributes:
        chat_input: The request.
        constrained_output: The output as evaluation and serving produce it.
        unconstrained_output: The output without tooltune's grammar, which no export has.
    """

    chat_input: ChatInput
    constrained_output: ChatOutput
    unconstrained_output: ChatOutput

    @property
    def max_tokens(self) -> int:
        """The number of tokens that the export may generate for this sample."""
        reply = self.constrained_output.reply
        return _MAX_CALL_TOKENS if reply.calls or reply.error else _MAX_TEXT_TOKENS


@dataclass(frozen=True)
class BackendOutput:
    """The `content`, parsed `calls` and `prompt_tokens` that an application receives."""

    content: str
    calls: Sequence[Call]
    prompt_tokens: int


Backend = Callable[[ParitySample], BackendOutput | None]
"""Runs a sample on the export. It returns None if the reply could not be parsed."""


class ParityStatus(StrEnum):
    """How an export's output compares with the adapter's. Each value completes "it returned"."""

    MATCH = "the adapter's calls"
    UNCONSTRAINED_MISMATCH = "something else, as the adapter does without tooltune's grammar"
    CALLS_AS_TEXT = "the adapter's calls, but as text and not as tool calls"
    ERROR = "an error, as it could not parse the reply"
    MISMATCH = "something else"


@dataclass(frozen=True)
class ParityReport:
    """The output and status of each sample on the backend `backend_name`."""

    backend_name: str
    samples: Sequence[ParitySample]
    outputs: Sequence[BackendOutput | None]
    statuses: Sequence[ParityStatus]

    @property
    def call_count(self) -> int:
        """The number of samples on which the adapter makes calls."""
        return sum(bool(sample.constrained_output.reply.calls) for sample in self.samples)

    @property
    def prompt_mismatch_count(self) -> int:
        """The number of samples whose prompt has a different token count in the export."""
        return sum(
            output is not None and sample.constrained_output.prompt_tokens != output.prompt_tokens
            for sample, output in zip(self.samples, self.outputs, strict=True)
        )

    def find_failure(self) -> str | None:
        """Return why the export fails the check, or None if it passes."""
        if self.prompt_mismatch_count:
            return "its prompt differs from the trained one"
        if not self.call_count:
            return "the adapter made no call on the samples, so no call was compared"
        match_count = self.statuses.count(ParityStatus.MATCH)
        if 100 * match_count < _MIN_MATCH_PERCENT * len(self.samples):
            return f"it differs from the adapter on over {100 - _MIN_MATCH_PERCENT}% of requests"
        return None

    def format_summary(self) -> str:
        """Return a summary for the model card. It has counts only: requests may be user text."""
        total, counts = len(self.samples), Counter(self.statuses)
        prompt_match_count = total - self.prompt_mismatch_count - counts[ParityStatus.ERROR]
        differences = "".join(
            f" On {counts[status]} it returned {status}."
            for status in ParityStatus
            if status != ParityStatus.MATCH and counts[status]
        )
        return (
            f"{self.backend_name} agreed with the adapter on {counts[ParityStatus.MATCH]} of "
            f"{total} sample requests, of which {self.call_count} have calls.{differences} "
            f"The prompt had as many tokens as in training on {prompt_match_count} of {total}."
        )


def select_cases(run: TrainedRun, count: int) -> list[Case]:
    """Return up to `count` rows of `run` as cases, held-out rows first.

    Training rows are valid too, because the reference is the adapter's output and not the label.

    Raises:
        InputError: `count` is positive, and the run has no rows.
    """
    cases: list[Case] = []
    for split in reversed(SPLITS):
        if len(cases) < count and run.directory.get_split_file(split).exists():
            rows = list(run.directory.load_split(split).values())
            for row, tools in random.Random(0).sample(rows, min(len(rows), count - len(cases))):
                cases.append(Case("", row.kind, *split_conversation(row.messages), tools))
    if count and not cases:
        raise InputError(
            f"{run.directory.data}: no conversations to check the export on; "
            f"`tooltune run {run.directory.recipe_file}` regenerates them"
        )
    return cases


def generate_reference_outputs(run: TrainedRun, cases: Sequence[Case]) -> list[ParitySample]:
    """Return a sample for each of `cases`, answered by `run`'s adapter in the embedded engine."""
    chat_inputs = [_create_chat_input(run, case) for case in cases]
    # An export decodes once, so a retry would count as a difference in its weights or template.
    model = replace(run.create_chat_model(run.embedded_engine()), retry_threshold=0)
    constrained = unconstrained = _generate_outputs(model, chat_inputs, "Running the adapter")
    if model.grammar:
        unconstrained = _generate_outputs(
            replace(model, grammar=False), chat_inputs, "Running the adapter without the grammar"
        )
    return list(map(ParitySample, chat_inputs, constrained, unconstrained))


def check_parity(
    samples: Sequence[ParitySample], backend: Backend, backend_name: str, format: str | CallFormat
) -> ParityReport:
    """Run `samples` on an export, and compare its outputs with the adapter's.

    Args:
        samples: The result of `generate_reference_outputs`.
        backend: Runs one sample on the export.
        backend_name: The name to use in the report.
        format: The run's call format, for finding calls that the backend left in the text.
    """
    outputs, statuses = [], []
    with create_progress_bar(f"Running {backend_name}", len(samples), "requests") as progress_bar:
        for sample in samples:
            outputs.append(output := backend(sample))
            statuses.append(_classify_output(sample, output, format))
            progress_bar.update()
    return ParityReport(backend_name, samples, outputs, statuses)


def _create_chat_input(run: TrainedRun, case: Case) -> ChatInput:
    trained = {tool.name: tool for tool in run.tools}
    tools = [trained[tool.name] for tool in case.tools if tool.name in trained] or case.tools
    offered = {tool.name: tool for tool in tools}
    messages = [
        replace(message, calls=tuple(_normalize_call(call, offered) for call in message.calls))
        for message in case.messages
    ]
    # The exported chat templates read the system date.
    return ChatInput(messages, tools, Sampling(_MAX_CALL_TOKENS), today=date.today())


def _normalize_call(call: Call, tools: Mapping[str, Tool]) -> Call:
    """Return an earlier call as Ollama re-encodes it, so that prompt lengths can be compared.

    Ollama sorts the keys of nested objects, and writes `2.0` as `2`.
    """

    def parse_float(text: str) -> float:
        return int(value) if (value := float(text)).is_integer() else value

    arguments = json.loads(json.dumps(call.arguments, sort_keys=True), parse_float=parse_float)
    order = order_parameters(tools[call.name]) if call.name in tools else []
    ordered = {name: arguments[name] for name in order if name in arguments}
    return replace(call, arguments=ordered | arguments)


def _generate_outputs(
    model: ChatModel, chat_inputs: Sequence[ChatInput], description: str
) -> list[ChatOutput]:
    outputs = {}
    with create_progress_bar(description, len(chat_inputs), "requests") as progress_bar:
        requests = list(map(model.prepare_request, chat_inputs))
        for index, output in model.generate_replies(requests, tuned=True):
            outputs[index] = output
            progress_bar.update()
    return [outputs[index] for index in range(len(chat_inputs))]


def _classify_output(
    sample: ParitySample, output: BackendOutput | None, format: str | CallFormat
) -> ParityStatus:
    if output is None:
        return ParityStatus.ERROR
    expected, unconstrained = sample.constrained_output.reply, sample.unconstrained_output.reply
    text_reply = parse(output.content, format=format, tools=sample.chat_input.tools)
    all_calls = [*output.calls, *text_reply.calls]
    if all_calls == list(expected.calls):
        if text_reply.calls:
            return ParityStatus.CALLS_AS_TEXT
        if expected.calls or _is_same_kind_of_text(text_reply, expected):
            return ParityStatus.MATCH
    if unconstrained.text != expected.text and (
        unconstrained.error or all_calls == list(unconstrained.calls)
    ):
        return ParityStatus.UNCONSTRAINED_MISMATCH
    return ParityStatus.MISMATCH


def _is_same_kind_of_text(actual: Reply, expected: Reply) -> bool:
    """A malformed call, or an empty reply where the server dropped one, is not a text reply."""
    has_same_error = bool(actual.error) == bool(expected.error)
    return has_same_error and bool(actual.content) == bool(expected.content)
