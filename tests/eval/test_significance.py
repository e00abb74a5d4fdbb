"""Confidence interval coverage and findings, in seeded simulations."""

import numpy as np
import pytest

from tooltune.eval.significance import compare_paired, estimate_paired_difference

SIMULATION_COUNT = 2000


def simulate_coverage(sizes, win_rate, loss_rate, shared_probability, clustered=True):
    """A case takes its cluster's outcome with `shared_probability`, or else gets its own."""
    rng, clusters = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)

    def sample_outcomes(count):
        return rng.choice(
            [1, -1, 0], (SIMULATION_COUNT, count), p=[win_rate, loss_rate, 1 - win_rate - loss_rate]
        )

    shared = rng.random((SIMULATION_COUNT, len(clusters))) < shared_probability
    draws = np.where(
        shared, sample_outcomes(len(sizes))[:, clusters], sample_outcomes(len(clusters))
    )
    assumed_clusters = clusters if clustered else np.arange(len(clusters))
    centers, standard_errors, critical_values = np.transpose(
        [estimate_paired_difference(draw, assumed_clusters) for draw in draws]
    )
    return np.mean(abs(centers - (win_rate - loss_rate)) <= critical_values * standard_errors)


@pytest.mark.parametrize(
    ("sizes", "win_rate", "loss_rate", "shared_probability"),
    [
        ([1] * 30, 0.5, 0.05, 0),
        ([1] * 100, 0.1, 0.1, 0),
        ([1] * 350, 0.5, 0.01, 0),
        ([5] * 40, 0.5, 0.05, 0.8),
        ([10] * 20, 0.3, 0.1, 0.7),
        ([4] * 50, 0.1, 0.1, 1),
        ([4] * 50, 0.3, 0.1, 0),
        ([*range(1, 11)] * 4, 0.4, 0.1, 0.7),
        ([7, 6, 4, 3, 2, 2, 2] + [1] * 47, 0.6, 0.05, 0.9),
    ],
)
def test_interval_has_nominal_coverage(sizes, win_rate, loss_rate, shared_probability):
    assert 0.93 <= simulate_coverage(sizes, win_rate, loss_rate, shared_probability) <= 0.97


def test_interval_undercovers_if_clusters_are_ignored():
    assert simulate_coverage([10] * 20, 0.3, 0.1, 0.7, clustered=False) < 0.8


def compare_counts(wins, losses, case_count, families=None):
    ties = [1] * (case_count - wins - losses)
    baseline, candidate = [0] * wins + [1] * losses + ties, [1] * wins + [0] * losses + ties
    return compare_paired(baseline, candidate, families or [None] * case_count)


@pytest.mark.parametrize(
    ("wins", "losses", "case_count", "finding"),
    [
        (10, 0, 10, "unclear"),
        (20, 0, 20, "better"),
        (2, 20, 100, "worse"),
        (5, 0, 30, "unclear"),
        (0, 0, 30, "unclear"),
        (3, 3, 500, "same"),
    ],
)
def test_finding_requires_sample_size_interval_and_mcnemar(wins, losses, case_count, finding):
    comparison = compare_counts(wins, losses, case_count)
    assert comparison.finding == finding
    assert (
        (comparison.cases_needed or 0) > case_count
        if finding == "unclear"
        else not comparison.cases_needed
    )


def test_mcnemar_is_exact():
    assert compare_counts(8, 2, 50).p_value == pytest.approx(2 * (1 + 10 + 45) / 2**10)


def test_few_clusters_are_inconclusive():
    assert compare_counts(100, 0, 100, ["a", "b"] * 50).finding == "unclear"


def test_estimated_sample_size_has_nominal_power():
    sample_size = compare_counts(9, 3, 40).cases_needed
    draws = np.random.default_rng(0).multinomial(sample_size, [9 / 40, 3 / 40, 28 / 40], 200)
    conclusive = [
        compare_counts(wins, losses, sample_size).finding == "better" for wins, losses, _ in draws
    ]
    assert 0.7 <= np.mean(conclusive) <= 0.95
