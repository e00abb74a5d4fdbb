"""Normalization of older drafts, and of OpenAPI and Gemini keywords, to JSON Schema 2020-12."""

import json
import re
from typing import Any

from tooltune.tools.schema.traversal import Schema, map_child_schemas
from tooltune.tools.schema.type_names import parse_type_name

_JSON_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_SIZE_KEYWORDS = [
    f"{bound}{unit}" for bound in ("min", "max") for unit in ("Items", "Length", "Properties")
]
_GEMINI_KEYWORD_ALIASES = {
    "any_of": "anyOf",
    "additional_properties": "additionalProperties",
    "defs": "$defs",
    "ref": "$ref",
    **{f"{keyword[:3]}_{keyword[3:].lower()}": keyword for keyword in _SIZE_KEYWORDS},
}
_NUMBER_PATTERN = re.compile(r"-?(0|[1-9][0-9]{0,18})(\.[0-9]+)?")
_ANNOTATIONS = ("title", "description", "default", "example", "examples", "$defs", "definitions")


def normalize_schema(schema: Any, *, nested: bool = False) -> Any:
    """Return a copy of `schema` in JSON Schema 2020-12.

    A standard schema is unchanged, including its key order. Unrecognized content is also
    unchanged, so that `check_schema` reports it.

    Args:
        schema: Any JSON value.
        nested: Whether `schema` is a subschema, whose `$id` must be removed.
    """
    if not isinstance(schema, dict):
        return schema
    schema = {
        _GEMINI_KEYWORD_ALIASES.get(keyword, keyword): value
        for keyword, value in schema.items()
        # SDKs serialize unset fields as null.
        if value is not None or keyword in ("default", "const")
    }
    _normalize_type(schema)
    _normalize_tuple_items(schema)
    _normalize_exclusive_bounds(schema)
    _normalize_dependencies(schema)
    _normalize_required_flags(schema)
    _normalize_quoted_numbers(schema)
    _normalize_references(schema, nested)
    schema = map_child_schemas(schema, lambda child: normalize_schema(child, nested=True))
    return _normalize_nullable(schema)


def _normalize_type(schema: Schema) -> None:
    declared_type = schema.get("type")
    if isinstance(declared_type, list):
        schema["type"] = [_normalize_type_list_member(name) for name in declared_type]
    elif isinstance(declared_type, str) and declared_type not in _JSON_TYPES:
        type_schema = parse_type_name(declared_type)
        if type_schema is None:
            return
        if "type" in type_schema:
            schema["type"] = type_schema["type"]
        else:
            del schema["type"]
        for keyword, value in type_schema.items():
            schema.setdefault(keyword, value)


def _normalize_type_list_member(name: Any) -> Any:
    # YAML parses an unquoted `null` as None.
    type_schema = parse_type_name(str(name)) or {}
    return type_schema["type"] if type_schema.keys() == {"type"} else name


def _normalize_tuple_items(schema: Schema) -> None:
    if isinstance(schema.get("items"), list):
        if members := schema.pop("items"):
            schema["prefixItems"] = members
        if "additionalItems" in schema:
            schema["items"] = schema.pop("additionalItems")


def _normalize_exclusive_bounds(schema: Schema) -> None:
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(flag), bool) and schema.pop(flag) and bound in schema:
            schema[flag] = schema.pop(bound)


def _normalize_dependencies(schema: Schema) -> None:
    if isinstance(schema.get("dependencies"), dict):
        for name, dependency in schema.pop("dependencies").items():
            keyword = "dependentRequired" if isinstance(dependency, list) else "dependentSchemas"
            if isinstance(existing := schema.get(keyword, {}), dict):
                schema[keyword] = {**existing, name: dependency}


def _normalize_required_flags(schema: Schema) -> None:
    # The parent schema has already moved this flag into its own `required` list.
    if isinstance(schema.get("required"), bool):
        del schema["required"]
    properties, required = schema.get("properties"), schema.get("required", [])
    if isinstance(properties, dict) and isinstance(required, list):
        flagged = [
            name
            for name, child in properties.items()
            if isinstance(child, dict) and child.get("required") is True and name not in required
        ]
        if flagged:
            schema["required"] = required + flagged


def _normalize_quoted_numbers(schema: Schema) -> None:
    """Gemini serializes size bounds and the members of a numeric enum as strings."""
    for keyword in schema.keys() & _SIZE_KEYWORDS:
        schema[keyword] = _unquote_number(schema[keyword])
    if schema.get("type") in ("integer", "number") and isinstance(schema.get("enum"), list):
        schema["enum"] = [_unquote_number(member) for member in schema["enum"]]
    if schema.get("format") == "enum":
        del schema["format"]


def _unquote_number(value: Any) -> Any:
    is_quoted_number = isinstance(value, str) and _NUMBER_PATTERN.fullmatch(value)
    return json.loads(value) if is_quoted_number else value


def _normalize_references(schema: Schema, nested: bool) -> None:
    # Otherwise a validator would switch to the older draft.
    if "2020-12" not in str(schema.get("$schema", "2020-12")):
        del schema["$schema"]
    # All references resolve against the root, so no subschema may set its own base URI.
    if isinstance(uri := schema.get("$id"), str) and (nested or uri.startswith("#")):
        del schema["$id"]
        if re.fullmatch(r"#[A-Za-z][\w.-]*", uri):
            schema["$anchor"] = uri[1:]
    if isinstance(reference := schema.get("$ref"), str):
        reference = re.sub(r"^#/defs/", "#/$defs/", reference)
        schema["$ref"] = re.sub(r"(?<!/properties)/items(?=/\d+(/|$))", "/prefixItems", reference)


def _normalize_nullable(schema: Schema) -> Schema:
    if not isinstance(schema.get("nullable"), bool) or not schema.pop("nullable"):
        return schema
    if schema.keys() & {"$ref", "allOf", "anyOf", "oneOf", "const"}:
        annotations = {key: schema.pop(key) for key in _ANNOTATIONS if key in schema}
        return {"anyOf": [schema, {"type": "null"}], **annotations}
    if "type" in schema:
        types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        schema["type"] = types if "null" in types else [*types, "null"]
    if isinstance(schema.get("enum"), list) and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema
