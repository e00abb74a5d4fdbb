"""Structured outputs: the `response_format` field, and tools that clients add for the output."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, PrivateAttr, model_validator

from tooltune.engines.chat_types import ChatInput
from tooltune.formats.json_grammar import build_json_grammar
from tooltune.formats.messages import Message, get_current_turn
from tooltune.storage.json_io import to_json
from tooltune.tools.tool import Tool


class _JsonSchemaFormat(BaseModel):
    name: str = "response"
    description: str | None = None
    definition: dict[str, Any] = Field(default={"type": "object"}, alias="schema")
    strict: bool | None = None


class ResponseFormat(BaseModel):
    """A `response_format` that requires JSON. The schema is enforced whatever `strict` is."""

    type: Literal["json_object", "json_schema"]
    json_schema: _JsonSchemaFormat | None = None
    _grammar: str = PrivateAttr()

    @model_validator(mode="after")
    def _build_grammar(self) -> Self:
        if (self.type == "json_schema") != (self.json_schema is not None):
            raise ValueError('json_schema must be present if and only if type is "json_schema"')
        self._grammar = build_json_grammar((self.json_schema or _JsonSchemaFormat()).definition)
        return self

    def to_openai(self) -> dict[str, Any]:
        """Return the field in the OpenAI Chat Completions format."""
        return self.model_dump(by_alias=True, exclude_none=True)

    def constrain_input(self, chat_input: ChatInput) -> ChatInput:
        """Return `chat_input` with this format's grammar, and with its schema in the prompt.

        The schema follows the last user message, which keeps the trained prefix cached.
        """
        instruction = "Answer with a JSON object."
        if schema := self.json_schema:
            parts = "Answer with JSON that follows this schema:", to_json(schema.definition)
            instruction = "\n".join(filter(None, (schema.description, *parts)))
        messages = list(chat_input.messages)
        if indices := [index for index, message in enumerate(messages) if message.role == "user"]:
            content = f"{messages[indices[-1]].content}\n\n{instruction}"
            messages[indices[-1]] = Message("user", content)
        else:
            messages.append(Message("user", instruction))
        return replace(chat_input, messages=messages, calls="none", content_grammar=self._grammar)


def select_output_tools(chat_input: ChatInput, trained_tools: Sequence[Tool]) -> frozenset[str]:
    """Return the names of the tools that may receive the final answer to `chat_input`.

    pydantic-ai and LangChain's agents add a tool for the output, and require a call in every reply.
    The candidates, after a tool result, are the untrained tools that this turn has not called.
    """
    if chat_input.calls != "required" or chat_input.messages[-1].role != "tool":
        return frozenset()
    names = {tool.name for tool in chat_input.get_callable_tools()}
    called = (call for message in get_current_turn(chat_input.messages) for call in message.calls)
    candidates = names - {call.name for call in called} - {tool.name for tool in trained_tools}
    return frozenset(candidates if candidates != names else ())
