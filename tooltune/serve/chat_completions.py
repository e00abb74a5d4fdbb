"""Chat completion generation, with one retry of an invalid tool call, and structured outputs.

Streaming and non-streaming requests of every API share this path.
"""

import secrets
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace

from fastapi.concurrency import run_in_threadpool

from tooltune.engines.chat import ChatModel
from tooltune.engines.chat_types import ChatInput, ChatOutput, PreparedRequest
from tooltune.errors import InputError
from tooltune.formats.messages import Message
from tooltune.formats.reply import Reply, ReplyError
from tooltune.runs.failures import FailureRecord
from tooltune.serve.errors import APIError
from tooltune.serve.failure_log import FailureLogWriter
from tooltune.serve.fallback import Fallback, create_training_record
from tooltune.serve.logprobs import format_logprobs
from tooltune.serve.metrics import ServerMetrics
from tooltune.serve.protocol import CompletionOutput
from tooltune.serve.response_format import ResponseFormat


@dataclass(frozen=True)
class CompletionContext:
    """A validated chat completion request.

    Attributes:
        model: The requested model name.
        tuned: Whether that model has the adapter.
        chat_input: The messages, tools and sampling parameters.
        prepared: `chat_input` as prompt token ids and a grammar.
        stop: The stop sequences.
        stream: Whether content is sent as it is generated.
        response_format: The JSON format of a reply without calls, or None for text.
        output_tools: The tools to call if a call is required and the model prefers text.
        logprobs: Whether the output has log-probabilities.
    """

    model: str
    tuned: bool
    chat_input: ChatInput
    prepared: PreparedRequest
    stop: Sequence[str]
    stream: bool
    response_format: ResponseFormat | None = None
    output_tools: frozenset[str] = frozenset()
    logprobs: bool = False


