"""xLAM dialect: a flat mapping of parameters, with types such as `int, optional`."""

import json
import re
from typing import Any

from tooltune.errors import InputError
from tooltune.tools.dialects.base import NoteCallback, create_declaration
from tooltune.tools.schema.traversal import Schema

_TYPE_SUFFIX_PATTERN = re.compile(
    r"(,\s*(optional|required|default)\b|\s\((optional|required)\)).*", re.I | re.S
)
_OPTIONAL_PATTERN = re.compile(r"^(typing\.)?optional\[|[,(]\s*optional\b(?!\[)", re.I)


def read_entry(entry: dict[str, Any], note: NoteCallback) -> list[Any] | None:
    """Return the declaration in `entry` or a dataset row's tools, or None for another dialect.

    Raises:
        InputError: If the `tools` string of a dataset row is not valid JSON.
    """
    if isinstance(entry.get("tools"), str):
        try:
            return [json.loads(entry["tools"])]
        except ValueError as error:
            raise InputError(f"tools: the text is not valid JSON: {error}") from None
    if not _is_flat_mapping(entry.get("parameters")):
        return None
    parameters = entry["parameters"].items()
    schema = {
        "type": "object",
        "properties": {name: _strip_type_suffix(parameter) for name, parameter in parameters},
        "required": entry.get("required")
        or [name for name, parameter in parameters if _is_required(parameter)],
    }
    return [create_declaration(entry, schema)]


def _is_flat_mapping(parameters: Any) -> bool:
    """Inspects values instead of keys, because a parameter may be named `type` or `properties`."""
    if not isinstance(parameters, dict):
        return False
    return all(isinstance(value, dict) for value in parameters.values()) and any(
        isinstance(value.get("type"), str | list) or isinstance(value.get("description"), str)
        for name, value in parameters.items()
        if name != "additionalProperties"
    )


def _strip_type_suffix(parameter: dict[str, Any]) -> Schema:
    if not isinstance(declared_type := parameter.get("type"), str):
        return parameter
    return {**parameter, "type": _TYPE_SUFFIX_PATTERN.sub("", declared_type)}


def _is_required(parameter: dict[str, Any]) -> bool:
    is_optional = _OPTIONAL_PATTERN.search(str(parameter.get("type", "")))
    return parameter.get("required") is not False and not is_optional
