"""Traversal of call arguments together with their schema, and the canonical argument order.

That order has the required properties of an object first, and each group in schema order. Training
data uses it for nested objects, and at the top level unless `argument_order` is `request`.
llama.cpp's grammar allows no other order, so a model that generates another loses arguments there.
"""

from collections.abc import Iterator
from typing import Any

from tooltune.tools.schema.traversal import Schema, iterate_branches
from tooltune.tools.tool import Tool


def select_branch(value: Any, schema: Schema | bool, tool: Tool) -> Schema:
    """Return the first branch of `schema` that accepts `value`, or else its first branch.

    `schema` is a subschema of `tool.parameters`.
    """
    branches = list(iterate_branches(schema, tool.parameters)) or [{}]
    if len(branches) == 1:
        return branches[0]
    matching = (
        branch for branch in branches if tool.validator.evolve(schema=branch).is_valid(value)
    )
    return next(matching, branches[0])


def iterate_children(
    value: dict[str, Any] | list[Any], schema: Schema
) -> Iterator[tuple[Any, Any, Any]]:
    """Yield `(key or index, member, member schema)` for an object or array `value` of `schema`."""
    if isinstance(value, dict):
        declared, default = schema.get("properties", {}), schema.get("additionalProperties", True)
        return ((key, item, declared.get(key, default)) for key, item in value.items())
    declared, default = dict(enumerate(schema.get("prefixItems", ()))), schema.get("items", True)
    return ((index, item, declared.get(index, default)) for index, item in enumerate(value))


def order_arguments(tool: Tool, arguments: dict[str, Any]) -> dict[str, Any]:
    """Return `arguments` in canonical order at every depth. Keys that `tool` lacks come last."""
    ordered: dict[str, Any] = _order_keys(arguments, tool.parameters, tool)
    return ordered


def order_parameters(tool: Tool) -> list[str]:
    """Return the names of the top-level parameters of `tool`, the required ones first."""
    return order_properties({"properties": tool.declared_properties, "required": tool.required})


def order_properties(schema: Schema) -> list[str]:
    """Return the property names of the object `schema`, the required ones first."""
    required = schema.get("required", ())
    return sorted(schema.get("properties", ()), key=lambda name: name not in required)


def _order_keys(value: Any, schema: Schema | bool, tool: Tool) -> Any:
    if not isinstance(value, dict | list):
        return value
    branch = select_branch(value, schema, tool)
    children = {
        key: _order_keys(child, child_schema, tool)
        for key, child, child_schema in iterate_children(value, branch)
    }
    if isinstance(value, list):
        return list(children.values())
    return {key: children[key] for key in order_properties(branch) if key in children} | children
