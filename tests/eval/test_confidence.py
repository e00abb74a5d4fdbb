"""Confidence metrics, and the calibration that an evaluation fits to the user's cases."""

import re
from contextlib import nullcontext
from random import Random

import pytest
from scipy.stats import mannwhitneyu

from eval.benchmarks import confidence as benchmark
from eval.benchmarks.fit_confidence import fit_softmax_weights
from tests.helpers.commands import read_json, read_jsonl, run_cli, write_jsonl
from tests.helpers.scored_engine import ScoredEngine
from tests.helpers.scripted_evaluation import FROST, make_case
from tooltune.confidence.calibration import DEFAULT_CALIBRATION, LabeledFeatures
from tooltune.eval.confidence import (
    ScoredReply,
    compute_auroc,
    compute_calibration_error,
    cross_validate,
)
from tooltune.runs.trained import TrainedRun


def test_auroc_equals_normalized_mann_whitney_statistic():
    rng = Random(0)
    replies = [ScoredReply(rng.randrange(5) / 4, rng.random() < 0.6) for _ in range(50)]
    correct = [reply.confidence for reply in replies if reply.is_correct]
    wrong = [reply.confidence for reply in replies if not reply.is_correct]

    expected = mannwhitneyu(correct, wrong).statistic / (len(correct) * len(wrong))
    assert compute_auroc(replies) == pytest.approx(expected)
    assert compute_auroc([ScoredReply(0.5, True)]) is None


def test_calibration_error_weights_bins_by_size():
    replies = [ScoredReply(1.0, True), ScoredReply(0.9, False), ScoredReply(0.2, False)]
    assert compute_calibration_error(replies) == pytest.approx((0.9 + 0.2) / 3)


def test_cross_validated_confidence_does_not_use_its_own_label():
    # Only the last sample has this feature, so its weight can move only if that label is used.
    others = [LabeledFeatures({"call": 1}, index % 2 == 0) for index in range(39)]
    sample = LabeledFeatures({"text": 1}, True)

    confidences = cross_validate([*others, sample])
    assert confidences[-1] == DEFAULT_CALIBRATION.compute_confidence(sample.features)
    assert confidences[0] < DEFAULT_CALIBRATION.compute_confidence({"call": 1})


def get_town_reply(prompt):
    """Every fourth town gets a wrong and improbable call."""
    number = int((re.findall(r"in Town(\d+)", prompt) or [1])[-1])
    return (f'[{FROST}(city="Town{number}")]', 0.3) if number % 4 else (f'[{FROST}(city="X")]', 3)


def test_only_evaluation_into_the_run_calibrates_it(run_copy, tmp_path, monkeypatch, capsys):
    engine = ScoredEngine(TrainedRun.open(run_copy).renderer, get_town_reply)
    monkeypatch.setattr(TrainedRun, "open_engine", lambda *_: nullcontext(engine))
    cases = [make_case(f"rime in Town{n}", (FROST, {"city": f"Town{n}"})) for n in range(40)]
    cases_file = write_jsonl(tmp_path / "cases.jsonl", cases)

    def evaluate_into(directory):
        assert run_cli("eval", run_copy, "--quick", "--cases", cases_file, "--out", directory) == 0
        return read_json(directory / "summary.json")["confidence"]

    default = evaluate_into(tmp_path / "before")
    assert (default["calibration_cases"], default["cross_validated"]) == (0, False)
    assert TrainedRun.open(run_copy).calibration == DEFAULT_CALIBRATION

    fitted = evaluate_into(run_copy / "eval")
    assert (fitted["calibration_cases"], fitted["cross_validated"]) == (40, True)
    assert TrainedRun.open(run_copy).calibration.cases == 40
    assert fitted["calibration_error"] < default["calibration_error"]
    assert fitted["auroc"] == 1
    assert fitted["recommended"] == {
        "threshold": 0.5,
        "coverage": 0.75,
        "exact": 1,
        "exact_with_fallback": 1,
    }
    assert (fitted["curve"][0]["coverage"], fitted["curve"][0]["exact"]) == (1, 0.75)
    replies = [line["tuned"] for line in read_jsonl(run_copy / "eval" / "predictions.jsonl")]
    assert [reply["confidence"] >= 0.5 for reply in replies] == [n % 4 > 0 for n in range(40)]
    # The cases that were fitted to are never scored in sample.
    assert evaluate_into(tmp_path / "after") == fitted

    benchmark.main(run_copy / "eval")
    expected_row = rf"refitted +40 +75.0% +1.000 +{fitted['calibration_error']:.3f} +100.0%"
    assert re.search(expected_row, capsys.readouterr().out)


def test_softmax_fit_favours_the_feature_of_the_correct_candidate():
    group = [
        LabeledFeatures({"call": 1, "partial_copy": 1}, True),
        LabeledFeatures({"call": 1}, False),
    ]
    weights, prior = fit_softmax_weights([group] * 500), DEFAULT_CALIBRATION.weights
    assert weights["partial_copy"] > 0 > prior["partial_copy"]
    assert weights["text"] == prior["text"]
