"""The interface of a tool dialect: `DialectReader`, and the `ToolDeclaration` that it returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from tooltune.errors import InputError
from tooltune.tools.schema.check import copy_as_json

NoteCallback = Callable[[str], None]
"""Receives a message about an entry that was skipped or renamed."""

DialectReader = Callable[[dict[str, Any], NoteCallback], Iterable[Any] | None]
"""Returns None for a mapping in another dialect; else declarations, or nested values to read."""

OUTPUT_SCHEMA_KEYS = (
    "outputSchema",
    "output_schema",
    "responseJsonSchema",
    "response_json_schema",
    "response",
)


@dataclass(frozen=True)
class ToolDeclaration:
    """A tool whose schemas have not been read or checked yet.

    Schemas are read lazily, so that an error in a tool that is not selected does not fail the load.

    Attributes:
        name: The function name.
        description: What the function does; may be empty.
        read_parameters: Returns the parameter schema, before normalization.
        read_output_schema: Returns the result schema, if the tool declares one.
    """

    name: str
    description: str
    read_parameters: Callable[[], Any]
    read_output_schema: Callable[[], Any] | None = None


def create_declaration(entry: dict[str, Any], parameters: Any) -> ToolDeclaration:
    """Return a declaration with the schema `parameters` and the other fields of `entry`.

    Raises:
        InputError: If `name` is missing from `entry`, or it or `description` is not a string.
    """
    name, description = entry.get("name"), entry.get("description")
    if not isinstance(name, str) or not name:
        raise InputError('a tool needs a "name", as a non-empty string')
    if not isinstance(description, str | None):
        raise InputError(f"tool {name!r}: its description must be a string")
    output_schema = next((entry[key] for key in OUTPUT_SCHEMA_KEYS if entry.get(key)), None)
    read_output_schema = partial(copy_as_json, output_schema) if output_schema else None
    return ToolDeclaration(name, description or "", lambda: parameters, read_output_schema)
