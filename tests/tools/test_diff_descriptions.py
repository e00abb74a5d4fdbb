"""The list of tool changes that `tooltune run --from` prints."""

from tests.helpers.sample_tools import INTEGER, STRING, make_tool
from tooltune import load_tools
from tooltune.tools.diff import describe_changes


def test_describe_changes_lists_every_change_type():
    location = STRING | {"description": "Where."}
    old_address = {"type": "object", "properties": {"zip": INTEGER}}
    old_tools = [
        make_tool("get_frost", "Get the frost warning.", town=location),
        make_tool("plant", "Plant.", kind={"enum": ["a", "b"]}, at=old_address, depth=INTEGER),
        make_tool("sing", "Sing a song."),
    ]
    new_address = {"type": "object", "properties": {"zip": STRING}}
    new_tools = [
        make_tool("frost_alert", "Get the frost warning.", city=location),
        make_tool(
            "plant", "Sow.", ["kind"], kind={"enum": ["a", "c"]}, at=new_address, row=INTEGER
        ),
        make_tool("mow", "Mow the lawn."),
    ]
    assert describe_changes(load_tools(old_tools), load_tools(old_tools)) == []
    assert set(describe_changes(load_tools(old_tools), load_tools(new_tools))) == {
        "~ tool get_frost: likely renamed to frost_alert",
        "+ tool mow: added",
        "- tool sing: removed",
        "~ tool plant: its description changed",
        "+ plant.row: added",
        "- plant.depth: removed",
        "~ plant.kind: now required",
        '~ plant.kind: enum values added: "c"',
        '~ plant.kind: enum values removed: "b"',
        "~ plant.at.zip: type changed from integer to string",
        "~ frost_alert.town: likely renamed to city",
    }
