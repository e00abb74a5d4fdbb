"""Phrasebook validation and YAML error recovery, through `tooltune phrasebook` and directly."""

import copy
import re
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers.commands import run_cli, write_json
from tests.helpers.fake_teacher import FROST_TOOL, TOOL_ENTRIES, WATER_TOOL, make_phrasebook_yaml
from tests.helpers.sample_tools import EDGE_CASE_TOOLS, GARDEN_TOOLS, STRING, make_tool
from tooltune import load_tools
from tooltune.data_gen.generate import build_phrasebook, create_conversation_generator
from tooltune.data_gen.phrasebook import read_phrasebook
from tooltune.data_gen.teacher.validation import validate_phrasebook
from tooltune.data_gen.teacher.yaml_recovery import parse_yaml_with_recovery
from tooltune.runs.recipe import Recipe
from tooltune.tools.validation import get_argument_error

SHIP_TOOL = make_tool(
    "ship",
    "Ship a parcel.",
    ["code"],
    code={"type": "string", "pattern": "^[A-Z]{3}$"},
    day={"type": "string", "format": "date"},
    sizes={"type": "array", "items": {"enum": ["small", "large"]}},
    to={"type": "object", "properties": {"city": STRING, "floor": {"type": "integer"}}},
)
SHIP_ENTRY = {
    "requests": ["ship {code} [to {to}]"],
    "parameters": {
        "code": {"values": ["<letter><letter><letter>"], "statements": ["it is {}"]},
        "day": {"values": [{"calendar": "date", "weight": 2}], "chance": 0.5},
        "sizes": {"values": ["(small|large)"]},
        "to": {"fields": {"floor": {"values": [{"between": [1, 9]}], "phrases": ["floor {}"]}}},
    },
}
TOOLS = [*GARDEN_TOOLS, SHIP_TOOL]
PHRASEBOOK = {"lists": {"soon": ["soon"]}, "tools": {**TOOL_ENTRIES, "ship": SHIP_ENTRY}}
LOADED_TOOLS = load_tools(TOOLS)
GENERATED_PHRASEBOOK = build_phrasebook(LOADED_TOOLS, "en", None)


@pytest.fixture
def run_check(tmp_path, capsys):
    def run_check_command(phrasebook, tools=TOOLS):
        path = tmp_path / "book.yaml"
        path.write_bytes(phrasebook.encode()) if isinstance(phrasebook, str) else write_json(
            path, phrasebook
        )
        tools = write_json(tmp_path / "tools.json", tools)
        exit_code = run_cli("phrasebook", "--tools", tools, "--check", path)
        return exit_code, capsys.readouterr().out.splitlines()

    return run_check_command


def test_prompt_has_selected_tools_language_and_system_prompt(garden_file, tmp_path, capsys):
    (system := tmp_path / "system.txt").write_text("Never water at noon.", encoding="utf-8")
    options = ["--only", "water_*", "--language", "ko", "--system", system]
    assert run_cli("phrasebook", "--tools", garden_file, "--prompt", *options) == 0
    prompt = capsys.readouterr().out
    assert WATER_TOOL in prompt and "Korean" in prompt and "Never water at noon." in prompt
    assert FROST_TOOL not in prompt
    assert run_cli("phrasebook", "--tools", garden_file) == 2


def test_valid_phrasebook_reports_coverage(run_check):
    assert run_check(PHRASEBOOK)[0] == 0
    exit_code, lines = run_check({"tools": {WATER_TOOL: {"requests": ["douse {bed}"]}}})
    assert exit_code == 0
    assert re.search("requests 1.*from the schemas:.*values of bed", lines[1])
    assert lines[2] == f"{FROST_TOOL}: all from the schemas"


def test_generated_phrasebook_has_no_issues(run_check):
    tools = TOOLS + EDGE_CASE_TOOLS
    exit_code, lines = run_check(build_phrasebook(load_tools(tools), "en", None).to_yaml(), tools)
    assert exit_code == 0, lines


def test_every_issue_is_reported_with_its_path(run_check):
    phrasebook = copy.deepcopy(PHRASEBOOK)
    water, frost, ship = phrasebook["tools"].values()
    phrasebook["tools"]["water_plant"] = {}
    water["reqests"] = []
    water["lists"]["loop"] = ["a <loop>"]
    water["requests"] += ["soak (the {bed}", "soak {bad}", "<citty>", "[please]", {"bed": None}]
    water["parameters"]["hose"] = {}
    water["parameters"]["bed"] = {"values": ["herbs", "roses", "lawn"], "phrases": ["there"]}
    water["parameters"]["minutes"]["values"] += [{"between": [1, 61]}, "ages", {"value": 3}]
    water["results"][0]["answers"] += ["It took {gallons}.", "Done."]
    frost["requests"] = []
    frost["near_misses"] += [{"replies": ["no"]}]
    ship["parameters"]["code"]["values"] += ["ab"]
    ship["parameters"]["day"]["values"] += ["tomorrow"]
    ship["parameters"]["sizes"]["values"] += ["huge"]
    ship["parameters"]["to"]["fields"]["floor"]["values"] += ["top"]
    expected = [
        r"unknown tool 'water_plant' \(did you mean 'water_plants'",
        "water_plants': unknown key 'reqests'",
        "loop: .*cyclic reference",
        r"requests: template 'soak \(the {bed}': '\)' is missing",
        "the slot {bad} is unknown .*'bed'",
        "no list is named <citty>",
        "can expand to an empty string",
        "enclose it in double quotes",
        "unknown parameter 'hose'",
        "parameter 'bed': phrases: template 'there': has no value slot",
        "parameter 'bed': value 'lawn': 'lawn' is not one of",
        "member 'vegetables' has no surface form",
        "greater than the maximum of 60",
        "'ages' is not of type 'integer'",
        "needs exactly one of say",
        "{gallons} is not a field",
        "'Done.': references no field",
        "get_frost_warning': has no usable request",
        "near_misses: entry 2: requires `requests`",
        "'ab' does not match",
        "'tomorrow' is not a 'date'",
        "'huge' is not one of",
        "parameter 'to': field 'floor': value 'top'",
    ]
    exit_code, lines = run_check(phrasebook)
    assert exit_code == 2
    assert len(lines) == len(expected), lines
    for pattern, line in zip(expected, lines, strict=True):
        assert re.search(pattern, line)


