"""Argument validation against a tool's JSON Schema, and lossless type coercion."""

import json
import math
from itertools import chain, repeat
from typing import Any

from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator

from tooltune.errors import InputError
from tooltune.tools.schema.timeout import check_deadline, run_with_timeout
from tooltune.tools.schema.traversal import Schema, get_json_type, get_schema_type, iterate_branches
from tooltune.tools.tool import Tool

_BOOLEANS = {"true": True, "false": False}
_STRICT_JSON_ENCODER = json.JSONEncoder(allow_nan=False)


def get_argument_error(tool: Tool, arguments: dict[str, Any]) -> str | None:
    """Return why `arguments` are invalid for `tool`, or None. A timeout counts as invalid."""
    try:
        return validate_arguments(tool, arguments)
    except InputError as error:
        return f"{tool.name}: {error}"


def validate_arguments(tool: Tool, arguments: dict[str, Any]) -> str | None:
    """Return the most relevant validation error of `arguments` for `tool`, or None if valid.

    Raises:
        InputError: If validation times out.
    """
    if not _is_finite(arguments):
        return f"{tool.name}: a number is too large"
    error = run_with_timeout(best_match, tool.validator.iter_errors(arguments))
    if error is None:
        return None
    return f"{'.'.join(str(part) for part in (tool.name, *error.absolute_path))}: {error.message}"


def is_valid_value(validator: Validator, value: Any) -> bool:
    """Return whether `validator` accepts `value` and all its numbers are finite.

    Raises:
        InputError: If validation times out.
    """
    return _is_finite(value) and run_with_timeout(validator.is_valid, value)


def _is_finite(value: Any) -> bool:
    try:
        _STRICT_JSON_ENCODER.encode(value)
    except ValueError:
        return False
    return True


def coerce_arguments(tool: Tool, arguments: dict[str, Any]) -> dict[str, Any]:
    """Return `arguments` converted to the types that `tool` declares, where that is lossless.

    For example, `"5"` and `5.0` become `5` for an integer parameter. The result is not validated.
    """
    try:
        return dict(run_with_timeout(_coerce_value, arguments, tool.parameters, tool))
    except InputError:
        # A timeout. The caller validates next, which reports it if it recurs.
        return arguments


def _coerce_value(value: Any, schema: Schema | bool, tool: Tool) -> Any:
    branches = list(iterate_branches(schema, tool.parameters))
    if len(branches) > 1:
        check_deadline()
    # The original type has priority: in a union that accepts strings, "5" stays a string.
    matching = [branch for branch in branches if _has_type(value, branch)]
    candidates = [_coerce_members(value, branch, tool) for branch in matching]
    if not matching:
        conversions = (
            (_convert_value(value, get_schema_type(branch)), branch) for branch in branches
        )
        candidates = [
            _coerce_members(converted, branch, tool)
            for converted, branch in conversions
            if _has_type(converted, branch)
        ]
    if len(candidates) > 1:
        validator = tool.validator.evolve(schema=schema)
        candidates = list(filter(validator.is_valid, (value, *candidates)))
    return candidates[0] if candidates else value


def _has_type(value: Any, schema: Schema) -> bool:
    if "type" not in schema:
        return True
    return (get_json_type(value), schema["type"]) in {(schema["type"],) * 2, ("integer", "number")}


def _coerce_members(value: Any, schema: Schema, tool: Tool) -> Any:
    if isinstance(value, dict):
        declared, default = schema.get("properties", {}), schema.get("additionalProperties", True)
        return {
            key: _coerce_value(item, declared.get(key, default), tool)
            for key, item in value.items()
        }
    if isinstance(value, list):
        item_schemas = chain(schema.get("prefixItems", ()), repeat(schema.get("items", True)))
        return [
            _coerce_value(item, item_schema, tool)
            for item, item_schema in zip(value, item_schemas, strict=False)
        ]
    return value


def _convert_value(value: Any, target_type: str) -> Any:
    if isinstance(value, str) and target_type == "boolean":
        return _BOOLEANS.get(value.lower(), value)
    if isinstance(value, str) and target_type != "null":
        try:
            value = json.loads(value, parse_constant=_parse_finite, parse_float=_parse_finite)
        except (ValueError, RecursionError):
            return value
    # From 2**53 up, a float does not identify a unique integer.
    if (
        target_type == "integer"
        and isinstance(value, float)
        and value.is_integer()
        and abs(value) < 2**53
    ):
        return int(value)
    return value


def _parse_finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number
