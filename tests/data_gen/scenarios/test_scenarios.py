"""The structure and grounding of each kind of conversation."""

import re
from collections import Counter

import pytest

from tests.helpers.generated_rows import (
    generate_english_dataset,
    get_calls,
    get_kennel_dataset,
    get_rows_of_kind,
    join_contents,
)
from tests.helpers.sample_tools import STRING, make_tool
from tooltune.data_gen.languages.english.formatting import spell_number

# u: user message, a: text reply, C: one call, P: two parallel calls, t: tool result.
MESSAGE_PATTERNS = {
    "single": "uC",
    "parallel": "uP",
    "tool_result": "uCta",
    "recovery": "uCt(auC|Cta)",
    "clarify": "(ua)+",
    "multi_turn": "(ua)+uC",
    "changed": "uCtauC",
    "referred": "uCtauC",
    "chained": "uCt(au)?C",
    "no_call": "ua",
    "near_miss": "ua",
    "not_offered": "ua",
}


@pytest.mark.parametrize("kind", MESSAGE_PATTERNS)
def test_each_kind_matches_its_message_pattern_and_results_reference_calls(kind):
    for row in get_rows_of_kind(kind):
        letters = ("-CP"[len(m.calls)] if m.calls else m.role[0] for m in row.messages)
        assert re.fullmatch(MESSAGE_PATTERNS[kind], "".join(letters))
        ids = [call.id for call in get_calls(row)]
        assert len(set(ids)) == len(ids)
        for previous, message in zip(row.messages, row.messages[1:], strict=False):
            assert message.call_id == (previous.calls[0].id if message.role == "tool" else None)


def test_every_argument_is_grounded_in_an_earlier_message():
    for row in get_kennel_dataset().splits["train"]:
        for index, message in enumerate(row.messages):
            earlier_text = join_contents(row.messages[:index], "user", "tool")
            for name, value in (item for c in message.calls for item in c.arguments.items()):
                if name == "dogs":
                    assert re.search(rf"{value}|{spell_number(value)}", earlier_text, re.I)
                elif name in ("city", "town", "kennel_id"):
                    assert value in earlier_text


def test_clarification_asks_for_the_missing_required_argument():
    question_patterns = {"find_kennel": "city|where|area", "call_vet": "town|where|area"}
    for row in get_rows_of_kind("multi_turn"):
        [call] = get_calls(row)
        if call.name in question_patterns:
            location = call.arguments.get("city") or call.arguments["town"]
            assert re.search(question_patterns[call.name], row.messages[1].content, re.I)
            assert location in join_contents(row.messages[2:], "user")


def test_changed_call_differs_in_exactly_one_argument():
    for row in get_rows_of_kind("changed"):
        first, second = get_calls(row)
        assert first.name == second.name
        assert len(second.arguments.items() - first.arguments.items()) == 1
        assert first.arguments.keys() <= second.arguments.keys()


def test_referenced_value_is_not_repeated_in_the_request():
    for row in get_rows_of_kind("referred"):
        first, second = get_calls(row)
        [value] = {*first.arguments.values()} & {*second.arguments.values()}
        assert value not in row.messages[-2].content
    for row in get_rows_of_kind("chained"):
        value = get_calls(row)[1].arguments["kennel_id"]
        assert value in join_contents(row.messages, "tool")
        assert value not in join_contents(row.messages, "user")


def test_rejected_value_is_changed_and_transient_error_is_retried_once():
    outcomes = Counter()
    for row in get_rows_of_kind("recovery"):
        first, second = get_calls(row)
        retried = bool(row.messages[3].calls)
        assert (first == second) == retried
        outcomes[retried] += 1
    assert len(outcomes) == 2


def test_simple_tool_is_not_asked_about_more_often_beside_a_complex_one():
    details = dict.fromkeys("abcdefghij", STRING)
    tools = [
        make_tool("find_kennel", "Find a kennel.", ["city"], city=STRING),
        make_tool("print_form", "Print a form.", [*"abc"], **details),
    ]
    rows = generate_english_dataset(tools, rows=1500).splits["train"]
    kinds = [row.kind for row in rows if any(c.name == "find_kennel" for c in get_calls(row))]
    assert 0 < kinds.count("multi_turn") < 0.2 * kinds.count("single")
