"""The mix of row kinds."""

from collections import Counter

import pytest

from tests.helpers.commands import write_json
from tests.helpers.generated_rows import (
    KENNEL_TOOLS,
    generate_english_dataset,
)
from tests.helpers.sample_tools import make_tool
from tooltune import InputError


def test_mix_sets_the_ratio_of_each_kind():
    kinds = Counter(
        r.kind
        for r in generate_english_dataset(rows=1000, mix={"parallel": 0.4, "no_call": 0}).splits[
            "train"
        ]
    )
    assert kinds["parallel"] == pytest.approx(400, abs=50)
    assert kinds["single"] > 300
    assert not kinds["no_call"]
    with pytest.raises(InputError, match="no kind with a ratio above 0"):
        generate_english_dataset([make_tool("ping")], mix={"clarify": 1})


def test_clarification_falls_back_to_schema_templates(tmp_path):
    content = {"tools": {"find_kennel": {"requests": ["somewhere for the dog in {city}"]}}}
    phrasebook_path = write_json(tmp_path / "book.yaml", content)
    rows = generate_english_dataset(
        KENNEL_TOOLS[:1], phrasebook_path, mix={"clarify": 0.5, "single": 0.5}
    ).splits["train"]
    assert sum(row.kind == "clarify" for row in rows) > 100
