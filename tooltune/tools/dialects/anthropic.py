"""Anthropic dialect: Messages API tools, with an `input_schema`."""

from typing import Any

from tooltune.tools.dialects.base import NoteCallback, ToolDeclaration, create_declaration


def read_entry(entry: dict[str, Any], note: NoteCallback) -> list[ToolDeclaration] | None:
    """Return the declaration in `entry`, or None if it has no `input_schema`."""
    return [create_declaration(entry, entry["input_schema"])] if "input_schema" in entry else None
