"""Finding the arguments that a conversation gives no evidence for, and a schema without them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from difflib import get_close_matches
from typing import Any

from inflection import underscore

from tooltune.confidence.datetimes import StatedDatetimes
from tooltune.formats.messages import Message
from tooltune.storage.json_io import to_json
from tooltune.tools.grounding import GroundingChecker, find_ungrounded_values
from tooltune.tools.schema.traversal import Schema, get_enum_values
from tooltune.tools.strict import fill_implicit_arguments, relax_strict_tool
from tooltune.tools.tool import Call, Tool
from tooltune.tools.validation import is_valid_value
from tooltune.tools.words import split_stems

_FLAG_PREFIX = re.compile(r"^(is|has|include|use|enable|show|with)_")
_EDGE_PUNCTUATION = "\"'`“”‘’()[]{},.;:!?"
# Spans are searched in the end of the conversation only, which bounds the time.
_MAX_SEARCHED_WORDS = 400
_MAX_VALUE_LENGTH = 200
_MAX_SPAN_COUNT = 6
_MIN_SPAN_SIMILARITY = 0.6


class ConversationEvidence:
    """What `messages`, sent on the date `today`, say for the arguments of a call."""

    def __init__(self, messages: Sequence[Message], today: date | None) -> None:
        self._text = "\n".join(message.content or "" for message in messages)
        self._stems = split_stems(self._text)
        self._checker = GroundingChecker(today)
        for message in messages:
            self._checker.add_text(message.content or "")
        self.datetimes = StatedDatetimes(self._text, today)

    def find_ungrounded(self, call: Call, tool: Tool) -> list[str]:
        """Return the parameters for which `call` has a value that is not in the conversation."""
        return [
            name
            for name, value in call.arguments.items()
            if not self._is_grounded(value, name, tool)
        ]

    def list_datetime_values(self, value: Any, name: str, tool: Tool) -> list[str]:
        """Return `StatedDatetimes.list_values` for `value` in the parameter `name` of `tool`."""
        schema = tool.properties.get(name, {})
        return self.datetimes.list_values(value, schema) if isinstance(value, str) else []

    def _is_grounded(self, value: Any, name: str, tool: Tool) -> bool:
        if stated := self.list_datetime_values(value, name, tool):
            return value in stated
        return not find_ungrounded_values({name: value}, tool, self._checker)

    def find_unmentioned_options(self, call: Call, tool: Tool) -> list[str]:
        """Return the optional flags and enums of `call` whose words the conversation lacks."""
        unmentioned = [
            name
            for name, value in call.arguments.items()
            if (stems := _get_option_stems(name, value, tool.properties.get(name, {})))
            and stems.isdisjoint(self._stems)
        ]
        # This runs for every call, and relaxing traverses the whole schema.
        required = relax_strict_tool(tool).required if unmentioned else ()
        return [name for name in unmentioned if name not in required]

    def list_restricted_tools(self, call: Call, tool: Tool) -> list[Tool]:
        """Return versions of `tool` that rule out what the conversation contradicts in `call`.

        In one, a miscopied string is restricted to the similar spans of the conversation, a wrong
        date or time to the stated ones, and another unsupported optional argument is removed. In
        the other, an omitted flag or enum that the conversation mentions is also required. Both
        lack the other parameters that `call` omits.
        """
        # A composed root has no single list of properties, and a reference may point into the list.
        is_composed = tool.parameters.get("properties") != tool.declared_properties
        if is_composed or '"#/properties/' in to_json(tool.parameters):
            return []
        required, implicit = relax_strict_tool(tool).required, fill_implicit_arguments(tool, {})
        unsupported = self.find_ungrounded(call, tool) + self.find_unmentioned_options(call, tool)
        unchanged = {name: tool.declared_properties.get(name, True) for name in call.arguments}
        properties: dict[str, Schema | bool] = {}
        for name, value in call.arguments.items():
            if replacements := self._find_replacements(value, name, tool):
                properties[name] = {"enum": replacements}
            elif name in required or name not in unsupported:
                properties[name] = unchanged[name]
            elif name in implicit:
                properties[name] = {"const": implicit[name]}
        unused_stems = self._stems - split_stems(to_json(list(call.arguments.values())))
        mentioned: dict[str, Any] = {}
        for name, value, stems in iterate_omitted_options(call, tool):
            if stems <= unused_stems:
                mentioned.setdefault(name, {"enum": []})["enum"].append(value)
        versions = [(properties, list(tool.required))] * (properties != unchanged)
        if mentioned:
            versions.append((properties | mentioned, list({*tool.required, *mentioned})))
        return [
            replace(tool, parameters=tool.parameters | {"properties": p, "required": sorted(names)})
            for p, names in versions
        ]

    def _find_replacements(self, value: Any, name: str, tool: Tool) -> list[str]:
        """Return the valid values that `value` may be a faulty conversion or copy of."""
        schema = tool.properties.get(name, {})
        stated = self.list_datetime_values(value, name, tool)
        candidates = stated or self._find_similar_spans(value, schema)
        if not candidates or value in candidates:
            return []
        validator = tool.validator.evolve(schema=schema)
        return [candidate for candidate in candidates if is_valid_value(validator, candidate)]

    def _find_similar_spans(self, value: Any, schema: Schema) -> list[str]:
        is_free_text = isinstance(value, str) and not get_enum_values(schema)
        if not is_free_text or len(value) > _MAX_VALUE_LENGTH or "format" in schema:
            return []
        if value.casefold() in self._text.casefold():
            return []
        spans = {span.casefold(): span for span in self._iterate_spans(len(value.split()))}
        matches = get_close_matches(value.casefold(), spans, _MAX_SPAN_COUNT, _MIN_SPAN_SIMILARITY)
        return [spans[match] for match in matches]

    def _iterate_spans(self, word_count: int) -> Iterator[str]:
        """Yield the spans that have about `word_count` words."""
        words = self._text.split()[-_MAX_SEARCHED_WORDS:]
        for length in range(max(word_count - 1, 1), word_count + 3):
            for start in range(len(words) - length + 1):
                yield " ".join(words[start : start + length]).strip(_EDGE_PUNCTUATION)


def iterate_omitted_options(call: Call, tool: Tool) -> Iterator[tuple[str, Any, set[str]]]:
    """Yield the name, value and stems of each flag and enum member that `call` has no value for."""
    for name, schema in tool.properties.items():
        if call.arguments.get(name) is None:
            for value in [True] if schema.get("type") == "boolean" else get_enum_values(schema):
                if stems := _get_option_stems(name, value, schema):
                    yield name, value, stems


def _get_option_stems(name: str, value: Any, schema: Schema) -> set[str]:
    """Return the stems that would mention a flag or an enum member, or none for other values."""
    if "default" in schema and value == schema["default"]:
        return set()
    if isinstance(value, bool):
        return split_stems(_FLAG_PREFIX.sub("", underscore(name)))
    is_member = isinstance(value, str) and get_enum_values(schema)
    return split_stems(f"{value} {underscore(value)}") if is_member else set()
