"""Pydantic dialect: the output of `model_json_schema()`, a bare schema named by its `title`."""

from typing import Any

from tooltune.tools.dialects.base import NoteCallback, ToolDeclaration, create_declaration
from tooltune.tools.schema.traversal import resolve_reference


def read_entry(entry: dict[str, Any], note: NoteCallback) -> list[ToolDeclaration] | None:
    """Return the declaration for the model schema `entry`, or None for another dialect."""
    if "name" in entry:
        return None
    # The schema of a recursive model is only a reference to its own definition.
    is_reference = isinstance(entry.get("$ref"), str)
    model = resolve_reference(entry["$ref"], entry) if is_reference else entry
    if not isinstance(model, dict) or not model.keys() >= {"title", "properties"}:
        return None
    metadata = {"name": model["title"], "description": model.get("description")}
    schema = {**model, **entry}
    for key in ("$ref", "title", "description"):
        schema.pop(key, None)
    return [create_declaration(metadata, schema)]