def test_validation_continues_after_yaml_syntax_errors(run_check):
    lines = [
        "Sure:",
        "```yaml",
        "tools:",
        f"  {WATER_TOOL}:",
        "    requests:",
        '      - "open {bed}',
    ]
    lines += ['      - "douse {bed}"', '      - "a \\( b"', '      - "soak {bad}"', "```"]
    exit_code, issues = run_check("\n".join(lines))
    assert exit_code == 2
    assert [re.search(r"line \d+|{bad}", issue)[0] for issue in issues] == [
        "line 6",
        "line 8",
        "{bad}",
    ]


@pytest.mark.parametrize("text", ["I cannot help with that.", "# nothing", "tools: {}", "- a"])
def test_reply_without_entries_is_invalid(text, run_check):
    assert run_check(text)[0] == 2


@pytest.mark.parametrize(
    "reply_template",
    [
        "Here it is:\n\n```yaml\n{}```\n\nThen run:\n```sh\ntooltune run\n```\n",
        "\ufeff```\n{}```",
        "Sure! Note: it's long.\n```YAML\n{}",
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_reply_with_code_fence_and_prose_is_accepted(reply_template, line_end, run_check, tmp_path):
    assert (
        run_check(reply_template.format(make_phrasebook_yaml(WATER_TOOL)).replace("\n", line_end))[
            0
        ]
        == 0
    )
    phrasebook = read_phrasebook(tmp_path / "book.yaml")
    assert phrasebook.tools[WATER_TOOL].requests == tuple(TOOL_ENTRIES[WATER_TOOL]["requests"])


def test_language_defaults_to_that_of_the_tools(run_check, tmp_path):
    tools = [make_tool("get_weather", "날씨를 알려줍니다", ["city"], city=STRING)]
    assert run_check("tools:\n  get_weather:\n    requests: ['{city} 우산 챙길까']", tools)[0] == 0
    assert build_phrasebook(load_tools(tools), None, tmp_path / "book.yaml").language == "ko"


def iterate_locations(node):
    keys = list(node) if isinstance(node, dict) else range(len(node))
    for key in keys:
        yield node, key
        if isinstance(node[key], dict | list):
            yield from iterate_locations(node[key])


KEYS = "say value between step calendar weight values fields phrases chance after requests returns"
TEMPLATE_FRAGMENTS = [
    *"( ) [ ] | { } < > \\ {} {bed} {code} <drench> <soon> <town> roses date day".split(),
    " ",
]
ARBITRARY_DATA = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.lists(st.sampled_from(TEMPLATE_FRAGMENTS), max_size=4).map("".join),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=2)
    ),
    max_leaves=4,
)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 9999), ARBITRARY_DATA), min_size=1, max_size=6))
def test_valid_part_of_mutated_phrasebook_generates_valid_calls(mutations):
    raw, rng = copy.deepcopy(PHRASEBOOK), Random(0)
    for index, replacement in mutations:
        node, key = Random(index).choice(list(iterate_locations(raw)))
        node[key] = copy.deepcopy(replacement)
    phrasebook = validate_phrasebook(raw, LOADED_TOOLS, GENERATED_PHRASEBOOK).phrasebook.merge_over(
        GENERATED_PHRASEBOOK
    )
    generator, tools = (
        create_conversation_generator(LOADED_TOOLS, phrasebook, Recipe()),
        {tool.name: tool for tool in LOADED_TOOLS},
    )
    rows = [generator.generate_row(generator.sample_scenario(rng), rng) for _ in range(40)]
    calls = [call for row in rows if row for message in row.messages for call in message.calls]
    assert {get_argument_error(tools[call.name], call.arguments) for call in calls} == {None}


@given(st.text("ab:-[]{}\"'#&*!|>?`\\\t\r\x00\x85\n "))
def test_arbitrary_text_parses_without_exception_and_has_no_entries(text):
    raw, _ = parse_yaml_with_recovery(text)
    assert not validate_phrasebook(raw, LOADED_TOOLS, GENERATED_PHRASEBOOK).phrasebook.tools
