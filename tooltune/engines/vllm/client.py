"""The `Engine` implementation for a running vLLM server.

Prompts are sent to `/v1/completions` as token ids, so vLLM applies no chat template and cannot
turn user text into special tokens. Constrained decoding uses vLLM's structured outputs.
"""

import secrets
from collections.abc import AsyncGenerator, AsyncIterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from tooltune.engines.endpoint import EndpointConfig, EndpointOptionNames
from tooltune.engines.engine import GeneratedTokens, Request, TokenLogprob
from tooltune.engines.openai_client import (
    HEALTH_CHECK_TIMEOUT_SECONDS,
    AsyncOpenAIClient,
    ModelCard,
    OpenAIClient,
    RequestError,
)
from tooltune.errors import InputError, StageError

API_KEY_VARIABLE = "VLLM_API_KEY"
VLLM_OPTION_NAMES = EndpointOptionNames("vLLM server", "--vllm-url", "--name", API_KEY_VARIABLE)
_MAX_CONCURRENT_REQUESTS = 64
# If these are omitted, vLLM takes them from the model's generation config, unlike evaluation.
_NEUTRAL_SAMPLING_PARAMS = {"top_k": 0, "min_p": 0.0, "repetition_penalty": 1.0}


class VllmClient:
    """The vLLM routes that tooltune uses. Methods raise `RequestError`, and never retry.

    Args:
        endpoint: The vLLM server.
        socket_path: A Unix socket to connect to instead of the endpoint's host.
    """

    def __init__(self, endpoint: EndpointConfig, socket_path: Path | None = None) -> None:
        # A proxy from the environment must see neither the API key nor user text.
        self._client = OpenAIClient(endpoint, socket_path, allow_proxy=False)
        self._async_client = AsyncOpenAIClient(endpoint, socket_path, allow_proxy=False)

    def list_models(self) -> list[ModelCard]:
        """Return the base model and the loaded LoRA adapters."""
        return self._client.list_models(timeout_seconds=HEALTH_CHECK_TIMEOUT_SECONDS)

    def probe_models(self) -> list[ModelCard] | None:
        """Return the same as `list_models`, or None if the server is still starting."""
        return self._client.probe_models()

    def load_adapter(self, name: str, directory: Path) -> None:
        """Load the LoRA adapter in `directory` under `name`."""
        self._client.post("/load_lora_adapter", {"lora_name": name, "lora_path": str(directory)})

    def create_completion(self, body: dict[str, Any]) -> Any:
        """Return the first choice of the completion for the request `body`."""
        return self._client.post_json("/completions", body)["choices"][0]

    def stream_completion(
        self, body: dict[str, Any]
    ) -> AbstractAsyncContextManager[AsyncIterable[Any]]:
        """Open a stream of completion chunks for `body`. Closing it aborts the request in vLLM."""
        return self._async_client.open_stream("/completions", body)


