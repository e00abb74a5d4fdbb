"""Synthetic tool results are generated from a tool's output schema."""

import json
from dataclasses import dataclass

import pytest
from jsonschema import Draft202012Validator

from tests.helpers.sample_tools import STRING
from tooltune import load_tools
from tooltune.data_gen.generate import build_phrasebook, generate_dataset
from tooltune.runs.recipe import Recipe

INPUT_SCHEMA = {"type": "object", "properties": {"bed": STRING}, "required": ["bed"]}
OUTPUT_SCHEMA = {
    "type": "object",
    "properties": {
        "city": STRING,
        "moisture": {"type": "integer", "minimum": 80, "maximum": 100},
        "grade": {"enum": ["A1", "B2"]},
        "probe": {"type": "string", "pattern": "^P0[0-3]$"},
        "parts": {"type": "array", "items": {"$ref": "#"}},
    },
}
BASE_TOOL = {
    "name": "check_soil",
    "description": "Check the soil of a bed.",
    "parameters": INPUT_SCHEMA,
}
RESPONSE = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Soil"}}}}
OPENAPI = {
    "openapi": "3.1.0",
    "paths": {"/soil": {"get": {"operationId": "check_soil", "responses": {201: RESPONSE}}}},
    "components": {"schemas": {"Soil": {"properties": {"city": STRING}}}},
}


@dataclass
class Soil:
    city: str


def check_soil(bed: str) -> Soil: ...


def generate_result_samples(source):
    phrasebook = build_phrasebook(load_tools(source), None, None)
    return [result.returns for result in phrasebook.tools["check_soil"].results]


@pytest.mark.parametrize(
    "source",
    [
        {"name": "check_soil", "inputSchema": INPUT_SCHEMA, "outputSchema": OUTPUT_SCHEMA},
        BASE_TOOL | {"output_schema": OUTPUT_SCHEMA},
        {"functionDeclarations": [BASE_TOOL | {"responseJsonSchema": OUTPUT_SCHEMA}]},
        BASE_TOOL | {"response": {"type": "OBJECT", "properties": {"city": {"type": "STRING"}}}},
        OPENAPI,
        check_soil,
    ],
)
def test_output_schema_of_every_dialect_produces_result_samples(source):
    assert generate_result_samples(source)[0]["city"] == "<city>"


def test_return_annotation_in_source_file_produces_result_samples(tmp_path):
    source = "from typing import TypedDict\nclass Soil(TypedDict):\n    city: str\n"
    (tmp_path / "tools.py").write_text(source + "def check_soil() -> list[Soil]: ...\n")
    assert generate_result_samples(tmp_path / "tools.py")[0][0] == {"city": "<city>"}


def test_schema_examples_replace_generated_samples():
    assert generate_result_samples(
        BASE_TOOL | {"outputSchema": OUTPUT_SCHEMA | {"examples": [{"ph": 6.5}]}}
    ) == [{"ph": 6.5}]


def test_output_schema_is_excluded_from_equality_and_openai_format():
    (base_tool,), (tool,) = (
        load_tools(BASE_TOOL),
        load_tools(BASE_TOOL | {"outputSchema": OUTPUT_SCHEMA}),
    )
    assert (tool, tool.to_openai()) == (base_tool, base_tool.to_openai())


@pytest.mark.parametrize(
    "output_schema",
    [
        {"$ref": "#/nowhere"},
        {"$ref": "#"},
        {"type": 7},
        {"properties": ["city"]},
        "a text",
        {"description": "long " * 100_000},
    ],
)
def test_invalid_output_schema_is_logged_and_skipped(output_schema, capsys):
    assert generate_result_samples(BASE_TOOL | {"outputSchema": output_schema}) == []
    assert "Skipped the output schema of 'check_soil'" in capsys.readouterr().err


@pytest.mark.parametrize("language", ["en", "ko"])
def test_generated_results_vary_and_satisfy_the_schema(language):
    tools = load_tools(BASE_TOOL | {"outputSchema": OUTPUT_SCHEMA})
    phrasebook = build_phrasebook(tools, language, None)
    rows = generate_dataset(tools, phrasebook, Recipe(rows=60, mix={"tool_result": 1})).splits[
        "train"
    ]
    results = [json.loads(row.messages[2].content) for row in rows]
    for result in results:
        Draft202012Validator(OUTPUT_SCHEMA).validate(result)
    assert len({result["city"] for result in results}) > 10
    assert len({result["moisture"] for result in results}) > 4
