"""Split sizes, deduplication and leakage."""

from tests.helpers.commands import write_json
from tests.helpers.generated_rows import generate_english_dataset, get_kennel_dataset
from tests.helpers.sample_tools import make_tool
from tooltune.data_gen.splits import get_request_key


def test_requests_are_unique_and_families_do_not_leak_across_splits():
    splits = get_kennel_dataset().splits
    assert {name: len(rows) for name, rows in splits.items()} == {
        "train": 3000,
        "validation": 75,
        "test": 200,
    }
    requests = [get_request_key(row) for rows in splits.values() for row in rows]
    assert len(set(requests)) == len(requests)
    train, validation, test = ({row.family for row in rows} for rows in splits.values())
    assert train.isdisjoint(validation | test)
    assert validation.isdisjoint(test)


def test_tool_with_one_template_fills_every_split(tmp_path):
    for seed, request in enumerate(["ping it", "is it up", "knock knock", "are you there"] * 3):
        phrasebook_path = write_json(
            tmp_path / "b.yaml", {"tools": {"ping": {"requests": [f"{request} {seed}"]}}}
        )
        splits = generate_english_dataset(
            [make_tool("ping")], phrasebook_path, rows=40, seed=seed, mix={"single": 1}
        ).splits
        assert [len(rows) for rows in splits.values()] == [40, 8, 20]
