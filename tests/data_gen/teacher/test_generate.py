"""Phrasebook generation with a teacher: merging, validation, retries and budget allocation."""

import copy
import re

import pytest

from tests.helpers.commands import run_cli, run_python, write_json
from tests.helpers.fake_teacher import (
    FROST_TOOL,
    TOOL_ENTRIES,
    WATER_TOOL,
    RawResponse,
    make_phrasebook_yaml,
    script_replies,
)
from tests.helpers.sample_tools import GARDEN_TOOLS, STRING, make_tool
from tooltune import load_tools
from tooltune.data_gen.phrasebook import read_phrasebook
from tooltune.data_gen.teacher.prompts import SCHEMA_RATIO
from tooltune.runs.rows import read_rows
from tooltune.tools.validation import get_argument_error


def test_precedence_is_user_then_teacher_then_schemas(
    command, run_directory, read_train_split, tmp_path
):
    from_user = {"lists": {"drench": ["soak"]}, "tools": {FROST_TOOL: {"requests": ["brr {city}"]}}}
    assert run_cli(*command, "--phrasebook", write_json(tmp_path / "user.yaml", from_user)) == 0
    phrasebook = read_phrasebook(run_directory / "phrasebook.yaml")
    assert phrasebook.schema_share == SCHEMA_RATIO
    assert phrasebook.tools[WATER_TOOL].requests == tuple(TOOL_ENTRIES[WATER_TOOL]["requests"])
    assert phrasebook.tools[WATER_TOOL].lists["drench"] == ("soak",)
    assert phrasebook.tools[WATER_TOOL].parameters["bed"].questions
    assert phrasebook.tools[FROST_TOOL].requests == ("brr {city}",)
    assert "veggies" in read_train_split()


def test_invalid_entries_are_counted_and_dropped(
    teacher, command, run_directory, read_train_split, capsys
):
    entry = copy.deepcopy(TOOL_ENTRIES[WATER_TOOL])
    entry["requests"] += ["slosh (the {bed}", "slosh the {lawn}"]
    entry["parameters"]["bed"]["values"] += [{"value": "cacti", "say": "cacti"}, {"value": "x"}]
    entry["parameters"]["minutes"]["values"] += [{"value": 900, "say": "aeons"}]
    teacher.reply = script_replies(WATER_TOOL, make_phrasebook_yaml(WATER_TOOL, entry))
    assert run_cli(*command) == 0
    stderr = capsys.readouterr().err
    assert "dropped 5 as invalid" in stderr
    assert "value rejected by the schema (2)" in stderr
    assert "missing or malformed key (1)" in stderr
    assert len(teacher.requests) == 2
    assert "drench" in read_train_split()
    phrasebook_text = (run_directory / "phrasebook.yaml").read_text()
    assert not re.search("slosh|cacti|aeons", read_train_split() + phrasebook_text)
    tools = {tool.name: tool for tool in load_tools(GARDEN_TOOLS)}
    rows = read_rows(run_directory / "data" / "train.jsonl").values()
    calls = [call for row in rows for message in row.messages for call in message.calls]
    assert {get_argument_error(tools[call.name], call.arguments) for call in calls} == {None}


def test_unusable_reply_is_retried_with_its_issues(teacher, command, read_train_split):
    reply = make_phrasebook_yaml(WATER_TOOL, {"requests": ["slosh the {lawn}"]})
    teacher.reply = script_replies(WATER_TOOL, reply)
    assert run_cli(*command) == 0
    assert "the slot {lawn} is unknown" in teacher.requests[-1].text
    assert "drench" in read_train_split()


def test_truncated_reply_keeps_complete_lines(teacher, command, run_directory):
    entry = {"requests": [f"drench the {{bed}} thus{'!' * 99}"] * 999}
    teacher.reply = script_replies(WATER_TOOL, make_phrasebook_yaml(WATER_TOOL, entry))
    assert run_cli(*command) == 0
    phrasebook = read_phrasebook(run_directory / "phrasebook.yaml")
    assert len(set(phrasebook.tools[WATER_TOOL].requests)) == 1
    assert "was truncated" in (run_directory / "teacher" / "faults.txt").read_text()


def test_tool_with_invalid_replies_falls_back_to_schema(teacher, command, read_train_split, capsys):
    teacher.reply = script_replies(WATER_TOOL, "I like turtles", "{[: no")
    assert run_cli(*command) == 0
    assert f"{WATER_TOOL}: all from the schemas" in capsys.readouterr().err
    assert "rime" in read_train_split()


@pytest.mark.usefixtures("retry_delays")
@pytest.mark.parametrize(
    "reply", ["I like turtles", "", "tools: [1]", RawResponse(500), RawResponse(200, "{}")]
)
def test_no_valid_entry_for_any_tool_is_an_error(reply, teacher, command, run_directory, capsys):
    teacher.reply = lambda _: reply
    assert run_cli(*command) == 1
    assert "nothing usable for any tool" in capsys.readouterr().err
    assert not (run_directory / "data").exists()


def test_insufficient_budget_fails_before_any_request(teacher, tmp_path, run_directory, capsys):
    tools = [make_tool(f"get_gauge_{index}", "Read a gauge.", site=STRING) for index in range(117)]
    inputs = ["--tools", write_json(tmp_path / "tools.json", tools), "--teacher", teacher.url]
    assert run_cli("generate", *inputs, "--out", run_directory) == 2
    assert re.search("200,000 tokens.*117 tools requires about.*--only", capsys.readouterr().err)
    assert not teacher.requests and not teacher.model_list_count


def test_teacher_does_not_import_torch_and_help_does_not_import_openai(command):
    def find_heavy_imports(*arguments):
        process = run_python("-X", "importtime", "-m", "tooltune", *arguments)
        assert process.returncode == 0, process.stderr[-2000:]
        return set(re.findall(r" (openai|torch)\n", process.stderr))

    assert find_heavy_imports(*command) == {"openai"}
    assert find_heavy_imports("--help") == set()
