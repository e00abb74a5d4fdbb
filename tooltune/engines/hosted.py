"""A hosted model behind the Chat Completions API, for evaluation or as a fallback.

The server applies its own chat template and tool call parser.
"""

import asyncio
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace
from datetime import date
from itertools import count, islice
from typing import Any

from tooltune.engines.chat_types import ChatInput, ChatOutput
from tooltune.engines.endpoint import EndpointOptionNames, parse_endpoint
from tooltune.engines.openai_client import (
    BATCH_RETRY_POLICY,
    AsyncOpenAIClient,
    CompletionResult,
    RequestError,
    RetryPolicy,
    run_with_retries,
)
from tooltune.errors import StageError
from tooltune.formats.messages import Message, prepend_date
from tooltune.formats.parser import parse
from tooltune.storage.json_io import to_json
from tooltune.tools.tool import Tool

_OPTION_NAMES = EndpointOptionNames(
    "server", "--url", "--url-model", "TOOLTUNE_URL_KEY", "TOOLTUNE_URL_TIMEOUT"
)
_MAX_CONCURRENT_REQUESTS = 8
_MAX_TOOL_NAME_LENGTH = 64


class HostedModel:
    """A model behind an OpenAI-compatible URL.

    Args:
        url: The server's base URL.
        name: The model's name. Defaults to the only model that the server lists.
        option_names: The options that configure it, for error messages and the API key.

    Raises:
        InputError: `url` is invalid, or `name` is omitted and cannot be determined.
    """

    def __init__(
        self, url: str, name: str | None = None, option_names: EndpointOptionNames = _OPTION_NAMES
    ) -> None:
        self.endpoint = parse_endpoint(url, option_names)
        self.name = name or asyncio.run(self._get_default_model())
        self._supports_temperature = True

    def generate_replies(
        self, chat_inputs: Sequence[ChatInput]
    ) -> Iterator[tuple[int, ChatOutput]]:
        """Yield the index and output of each of `chat_inputs`, in order of completion.

        `tool_choice` is never sent, so calls are neither forced nor forbidden.

        Raises:
            InputError: The endpoint is misconfigured or unreachable.
            StageError: A request failed after retries. It never counts as a wrong prediction.
        """
        client, queue = AsyncOpenAIClient(self.endpoint), enumerate(chat_inputs)
        in_flight: dict[asyncio.Task[ChatOutput], int] = {}
        with asyncio.Runner() as runner:
            try:
                while True:
                    free_count = _MAX_CONCURRENT_REQUESTS - len(in_flight)
                    for index, chat_input in islice(queue, free_count):
                        coroutine = self._generate_reply(client, chat_input)
                        in_flight[runner.get_loop().create_task(coroutine)] = index
                    if not in_flight:
                        return
                    done, _ = runner.run(asyncio.wait(in_flight, return_when="FIRST_COMPLETED"))
                    # Successes first, so that the caller can cache them before an error is raised.
                    for task in sorted(done, key=lambda task: task.exception() is not None):
                        yield in_flight.pop(task), task.result()
            finally:
                runner.run(_cancel_and_close(list(in_flight), client))

    def measure_latency(self, chat_input: ChatInput) -> float:
        """Return the end-to-end latency of `chat_input` in seconds, without client construction."""
        return asyncio.run(self._measure_latency(chat_input))

    async def _measure_latency(self, chat_input: ChatInput) -> float:
        async with aclosing(AsyncOpenAIClient(self.endpoint)) as client:
            start = time.perf_counter()
            await self._generate_reply(client, chat_input)
            return time.perf_counter() - start

    async def _get_default_model(self) -> str:
        async with aclosing(AsyncOpenAIClient(self.endpoint)) as client:
            return await client.get_default_model()

    async def _generate_reply(self, client: AsyncOpenAIClient, chat_input: ChatInput) -> ChatOutput:
        try:
            return await self.request_reply(client, chat_input, {}, BATCH_RETRY_POLICY)
        except RequestError as error:
            excerpt = (chat_input.messages[-1].content or "")[:60]
            raise StageError(f"{self.endpoint} failed on request {excerpt!r}: {error}") from None

    async def request_reply(
        self,
        client: AsyncOpenAIClient,
        chat_input: ChatInput,
        extra_body: Mapping[str, Any],
        retry_policy: RetryPolicy,
    ) -> ChatOutput:
        """Return the reply to `chat_input`, with its calls validated like a local model's.

        Args:
            client: A client for `endpoint`.
            chat_input: The messages, tools, date, temperature and token limit.
            extra_body: Further fields of the request body.
            retry_policy: When a failed request is sent again.

        Raises:
            InputError: The endpoint is misconfigured or unreachable.
            RequestError: The request failed after retries.
        """
        api_names, max_tokens = _sanitize_tool_names(chat_input), chat_input.sampling.max_tokens
        messages = _convert_messages(chat_input.messages, api_names, chat_input.today)
        tools = [replace(tool, name=api_names[tool.name]).to_openai() for tool in chat_input.tools]

        async def send_request() -> CompletionResult:
            nonlocal max_tokens
            options: dict[str, Any] = {**extra_body, **({"tools": tools} if tools else {})}
            if self._supports_temperature:
                options["temperature"] = chat_input.sampling.temperature
            try:
                return await client.create_chat_completion(
                    self.name, messages, max_tokens, **options
                )
            except RequestError as error:
                if error.is_length_error:
                    max_tokens = max(max_tokens // 2, 1)
                # OpenAI's reasoning models reject any temperature but their default.
                is_temperature_error = "temperature" in options and "temperature" in error.reason
                if error.is_permanent and is_temperature_error:
                    self._supports_temperature = error.is_permanent = False
                    error.retry_delay_seconds = 0
                raise

        result = await run_with_retries(send_request, self.endpoint, retry_policy)
        return _parse_completion(result, api_names, chat_input.tools)


async def _cancel_and_close(
    tasks: Sequence[asyncio.Task[ChatOutput]], client: AsyncOpenAIClient
) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    await client.aclose()


def _sanitize_tool_names(chat_input: ChatInput) -> dict[str, str]:
    """Map each tool name to a unique one that OpenAI accepts: letters, digits, `_` and `-`."""
    called_names = [call.name for message in chat_input.messages for call in message.calls]
    api_names = {name: name for name in (*(tool.name for tool in chat_input.tools), *called_names)}
    for name in api_names:
        api_name = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:_MAX_TOOL_NAME_LENGTH]
        if api_name != name:
            stem, suffixes = api_name[: _MAX_TOOL_NAME_LENGTH - 6], count(2)
            while api_name in api_names.values():
                api_name = f"{stem}_{next(suffixes)}"
            api_names[name] = api_name
    return api_names


