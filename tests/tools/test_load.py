"""`load_tools` gives the same tool for every dialect, and rejects invalid tools."""

import json

import pytest
from pydantic import BaseModel

from tests.helpers.commands import run_cli, write_json
from tests.helpers.sample_tools import EDGE_CASE_TOOLS, GARDEN_TOOLS, INTEGER, STRING, make_tool
from tooltune import InputError, load_tools
from tooltune.storage.yaml_io import to_yaml

SCHEMA = {"type": "object", "properties": {"kiln": STRING, "cone": INTEGER}, "required": ["kiln"]}
METADATA = {"name": "fire", "description": "Fire a kiln."}
OPENAI_TOOL = {"type": "function", "function": {**METADATA, "parameters": SCHEMA}}


def declare_with_type_names(object_type, string_type, integer_type):
    properties = {"kiln": {"type": string_type}, "cone": {"type": integer_type}}
    return {**METADATA, "parameters": {**SCHEMA, "type": object_type, "properties": properties}}


XLAM_TOOL = {**METADATA, "parameters": {"kiln": {"type": "str"}, "cone": {"type": "int, optional"}}}
DIALECTS = {
    "array": [OPENAI_TOOL],
    "one tool": OPENAI_TOOL,
    "request": {"model": "m", "messages": [], "tools": [OPENAI_TOOL]},
    "legacy": {"functions": [OPENAI_TOOL["function"]]},
    "responses": [{"type": "file_search"}, {"type": "function", **OPENAI_TOOL["function"]}],
    "anthropic": [{"type": "bash_20250124", "name": "bash"}, {**METADATA, "input_schema": SCHEMA}],
    "gemini": [
        {"googleSearch": {}},
        {"function_declarations": [declare_with_type_names("OBJECT", "STRING", "INTEGER")]},
    ],
    "gemini json": {"functionDeclarations": [{**METADATA, "parametersJsonSchema": SCHEMA}]},
    "mcp": {"jsonrpc": "2.0", "id": 1, "result": {"tools": [{**METADATA, "inputSchema": SCHEMA}]}},
    "bfcl": {"id": "simple_0", "function": [declare_with_type_names("dict", "String", "long")]},
    "xlam": [XLAM_TOOL],
    "xlam row": {"query": "Fire it", "tools": json.dumps([XLAM_TOOL])},
    "pydantic": {"title": "fire", "description": "Fire a kiln.", **SCHEMA},
}


@pytest.mark.parametrize("suffix", [".json", ".yml"])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_loads_as_the_same_tool(dialect, suffix, tmp_path):
    file = tmp_path / f"tools{suffix}"
    serialize = json.dumps if suffix == ".json" else to_yaml
    file.write_text(serialize(DIALECTS[dialect]), encoding="utf-8-sig", newline="\r\n")
    assert [tool.to_openai() for tool in load_tools(file)] == [OPENAI_TOOL]
    assert load_tools(DIALECTS[dialect]) == load_tools(file)


def test_openai_tools_round_trip_in_order():
    tools = [
        *GARDEN_TOOLS,
        *EDGE_CASE_TOOLS,
        make_tool("odd", **{"page[size]": INTEGER, "first name": STRING}),
    ]
    assert json.dumps([tool.to_openai() for tool in load_tools(tools)]) == json.dumps(tools)
    assert load_tools(load_tools(tools)) == load_tools(tools)
    assert load_tools([]) == []


def test_parameter_names_may_equal_schema_keywords():
    names = ("type", "properties", "required", "nullable", "items")
    for properties in (dict.fromkeys(names, STRING), {"properties": STRING}):
        for parameters in ({"properties": properties}, properties):
            assert load_tools({"name": "f", "parameters": parameters})[0].properties == properties


class Shelf(BaseModel):
    label: str | None
    shelves: list["Shelf"] = []


def test_unusual_valid_schemas_load_and_generate_data(tmp_path):
    parts = [{"properties": {"a": STRING}}, {"properties": {"b": STRING}, "required": ["a"]}]
    valid_tools = [
        Shelf.model_json_schema(),
        {"name": "ring_bell"},
        {"name": "set_pair", "parameters": {"allOf": parts}},
        make_tool("set_glaze", "Set the glaze.", ["coats"], coats={"type": ["integer", "null"]}),
    ]
    shelf = load_tools(valid_tools)[0]
    assert shelf.validator.is_valid({"label": None, "shelves": [{"label": "top"}]})
    assert not shelf.validator.is_valid({"label": None, "shelves": [{"label": 3}]})
    file = write_json(tmp_path / "tools.json", valid_tools)
    assert run_cli("generate", "--tools", file, "--out", tmp_path / "run", "--rows", 60) == 0


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (make_tool("f", x={"items": {"$ref": "#/$defs/Gone"}}), "'f'.*'x'.*Gone"),
        (make_tool("f", x={"$ref": "other.json#/X"}), "'x'.*remote"),
        (make_tool("f", x={"not": {"$ref": "#/properties/x"}}), "'x'.*themselves"),
        (
            make_tool("f", x={"properties": {"day": STRING}, "required": ["dya"]}),
            "'x'.*'dya'.*'day'",
        ),
        ({"name": "f", "parameters": {"type": "object", "required": ["x"]}}, "'f'.*'x'"),
        (make_tool("f", x={"pattern": "("}), "'x': pattern"),
        (make_tool("f", x="string"), "'x': expected a JSON Schema"),
        (make_tool("f", x={"maximum": float("inf")}), "JSON"),
        (make_tool("f", **{"": STRING}), "empty"),
        (make_tool("two words"), "a name may contain"),
        ({"name": "f", "parameters": {"city": "str"}}, "expected a JSON Schema"),
        ({"name": "f", "paramters": SCHEMA}, "'paramters'"),
        ([OPENAI_TOOL, {"type": "function"}], "entry 2"),
        (["tools.json"], "entry 1"),
        ({"mcpServers": {}}, "--mcp"),
    ],
)
def test_invalid_tool_error_names_its_location(entry, message):
    with pytest.raises(InputError, match=message):
        load_tools(entry)


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.yaml", ALIAS_BOMB, "aliases expand"),
        ("a.yaml", "&a [*a]", "its own anchor"),
        ("a.yaml", "- " * 100_000, "100 levels"),
        ("a.yaml", "name: !!int x", "not valid YAML"),
        ("a.yaml", "# nothing yet", "empty"),
        (
            "a.json",
            '{"name": "f", "parameters":' + '{"not":' * 150 + "{}" + "}" * 151,
            "100 levels",
        ),
        ("a.json", " " * 20_000_001, "20 MB"),
        ("a.json", "```json\n[]\n```", "Markdown fence"),
        ("a.yaml", "# é\ntools:\n\t- name: f", "line 3.*not tabs"),
        ("a.jsonl", '{"name": "f"}\n\n{"name": 3}', "line 3"),
    ],
    ids=lambda value: value[:16],
)
def test_malformed_and_oversized_files_are_rejected(name, text, message, tmp_path):
    (tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        load_tools(tmp_path / name)
