"""The chat completion request that every API is translated to, its output, and corrections."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, BeforeValidator, Field, ValidationInfo, field_validator

from tooltune.engines.chat_types import ChatInput
from tooltune.engines.engine import Sampling
from tooltune.errors import InputError
from tooltune.formats.messages import Message, OpenAIMessage
from tooltune.formats.reply import ReplyError
from tooltune.runs.failures import FAILURE_LOG_VERSION, FailureRecord, parse_failure
from tooltune.runs.rows import OptionalDate
from tooltune.serve.request_fields import (
    MAX_MESSAGES,
    RequestFields,
    StopSequences,
    TopLogprobCount,
)
from tooltune.serve.response_format import ResponseFormat
from tooltune.tools.tool import Tool

DEFAULT_MAX_TOKENS = 1024
_MessageList = Annotated[list[OpenAIMessage], Field(min_length=1, max_length=MAX_MESSAGES)]


class _FunctionName(BaseModel):
    name: str


class _NamedTool(BaseModel):
    function: _FunctionName


class _AllowedTools(BaseModel):
    mode: Literal["auto", "required"]
    tools: list[_NamedTool]


class _ToolChoice(BaseModel):
    mode: Literal["auto", "none", "required"] = "auto"
    function: _FunctionName | None = None
    allowed_tools: _AllowedTools | None = None


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


def _normalize_tool_choice(choice: Any) -> Any:
    if choice in (None, "auto", "none", "required"):
        return {"mode": choice or "auto"}
    if isinstance(choice, dict) and (choice.get("function") or choice.get("allowed_tools")):
        return choice | {"mode": "required"}
    raise ValueError('expected "auto", "none", "required", a function or allowed_tools')


class ChatCompletionRequest(RequestFields):
    """The body of `POST /v1/chat/completions`.

    Fields that OpenAI's API does not define are ignored, because clients add other servers' fields.
    """

    allows_unknown_fields = True
    inert_fields = (
        *("prediction", "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"),
        *("metadata", "safety_identifier", "service_tier", "store", "user"),
    )
    neutral_values: ClassVar = {
        "frequency_penalty": (0,),
        "presence_penalty": (0,),
        "logit_bias": ({},),
        "modalities": (["text"],),
        "reasoning_effort": ("none",),
        "verbosity": ("medium",),
        "function_call": ("none", "auto"),
        **dict.fromkeys(("audio", "moderation", "web_search_options"), ()),
    }

    model: str
    messages: _MessageList
    tools: list[Any] | None = None
    tool_choice: Annotated[_ToolChoice, BeforeValidator(_normalize_tool_choice)] = _ToolChoice()
    parallel_tool_calls: bool | None = None
    max_tokens: int | None = Field(None, gt=0)
    max_completion_tokens: int | None = Field(None, gt=0)
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)
    seed: int | None = Field(None, ge=-(2**63), lt=2**63)
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    n: Literal[1] | None = None
    stop: StopSequences = Field([])
    response_format: ResponseFormat | None = None
    logprobs: bool | None = None
    top_logprobs: TopLogprobCount | None = None
    functions: list[Any] | None = None

    @field_validator("response_format", mode="before")
    @classmethod
    def _drop_text_format(cls, format: Any) -> Any:
        return None if isinstance(format, dict) and format.get("type") == "text" else format or None

    @field_validator("top_logprobs")
    @classmethod
    def _require_logprobs(cls, count: int | None, info: ValidationInfo) -> int | None:
        if count and not info.data.get("logprobs"):
            raise ValueError("logprobs must be true")
        return count

    @field_validator("functions")
    @classmethod
    def _reject_legacy_functions(cls, functions: list[Any] | None) -> None:
        if functions:
            raise ValueError("this deprecated field is not supported; use tools instead")

    def to_chat_input(self, tools: Sequence[Tool], today: date | None) -> ChatInput:
        """Convert the request. The temperature defaults to 0, as in evaluation.

        Args:
            tools: The request's `tools`, validated.
            today: The date to put in the prompt, or None.

        Raises:
            InputError: If `tool_choice` names a tool that is not in `tools`, or requires a call
                when no tool is callable.
        """
        choice, allowed = self.tool_choice, self.tool_choice.allowed_tools
        forced_name = choice.function.name if choice.function else None
        allowed_names = frozenset(tool.function.name for tool in allowed.tools) if allowed else None
        chosen_names = {*(allowed_names or ()), *([] if forced_name is None else [forced_name])}
        if unknown_names := chosen_names - {tool.name for tool in tools}:
            raise InputError(f"tool_choice: {min(unknown_names)!r} is not in the request's tools")
        sampling = Sampling(
            max_tokens=self.max_completion_tokens or self.max_tokens or DEFAULT_MAX_TOKENS,
            temperature=0.0 if self.top_p == 0 else self.temperature or 0.0,
            top_p=self.top_p or 1.0,
            seed=self.seed,
            top_logprobs=self.top_logprobs or 0,
        )
        mode = allowed.mode if allowed else choice.mode
        parallel = self.parallel_tool_calls is not False and not forced_name
        chat_input = ChatInput(
            self.messages, tools, sampling, mode, forced_name, parallel, today, allowed_names
        )
        if mode == "required" and not chat_input.get_callable_tools():
            raise InputError(
                "tool_choice: a call is required, but the request has no callable tool"
            )
        return chat_input


class CorrectionRequest(BaseModel):
    """The body of `POST /v1/corrections`: the model's `reply`, and the expected `correction`."""

    messages: _MessageList
    tools: list[Any] | None = None
    reply: OpenAIMessage
    correction: OpenAIMessage
    reason: str | None = None
    today: OptionalDate = None

    def to_failure_record(self, tools: Sequence[Tool], today: date | None) -> FailureRecord:
        """Convert the request with the failure log's parser, so that mining accepts the result.

        Args:
            tools: The tools that the correction is validated against.
            today: The date to record if the request has none.

        Raises:
            InputError: If the reply or the correction is invalid.
        """
        if self.reply.role != "assistant":
            raise InputError("reply: expected an assistant message")
        record = {
            "version": FAILURE_LOG_VERSION,
            "messages": self.messages,
            "reply": self.reply,
            "reason": self.reason or "corrected by the app",
            "correction": self.correction,
            "today": self.today or today,
        }
        return parse_failure(record, tools)


