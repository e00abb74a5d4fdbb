"""Evaluation targets: a local or hosted model, with its prompt and token limits."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from typing import Protocol

from tooltune.engines.chat import ChatModel
from tooltune.engines.chat_types import ChatInput, ChatOutput, PreparedRequest
from tooltune.engines.engine import Sampling
from tooltune.engines.hosted import HostedModel
from tooltune.errors import InputError, add_error_context
from tooltune.eval.prediction_cache import IndexedOutputs, PredictionCache
from tooltune.formats.messages import Message
from tooltune.formats.renderer import ToolsetCache
from tooltune.runs.cases import Case
from tooltune.runs.manifest import compute_digest
from tooltune.terminal import create_progress_bar
from tooltune.tools.tool import Tool

# A base model writes long text replies, and only calls are graded. So the first pass has a low
# token limit, and a reply that is truncated inside a call is generated again with a high one.
MAX_TEXT_TOKENS = 48
MAX_TEXT_TOKENS_FULL_EVAL = 192
MAX_CALL_TOKENS = 512
# A hosted model's reasoning tokens count toward its limit.
_MAX_HOSTED_TOKENS = 4096

FewShotExample = tuple[Message, Message]
"""A user message and its reply, inserted into the prompt as earlier turns."""


class EvalTarget(Protocol):
    """A model that can be evaluated."""

    def generate_outputs(self, cases: Sequence[Case], description: str) -> list[ChatOutput]:
        """Return an output for each of `cases`, in order. `description` labels the progress bar."""
        ...

    def measure_latency(self, case: Case, output: ChatOutput) -> float:
        """Return the seconds that it takes to generate `output` for `case` at batch size 1."""
        ...


@dataclass(frozen=True)
class LocalTarget:
    """The `EvalTarget` for a run's base model, or for its adapter if `tuned` is true."""

    chat_model: ChatModel
    tuned: bool
    few_shot_examples: tuple[FewShotExample, ...] = ()
    max_text_tokens: int = MAX_TEXT_TOKENS
    max_call_tokens: int = MAX_CALL_TOKENS
    cache: PredictionCache = field(default_factory=PredictionCache)
    fingerprint: str = ""
    """The result of `compute_model_fingerprint`, which is part of each cache key."""
    preamble_factor: int = 1
    """Multiplies `max_text_tokens` in a case that expects a call, which may follow the text."""

    def prepare_case(self, case: Case) -> PreparedRequest:
        """Render the request for `case`.

        The few-shot examples are omitted if they call a tool that the case does not offer.

        Raises:
            InputError: The prompt does not fit the context window.
        """
        tool_names = {tool.name for tool in case.tools}
        examples = self.few_shot_examples
        if any(call.name not in tool_names for _, reply in examples for call in reply.calls):
            examples = ()
        example_turns = [turn for example in examples for turn in example]
        start = 1 if case.messages[0].role == "system" else 0
        messages = (*case.messages[:start], *example_turns, *case.messages[start:])
        with add_error_context(f"case {case.id!r}"):
            return self.chat_model.prepare_request(
                ChatInput(messages, case.tools, Sampling(self.max_call_tokens), today=case.today)
            )

    def fits_context(self, cases: Sequence[Case]) -> bool:
        """Return whether each of `cases`, plus `max_call_tokens`, fits the context window."""
        try:
            requests = [self.prepare_case(case).request for case in cases]
        except InputError:
            return False
        return all(request.sampling.max_tokens == self.max_call_tokens for request in requests)

    def generate_outputs(self, cases: Sequence[Case], description: str) -> list[ChatOutput]:
        """Return an output for each of `cases`, in order. `description` labels the progress bar."""
        requests = list(map(self.prepare_case, cases))
        model_key = (self.fingerprint, self.tuned, self.chat_model.format, self.max_text_tokens)
        short_requests = [
            _limit_max_tokens(
                request, self.max_text_tokens * (self.preamble_factor if case.expected else 1)
            )
            for request, case in zip(requests, cases, strict=True)
        ]
        # Serializing the tools for every case would cost more than everything but inference.
        digests = ToolsetCache()
        request_keys = [
            (
                prepared.request,
                digests.get_or_compute(prepared.tools, partial(_hash_tools, prepared.tools)),
            )
            for prepared in requests
        ]
        outputs = self.cache.get_or_generate(
            (*model_key, self.preamble_factor),
            request_keys,
            lambda indices: self._generate_in_two_passes(
                [requests[index] for index in indices], [short_requests[index] for index in indices]
            ),
        )
        return _collect_outputs(outputs, len(cases), description)

    def measure_latency(self, case: Case, output: ChatOutput) -> float:
        """Return the seconds that it takes to generate `output` for `case` at batch size 1."""
        start = time.perf_counter()
        request = self.prepare_case(case)
        # A call's first decoding can be longer than the retry that `output` came from.
        request = request if output.reply.calls else _limit_max_tokens(request, output.reply_tokens)
        list(self.chat_model.generate_replies([request], tuned=self.tuned))
        return time.perf_counter() - start

    def _generate_in_two_passes(
        self, requests: Sequence[PreparedRequest], short_requests: Sequence[PreparedRequest]
    ) -> Iterator[tuple[int, ChatOutput]]:
        retry_indices = []
        for index, output in self.chat_model.generate_replies(short_requests, tuned=self.tuned):
            truncated_in_call = output.cut_off and output.reply.error
            if truncated_in_call and short_requests[index].request != requests[index].request:
                retry_indices.append(index)
            else:
                yield index, output
        retries = [requests[index] for index in retry_indices]
        for position, output in self.chat_model.generate_replies(retries, tuned=self.tuned):
            yield retry_indices[position], output


