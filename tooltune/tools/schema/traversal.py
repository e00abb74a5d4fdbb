"""JSON Schema traversal: `$ref` resolution, union flattening and iteration over subschemas.

A *branch* is one alternative of a schema, with no `$ref`, `allOf`, `anyOf`, `oneOf` or type list at
its top level. A *flattened* schema is a schema's first branch that is not null.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from tooltune.errors import InputError

Schema = dict[str, Any]

SINGLE_SCHEMA_KEYWORDS = frozenset(
    "items additionalProperties unevaluatedItems unevaluatedProperties contains propertyNames "
    "contentSchema not if then else".split()
)
SCHEMA_LIST_KEYWORDS = frozenset({"allOf", "anyOf", "oneOf", "prefixItems"})
SCHEMA_MAP_KEYWORDS = frozenset(
    {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
)
IN_PLACE_KEYWORDS = frozenset(
    {"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas"}
)
"""In-place applicators: their subschemas apply to the value itself, not to one of its members."""

_MAX_ARRAY_DEPTH = 8
_DEFINITION_REFERENCE = re.compile(r"#/\$defs/(\w+)")
_JSON_TYPES: dict[type, str] = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
    type(None): "null",
}


def get_json_type(value: Any) -> str:
    """Return the JSON Schema type name of the decoded JSON `value`."""
    return _JSON_TYPES[type(value)]


def resolve_reference(reference: str, root: Schema) -> Any:
    """Return the part of `root` that the `$ref` value `reference` points to.

    Raises:
        InputError: If `reference` is remote or its target does not exist.
    """
    if not reference.startswith("#"):
        raise InputError(f"$ref {reference!r} is remote, and is never fetched; copy it into $defs")
    # Fast path: the most common form, which is resolved for every sampled or validated value.
    match, definitions = _DEFINITION_REFERENCE.fullmatch(reference), root.get("$defs")
    if match and isinstance(definitions, dict) and match[1] in definitions:
        return definitions[match[1]]
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(root))
    try:
        return resolver.lookup(reference).contents
    except (Unresolvable, ValueError, TypeError):
        raise InputError(f"$ref {reference!r} cannot be resolved: its target is missing") from None


def iterate_branches(schema: Schema | bool, root: Schema) -> Iterator[Schema]:
    """Yield the branches of `schema`, resolving references against `root`."""
    if isinstance(schema, bool):
        yield from [{}] if schema else []
    elif "$ref" in schema:
        for branch in iterate_branches(resolve_reference(schema["$ref"], root), root):
            yield from iterate_branches(_merge_schemas(branch, _omit_keyword(schema, "$ref")), root)
    elif "allOf" in schema:
        merged = _omit_keyword(schema, "allOf")
        for part in schema["allOf"]:
            merged = _merge_schemas(flatten_schema(part, root), merged)
        yield from iterate_branches(merged, root)
    elif union_keyword := next((key for key in ("anyOf", "oneOf") if key in schema), None):
        for option in schema[union_keyword]:
            for branch in iterate_branches(option, root):
                merged = _merge_schemas(branch, _omit_keyword(schema, union_keyword))
                yield from iterate_branches(merged, root)
    elif isinstance(schema.get("type"), list):
        yield from ({**schema, "type": name} for name in schema["type"])
    else:
        yield schema


def flatten_schema(schema: Schema | bool, root: Schema) -> Schema:
    """Return the first non-null branch of `schema`, or `{}`. References resolve against `root`."""
    branches = iterate_branches(schema, root)
    return next((branch for branch in branches if branch.get("type") != "null"), {})


def get_item_schema(schema: Schema, root: Schema) -> Schema:
    """Return the flattened schema of the innermost items of a flattened array `schema`.

    A tuple or any other schema is returned unchanged. References resolve against `root`.
    """
    for _ in range(_MAX_ARRAY_DEPTH):
        if get_schema_type(schema) == "array" and "prefixItems" not in schema:
            schema = flatten_schema(schema.get("items", True), root)
    return schema


def get_enum_values(schema: Schema) -> list[Any]:
    """Return the non-null `enum` or `const` values of a flattened `schema`, if it has any."""
    values = [schema["const"]] if "const" in schema else schema.get("enum", [])
    return [value for value in values if value is not None]


def get_schema_type(schema: Schema) -> str:
    """Return the `type` of a flattened `schema`, or infer one from its other keywords."""
    if "type" in schema:
        return str(schema["type"])
    if enum_values := get_enum_values(schema):
        return get_json_type(enum_values[0])
    return "object" if "properties" in schema else "array" if "items" in schema else "string"


def iterate_subschemas(
    schema: Schema, path: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Schema]]:
    """Yield `(path, subschema)` for `schema` and all its descendants, without following `$ref`.

    A subschema's path is `path` followed by the names of the properties that lead to it.
    """
    yield path, schema
    names = {id(child): name for name, child in schema.get("properties", {}).items()}
    for child in DRAFT202012.subresources_of(schema):
        if isinstance(child, dict):
            child_path = (*path, names[id(child)]) if id(child) in names else path
            yield from iterate_subschemas(child, child_path)


def iterate_child_schemas(schema: Schema) -> Iterator[tuple[str, str, Any]]:
    """Yield `(keyword, name, child)` for each direct subschema of `schema`, which may be invalid.

    `name` is empty unless the keyword maps names to schemas.
    """
    for keyword, value in schema.items():
        if keyword in SCHEMA_MAP_KEYWORDS and isinstance(value, dict):
            yield from ((keyword, name, child) for name, child in value.items())
        elif keyword in SCHEMA_LIST_KEYWORDS and isinstance(value, list):
            yield from ((keyword, "", child) for child in value)
        elif keyword in SINGLE_SCHEMA_KEYWORDS:
            yield keyword, "", value


def map_child_schemas(schema: Schema, transform: Callable[[Any], Any]) -> Schema:
    """Return a copy of `schema` with `transform` applied to each direct subschema.

    `schema` may be invalid, or use an older draft's list in `items`.
    """
    result = dict(schema)
    for keyword, value in schema.items():
        if keyword in SCHEMA_MAP_KEYWORDS and isinstance(value, dict):
            result[keyword] = {name: transform(child) for name, child in value.items()}
        elif (keyword in SCHEMA_LIST_KEYWORDS or keyword == "items") and isinstance(value, list):
            result[keyword] = [transform(child) for child in value]
        elif keyword in SINGLE_SCHEMA_KEYWORDS:
            result[keyword] = transform(value)
    return result


def _omit_keyword(schema: Schema, keyword: str) -> Schema:
    return {key: value for key, value in schema.items() if key != keyword}


def _merge_schemas(base: Schema, override: Schema) -> Schema:
    merged = {**base, **override}
    if "properties" in base and "properties" in override:
        merged["properties"] = {**base["properties"], **override["properties"]}
    if "required" in base and "required" in override:
        merged["required"] = list(dict.fromkeys([*base["required"], *override["required"]]))
    return merged
