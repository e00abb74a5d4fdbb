"""Serializing and merging phrasebooks."""

import re

from tests.helpers.commands import write_json
from tests.helpers.generated_rows import (
    STRICT_TOOLS,
    generate_english_splits,
    get_user_text,
    list_row_calls,
)
from tests.helpers.sample_tools import EDGE_CASE_TOOLS, GARDEN_TOOLS
from tooltune import load_tools
from tooltune.data_gen.generate import build_phrasebook
from tooltune.data_gen.phrasebook import read_phrasebook


def test_read_phrasebook_inverts_to_yaml(tmp_path):
    phrasebook = build_phrasebook(load_tools(EDGE_CASE_TOOLS + STRICT_TOOLS), "en", None)
    (tmp_path / "book.yaml").write_text(phrasebook.to_yaml(), encoding="utf-8")
    assert read_phrasebook(tmp_path / "book.yaml") == phrasebook


def test_rebuilding_a_stored_phrasebook_is_idempotent(tmp_path):
    content = {"tools": {"water_plants": {"parameters": {"bed": {"questions": []}}}}}
    tools, stored = load_tools(GARDEN_TOOLS), tmp_path / "stored.yaml"
    first = build_phrasebook(tools, None, write_json(tmp_path / "own.yaml", content))
    stored.write_text(first.to_yaml(), encoding="utf-8")
    assert build_phrasebook(tools, None, stored) == first


def test_user_templates_override_schema_templates_and_inherit_other_keys(tmp_path):
    phrasebook_path = tmp_path / "book.yaml"
    phrasebook_path.write_text(
        "tools:\n  water_plants:\n    requests: ['(douse|soak) the {bed}']\n", "utf-8"
    )
    rows = list_row_calls(
        generate_english_splits(GARDEN_TOOLS, phrasebook=phrasebook_path, mix={"single": 1})[
            "train"
        ]
    )
    overridden = [row for row, _ in rows if re.search("douse|soak", get_user_text(row), re.I)]
    assert len(overridden) > 0.9 * sum(call.name == "water_plants" for _, call in rows)
    assert not [row for row, _ in rows if re.search(r"\bwater\b", get_user_text(row), re.I)]
    assert any("minutes" in call.arguments for _, call in rows)
