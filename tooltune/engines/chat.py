"""Chat on top of an engine: render the prompt, build the grammar, generate, and parse the reply.

Evaluation and serving both generate through `ChatModel`, so that scores reflect what is served.
"""

import asyncio
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import cached_property, partial

from tooltune.confidence.calibration import DEFAULT_CALIBRATION, Calibration
from tooltune.confidence.retry import RETRY_THRESHOLD
from tooltune.engines.chat_types import ChatInput, ChatOutput, PreparedRequest
from tooltune.engines.engine import Engine, GeneratedTokens, Request, TokenLogprob, get_logprobs
from tooltune.engines.output_processor import StreamingOutputProcessor
from tooltune.engines.reply_scoring import TOP_TOKEN_COUNT, ReplyScorer
from tooltune.engines.reply_search import ReplySearch, SearchRounds
from tooltune.errors import InputError
from tooltune.formats.call_format import CallFormat
from tooltune.formats.grammar import build_reply_grammar
from tooltune.formats.parser import ReplyParser
from tooltune.formats.renderer import Renderer, ToolsetCache
from tooltune.tools.tool import Tool


@dataclass(frozen=True)
class ChatModel:
    """An engine, with the renderer and call format of its run.

    Attributes:
        engine: The inference engine.
        renderer: The chat template and tokenizer.
        format: The name of the call format.
        grammar: Whether every request uses constrained decoding. If False, only those that
            restrict the calls do.
        calibration: Computes the tuned model's confidence. The base model uses the default one.
        retry_threshold: A reply with a lower default confidence is decoded again, as
            `confidence.retry` describes. This requires `grammar`, and 0 disables it.
    """

    engine: Engine
    renderer: Renderer
    format: str
    grammar: bool
    calibration: Calibration = DEFAULT_CALIBRATION
    retry_threshold: float = RETRY_THRESHOLD

    @cached_property
    def _grammar_cache(self) -> ToolsetCache:
        return ToolsetCache()

    @cached_property
    def call_format(self) -> CallFormat:
        """The call format that `format` names for this model."""
        return self.renderer.family.resolve_format(self.format)

    def prepare_request(self, chat_input: ChatInput) -> PreparedRequest:
        """Tokenize `chat_input`, build its grammar, and limit `max_tokens` to the context length.

        Raises:
            InputError: The conversation cannot be rendered, or exceeds the context length.
        """
        context_length = self.engine.context
        prompt = self.renderer.prompt(
            chat_input.messages, chat_input.tools, chat_input.today, context_length
        )
        tools, parallel = chat_input.get_callable_tools(), chat_input.parallel
        must_call, grammar = chat_input.calls == "required", chat_input.content_grammar
        is_restricted = (
            chat_input.calls != "auto" or not parallel or len(tools) < len(chat_input.tools)
        )
        if must_call and not self.call_format.syntax:
            raise InputError(
                "tool_choice cannot require a call, because this model's native call format has "
                "no grammar; train with --format hermes"
            )
        if not grammar and self.call_format.syntax and (self.grammar or is_restricted):
            grammar = self._get_grammar(tools, must_call, parallel)
        sampling = replace(chat_input.sampling, min_top_logprobs=TOP_TOKEN_COUNT)
        request = Request(prompt, sampling, grammar)
        request = request.limit_max_tokens(context_length - len(prompt))
        return PreparedRequest(request, tools, chat_input, request.sampling.max_tokens)

    async def stream_reply(
        self, prepared: PreparedRequest, *, tuned: bool, stop: Sequence[str] = ()
    ) -> AsyncGenerator[str | ChatOutput, None]:
        """Yield content deltas, and last the complete output, whose content starts with them.

        Args:
            prepared: The result of `prepare_request`.
            tuned: Whether the adapter is applied.
            stop: Stop sequences, which are matched in the content but not in calls.
        """
        search = self._create_search(prepared)
        parser = ReplyParser(format=search.scorer.reply_format, tools=prepared.tools)
        processor = StreamingOutputProcessor(self.renderer, parser, stop)
        logprobs: list[TokenLogprob] = []
        is_withheld: bool | None = None
        async with aclosing(self.engine.stream(prepared.request, tuned=tuned)) as token_chunks:
            async for tokens in token_chunks:
                logprobs += get_logprobs(tokens)
                content = processor.feed(tokens)
                if content and is_withheld is None:
                    # The confidence of a text reply depends only on its first token.
                    is_withheld = bool(logprobs and prepared.tools) and search.is_doubtful(
                        search.scorer.extract_text_features(logprobs[0])
                    )
                if content and not is_withheld:
                    yield content
                if processor.stop_sequence:
                    break
        reply = processor.finish()
        is_truncated = not (processor.hit_stop_token or processor.stop_sequence)
        prompt_tokens, token_count = len(prepared.request.prompt), processor.token_count
        output = ChatOutput(
            reply, is_truncated, prompt_tokens, token_count, tuple(logprobs[:token_count])
        )
        output = replace(output, stop_sequence=processor.stop_sequence)
        # Stop sequences are matched only in the first reply.
        rounds = search.run_rounds(output, may_retry_as_text=tuned and not stop)
        results = None
        while requests := _advance_search(rounds, results):
            tasks = [asyncio.create_task(self._collect_tokens(r, tuned)) for r in requests]
            try:
                results = await asyncio.gather(*tasks)
            finally:
                for task in tasks:
                    task.cancel()
        yield self._finish_search(search, tuned)

    def generate_replies(
        self, prepared: Sequence[PreparedRequest], *, tuned: bool
    ) -> Iterator[tuple[int, ChatOutput]]:
        """Yield the index and output of each `prepared` request; `tuned` applies the adapter."""
        for index, search in self.search_replies(prepared, tuned=tuned):
            yield index, self._finish_search(search, tuned)

    def search_replies(
        self, prepared: Sequence[PreparedRequest], *, tuned: bool
    ) -> Iterator[tuple[int, ReplySearch]]:
        """Like `generate_replies`, but yield each finished search, with all of its candidates."""
        pending: dict[int, tuple[ReplySearch, SearchRounds, list[Request]]] = {}
        for index, tokens in self.engine.complete([p.request for p in prepared], tuned=tuned):
            search = self._create_search(prepared[index])
            output = search.scorer.parse_tokens(tokens, get_logprobs(tokens))
            # An untuned model hesitates over every call, so that is no sign of a missing argument.
            rounds = search.run_rounds(output, may_retry_as_text=tuned)
            if requests := _advance_search(rounds, None):
                pending[index] = search, rounds, requests
            else:
                yield index, search
        while pending:
            previous, pending = pending, {}
            batch = [request for _, _, requests in previous.values() for request in requests]
            results = iter(sorted(self.engine.complete(batch, tuned=tuned)))
            for index, (search, rounds, requests) in previous.items():
                if requests := _advance_search(rounds, [next(results)[1] for _ in requests]):
                    pending[index] = search, rounds, requests
                else:
                    yield index, search

    def _get_grammar(self, tools: Sequence[Tool], must_call: bool, parallel: bool) -> str:
        added_tokens = self.renderer.added_tokens
        return self._grammar_cache.get_or_compute(
            tools,
            lambda: build_reply_grammar(
                self.call_format, tools, added_tokens, must_call=must_call, parallel=parallel
            ),
            (must_call, parallel),
        )

    def _create_search(self, prepared: PreparedRequest) -> ReplySearch:
        scorer = ReplyScorer(prepared, self.renderer, self.call_format)
        threshold = self.retry_threshold if self.grammar and scorer.reply_format.syntax else 0
        build_grammar = partial(self._get_grammar, must_call=True, parallel=False)
        return ReplySearch(scorer, build_grammar, threshold)

    def _finish_search(self, search: ReplySearch, tuned: bool) -> ChatOutput:
        calibration = self.calibration if tuned else DEFAULT_CALIBRATION
        return search.scorer.add_confidence(search.get_output(), calibration)

    async def _collect_tokens(self, request: Request, tuned: bool) -> GeneratedTokens:
        async with aclosing(self.engine.stream(request, tuned=tuned)) as chunks:
            return GeneratedTokens([e async for tokens in chunks for e in get_logprobs(tokens)])


def _advance_search(rounds: SearchRounds, results: Sequence[list[int]] | None) -> list[Request]:
    """Send the `results` of the last round, if any, and return the next round's requests."""
    try:
        return next(rounds) if results is None else rounds.send(results)
    except StopIteration:
        return []
