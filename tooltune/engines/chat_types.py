"""The input, the prepared request and the output of one chat reply."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from tooltune.confidence.features import Features
from tooltune.engines.engine import Request, Sampling, TokenLogprob
from tooltune.formats.messages import Message
from tooltune.formats.reply import Reply, ReplyError
from tooltune.tools.tool import Tool

_TRUNCATION_ERROR = ReplyError(
    "truncated", "the reply was truncated at the token limit, so calls may be missing"
)


@dataclass(frozen=True)
class ChatInput:
    """A conversation to reply to, with its decoding options.

    Attributes:
        messages: The conversation so far.
        tools: The tools that the prompt lists, whichever of them may be called.
        sampling: The sampling parameters.
        calls: OpenAI's `tool_choice` mode.
        only_tool: The only tool that may be called, as in a named `tool_choice`.
        parallel: OpenAI's `parallel_tool_calls`.
        today: The date for a chat template that includes one.
        allowed_tools: The names of the tools that may be called. None allows all of them.
        content_grammar: The llguidance grammar of a reply in which no calls are parsed, or None.
    """

    messages: Sequence[Message]
    tools: Sequence[Tool]
    sampling: Sampling
    calls: Literal["auto", "none", "required"] = "auto"
    only_tool: str | None = None
    parallel: bool = True
    today: date | None = None
    allowed_tools: frozenset[str] | None = None
    content_grammar: str | None = None

    def get_callable_tools(self) -> list[Tool]:
        """Return the tools that `calls`, `only_tool` and `allowed_tools` permit."""
        return [
            tool
            for tool in (() if self.calls == "none" else self.tools)
            if self.only_tool in (None, tool.name)
            and (self.allowed_tools is None or tool.name in self.allowed_tools)
        ]


@dataclass(frozen=True)
class PreparedRequest:
    """A tokenized `ChatInput`.

    Attributes:
        request: The engine request. Evaluation lowers its `max_tokens` to cut text short.
        tools: The tools that the reply may call.
        chat_input: The original input.
        max_call_tokens: The original `max_tokens`, which applies to retried calls.
    """

    request: Request
    tools: Sequence[Tool]
    chat_input: ChatInput
    max_call_tokens: int


@dataclass(frozen=True)
class ChatOutput:
    """A parsed reply and its token counts. The field names are keys of `unfinished.jsonl`.

    Attributes:
        reply: The parsed reply. If it is truncated, an error replaces its calls, because the list
            of calls may be incomplete.
        cut_off: Whether generation was truncated at `max_tokens`.
        prompt_tokens: The number of tokens in the prompt.
        reply_tokens: The number of generated tokens.
        logprobs: Each generated token with its log-probability, including the stop token. Empty
            if the model reports none.
        features: What `reply.confidence` was computed from. None if the reply has an error or could
            not call a tool, or if `logprobs` is empty.
        stop_sequence: The stop sequence that ended the reply, or None.
    """

    reply: Reply
    cut_off: bool
    prompt_tokens: int
    reply_tokens: int
    logprobs: tuple[TokenLogprob, ...] = ()
    features: Features | None = None
    stop_sequence: str | None = None

    @property
    def logprob(self) -> float:
        """The total log-probability of the generated tokens."""
        return sum(entry.logprob for entry in self.logprobs)

    def __post_init__(self) -> None:
        if self.cut_off and self.reply.calls:
            reply = replace(self.reply, calls=(), error=_TRUNCATION_ERROR)
            object.__setattr__(self, "reply", reply)
