"""The fallback: a larger OpenAI-compatible model that answers when the confidence is too low."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from tooltune.engines.chat_types import ChatInput, ChatOutput
from tooltune.engines.endpoint import EndpointOptionNames, read_timeout_seconds
from tooltune.engines.hosted import HostedModel
from tooltune.engines.openai_client import AsyncOpenAIClient, RequestError, RetryPolicy
from tooltune.errors import InputError
from tooltune.formats.messages import Message
from tooltune.formats.reply import Reply
from tooltune.runs.failures import FALLBACK_REASON, FailureRecord
from tooltune.serve.errors import APIError

_OPTION_NAMES = EndpointOptionNames(
    "fallback",
    "--fallback-url",
    "--fallback-model",
    "TOOLTUNE_FALLBACK_KEY",
    "TOOLTUNE_FALLBACK_TIMEOUT",
)
_DEFAULT_TIMEOUT_SECONDS = 60
# A client is waiting and has retries of its own, so only a request that the server rejected for
# one of its parameters is sent again, at once and without that parameter.
_RETRY_POLICY = RetryPolicy(max_attempts=3, max_delay_seconds=0)


@dataclass(frozen=True)
class Fallback:
    """A fallback model and when to use it. Create it with `Fallback.connect`.

    Attributes:
        model: The hosted model.
        min_confidence: The lowest confidence at which a local reply is returned.
        timeout_seconds: The deadline for a complete answer.
        system_prompt: The run's system prompt, which the local chat template adds by itself.
        logs_answers: Whether valid answers are written to the failure log, for mining.
    """

    model: HostedModel
    min_confidence: float
    timeout_seconds: float
    system_prompt: str | None
    logs_answers: bool

    @classmethod
    def connect(
        cls,
        url: str,
        model_name: str | None,
        min_confidence: float,
        system_prompt: str | None = None,
        *,
        logs_answers: bool = False,
    ) -> "Fallback":
        """Validate the options. Without `model_name`, the server at `url` is asked for its model.

        Raises:
            InputError: An option is invalid, or the model cannot be determined.
        """
        if not 0 <= min_confidence <= 1:
            raise InputError(f"--min-confidence: expected 0 to 1, got {min_confidence:g}")
        timeout = read_timeout_seconds(_OPTION_NAMES.timeout_variable, _DEFAULT_TIMEOUT_SECONDS)
        model = HostedModel(url, model_name, _OPTION_NAMES)
        system_prompt = (system_prompt or "").strip() or None
        return cls(model, min_confidence, timeout, system_prompt, logs_answers)

    @cached_property
    def _client(self) -> AsyncOpenAIClient:
        return AsyncOpenAIClient(self.model.endpoint)

    def should_replace(self, reply: Reply) -> bool:
        """Return whether the confidence of the local `reply` is below `min_confidence`."""
        return (reply.confidence or 0) < self.min_confidence

    async def generate_reply(self, chat_input: ChatInput, options: Mapping[str, Any]) -> ChatOutput:
        """Return the fallback's reply to `chat_input`, with its calls validated.

        Args:
            chat_input: The request. Only its callable tools are sent.
            options: Further fields of the request body, such as `stop`. Empty ones are omitted.

        Raises:
            APIError: With status 504 after `timeout_seconds`, or 502 for any other failure.
        """
        messages, tools = chat_input.messages, chat_input.get_callable_tools()
        if self.system_prompt and messages[0].role != "system":
            messages = (Message("system", self.system_prompt), *messages)
        body = {name: value for name, value in options.items() if value}
        if chat_input.calls == "required":
            body["tool_choice"] = "required"
        if tools and not chat_input.parallel:
            body["parallel_tool_calls"] = False
        endpoint = self.model.endpoint
        # The first access imports the SDK, which would stall every stream for a second.
        client = await asyncio.to_thread(getattr, self, "_client")
        try:
            async with asyncio.timeout(self.timeout_seconds):
                return await self.model.request_reply(
                    client, replace(chat_input, messages=messages, tools=tools), body, _RETRY_POLICY
                )
        except TimeoutError:
            message = (
                f"{endpoint} did not answer within {self.timeout_seconds:g} s "
                f"(set by {_OPTION_NAMES.timeout_variable})"
            )
            raise APIError(504, "fallback_timeout", message) from None
        except InputError as error:
            raise APIError(502, "fallback_failed", str(error)) from None
        except RequestError as error:
            raise APIError(502, "fallback_failed", f"{endpoint} failed: {error}") from None


def create_training_record(
    chat_input: ChatInput, local_reply: Reply, answer: ChatOutput
) -> FailureRecord | None:
    """Return the fallback's `answer` as a correction of `local_reply`, if it can be trained on.

    It cannot if it is invalid, truncated or empty, or if the request restricted the calls, which a
    training row has no way to express.
    """
    reply, content = answer.reply, (answer.reply.content or "").strip()
    is_unrestricted = chat_input.calls == "auto" and chat_input.parallel
    is_unrestricted &= len(chat_input.get_callable_tools()) == len(chat_input.tools)
    if reply.error or answer.cut_off or not (is_unrestricted and (reply.calls or content)):
        return None
    return FailureRecord(
        tuple(chat_input.messages),
        chat_input.tools,
        Message("assistant", local_reply.get_display_text() or None, local_reply.calls),
        FALLBACK_REASON,
        # Text beside a call is commentary in the larger model's style.
        Message("assistant", None if reply.calls else content, reply.calls),
        chat_input.today,
    )
