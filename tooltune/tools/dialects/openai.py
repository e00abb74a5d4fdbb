"""OpenAI dialect: request bodies, Chat Completions tools, legacy functions and Responses tools.

BFCL files use the same structure, with Python type names.
"""

from typing import Any

from tooltune.errors import InputError, format_suggestion
from tooltune.tools.dialects.base import OUTPUT_SCHEMA_KEYS, NoteCallback, create_declaration

_CONTAINER_KEYS = ("tools", "functions", "function")
_RESULT_KEYS = (*OUTPUT_SCHEMA_KEYS, "responses", "returns", "results")


def read_entry(entry: dict[str, Any], note: NoteCallback) -> list[Any] | None:
    """Return the declaration or nested tools in `entry`, or None for another dialect.

    Built-in tools are skipped, and reported to `note`.

    Raises:
        InputError: If the schema is under the wrong key, or has conflicting `required` lists.
    """
    if children := [
        entry[key] for key in _CONTAINER_KEYS if isinstance(entry.get(key), list | tuple | dict)
    ]:
        return children
    if _is_built_in(entry):
        note(f"skipped {entry['type']!r}: it is built into the provider, and is not a function")
        return []
    if not entry.keys() & {"name", "parameters"}:
        return None
    declaration = create_declaration(entry, _get_parameters(entry))
    if "parameters" not in entry:
        _reject_misplaced_schema(entry)
    return [declaration]


def _is_built_in(entry: dict[str, Any]) -> bool:
    tool_type = entry.get("type")
    return (
        isinstance(tool_type, str)
        and not format_suggestion(tool_type.lower(), ["function", "object"])
        and not entry.keys() & {"parameters", "function"}
    )


def _get_parameters(entry: dict[str, Any]) -> Any:
    """Return the `parameters` schema, with a sibling `required` list moved into it."""
    schema, sibling_required = entry.get("parameters"), entry.get("required")
    if not sibling_required or not isinstance(schema, dict):
        return schema
    if schema.get("required", sibling_required) != sibling_required:
        raise InputError(
            f'tool {entry.get("name")!r}: "required" inside and outside "parameters" differ; '
            "remove one"
        )
    return {**schema, "required": sibling_required}


def _reject_misplaced_schema(entry: dict[str, Any]) -> None:
    for key, value in entry.items():
        is_schema = isinstance(value, dict) and "properties" in value and key not in _RESULT_KEYS
        is_schema_key = key in ("properties", "args", "arguments", "inputs")
        if value and (is_schema or is_schema_key or format_suggestion(str(key), ["parameters"])):
            raise InputError(
                f'tool {entry["name"]!r}: unknown key {key!r}; its schema goes under "parameters"'
            )
