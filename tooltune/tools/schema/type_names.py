"""Conversion of non-standard type names to JSON Schema: `STRING`, `float`, `List[int]`."""

import ast
import copy
from functools import lru_cache
from typing import Any, Literal, Optional, Union

from tooltune.tools.schema.traversal import Schema, get_json_type

_TYPE_ALIASES: dict[Any, str] = {
    str: "string str char",
    int: "integer int long short byte bigint",
    float: "number float double",
    bool: "boolean bool",
    list: "array list sequence iterable arraylist",
    tuple: "tuple",
    set: "set frozenset",
    dict: "object dict mapping hashmap hashtable",
    type(None): "null none nonetype",
    Any: "any type_unspecified",
    Literal: "literal",
    Optional: "optional",
    Union: "union",
}
_TYPES_BY_NAME = {
    name: annotation for annotation, names in _TYPE_ALIASES.items() for name in names.split()
}
_SIMPLE_SCHEMAS: dict[Any, Schema] = {
    **{cls: {"type": get_json_type(cls())} for cls in (str, int, float, bool, list, dict)},
    **{cls: {"type": "array"} for cls in (tuple, set)},
    type(None): {"type": "null"},
    Any: {},
}


def parse_type_name(name: str) -> Schema | None:
    """Return a new schema for the type expression `name`, or None if the type is unknown."""
    return copy.deepcopy(_parse_type_name_cached(name))


@lru_cache(maxsize=1024)
def _parse_type_name_cached(name: str) -> Schema | None:
    try:
        annotation = _build_annotation(ast.parse(name.strip(), mode="eval").body)
        if annotation in _SIMPLE_SCHEMAS:
            return _SIMPLE_SCHEMAS[annotation]
        return _generate_schema(annotation)
    except (SyntaxError, ValueError, KeyError, TypeError, MemoryError):
        return None


def _generate_schema(annotation: Any) -> Schema | None:
    # Imported lazily: the import takes longer than loading most tools files.
    from pydantic import PydanticUserError, TypeAdapter

    try:
        return TypeAdapter(annotation).json_schema()
    except PydanticUserError:
        return None


def _build_annotation(node: ast.expr) -> Any:
    match node:
        case ast.Name(id=name) | ast.Attribute(value=ast.Name(id="typing"), attr=name):
            return _TYPES_BY_NAME[name.lower()]
        case ast.Subscript(value=generic, slice=arguments):
            origin = _build_annotation(generic)
            return origin[(ast.literal_eval if origin is Literal else _build_annotation)(arguments)]
        case ast.Tuple(elts=members):
            return tuple(map(_build_annotation, members))
        case ast.BinOp(left=left, op=ast.BitOr(), right=right):
            return _build_annotation(left) | _build_annotation(right)
        case ast.Constant(value=None):
            return type(None)
        case ast.Constant(value=value) if value is ...:
            return value
    raise ValueError(node)
