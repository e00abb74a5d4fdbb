"""`tooltune eval`: the origin of cases, training overlap and the exit status."""

from functools import partial

import pytest

from tests.helpers.scripted_evaluation import TOWN_CASES, get_town_reply, make_case
from tooltune.runs.rows import read_rows


def test_generated_cases_are_unseen_and_labeled_as_generated(run_eval, tiny_run):
    result = run_eval(None, get_town_reply)
    assert (result.summary["origin"], result.summary["seen_in_training"]) == ("generated", 0)
    assert "not tested on real requests" in result.summary["verdict"]
    assert result.summary["gain"]["families"] == len(
        {line["family"] for line in result.predictions}
    )
    assert (result.directory / "your_cases.csv").exists()


def test_metrics_are_also_reported_without_training_overlap(run_eval, tiny_run):
    row = next(r for r in read_rows(tiny_run / "data/train.jsonl").values() if r.kind == "single")
    result = run_eval(
        [*TOWN_CASES[:3], make_case(f" {row.messages[0].content.upper()}!")], lambda _: "No."
    )
    assert [line.get("seen_in_training") for line in result.predictions] == [None, None, None, True]
    unseen = result.summary["without_overlap"]
    assert (result.summary["tuned"]["exact"], unseen["cases"], unseen["tuned"]) == (0.25, 3, 0)
    assert not (result.directory / "your_cases.csv").exists()


@pytest.mark.parametrize(("threshold", "status"), [(0.5, 0), (0.51, 1), (80, 2), ("nan", 2)])
def test_fail_under_sets_the_exit_status(threshold, status, run_eval):
    result = run_eval(
        TOWN_CASES[:2], partial(get_town_reply, correct_count=1), "--fail-under", threshold
    )
    assert (result.status, (result.directory / "report.html").exists()) == (status, status != 2)
