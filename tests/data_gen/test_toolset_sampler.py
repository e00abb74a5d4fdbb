"""Tool list variants."""

from tests.helpers.commands import read_json, read_jsonl, run_cli, write_json
from tests.helpers.generated_rows import (
    KENNEL_TOOLS,
    generate_english_dataset,
    get_calls,
    get_kennel_dataset,
    get_rows_of_kind,
)
from tests.helpers.sample_tools import STRING, make_tool


def test_toolsets_vary_and_contain_the_called_tools():
    tool_names = [tool["function"]["name"] for tool in KENNEL_TOOLS]
    names_by_toolset = {
        name: [tool.name for tool in tools] for name, tools in get_kennel_dataset().toolsets.items()
    }
    assert names_by_toolset["all"] == tool_names
    assert any(
        names != tool_names and sorted(names) == sorted(tool_names)
        for names in names_by_toolset.values()
    )
    assert {len(names) for names in names_by_toolset.values()} > {1, 2, 3}
    for row in get_kennel_dataset().splits["train"]:
        assert {call.name for call in get_calls(row)} <= set(names_by_toolset[row.toolset])
    assert all(
        not set(tool_names) <= set(names_by_toolset[row.toolset])
        for row in get_rows_of_kind("not_offered")
    )
    assert {row.toolset for row in get_kennel_dataset().splits["test"]} == {"all"}
    assert generate_english_dataset(tool_variants=0).toolsets.keys() == {"all"}


def test_tools_per_row_limits_toolsets_and_covers_every_tool(tmp_path):
    tools = [
        make_tool(f"open_gate_{suffix}", required=["code"], code=STRING) for suffix in "abcdefghijk"
    ]
    options = ["--tools", write_json(tmp_path / "t.json", tools), "--tools_per_row", 3]
    assert run_cli("generate", *options, "--rows", 300, "--out", tmp_path / "run") == 0
    toolsets = read_json(tmp_path / "run" / "data" / "toolsets.json")
    rows = read_jsonl(tmp_path / "run" / "data" / "train.jsonl")
    assert {len(toolsets[row["toolset"]]) for row in rows} == {3}
    messages = [message for row in rows for message in row["messages"]]
    calls = [call for message in messages for call in message.get("tool_calls", ())]
    assert len({call["function"]["name"] for call in calls}) == 11