def _convert_messages(
    messages: Sequence[Message], api_names: dict[str, str], today: date | None
) -> list[dict[str, Any]]:
    """Return OpenAI messages, with the date prepended as the run's chat template does.

    Calls and their results get matching ids, which the API requires and a case may omit.
    """
    new_ids = (f"call{number:05}" for number in count())
    converted = []
    # The original and the new id of each call that has no result yet.
    pending: list[tuple[str | None, str]] = []
    for message in prepend_date(messages, today) if today else messages:
        if message.calls:
            pending = [(call.id, next(new_ids)) for call in message.calls]
            calls = (
                replace(call, name=api_names[call.name], id=new_id)
                for call, (_, new_id) in zip(message.calls, pending, strict=True)
            )
            message = replace(message, calls=tuple(calls))
        elif message.role == "tool" and pending:
            original_ids = [original_id for original_id, _ in pending]
            index = original_ids.index(message.call_id) if message.call_id in original_ids else 0
            message = replace(message, call_id=pending.pop(index)[1])
        converted.append(message.to_openai())
    return converted


def _parse_completion(
    result: CompletionResult, api_names: dict[str, str], tools: Sequence[Tool]
) -> ChatOutput:
    """Serialize the calls as hermes text, so that they are validated like a local model's."""
    original_names = {api_name: name for name, api_name in api_names.items()}
    calls = (
        f'<tool_call>{{"name": {to_json(original_names.get(name, name))}, '
        f'"arguments": {arguments.strip() or "{}"}}}</tool_call>'
        for name, arguments in result.calls
    )
    reply = parse("\n".join(filter(None, (result.text, *calls))), format="hermes", tools=tools)
    usage = result.usage
    return ChatOutput(
        reply, result.is_truncated, usage.prompt_tokens or 0, usage.completion_tokens or 0
    )
