"""Schema diff between two versions of a list of tools, with rename detection."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any

from tooltune.storage.json_io import to_json
from tooltune.tools.schema.traversal import (
    Schema,
    get_enum_values,
    get_item_schema,
    get_schema_type,
    iterate_branches,
)
from tooltune.tools.tool import Tool

_RENAME_THRESHOLD = 0.7
_NAME_SIMILARITY_PENALTY = 0.1
_MAX_DEPTH = 4
_COMPARED_KEYWORDS = (
    "format pattern default minimum maximum exclusiveMinimum exclusiveMaximum multipleOf "
    "minLength maxLength minItems maxItems"
).split()


def describe_changes(old: Sequence[Tool], new: Sequence[Tool]) -> list[str]:
    """Return one line for each difference between the `old` and `new` tools.

    A line starts with `+` (added), `-` (removed) or `~` (changed or renamed).
    """
    old_tools, new_tools = ({tool.name: tool for tool in tools} for tools in (old, new))
    old_texts, new_texts = (
        {tool.name: " ".join([tool.description, *tool.properties]) for tool in tools}
        for tools in (old, new)
    )
    name_pairs, lines = _match_names(old_texts, new_texts, "tool ")
    for old_name, name in name_pairs:
        old_tool, new_tool = old_tools[old_name], new_tools[name]
        if old_tool.description != new_tool.description:
            lines.append(f"~ tool {name}: its description changed")
        old_schema, new_schema = (
            {"properties": tool.declared_properties, "required": tool.required}
            for tool in (old_tool, new_tool)
        )
        lines += _ToolDiffer(old_tool, new_tool).diff_fields(old_schema, new_schema, f"{name}.", 0)
    return lines


def _match_names(
    old_texts: Mapping[str, str], new_texts: Mapping[str, str], prefix: str
) -> tuple[list[tuple[str, str]], list[str]]:
    """Pair old and new names, detecting renames by the similarity of the names or their texts.

    Returns:
        The `(old name, new name)` pairs, and a diff line for each rename, addition and removal.
    """
    removed = [name for name in old_texts if name not in new_texts]
    added = [name for name in new_texts if name not in old_texts]
    name_pairs, lines = [(name, name) for name in new_texts if name in old_texts], []
    similarities = {
        (old_name, new_name): max(
            _compute_similarity(old_texts[old_name].split(), new_texts[new_name].split()),
            _compute_similarity(old_name, new_name) - _NAME_SIMILARITY_PENALTY,
        )
        for old_name in removed
        for new_name in added
    }
    for old_name, new_name in sorted(similarities, key=similarities.__getitem__, reverse=True):
        is_similar = similarities[old_name, new_name] >= _RENAME_THRESHOLD
        if is_similar and old_name in removed and new_name in added:
            removed.remove(old_name)
            added.remove(new_name)
            name_pairs.append((old_name, new_name))
            lines.append(f"~ {prefix}{old_name}: likely renamed to {new_name}")
    lines += [f"+ {prefix}{name}: added" for name in added]
    lines += [f"- {prefix}{name}: removed" for name in removed]
    return name_pairs, lines


def _compute_similarity(first: Sequence[str], second: Sequence[str]) -> float:
    return SequenceMatcher(None, first, second).ratio() if first and second else 0


class _ToolDiffer:
    """Compares the parameters of two versions of one tool."""

    def __init__(self, old_tool: Tool, new_tool: Tool) -> None:
        self._old_tool, self._new_tool = old_tool, new_tool

    def diff_fields(self, old: Schema, new: Schema, prefix: str, depth: int) -> Iterator[str]:
        """Yield diff lines for the fields of the object schemas `old` and `new`, recursively."""
        old_fields, new_fields = self._old_tool.get_fields(old), self._new_tool.get_fields(new)
        old_texts, new_texts = (
            {
                name: " ".join(map(str, [schema.get("description", ""), *get_enum_values(schema)]))
                for name, schema in fields.items()
            }
            for fields in (old_fields, new_fields)
        )
        name_pairs, lines = _match_names(old_texts, new_texts, prefix)
        yield from lines
        old_required, new_required = old.get("required", ()), new.get("required", ())
        old_names = {name: old_name for old_name, name in name_pairs}
        for name in new_fields:
            if (name in new_required) != (old_names.get(name) in old_required):
                yield f"~ {prefix}{name}: now {'required' if name in new_required else 'optional'}"
        for old_name, name in name_pairs:
            old_item = get_item_schema(old_fields[old_name], self._old_tool.parameters)
            new_item = get_item_schema(new_fields[name], self._new_tool.parameters)
            old_type = _format_field_type(old, old_name, self._old_tool)
            new_type = _format_field_type(new, name, self._new_tool)
            if old_type != new_type:
                yield f"~ {prefix}{name}: type changed from {old_type} to {new_type}"
            changes = _diff_keywords(old_item | old_fields[old_name], new_item | new_fields[name])
            yield from (f"~ {prefix}{name}: {change}" for change in changes)
            if depth < _MAX_DEPTH:
                yield from self.diff_fields(old_item, new_item, f"{prefix}{name}.", depth + 1)


def _format_field_type(parent: Schema, name: str, tool: Tool) -> str:
    schema = parent.get("properties", {}).get(name) or tool.get_fields(parent)[name]
    type_names = {
        get_schema_type(branch)
        + f" of {get_schema_type(get_item_schema(branch, tool.parameters))}" * ("items" in branch)
        for branch in iterate_branches(schema, tool.parameters)
    }
    return " or ".join(sorted(type_names))


def _diff_keywords(old: Schema, new: Schema) -> Iterator[str]:
    old_values, new_values = get_enum_values(old), get_enum_values(new)
    if added := [value for value in new_values if value not in old_values]:
        yield f"{'enum values added:' if old_values else 'enum added:'} {_format_values(added)}"
    if removed := [value for value in old_values if value not in new_values]:
        yield f"enum values removed: {_format_values(removed)}" if new_values else "enum removed"
    for keyword in _COMPARED_KEYWORDS:
        if old.get(keyword) != new.get(keyword):
            old_text, new_text = (
                to_json(schema[keyword]) if keyword in schema else "unset" for schema in (old, new)
            )
            yield f"{keyword} changed from {old_text} to {new_text}"
    if old.get("description") != new.get("description"):
        yield "its description changed"


def _format_values(values: Sequence[Any]) -> str:
    return ", ".join(map(to_json, values))
