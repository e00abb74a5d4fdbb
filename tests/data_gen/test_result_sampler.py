"""Sampled tool results and answers."""

import json
import re

import pytest

from tests.helpers.commands import write_json
from tests.helpers.generated_rows import KENNEL_TOOLS, generate_english_dataset, get_calls
from tests.helpers.sample_tools import STRING, make_tool


def test_answer_quotes_a_perturbed_copy_of_the_sample(tmp_path):
    sample = {
        "returns": {
            "city": "X",
            "kennels": [{"name": "<town> <b>Kennels", "price": 250, "ref": "K-123"}],
        },
        "answers": ["{name} in {city} costs {price}."],
    }
    phrasebook_path = write_json(
        tmp_path / "book.yaml", {"tools": {"find_kennel": {"results": [sample]}}}
    )
    rows = generate_english_dataset(
        KENNEL_TOOLS[:1], phrasebook_path, mix={"tool_result": 1}, rows=60
    ).splits["train"]
    kennels = []
    for row in rows:
        result, city = json.loads(row.messages[2].content), get_calls(row)[0].arguments["city"]
        [kennel] = result["kennels"]
        assert row.messages[3].content == f"{kennel['name']} in {city} costs {kennel['price']}."
        assert re.fullmatch("[^<]+ <b>Kennels", kennel["name"])
        kennels.append(kennel)
    assert all(len({kennel[key] for kennel in kennels}) > 30 for key in ("name", "price", "ref"))


def list_results_and_answers(tool):
    rows = generate_english_dataset([tool], mix={"tool_result": 1}, rows=200).splits["train"]
    return [(row.messages[2].content, row.messages[3].content) for row in rows]


def test_default_results_of_an_action_are_reported_as_success():
    pairs = list_results_and_answers(make_tool("add_note", "Add a note.", ["text"], text=STRING))
    assert all(answer.startswith("Done") for _, answer in pairs)
    results = {result for result, _ in pairs}
    assert {"null", "{}", '{"success": true}'} <= results
    sentences = [(result, answer) for result, answer in pairs if re.match(r"[^{].* note", result)]
    assert len(sentences) > 10
    assert all(result in answer for result, answer in sentences)


def test_default_results_of_a_lookup_include_empty_and_nested_ones():
    pairs = list_results_and_answers(KENNEL_TOOLS[0])
    assert {answer for result, answer in pairs if result == "[]"} == {"I found no results."}
    nested = [(json.loads(result), answer) for result, answer in pairs if '"owner"' in result]
    assert nested
    assert all(result["data"]["owner"]["login"] in answer for result, answer in nested)


@pytest.mark.parametrize("has_output_schema", [True, False])
def test_chained_array_argument_comes_from_the_result(has_output_schema):
    emails = {"type": "array", "items": {"type": "string", "format": "email"}}
    output = {"outputSchema": {"type": "object", "properties": {"guest_emails": emails}}}
    source = {"name": "list_guests", "inputSchema": {"type": "object", "properties": {}}}
    target = make_tool("send_invites", "Send invites.", ["guest_emails"], guest_emails=emails)
    tools = [source | (output if has_output_schema else {}), target]
    rows = generate_english_dataset(tools, mix={"chained": 0.5}, rows=80).splits["train"]
    chained = [row for row in rows if row.kind == "chained"]
    assert chained
    for row in chained:
        result = next(message.content for message in row.messages if message.role == "tool")
        assert all(email in result for email in get_calls(row)[-1].arguments["guest_emails"])
