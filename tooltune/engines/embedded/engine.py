"""The embedded engine: in-process generation and scoring, on a CPU or a GPU.

One thread owns the model and runs one forward pass at a time. Requests from all callers, blocking
or async, share one continuous batch. Validation and grammar compilation happen before a request
reaches that thread, so an invalid request or a slow grammar does not affect the others.
"""

import asyncio
import os
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from queue import SimpleQueue

import torch

from tooltune.engines.embedded import teacher_forcing
from tooltune.engines.embedded.kv_cache import compute_kv_cache_capacity
from tooltune.engines.embedded.loader import load_model
from tooltune.engines.embedded.sampler import GrammarCompiler, Sampler
from tooltune.engines.embedded.scheduler import (
    MAX_NUM_SEQS,
    GenerationRequest,
    OutputCallback,
    RequestOutput,
    Scheduler,
    SchedulerConfig,
)
from tooltune.engines.embedded.speculative.prompt_lookup import CachedTokenizer
from tooltune.engines.embedded.stock_model_runner import StockModelRunner
from tooltune.engines.embedded.stock_scheduler import StockScheduler
from tooltune.engines.embedded.teacher_forcing import (
    CompletionScore,
    PromptCompletionPair,
    TopKTokens,
)
from tooltune.engines.engine import GeneratedTokens, Request, TokenLogprob
from tooltune.errors import InputError, StageError
from tooltune.formats.renderer import Renderer
from tooltune.model.hardware import get_default_device, release_memory
from tooltune.model.hub import fetch_model_files

# oneDNN, and torch's wrapper of it, each keep a kernel for up to 1,024 matrix shapes: about 1 GB in
# bf16, as every batch size is a new shape. A miss costs a millisecond. Both are read at first use.
_KERNEL_CACHE_CAPACITIES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "96", "LRU_CACHE_CAPACITY": "96"}


