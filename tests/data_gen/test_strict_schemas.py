"""Rows for strict schemas, in which an argument that the user omits is null or its default."""

import pytest

from tests.helpers.generated_rows import list_row_calls
from tooltune import load_tools
from tooltune.data_gen.generate import build_phrasebook, generate_dataset
from tooltune.runs.recipe import Recipe
from tooltune.tools.matching import ExpectedCall
from tooltune.tools.strict import relax_strict_tool
from tooltune.tools.tool import Call
from tooltune.tools.validation import validate_arguments


def make_strict_object(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


PARAMETERS = make_strict_object(
    city={"type": "string"},
    color={"type": ["string", "null"]},
    size={"type": ["string", "null"], "enum": ["small", "large"]},
    nights={"type": "integer", "default": 99, "minimum": 1},
    pet={"anyOf": [{"$ref": "#/$defs/Pet"}, {"type": "null"}]},
) | {
    "$defs": {"Pet": make_strict_object(name={"type": "string"}, age={"type": ["integer", "null"]})}
}
[TOOL] = load_tools(
    [{"name": "book_cabin", "description": "Book a cabin.", "parameters": PARAMETERS}]
)


def test_only_parameters_without_a_valid_null_or_default_stay_required():
    assert relax_strict_tool(TOOL).required == ("city", "size")
    assert len(TOOL.required) == 5


@pytest.mark.parametrize("language", ["en", "ko"])
def test_omitted_arguments_are_null_or_default_and_are_never_asked_for(language):
    phrasebook = build_phrasebook([TOOL], language, None)
    rows = generate_dataset([TOOL], phrasebook, Recipe(rows=200)).splits["train"]
    calls = [call.arguments for _, call in list_row_calls(rows)]
    assert not any(validate_arguments(TOOL, arguments) for arguments in calls)
    assert all(list(arguments) == list(TOOL.properties) for arguments in calls)
    for name, implicit in {"color": None, "pet": None, "nights": 99}.items():
        assert 0.3 < sum(arguments[name] == implicit for arguments in calls) / len(calls) < 0.9
    assert {arguments["pet"]["age"] is None for arguments in calls if arguments["pet"]} == {0, 1}
    questions = " ".join(row.messages[-1].content for row in rows if row.kind == "clarify")
    assert questions and "color" not in questions and "색" not in questions


def test_null_argument_matches_an_omitted_one():
    expected = ExpectedCall("book_cabin", {"city": ["Oslo"], "pet": [{"name": "Rex"}]})
    arguments = {"city": "Oslo", "color": None, "pet": {"name": "Rex", "age": None}}
    assert expected.accepts(Call("book_cabin", arguments))
    assert not expected.accepts(Call("book_cabin", arguments | {"color": "red"}))
    assert not expected.accepts(Call("book_cabin", arguments | {"city": None}))
