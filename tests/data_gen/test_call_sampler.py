"""Sampled calls are valid and plausible."""

import jsonschema
import pytest

from tests.helpers.generated_rows import (
    STRICT_TOOLS,
    generate_english_splits,
    generate_single_calls,
    list_row_calls,
)
from tests.helpers.sample_tools import EDGE_CASE_TOOLS, GARDEN_TOOLS, STRING, make_tool


@pytest.mark.parametrize(
    "tools", [GARDEN_TOOLS, EDGE_CASE_TOOLS, STRICT_TOOLS], ids=["simple", "edge_cases", "strict"]
)
def test_calls_are_schema_valid_and_cover_every_parameter(tools):
    schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in tools}
    used = {name: set() for name in schemas}
    for _, call in list_row_calls(generate_english_splits(tools)["train"]):
        jsonschema.validate(
            call.arguments, schemas[call.name], format_checker=jsonschema.FormatChecker()
        )
        used[call.name] |= call.arguments.keys()
    assert used == {name: set(schema["properties"]) for name, schema in schemas.items()}


def test_every_one_of_branch_is_sampled():
    tool = make_tool("find_member", email=STRING, phone=STRING)
    tool["function"]["parameters"]["oneOf"] = [{"required": ["email"]}, {"required": ["phone"]}]
    assert {
        tuple(c.arguments) for _, c in list_row_calls(generate_english_splits([tool], 60)["train"])
    } == {
        ("email",),
        ("phone",),
    }


def test_parameters_with_the_same_enum_get_different_values():
    account = {"type": "string", "enum": ["cheque", "savings"]}
    tool = make_tool("move_money", required=["from_", "to_"], from_=account, to_=account)
    assert all(a["from_"] != a["to_"] for a, _, _ in generate_single_calls(tool))