class EmbeddedEngine:
    """An `Engine` that runs the base model and its adapter in this process.

    Both models share one copy of the weights. Each method's `tuned` argument enables the adapter.

    Args:
        base_model: A Hub model id or a local directory.
        revision: The Hub revision, or None for the default branch.
        dtype: The recipe's `dtype`: "auto", "bfloat16" or "float32"; or "int8", on an x86 CPU.
        load_in_4bit: Whether to quantize the base model with bitsandbytes.
        adapter_directory: The LoRA adapter, or None for a base or a merged model.
        renderer: Provides the tokenizer and the stop token ids.

    Attributes:
        context: The maximum length of prompt plus completion in tokens: the model's context
            length, or the KV cache capacity if that is smaller.

    Raises:
        InputError: If the model cannot be loaded, or the adapter does not match it.
    """

    def __init__(
        self,
        base_model: str,
        revision: str | None,
        dtype: str,
        load_in_4bit: bool,
        adapter_directory: Path | None,
        renderer: Renderer,
    ) -> None:
        release_memory()
        for variable, capacity_text in _KERNEL_CACHE_CAPACITIES.items():
            os.environ.setdefault(variable, capacity_text)
        # Both run on the calling thread. On the engine thread, Ctrl-C could not interrupt the
        # download, and "cuda" would not resolve to this process's current device.
        fetch_model_files(base_model, revision, weights=True)
        device = torch.empty(0, device=get_default_device()).device
        # The engine thread also loads the model: OpenMP is slower once two threads have used it.
        executor = ThreadPoolExecutor(1, "tooltune-engine")
        model = executor.submit(
            load_model, base_model, revision, dtype, load_in_4bit, adapter_directory, device
        ).result()
        self._model_runner, self._vocab_size = model.runner, model.vocab_size
        self._grammar_compiler = GrammarCompiler(renderer, model.vocab_size)
        self.context: int = model.context_length
        scheduler: Scheduler | StockScheduler
        if isinstance(model.runner, StockModelRunner):
            scheduler = StockScheduler(model.runner, frozenset(renderer.stop_ids))
        else:
            capacity = executor.submit(
                compute_kv_cache_capacity, model.runner, self.context
            ).result()
            self.context = min(self.context, capacity)
            tokenizer = CachedTokenizer(renderer.tokenizer, renderer.stop_ids)
            scheduler_config = SchedulerConfig.for_device(device)
            scheduler = Scheduler(model.runner, tokenizer, capacity, scheduler_config)
        self._thread = EngineThread(executor, scheduler)

    def complete(
        self, requests: Sequence[Request], *, tuned: bool
    ) -> Iterator[tuple[int, list[int]]]:
        """Generate a completion for each request. Closing the iterator aborts the rest.

        Args:
            requests: The prompts, with their sampling parameters and grammars.
            tuned: Whether to enable the adapter.

        Yields:
            The index in `requests` and the generated token ids, as each request finishes.

        Raises:
            InputError: If a request has an invalid grammar or token id, or exceeds `context`.
        """
        outputs: SimpleQueue[tuple[int, RequestOutput | Exception]] = SimpleQueue()

        def put_output(index: int, output: RequestOutput | Exception) -> None:
            outputs.put((index, output))

        # Sorting puts prompts that share a prefix into the same batch.
        pending = iter(sorted(range(len(requests)), key=lambda index: requests[index].prompt))
        in_flight: dict[int, tuple[GenerationRequest, list[TokenLogprob]]] = {}
        try:
            while True:
                # At most one batch is submitted, so other callers do not queue behind all requests.
                for index in islice(pending, MAX_NUM_SEQS - len(in_flight)):
                    on_output = partial(put_output, index)
                    generation = self._create_generation_request(requests[index], tuned, on_output)
                    in_flight[index] = generation, []
                    self._thread.add_request(generation)
                if not in_flight:
                    return
                index, output = outputs.get()
                if isinstance(output, Exception):
                    raise output
                in_flight[index][1].extend(output.tokens.logprobs)
                if output.finished:
                    yield index, GeneratedTokens(in_flight.pop(index)[1])
        finally:
            for generation, _ in in_flight.values():
                generation.finished = True

    async def stream(self, request: Request, *, tuned: bool) -> AsyncGenerator[list[int], None]:
        """Stream one completion. Closing the generator aborts it before the next forward pass.

        Args:
            request: The prompt, with its sampling parameters and grammar.
            tuned: Whether to enable the adapter.

        Yields:
            The token ids that each forward pass generated.

        Raises:
            InputError: If the request has an invalid grammar or token id, or exceeds `context`.
        """
        loop = asyncio.get_running_loop()
        outputs: asyncio.Queue[RequestOutput | Exception] = asyncio.Queue()

        def put_output(output: RequestOutput | Exception) -> None:
            # The event loop may have closed during the forward pass.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(outputs.put_nowait, output)

        # Grammar compilation would block the event loop.
        generation = await asyncio.to_thread(
            self._create_generation_request, request, tuned, put_output
        )
        try:
            self._thread.add_request(generation)
            while True:
                output = await outputs.get()
                if isinstance(output, Exception):
                    raise output
                yield output.tokens
                if output.finished:
                    return
        finally:
            generation.finished = True

    def compute_log_probability(self, prompt: list[int], reply: list[int], *, tuned: bool) -> float:
        """Return the total log probability of `reply` after `prompt`, with LoRA if `tuned`."""
        [score] = self._thread.run_task(
            partial(teacher_forcing.score_completions, self._model_runner, [(prompt, reply)], tuned)
        )
        return -score.loss

    def score_completions(
        self, pairs: Sequence[PromptCompletionPair]
    ) -> Iterator[tuple[int, CompletionScore]]:
        """Yield each index in `pairs` with the tuned model's teacher-forced score, in any order."""
        return self._map_batches(partial(teacher_forcing.score_completions, tuned=True), pairs)

    def get_top_k_tokens(
        self, pairs: Sequence[PromptCompletionPair], count: int
    ) -> Iterator[tuple[int, TopKTokens]]:
        """Yield each index in `pairs` with the base model's top `count` tokens per position."""
        return self._map_batches(
            partial(teacher_forcing.get_top_k_tokens, tuned=False, count=count), pairs
        )

    def _map_batches[T](
        self, process_batch: Callable[..., list[T]], pairs: Sequence[PromptCompletionPair]
    ) -> Iterator[tuple[int, T]]:
        for indices in teacher_forcing.split_into_batches(pairs):
            task = partial(process_batch, self._model_runner, [pairs[index] for index in indices])
            yield from zip(indices, self._thread.run_task(task), strict=True)

    def _create_generation_request(
        self, request: Request, tuned: bool, on_output: OutputCallback
    ) -> GenerationRequest:
        """Validate `request` here, because an error in a forward pass fails the entire batch."""
        prompt, sampling = request.prompt, request.sampling
        if not prompt or min(prompt) < 0 or max(prompt) >= self._vocab_size:
            raise InputError(
                f"prompt must be a non-empty list of token ids from 0 to {self._vocab_size - 1}"
            )
        if not 0 < sampling.max_tokens <= self.context - len(prompt):
            raise InputError(
                f"max_tokens={sampling.max_tokens} must be at least 1 and, with the prompt's "
                f"{len(prompt)} tokens, must not exceed the context length of {self.context}"
            )
        generator = torch.Generator()
        if sampling.seed is None:
            generator.seed()
        else:
            generator.manual_seed(sampling.seed % 2**64)
        grammar = request.grammar
        matcher = self._grammar_compiler.create_matcher(grammar) if grammar else None
        prefix = list(request.reply_prefix)
        max_tokens = sampling.max_tokens - len(prefix)
        if matcher and prefix and matcher.try_consume_tokens(prefix) < len(prefix):
            # No valid reply starts with the prefix, so it ends at once as a truncated one.
            matcher, max_tokens = None, 1
        sampler = Sampler(
            sampling.temperature,
            sampling.top_p,
            generator,
            matcher,
            sampling.top_logprobs,
            sampling.min_top_logprobs,
        )
        return GenerationRequest(
            prompt + prefix, max_tokens, sampler, tuned, on_output, len(prefix)
        )


