"""Phrasebook migration: generated keys are regenerated, and custom keys are copied and pruned."""

import pytest

from tests.helpers.sample_tools import INTEGER, STRING, make_tool
from tooltune import load_tools
from tooltune.data_gen.generate import build_phrasebook, create_conversation_generator
from tooltune.data_gen.phrasebook import Phrasebook
from tooltune.pipeline.schema_migration.phrasebook import migrate_phrasebook
from tooltune.pipeline.schema_migration.report import MigrationReport
from tooltune.runs.recipe import Recipe

PARAMETERS = {
    "city": STRING,
    "day": STRING,
    "weight": INTEGER | {"minimum": 1, "maximum": 50},
    "speed": {"type": "string", "enum": ["slow", "fast"]},
    "address": {"type": "object", "properties": {"street": STRING, "floor": INTEGER}},
}


def make_ship_tool(**changes):
    """Return the tool with `changes` applied to its parameters. None removes a parameter."""
    parameters = {name: schema for name, schema in (PARAMETERS | changes).items() if schema}
    return make_tool("ship", "Ship a parcel.", ["city"], **parameters)


def generate_phrasebook(tool):
    return build_phrasebook(load_tools([tool]), "en", None)


def migrate(custom_entry, new_tool):
    """Return the migrated partial phrasebook and the report for a custom `ship` entry."""
    old_tool, report = make_ship_tool(), MigrationReport()
    old_generated, new_generated = generate_phrasebook(old_tool), generate_phrasebook(new_tool)
    stored = Phrasebook.model_validate({"tools": {"ship": custom_entry}}).merge_over(old_generated)
    new_tools = load_tools([new_tool])
    migrated = migrate_phrasebook(
        stored, old_generated, new_generated, load_tools([old_tool]), new_tools, report
    )
    # Compilation raises if any entry is invalid for the new tool.
    create_conversation_generator(new_tools, migrated.merge_over(new_generated), Recipe())
    return migrated, report


def test_generated_phrasebook_has_no_custom_entries():
    migrated, report = migrate({}, make_ship_tool(weight=None))
    assert (migrated.tools, migrated.no_calls) == ({}, ())
    assert (report.kept_counts, report.dropped) == ({}, [])


def test_edits_to_generated_keys_are_preserved():
    generated = generate_phrasebook(make_ship_tool()).tools["ship"]
    requests = (*generated.requests, "post it to {city}")
    phrases = generated.parameters["city"].phrases[:1]
    custom_entry = {
        "requests": requests,
        "parameters": {"city": {"phrases": phrases, "questions": [], "chance": 0}},
        "near_misses": [],
    }
    new_tool = make_ship_tool(weight=None)
    migrated, report = migrate(custom_entry, new_tool)
    entry = migrated.merge_over(generate_phrasebook(new_tool)).tools["ship"]
    city = entry.parameters["city"]
    assert (entry.requests, entry.near_misses) == (requests, ())
    assert (city.phrases, city.questions, city.chance) == (phrases, (), 0)
    assert not report.dropped


def test_lists_are_pruned_transitively():
    lists = {"outer": ["<inner>", "today"], "inner": ["at {weight} kilos"]}
    requests = ["post to {city} <outer>", "post to {city} <inner>"]
    migrated, report = migrate({"lists": lists, "requests": requests}, make_ship_tool(weight=None))
    entry = migrated.tools["ship"]
    assert (entry.lists["outer"], entry.requests) == (("today",), (requests[0],))
    assert "inner" not in entry.lists
    dropped = {item["what"] for item in report.dropped}
    assert dropped == {"at {weight} kilos", "<inner>", requests[1]}


def test_dropped_values_are_replaced_with_generated_values():
    values = [{"value": 2, "say": "a couple"}, {"between": [30, 50]}]
    new_tool = make_ship_tool(weight=INTEGER | {"minimum": 1, "maximum": 10})
    migrated, report = migrate({"parameters": {"weight": {"values": values}}}, new_tool)
    kept, *added = migrated.tools["ship"].parameters["weight"].values
    assert kept.say == "a couple"
    assert tuple(added) == generate_phrasebook(new_tool).tools["ship"].parameters["weight"].values
    assert [item["reason"] for item in report.dropped] == ["the new schema rejects it"]


def test_value_loses_only_templates_with_removed_slots():
    value = {"value": "fast", "say": "express", "requests": ["rush {weight}", "rush to {city}"]}
    migrated, _ = migrate(
        {"parameters": {"speed": {"values": [value]}}}, make_ship_tool(weight=None)
    )
    [entry] = migrated.tools["ship"].parameters["speed"].values
    assert (entry.say, entry.requests) == ("express", ("rush to {city}",))


def test_date_format_change_drops_custom_values():
    new_tool = make_ship_tool(day={"type": "string", "format": "date"})
    migrated, report = migrate({"parameters": {"day": {"values": ["next week"]}}}, new_tool)
    assert not migrated.tools["ship"].parameters
    assert [item["reason"] for item in report.dropped] == ["the date format changed"]


def test_nested_fields_are_migrated():
    fields = {"street": {"values": ["Elm Road"]}, "floor": {"values": [{"between": [1, 3]}]}}
    new_tool = make_ship_tool(address={"type": "object", "properties": {"street": STRING}})
    migrated, report = migrate({"parameters": {"address": {"fields": fields}}}, new_tool)
    assert list(migrated.tools["ship"].parameters["address"].fields) == ["street"]
    assert [item["what"] for item in report.dropped] == ["ship.floor"]


@pytest.mark.parametrize(("answer", "kept_count"), [("Code {code}.", 1), ("Sent {weight}.", 0)])
def test_result_is_dropped_if_its_answer_has_a_removed_slot(answer, kept_count):
    results = [{"returns": {"code": "A1"}, "answers": [answer]}]
    migrated, _ = migrate({"results": results}, make_ship_tool(weight=None))
    assert len(migrated.tools["ship"].results) == kept_count


def test_removed_tool_is_reported():
    migrated, report = migrate({"requests": ["post to {city}"]}, make_tool("sing", "Sing a song."))
    assert not migrated.tools
    assert [(item["kind"], item["what"]) for item in report.dropped] == [("custom tools", "ship")]
