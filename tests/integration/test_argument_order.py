"""Every source of training calls uses the canonical key order, which llama.cpp requires."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from llguidance import LLMatcher, LLTokenizer

from tests.helpers.commands import read_jsonl, run_cli, write_json, write_jsonl
from tests.helpers.sample_tools import INTEGER, STRING, make_tool
from tooltune import Call, load_tools
from tooltune.formats.grammar import build_reply_grammar
from tooltune.formats.messages import Message
from tooltune.runs.failures import parse_failure
from tooltune.runs.recipe import Recipe
from tooltune.runs.trained import create_renderer
from tooltune.tools.arguments import order_arguments

GUEST = {"type": "object", "properties": {"age": INTEGER, "name": STRING}, "required": ["name"]}
TOOLS = [
    make_tool(
        "book_room",
        "Book a hotel room.",
        # The order of `required` is irrelevant: only that of `properties` matters.
        ["nights", "city"],
        hotel=STRING,
        city=STRING,
        guests={"type": "array", "items": GUEST},
        nights=INTEGER,
    )
]
ORDERED = {"city": "Oslo", "nights": 2, "hotel": "Ritz", "guests": [{"name": "Ada", "age": 30}]}
UNORDERED = {"guests": [{"age": 30, "name": "Ada"}], "hotel": "Ritz", "nights": 2, "city": "Oslo"}
REQUEST = {"role": "user", "content": "Ada, 30, needs the Ritz for 2 nights in Oslo"}
REPLY = Message("assistant", None, (Call("book_room", UNORDERED),)).to_openai()


def read_trained_arguments(tmp_path, *options):
    tools = write_json(tmp_path / "tools.json", TOOLS)
    assert run_cli("generate", "--tools", tools, *options, "--out", tmp_path / "run") == 0
    rows = read_jsonl(tmp_path / "run" / "data" / "train.jsonl")
    calls = (
        call
        for row in rows
        for message in row["messages"]
        for call in message.get("tool_calls", ())
    )
    return [json.loads(call["function"]["arguments"]) for call in calls]


@given(st.permutations([*UNORDERED.items()]))
def test_order_arguments_is_invariant_to_input_order(items):
    [tool] = load_tools(TOOLS)
    ordered = order_arguments(tool, {"undeclared": {"b": 1, "a": 2}, **dict(items)})
    assert json.dumps(ordered) == json.dumps(ORDERED | {"undeclared": {"b": 1, "a": 2}})


def test_generated_calls_are_ordered(tmp_path):
    calls = read_trained_arguments(tmp_path, "--rows", 200)
    assert {len(arguments) for arguments in calls} == {2, 3, 4}
    for arguments in calls:
        assert list(arguments) == [key for key in ORDERED if key in arguments]
        assert all(next(iter(guest)) == "name" for guest in arguments.get("guests", ()))


def test_imported_calls_are_ordered(tmp_path):
    rows = [
        {"messages": [REQUEST | {"content": f"{REQUEST['content']}, {ending}"}, REPLY]}
        for ending in ("please", "thanks", "now", "today")
    ]
    data = write_jsonl(tmp_path / "data.jsonl", rows)
    calls = read_trained_arguments(tmp_path, "--data", data, "--rows", 0, "--holdout", 0)
    assert set(map(json.dumps, calls)) == {json.dumps(ORDERED)}


def test_corrections_are_ordered():
    line = {"version": 1, "messages": [REQUEST], "reply": REPLY, "reason": "corrected"}
    [call] = parse_failure(line | {"correction": REPLY}, load_tools(TOOLS)).correction.calls
    assert json.dumps(call.arguments) == json.dumps(ORDERED)


@pytest.mark.parametrize("arguments", [ORDERED, UNORDERED], ids=["canonical order", "schema order"])
def test_grammar_accepts_canonical_and_schema_order_of_nested_keys(arguments, tiny_model):
    renderer = create_renderer(Recipe(model_name_or_path=str(tiny_model("smollm2"))))
    vocabulary = LLTokenizer(renderer.tokenizer.to_str(), eos_token=list(renderer.stop_ids))
    matcher = LLMatcher(
        vocabulary, build_reply_grammar("json", load_tools(TOOLS), {}, must_call=True)
    )
    text = json.dumps({"name": "book_room", "parameters": arguments})
    assert matcher.consume_tokens(renderer.tokenizer.encode(text).ids) and matcher.is_accepting()