class VllmEngine:
    """An `Engine` that generates through vLLM.

    Generation raises `InputError` if vLLM rejects a request, and `StageError` if vLLM fails.

    Args:
        client: The server's client.
        base_model: The base model's entry in the server's model list.
        adapter_name: The name under which the server has the LoRA adapter.
        stop_ids: The token ids that end a reply.
    """

    def __init__(
        self, client: VllmClient, base_model: ModelCard, adapter_name: str, stop_ids: Sequence[int]
    ) -> None:
        assert base_model.max_model_len
        self.context = base_model.max_model_len
        self._client, self._stop_ids = client, list(stop_ids)
        self._base_name, self._adapter_name = base_model.id, adapter_name

    def complete(
        self, requests: Sequence[Request], *, tuned: bool
    ) -> Iterator[tuple[int, list[int]]]:
        """See `Engine.complete`. Requests are sent concurrently, and vLLM batches them."""
        with ThreadPoolExecutor(_MAX_CONCURRENT_REQUESTS) as pool:
            yield from enumerate(pool.map(partial(self._complete_request, tuned=tuned), requests))

    async def stream(self, request: Request, *, tuned: bool) -> AsyncGenerator[list[int], None]:
        """See `Engine.stream`."""
        choice: dict[str, Any] = {}
        with _translate_request_errors():
            async with self._client.stream_completion(self._build_body(request, tuned)) as chunks:
                async for chunk in chunks:
                    for choice in chunk["choices"]:
                        yield _read_tokens(choice, _get_top_count(request))
        _check_finish_reason(choice)

    def compute_log_probability(self, prompt: list[int], reply: list[int], *, tuned: bool) -> float:
        """See `Engine.compute_log_probability`.

        This sends one request per token of `reply`, because `prompt_logprobs` can allocate
        gigabytes that vLLM has not reserved.
        """
        body = {
            "model": self._get_model_name(tuned),
            "max_tokens": 1,
            "temperature": 0,
            "logprobs": 0,
            # Without earlier prefix cache hits, a no-op adapter gives exactly the base model's sum.
            "cache_salt": secrets.token_hex(),
        }
        bodies = (
            body | {"prompt": prompt + reply[:index], "allowed_token_ids": [token]}
            for index, token in enumerate(reply)
        )
        with _translate_request_errors():
            choices = map(self._client.create_completion, bodies)
            return float(sum(choice["logprobs"]["token_logprobs"][0] for choice in choices))

    def is_healthy(self) -> bool:
        """Return whether vLLM responds and still has the adapter loaded."""
        try:
            return any(model.id == self._adapter_name for model in self._client.list_models())
        except RequestError:
            return False

    def _get_model_name(self, tuned: bool) -> str:
        return self._adapter_name if tuned else self._base_name

    def _complete_request(self, request: Request, tuned: bool) -> list[int]:
        with _translate_request_errors():
            choice = self._client.create_completion(self._build_body(request, tuned))
        _check_finish_reason(choice)
        return _read_tokens(choice, _get_top_count(request))

    def _build_body(self, request: Request, tuned: bool) -> dict[str, Any]:
        sampling, grammar = request.sampling, None if request.reply_prefix else request.grammar
        return {
            "model": self._get_model_name(tuned),
            "prompt": [*request.prompt, *request.reply_prefix],
            "max_tokens": sampling.max_tokens - len(request.reply_prefix),
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "seed": sampling.seed,
            "stop_token_ids": self._stop_ids,
            "return_token_ids": True,
            "logprobs": _get_top_count(request),
            "return_tokens_as_token_ids": True,
            "structured_outputs": {"grammar": grammar} if grammar else None,
            **_NEUTRAL_SAMPLING_PARAMS,
        }


def _get_top_count(request: Request) -> int:
    """vLLM reports the same number of alternatives at every position."""
    return max(request.sampling.top_logprobs, request.sampling.min_top_logprobs)


def _read_tokens(choice: dict[str, Any], top_count: int) -> GeneratedTokens:
    """Return the tokens of a completion's `choice`, each with `top_count` alternatives."""
    entries = []
    for index, token in enumerate(choice["token_ids"] or ()):
        logprobs = choice["logprobs"]
        # The keys have the form "token_id:123", and include the sampled token whatever its rank.
        top = sorted(logprobs["top_logprobs"][index].items(), key=lambda item: -item[1])
        top_logprobs = tuple((int(key.partition(":")[2]), value) for key, value in top[:top_count])
        entries.append(TokenLogprob(token, logprobs["token_logprobs"][index], top_logprobs))
    return GeneratedTokens(entries)


def _check_finish_reason(choice: dict[str, Any]) -> None:
    if (reason := choice.get("finish_reason")) not in ("stop", "length"):
        raise StageError(
            f"vLLM aborted the generation: finish_reason is {reason!r}, expected 'stop' or 'length'"
        )


@contextmanager
def _translate_request_errors() -> Iterator[None]:
    try:
        yield
    except RequestError as error:
        if error.status_code == 400:
            raise InputError(f"vLLM rejected the request: {error.reason}") from None
        raise StageError(f"the request to vLLM failed: {error.reason}") from None
