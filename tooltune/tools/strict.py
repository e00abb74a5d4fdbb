"""Strict schemas, in which every property is required and an optional one is nullable.

OpenAI's strict mode and the Agents SDK produce these. The user need not state such a property: the
call then has null for it or, if it is not nullable, its default.
"""

from copy import deepcopy
from dataclasses import replace
from typing import Any

from tooltune.tools.arguments import iterate_children
from tooltune.tools.schema.traversal import (
    Schema,
    flatten_schema,
    iterate_branches,
    iterate_subschemas,
)
from tooltune.tools.tool import Tool


def relax_strict_tool(tool: Tool) -> Tool:
    """Return `tool` with only the properties that the user must state required, at every depth.

    If that changes nothing, the result is `tool` itself.
    """
    relaxed_names = [
        _get_implicit_values(schema, tool) for _, schema in iterate_subschemas(tool.parameters)
    ]
    if not any(relaxed_names):
        return tool
    parameters = deepcopy(tool.parameters)
    for (_, schema), names in zip(iterate_subschemas(parameters), relaxed_names, strict=True):
        if names:
            schema["required"] = [name for name in schema["required"] if name not in names]
    return replace(tool, parameters=parameters)


def fill_implicit_arguments(tool: Tool, arguments: dict[str, Any]) -> dict[str, Any]:
    """Return `arguments`, which are valid for `relax_strict_tool(tool)`, made valid for `tool`."""
    filled: dict[str, Any] = _fill_value(arguments, tool.parameters, tool)
    return filled


def _fill_value(value: Any, schema: Schema | bool, tool: Tool) -> Any:
    if not isinstance(value, dict | list):
        return value
    branch = flatten_schema(schema, tool.parameters)
    children = {
        key: _fill_value(child, child_schema, tool)
        for key, child, child_schema in iterate_children(value, branch)
    }
    if isinstance(value, list):
        return list(children.values())
    return _get_implicit_values(branch, tool) | children


def _get_implicit_values(schema: Schema, tool: Tool) -> dict[str, Any]:
    """Return the value of each required property of `schema` that the user need not state."""
    properties, required = schema.get("properties", {}), schema.get("required", ())
    is_strict = schema.get("additionalProperties") is False and properties.keys() <= set(required)
    values: dict[str, Any] = {}
    for name in filter(properties.__contains__, required):
        branches = list(iterate_branches(properties[name], tool.parameters))
        candidates = [None] if any(branch.get("type") == "null" for branch in branches) else []
        if is_strict:
            candidates += [branch["default"] for branch in branches if "default" in branch]
        for candidate in candidates:
            if tool.validator.evolve(schema=properties[name]).is_valid(candidate):
                values.setdefault(name, candidate)
    return values