@dataclass(frozen=True)
class HostedTarget:
    """The `EvalTarget` for a model on an OpenAI-compatible server.

    It adds what the run's chat template adds for a local model: the system prompt and the date.
    """

    model: HostedModel
    system_prompt: str | None
    include_date: bool
    cache: PredictionCache

    def generate_outputs(self, cases: Sequence[Case], description: str) -> list[ChatOutput]:
        """Return an output for each of `cases`, in order. `description` labels the progress bar."""
        inputs = list(map(self._build_input, cases))
        outputs = self.cache.get_or_generate(
            (self.model.endpoint.url, self.model.name),
            list(map(_HostedRequestKey, inputs)),
            lambda indices: self.model.generate_replies([inputs[index] for index in indices]),
        )
        return _collect_outputs(outputs, len(cases), description)

    def measure_latency(self, case: Case, output: ChatOutput) -> float:
        """Return the seconds that one request for `case` takes. `output` is not used."""
        return self.model.measure_latency(self._build_input(case))

    def _build_input(self, case: Case) -> ChatInput:
        messages = case.messages
        if self.system_prompt and messages[0].role != "system":
            messages = (Message("system", self.system_prompt), *messages)
        today = (case.today or date.today()) if self.include_date else None
        return ChatInput(messages, list(case.tools), Sampling(_MAX_HOSTED_TOKENS), today=today)


@dataclass(frozen=True)
class _HostedRequestKey:
    """The cache key of a hosted request. Its repr is hashed, so the prefix is a stored format."""

    chat_input: ChatInput

    def __repr__(self) -> str:
        return "Question" + repr(self.chat_input).removeprefix(ChatInput.__qualname__)


def _hash_tools(tools: Sequence[Tool]) -> str:
    return compute_digest(ascii(tools))


def _limit_max_tokens(prepared: PreparedRequest, max_tokens: int) -> PreparedRequest:
    return replace(prepared, request=prepared.request.limit_max_tokens(max_tokens))


def _collect_outputs(outputs: IndexedOutputs, count: int, description: str) -> list[ChatOutput]:
    """Return `outputs` in index order, showing progress as they arrive."""
    if not count:
        return []
    outputs_by_index = {}
    with create_progress_bar(description, count, "cases") as bar:
        for index, output in outputs:
            outputs_by_index[index] = output
            bar.update()
    return [outputs_by_index[index] for index in range(count)]
