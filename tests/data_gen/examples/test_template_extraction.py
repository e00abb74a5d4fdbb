"""Extracting templates, values and results from example conversations."""

import json
import re

import pytest

from tests.helpers.example_conversations import (
    ENGLISH_PHRASEBOOK,
    FERRY_TOOLS,
    extract_entry,
    extract_templates,
    make_example,
)
from tooltune.data_gen.examples import add_examples
from tooltune.data_gen.generate import GeneratedDataset, build_phrasebook, generate_dataset
from tooltune.data_gen.importers.dataset import import_sources
from tooltune.data_gen.importers.mixing import mix_datasets, select_training_conversations
from tooltune.formats.messages import Message
from tooltune.runs.recipe import Recipe


@pytest.mark.parametrize(
    ("text", "arguments", "template"),
    [
        ("Sail me to OSLO!", {"city": "Oslo"}, "sail me to {city}"),
        ("Oslo, twenty-one of us", {"city": "Oslo", "seats": 21}, "{city}, {seats} of us"),
        ("boat (soon) to Oslo", {"city": "Oslo"}, r"boat \(soon\) to {city}"),
        ("to Oslo, Upper deck", {"city": "Oslo", "deck": "upper"}, "to {city}, {deck} deck"),
        ("Oslo with Rex and Bo", {"city": "Oslo", "pets": ["Rex", "Bo"]}, "{city} with {pets}"),
        ("to York, New York", {"city": "York", "country": "New York"}, "to {city}, {country}"),
    ],
)
def test_aligned_values_become_slots(text, arguments, template):
    assert extract_templates(make_example(text, **arguments)) == (template,)


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("sail to the capital", {"city": "Oslo"}),
        ("sail to Oslofjord", {"city": "Oslo"}),
        ("Oslo, I said Oslo", {"city": "Oslo"}),
        ("to Oslo at 4:30", {"city": "Oslo", "seats": 4}),
        ("to Oslo on pier twenty four", {"city": "Oslo", "seats": 4}),
        ("to Oslo, upper and not lower", {"city": "Oslo", "deck": "upper"}),
        ("sail to Monaco", {"city": "Monaco", "country": "Monaco"}),
        ("to Oslo for 99", {"city": "Oslo", "seats": 99}),
    ],
)
def test_ambiguous_or_invalid_value_yields_no_template(text, arguments):
    assert extract_templates(make_example(text, **arguments)) == ()


def test_implicit_request_is_used_only_for_its_enum_value():
    views = ("a view", "fresh air", "some sun", "the breeze")
    examples = [
        make_example(f"to Oslo, I crave {view}", city="Oslo", deck="upper") for view in views
    ]
    rows = generate_dataset(
        FERRY_TOOLS,
        add_examples(ENGLISH_PHRASEBOOK, FERRY_TOOLS, examples)[0],
        Recipe(rows=300, mix={"single": 1}),
    )
    implicit_rows = [row for row in rows.splits["train"] if "crave" in row.messages[0].content]
    assert {row.messages[1].calls[0].arguments["deck"] for row in implicit_rows} == {"upper"}


@pytest.mark.parametrize(("count", "min_ratio", "max_ratio"), [(3, 0.08, 0.35), (2000, 0.7, 0.95)])
def test_sampling_ratio_of_extracted_templates_grows_with_their_count(count, min_ratio, max_ratio):
    examples = [make_example(f"yo x{n} sail to Town{n}", city=f"Town{n}") for n in range(count)]
    phrasebook = add_examples(ENGLISH_PHRASEBOOK, FERRY_TOOLS, examples)[0]
    rows = generate_dataset(FERRY_TOOLS, phrasebook, Recipe(rows=300, mix={"single": 1})).splits[
        "train"
    ]
    extracted_rows = [row for row in rows if re.search(r"\bx\d", row.messages[0].content)]
    assert min_ratio < len(extracted_rows) / len(rows) < max_ratio


def test_add_examples_is_idempotent_and_replaces_earlier_examples(tmp_path):
    result = Message("tool", '{"fare": 12}', call_id="call_0")
    examples = [make_example("sail to Oslo for 2", result, city="Oslo", seats=2)]
    examples += [make_example(f"to Oslo, view {x}", city="Oslo", deck="upper") for x in "bcde"]
    phrasebook, counts = add_examples(ENGLISH_PHRASEBOOK, FERRY_TOOLS, examples)
    (tmp_path / "book.yaml").write_text(phrasebook.to_yaml(), encoding="utf-8")
    stored = build_phrasebook(FERRY_TOOLS, None, tmp_path / "book.yaml")
    assert add_examples(stored, FERRY_TOOLS, examples) == (phrasebook, counts)
    other = add_examples(stored, FERRY_TOOLS, [make_example("row to Bergen", city="Bergen")])[
        0
    ].to_yaml()
    assert "sail to" not in other
    assert "- Oslo" not in other
    assert ", view" not in other


def test_extracted_results_exclude_errors_and_echoed_arguments():
    contents = ['{"fare": 12, "note": "Sailing to Oslo"}', '{"error": "full"}', "Booked to Oslo"]
    examples = [
        make_example("to Oslo", Message("tool", item, call_id="call_0"), city="Oslo")
        for item in contents
    ]
    assert [item.returns for item in extract_entry(*examples).results] == [{"fare": 12}]


def test_extraction_uses_only_training_conversations(tmp_path):
    rows = (make_example(f"sail to Town{n}", city=f"Town{n}") for n in range(20))
    lines = (json.dumps({"messages": [item.to_openai() for item in row]}) for row in rows)
    (tmp_path / "own.jsonl").write_text("\n".join(lines), encoding="utf-8")
    imported = import_sources([str(tmp_path / "own.jsonl")], FERRY_TOOLS).conversations
    recipe = Recipe(rows=0)
    trained = mix_datasets(GeneratedDataset(), imported, FERRY_TOOLS, recipe).splits["train"]
    training_conversations = select_training_conversations(imported, recipe)
    assert len(training_conversations) < len(imported)
    assert {item[0].content for item in training_conversations} == {
        row.messages[0].content for row in trained
    }