@dataclass(frozen=True)
class ChatCompletionHandler:
    """Generates with `chat_model` or `fallback`, and reports to `failure_log` and `metrics`."""

    chat_model: ChatModel
    failure_log: FailureLogWriter
    metrics: ServerMetrics
    fallback: Fallback | None = None

    async def generate_completion(
        self, context: CompletionContext
    ) -> AsyncGenerator[str | CompletionOutput, None]:
        """Generate the completion for `context`.

        An invalid tool call is logged, and retried once unless the reply was truncated or content
        was already streamed. A reply that the fallback could replace is sent only once complete.

        Yields:
            Content deltas if `context.stream` is set, and then the final output, whose content
            starts with those deltas.

        Raises:
            InputError: If the engine rejects the request.
            StageError: If the engine fails.
            APIError: If the fallback fails.
        """
        is_structured = context.response_format or context.output_tools
        generate = self._generate_structured_reply if is_structured else self._generate_reply
        fallback = self.fallback if context.tuned and context.prepared.tools else None
        if fallback:
            context = replace(context, stream=False)
        async with aclosing(generate(context)) as events:
            async for event in events:
                if isinstance(event, ChatOutput):
                    chat_output = event
                else:
                    yield event
        output = _create_completion_output(chat_output)
        if fallback and fallback.should_replace(chat_output.reply):
            output = await self._request_fallback(fallback, context, chat_output.reply)
        elif context.logprobs:
            renderer = self.chat_model.renderer
            logprobs = await run_in_threadpool(format_logprobs, chat_output.logprobs, renderer)
            output = replace(output, logprobs=logprobs)
        if context.tuned:
            self.metrics.answers.labels("fallback" if output.fallback_model else "local").inc()
        self.metrics.replies.labels(context.model, output.finish_reason).inc()
        self.metrics.tokens.labels(context.model, "prompt").inc(chat_output.prompt_tokens)
        self.metrics.tokens.labels(context.model, "completion").inc(chat_output.reply_tokens)
        yield output

    async def _request_fallback(
        self, fallback: Fallback, context: CompletionContext, local_reply: Reply
    ) -> CompletionOutput:
        json_format = context.response_format and context.response_format.to_openai()
        options = {"stop": list(context.stop), "response_format": json_format}
        try:
            answer = await fallback.generate_reply(context.chat_input, options)
        except APIError as error:
            self.metrics.fallback_errors.labels(error.code).inc()
            raise
        # These options shape the text, and a training row has no way to express them.
        is_loggable = fallback.logs_answers and (answer.reply.calls or not any(options.values()))
        if is_loggable and (
            record := create_training_record(context.chat_input, local_reply, answer)
        ):
            await self.failure_log.write_fallback_answer(record)
        output = _create_completion_output(answer)
        return replace(
            output, confidence=local_reply.confidence, fallback_model=fallback.model.name
        )

    async def _generate_reply(
        self, context: CompletionContext
    ) -> AsyncGenerator[str | ChatOutput, None]:
        has_streamed_content = False
        events = self.chat_model.stream_reply(
            context.prepared, tuned=context.tuned, stop=context.stop
        )
        async with aclosing(events):
            async for event in events:
                if isinstance(event, ChatOutput):
                    chat_output = event
                elif context.stream:
                    has_streamed_content = True
                    yield event
        if error := chat_output.reply.error:
            await self._record_failed_call(context, chat_output.reply.text, error)
            if not (has_streamed_content or chat_output.cut_off):
                chat_output = await self._retry_failed_call(context, chat_output, error)
        yield chat_output

    async def _generate_structured_reply(
        self, context: CompletionContext
    ) -> AsyncGenerator[str | ChatOutput, None]:
        """Let the model decide between calls and text as in training, and then replace the text.

        A grammar without text would mask the answer that the model prefers after a tool result,
        and so make it repeat the call.
        """
        prepare_request, decision_input = self.chat_model.prepare_request, context.chat_input
        if context.output_tools:
            final_input = replace(
                decision_input, allowed_tools=context.output_tools, parallel=False
            )
            decision_input = replace(decision_input, calls="auto")
        else:
            assert context.response_format
            final_input = context.response_format.constrain_input(decision_input)
        final_request, decision = await run_in_threadpool(prepare_request, final_input), None
        if context.prepared.tools:
            prepared = await run_in_threadpool(prepare_request, decision_input)
            events = self._generate_reply(replace(context, prepared=prepared, stream=False))
            [decision] = [event async for event in events if isinstance(event, ChatOutput)]
            if decision.reply.calls or decision.reply.error:
                # Clients parse any content as JSON, so text before the calls is omitted.
                yield replace(decision, reply=replace(decision.reply, content=None))
                return
        final_context = replace(context, chat_input=final_input, prepared=final_request)
        async with aclosing(self._generate_reply(final_context)) as events:
            async for event in events:
                if decision and isinstance(event, ChatOutput):
                    event = _sum_token_counts(event, decision, event)
                    if not event.reply.error:
                        reply = replace(event.reply, confidence=decision.reply.confidence)
                        event = replace(event, reply=reply)
                yield event

    async def _record_failed_call(
        self, context: CompletionContext, text: str, error: ReplyError
    ) -> None:
        self.metrics.failed_calls.labels(context.model, error.kind).inc()
        if context.tuned:
            chat_input, reason = context.chat_input, f"{error.kind}: {error.message}"
            messages, reply = tuple(chat_input.messages), Message("assistant", text)
            await self.failure_log.write_failed_call(
                FailureRecord(messages, chat_input.tools, reply, reason, today=chat_input.today)
            )

    async def _retry_failed_call(
        self, context: CompletionContext, first: ChatOutput, error: ReplyError
    ) -> ChatOutput:
        """Generate again with `error` as feedback, within the rest of `max_tokens`.

        Only valid tool calls replace the `first` output, because a text reply such as an apology
        would hide the failure from the client. The token counts include both attempts.
        """
        chat_input = context.chat_input
        remaining_tokens = chat_input.sampling.max_tokens - first.reply_tokens
        if remaining_tokens < 1 or not context.prepared.tools:
            return first
        feedback = f"That call failed: {error.message}. Write it again, corrected."
        new_messages = Message("assistant", first.reply.text), Message("user", feedback)
        retry_input = replace(
            chat_input,
            messages=(*chat_input.messages, *new_messages),
            sampling=replace(chat_input.sampling, max_tokens=remaining_tokens),
            # After any other error the model may not have intended a call, so none is forced.
            calls="required" if error.kind == "invalid_arguments" else chat_input.calls,
        )
        try:
            prepared = await run_in_threadpool(self.chat_model.prepare_request, retry_input)
            events = self.chat_model.stream_reply(prepared, tuned=context.tuned, stop=context.stop)
            [second] = [event async for event in events if isinstance(event, ChatOutput)]
        except InputError:
            # For example, the longer prompt exceeds the context length.
            return first
        succeeded = bool(second.reply.calls) and not second.cut_off
        self.metrics.retries.labels("mended" if succeeded else "failed").inc()
        return _sum_token_counts(second if succeeded else first, first, second)


def _sum_token_counts(output: ChatOutput, *attempts: ChatOutput) -> ChatOutput:
    """Return `output` with the total token counts of `attempts`."""
    return replace(
        output,
        prompt_tokens=sum(attempt.prompt_tokens for attempt in attempts),
        reply_tokens=sum(attempt.reply_tokens for attempt in attempts),
    )


def _create_completion_output(chat_output: ChatOutput) -> CompletionOutput:
    reply = chat_output.reply
    calls = tuple(replace(call, id=f"call_{secrets.token_hex(12)}") for call in reply.calls)
    return CompletionOutput(
        message=Message("assistant", reply.get_display_text() or (None if calls else ""), calls),
        finish_reason="length" if chat_output.cut_off else "tool_calls" if calls else "stop",
        call_error=reply.error,
        prompt_tokens=chat_output.prompt_tokens,
        completion_tokens=chat_output.reply_tokens,
        confidence=reply.confidence,
        stop_sequence=chat_output.stop_sequence,
    )
