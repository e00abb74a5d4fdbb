"""Concurrent requests to a teacher model, with a reply cache and a token budget.

Before each attempt, its prompt estimate and full `max_tokens` are reserved from the budget and
written to the cache. The reported usage (or, without it, an estimate) then replaces the
reservation. The reservation stands if the attempt times out or the process is killed, so the
budget holds across concurrent requests and reruns.
"""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tooltune.data_gen.teacher.cache import CachedReply, ReplyCache
from tooltune.engines.endpoint import EndpointConfig
from tooltune.engines.openai_client import AsyncOpenAIClient, RequestError, run_with_retries
from tooltune.runs.manifest import compute_digest
from tooltune.storage.json_io import to_json
from tooltune.terminal import create_progress_bar

_MAX_CONCURRENT_REQUESTS = 4
_BYTES_PER_TOKEN = 2.5
_MESSAGE_OVERHEAD_TOKENS = 40
_REASONING_BLOCK = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)


def estimate_max_tokens(text: str) -> int:
    """Return a high estimate of the tokens in a message with `text`; the tokenizer is unknown."""
    return int(len(text.encode()) / _BYTES_PER_TOKEN) + _MESSAGE_OVERHEAD_TOKENS


@dataclass(frozen=True)
class TeacherRequest:
    """A single-turn request.

    Attributes:
        prompt: The user message.
        max_tokens: The maximum length of the reply.
        min_tokens: The request is not sent if the budget leaves fewer tokens for the reply.
    """

    prompt: str
    max_tokens: int
    min_tokens: int


class TeacherClient:
    """A teacher model behind an OpenAI-compatible endpoint.

    Args:
        endpoint: The teacher's server.
        model: The model's name. Defaults to the only model that the server lists.
        budget: The maximum number of tokens, including those already recorded in the cache.
        cache: The directory of cached replies and token usage.
    """

    def __init__(
        self, endpoint: EndpointConfig, model: str | None, budget: int, cache: Path
    ) -> None:
        self.endpoint, self.budget, self.cache = endpoint, budget, ReplyCache(cache)
        self._configured_model = self._model = model
        self._initial_tokens = self.cache.total_tokens

    def format_token_usage(self) -> str:
        """Return a log line with the tokens used by this client, the total and the budget."""
        total_tokens = self.cache.total_tokens
        return (
            f"Teacher tokens: {total_tokens - self._initial_tokens:,} now, "
            f"{total_tokens:,} in all, of a budget of {self.budget:,}"
        )

    def get_cached_reply(self, request: TeacherRequest) -> CachedReply | None:
        """Return the cached reply to `request`, unless it was truncated at a lower `max_tokens`."""
        reply = self.cache.get_reply(self._compute_cache_key(request))
        return None if reply and reply.cut_off and reply.room < request.max_tokens else reply

    def generate_replies(
        self, requests: Sequence[TeacherRequest], description: str
    ) -> list[CachedReply | RequestError]:
        """Return the reply or the error for each request, sending only those not yet cached.

        Args:
            requests: The requests. Duplicates are sent once.
            description: The label of the progress bar.

        Raises:
            InputError: The endpoint is misconfigured or unreachable.
        """
        uncached = [
            request for request in dict.fromkeys(requests) if not self.get_cached_reply(request)
        ]
        errors = asyncio.run(self._send_requests(uncached, description)) if uncached else {}
        return [
            self.cache.get_reply(self._compute_cache_key(request)) or errors[request]
            for request in requests
        ]

    def _compute_cache_key(self, request: TeacherRequest) -> str:
        return compute_digest(to_json([self.endpoint.url, self._configured_model, request.prompt]))

    async def _send_requests(
        self, requests: Sequence[TeacherRequest], description: str
    ) -> dict[TeacherRequest, RequestError]:
        client, queue = AsyncOpenAIClient(self.endpoint), iter(requests)
        self._in_flight_count, self._budget_changed = 0, asyncio.Condition()
        errors: dict[TeacherRequest, RequestError] = {}

        async def run_worker(on_request_done: Callable[[], object]) -> None:
            for request in queue:
                try:
                    await self._send_request(client, request)
                except RequestError as error:
                    errors[request] = error
                on_request_done()

        try:
            self._model = self._model or await client.get_default_model()
            with create_progress_bar(description, len(requests), "requests") as progress_bar:
                async with asyncio.TaskGroup() as workers:
                    for _ in range(_MAX_CONCURRENT_REQUESTS):
                        workers.create_task(run_worker(progress_bar.update))
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        finally:
            await client.aclose()
        return errors

    async def _send_request(self, client: AsyncOpenAIClient, request: TeacherRequest) -> None:
        cache_key = self._compute_cache_key(request)
        prompt_tokens, max_tokens = estimate_max_tokens(request.prompt), request.max_tokens
        messages = [{"role": "user", "content": request.prompt}]

        async def run_attempt() -> None:
            nonlocal max_tokens
            reserved_tokens = await self._reserve_tokens(
                cache_key,
                prompt_tokens + min(request.min_tokens, max_tokens),
                prompt_tokens + max_tokens,
            )
            reply_tokens = reserved_tokens - prompt_tokens
            try:
                result = await client.create_chat_completion(
                    self._model or "", messages, reply_tokens
                )
            except RequestError as error:
                if not error.may_be_billed:
                    self.cache.record_usage(cache_key, -reserved_tokens)
                if error.is_length_error:
                    max_tokens = max(reply_tokens // 2, 1)
                raise
            else:
                used_tokens = result.total_tokens or max(
                    prompt_tokens + estimate_max_tokens(result.generated_text),
                    reserved_tokens if result.is_truncated else 0,
                )
                text = _REASONING_BLOCK.sub("", result.text).replace("\r\n", "\n")
                reply = CachedReply(text=text, cut_off=result.is_truncated, room=request.max_tokens)
                self.cache.record_usage(cache_key, used_tokens - reserved_tokens, reply)
            finally:
                async with self._budget_changed:
                    self._in_flight_count -= 1
                    self._budget_changed.notify_all()

        await run_with_retries(run_attempt, self.endpoint)

    async def _reserve_tokens(self, cache_key: str, min_tokens: int, max_tokens: int) -> int:
        """Reserve up to `max_tokens`, waiting while requests in flight may release some."""
        async with self._budget_changed:
            await self._budget_changed.wait_for(
                lambda: (
                    not self._in_flight_count or self.cache.total_tokens + max_tokens <= self.budget
                )
            )
            reserved_tokens = min(max_tokens, self.budget - self.cache.total_tokens)
            if reserved_tokens < min_tokens:
                raise RequestError("teacher_budget is exhausted", is_permanent=True)
            self._in_flight_count += 1
            self.cache.record_usage(cache_key, reserved_tokens)
            return reserved_tokens
