"""`tooltune.load`: a tuned model in this process, with no server."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, Literal

from tooltune.engines.chat_types import ChatInput
from tooltune.engines.engine import Sampling
from tooltune.errors import InputError, add_error_context
from tooltune.formats.messages import Message, parse_openai_messages
from tooltune.formats.reply import Reply, ReplyError
from tooltune.runs.portable import open_model
from tooltune.runs.trained import TrainedRun
from tooltune.tools.load import load_tools
from tooltune.tools.tool import Tool


class LocalModel:
    """The tuned model of `run` on the embedded engine. Create it with `tooltune.load`.

    Threads may share it, and their requests are batched.

    Attributes:
        tools: The tools that it was trained for.
    """

    def __init__(self, run: TrainedRun) -> None:
        self.tools = run.tools
        self._date_in_prompt = run.recipe.date_in_prompt
        self._chat_model = run.create_chat_model(run.embedded_engine())

    def chat(
        self,
        messages: Sequence[Mapping[str, Any] | Message],
        tools: Sequence[Any] | None = None,
        *,
        tool_choice: Literal["auto", "none", "required"] = "auto",
        max_tokens: int = 1024,
        temperature: float = 0.0,
    ) -> Reply:
        """Return the next reply, with its validated calls and its confidence.

        Args:
            messages: The conversation, in the OpenAI format.
            tools: A list that `load_tools` accepts. By default, the trained tools.
            tool_choice: Whether the model may, must not or must call a tool.
            max_tokens: The token limit. A reply that reaches it has the error `truncated`.
            temperature: The sampling temperature, from 0 (greedy) to 2.

        Raises:
            InputError: An argument is invalid, or the conversation exceeds the context length.
        """
        with add_error_context("messages"):
            if not (conversation := parse_openai_messages(messages)):
                raise InputError("expected at least one message")
        if max_tokens < 1 or not 0 <= temperature <= 2:
            raise InputError(
                f"max_tokens ({max_tokens}) must be positive, and temperature ({temperature}) must "
                "be from 0 to 2"
            )
        offered_tools = self.tools if tools is None else self._resolve_tools(tools)
        if tool_choice not in ("auto", "none", "required"):
            raise InputError(f"tool_choice: expected auto, none or required, got {tool_choice!r}")
        if tool_choice == "required" and not offered_tools:
            raise InputError("tool_choice: a call is required, but tools is empty")
        chat_input = ChatInput(
            conversation,
            offered_tools,
            Sampling(max_tokens, temperature),
            tool_choice,
            today=date.today() if self._date_in_prompt else None,
        )
        prepared = self._chat_model.prepare_request(chat_input)
        [(_, output)] = self._chat_model.generate_replies([prepared], tuned=True)
        if output.cut_off and not output.reply.error:
            message = f"the reply was truncated at {output.reply_tokens} tokens"
            return replace(output.reply, error=ReplyError("truncated", message))
        return output.reply

    def _resolve_tools(self, definitions: Sequence[Any]) -> list[Tool]:
        """Trained tools keep their order, and their identity, by which prompts are cached."""
        tools = load_tools(definitions) if definitions else []
        trained_tools = [tool for tool in self.tools if tool in tools]
        return trained_tools + [tool for tool in tools if tool not in trained_tools]


def load(source: str | Path) -> LocalModel:
    """Load a tuned model into this process.

    Args:
        source: A run directory, an adapter, a merged export, or the Hub id of one of the last two.

    Raises:
        InputError: `source` is none of these, or its weights cannot be loaded.
    """
    return LocalModel(open_model(source))