@dataclass(frozen=True)
class CompletionOutput:
    """The final result of a chat completion.

    Attributes:
        message: The assistant message. Its tool calls are valid for their schemas.
        finish_reason: OpenAI's finish reason.
        call_error: Why a tool call was returned as content instead, or None.
        prompt_tokens: The number of prompt tokens, including those of a retry.
        completion_tokens: The number of generated tokens, including those of a retry.
        confidence: The local reply's `Reply.confidence`, also if the fallback replaced it.
        fallback_model: The name of the fallback model if it answered, or None.
        logprobs: OpenAI's `logprobs.content`, or None if it was not requested.
        stop_sequence: The stop sequence that ended the reply, or None.
    """

    message: Message
    finish_reason: Literal["stop", "length", "tool_calls"]
    call_error: ReplyError | None
    prompt_tokens: int
    completion_tokens: int
    confidence: float | None = None
    fallback_model: str | None = None
    logprobs: list[dict[str, Any]] | None = None
    stop_sequence: str | None = None

    def get_extensions(self) -> dict[str, Any]:
        """Return the fields that tooltune adds to each API's response."""
        fields: dict[str, Any] = {"confidence": self.confidence, "answered_by": "local"}
        if self.fallback_model:
            fields |= {"answered_by": "fallback", "fallback_model": self.fallback_model}
        if error := self.call_error:
            fields["call_error"] = {"kind": error.kind, "message": error.message}
        return fields
