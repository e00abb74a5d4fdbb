"""Normalization of schemas to JSON Schema 2020-12."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from tests.helpers.sample_tools import INTEGER, STRING, make_tool
from tooltune import InputError, load_tools
from tooltune.tools.schema.metaschema import KEYWORDS


def load_parameter_schema(parameter):
    [tool] = load_tools(make_tool("f", x=parameter))
    return tool.parameters["properties"]["x"]


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ({"type": "BOOLEAN", "nullable": True}, {"type": ["boolean", "null"]}),
        ({"enum": ["a"], "nullable": True}, {"enum": ["a", None]}),
        ({"allOf": [STRING], "nullable": True}, {"anyOf": [{"allOf": [STRING]}, {"type": "null"}]}),
        ({"minimum": 0, "exclusiveMinimum": True}, {"exclusiveMinimum": 0}),
        ({"maximum": 9, "exclusiveMaximum": False}, {"maximum": 9}),
        ({"items": [STRING], "additionalItems": False}, {"prefixItems": [STRING], "items": False}),
        ({"properties": {"a": {"required": True}}}, {"properties": {"a": {}}, "required": ["a"]}),
        ({"dependencies": {"a": ["b"]}}, {"dependentRequired": {"a": ["b"]}}),
        ({"$schema": "http://json-schema.org/draft-04/schema#", "$id": "#/properties/x"}, {}),
        ({"type": "INTEGER", "format": "enum", "enum": ["7"]}, {**INTEGER, "enum": [7]}),
        ({"type": "ARRAY", "max_items": "3", "title": None}, {"type": "array", "maxItems": 3}),
        ({"type": "List[int]"}, {"type": "array", "items": INTEGER}),
        ({"type": "any", "default": {"type": "STRING"}}, {"default": {"type": "STRING"}}),
    ],
)
def test_legacy_keywords_are_normalized(schema, expected):
    assert load_parameter_schema(schema) == expected


STRINGS = st.sampled_from(["string", "OBJECT", "List[int]", "a", "#", "#/properties/x", "(", "3"])
KEYS = st.sampled_from([*sorted(KEYWORDS), *["a", "nullable", "properties", "items", "type"] * 6])
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | STRINGS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=300)
@given(st.dictionaries(KEYS, JSON_VALUES, max_size=2))
def test_any_schema_is_rejected_or_normalized_idempotently(schema):
    try:
        [tool] = load_tools(make_tool("f", x=schema))
    except InputError as error:
        assert "\n" not in str(error)
        return
    Draft202012Validator.check_schema(tool.parameters)
    tool.validator.is_valid({"x": {"a": [1]}})
    assert load_tools(tool.to_openai()) == [tool]
