"""The candidate pool."""

from tests.helpers.commands import write_jsonl
from tests.helpers.mining import FROST, MAX_LENGTH
from tooltune.data_gen.splits import get_request_key
from tooltune.pipeline.mining.dataset import RoundDatasetBuilder
from tooltune.runs.trained import TrainedRun


def test_candidates_and_variants_overlap_no_split_or_case(run, tmp_path):
    trained = TrainedRun.open(run)
    held_out_cases = RoundDatasetBuilder(trained, MAX_LENGTH).pool.sample_examples(10)
    cases = [
        {"messages": [example.row.messages[0].to_openai()], "expected": []}
        for example in held_out_cases
    ]
    write_jsonl(run / "data" / "cases.jsonl", cases[:5])
    pool = RoundDatasetBuilder(
        trained, MAX_LENGTH, [write_jsonl(tmp_path / "cases.jsonl", cases[5:])]
    ).pool
    fresh = pool.sample_examples(300)
    rows = [example.row for example in fresh + pool.sample_variants(fresh, 300)]

    splits = {
        split: [row for row, _ in trained.directory.load_split(split).values()]
        for split in ("validation", "test")
    }
    held_out = splits["validation"] + splits["test"]
    training = [row for row, _ in trained.directory.load_split("train").values()]
    requests = set(map(get_request_key, rows))
    assert len(requests) == 600
    assert requests.isdisjoint(map(get_request_key, training + held_out))
    assert {row.family for row in rows}.isdisjoint(row.family for row in held_out)
    assert {row.messages[0].content for row in rows}.isdisjoint(
        example.row.messages[0].content for example in held_out_cases
    )


def test_variants_keep_either_the_template_or_the_values(tiny_run):
    pool = RoundDatasetBuilder(TrainedRun.open(tiny_run), MAX_LENGTH).pool
    [hard] = pool.sample_examples(
        1,
        lambda example: example.row.kind == "single" and example.reply.calls[0].name == FROST.name,
    )
    variants = pool.sample_variants([hard], 20)

    assert any(
        example.row.family == hard.row.family and example.reply != hard.reply
        for example in variants
    )
    assert any(
        example.row.family != hard.row.family and example.reply == hard.reply
        for example in variants
    )