class EngineThread:
    """Runs scheduler steps and other tasks on a single-thread executor, in submission order.

    Each step submits the next one, so there is no polling loop: the thread idles and exits like
    any executor's. At interpreter exit, unfinished requests fail after the current step.

    Args:
        executor: An executor with exactly one worker.
        scheduler: The scheduler, which only that worker may access.
    """

    def __init__(self, executor: ThreadPoolExecutor, scheduler: Scheduler | StockScheduler) -> None:
        self._executor, self._scheduler = executor, scheduler
        self._is_step_pending = False

    def add_request(self, request: GenerationRequest) -> None:
        """Queue `request` without blocking. Tokens and errors go to its `on_output` callback."""
        self._executor.submit(self._add_to_scheduler, request)

    def run_task[T](self, task: Callable[[], T]) -> T:
        """Run `task` on the engine thread between two steps, and return its result."""
        return self._executor.submit(task).result()

    def _add_to_scheduler(self, request: GenerationRequest) -> None:
        try:
            self._scheduler.add_request(request)
        except Exception as error:
            request.on_output(error)
        if not self._is_step_pending:
            self._submit_step()

    def _run_step(self) -> None:
        try:
            self._scheduler.step()
        finally:
            self._submit_step()

    def _submit_step(self) -> None:
        self._is_step_pending = self._scheduler.has_unfinished_requests
        if self._is_step_pending:
            try:
                self._executor.submit(self._run_step)
            except RuntimeError:
                self._is_step_pending = False
                self._scheduler.fail_all_requests(
                    StageError("generation was aborted because the process is exiting")
                )
