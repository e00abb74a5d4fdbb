"""Statistical significance of a paired difference in accuracy: confidence interval and McNemar.

Generated cases of one template family tend to pass or fail together, so each family is one cluster
and the standard error is cluster-robust. The finding is:

- "better" or "worse" if the 95% confidence interval excludes 0, the exact McNemar test gives
  p < 0.05, and there are at least `MIN_CLUSTER_COUNT` clusters;
- "same" if the interval lies within `EQUIVALENCE_MARGIN` of 0;
- "unclear" otherwise, with the sample size that would give 80% power at the observed difference.

The interval treats the adapter as fixed, so it excludes the variance between training seeds.
Intervals for slices are not corrected for multiple comparisons.
"""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

MIN_CLUSTER_COUNT = 20
EQUIVALENCE_MARGIN = 0.05
_ALPHA, _POWER = 0.05, 0.8

Finding = Literal["better", "worse", "same", "unclear"]


class PairedComparison(BaseModel):
    """A `gain` object of `summary.json`. Older files lack the fields that have a default."""

    exact: float
    """The difference in accuracy, from -1 to 1."""
    interval: tuple[float, float]
    """The 95% confidence interval of the difference."""
    wins: int | None = None
    losses: int | None = None
    p_value: float | None = None
    """The two-sided p-value of the exact McNemar test."""
    families: int | None = None
    """The number of independent clusters."""
    finding: Finding | None = None
    cases_needed: int | None = None
    """If the finding is "unclear", the estimated sample size for a conclusive one."""

    def __str__(self) -> str:
        low, high = self.interval
        return (
            f"{self.exact * 100:+.1f} points (95% interval {low * 100:+.1f} to {high * 100:+.1f})"
        )


def compare_paired(
    baseline: ArrayLike, candidate: ArrayLike, families: Sequence[str | None]
) -> PairedComparison:
    """Compare the accuracy of two models on the same cases.

    Args:
        baseline: Whether the baseline model is correct on each case.
        candidate: Whether the candidate model is correct on each case.
        families: The cluster of each case. A case with None is a cluster of its own.

    Returns:
        The gain of the candidate over the baseline.
    """
    # scipy.stats takes most of a second to import, and its tests take a millisecond per call.
    from scipy import special

    differences = np.asarray(candidate, int) - np.asarray(baseline, int)
    ids: dict[object, int] = {}
    clusters = [ids.setdefault(family or index, len(ids)) for index, family in enumerate(families)]
    cluster_count = len(ids)
    center, standard_error, critical_value = estimate_paired_difference(
        differences, np.array(clusters)
    )
    margin = critical_value * standard_error
    low, high = np.clip([center - margin, center + margin], -1, 1)
    wins, losses = int((differences > 0).sum()), int((differences < 0).sum())
    p_value = min(2 * float(special.bdtr(min(wins, losses), wins + losses, 0.5)), 1.0)

    finding: Finding = "unclear"
    cases_needed = None
    if cluster_count >= MIN_CLUSTER_COUNT and p_value < _ALPHA and (low > 0 or high < 0):
        finding = "better" if low > 0 else "worse"
    elif max(-low, high) < EQUIVALENCE_MARGIN:
        finding = "same"
    else:
        # Power analysis, for whichever needs fewer cases: this difference or equivalence.
        effect_size = max(abs(center), EQUIVALENCE_MARGIN - abs(center))
        z_sum = np.sum(special.ndtri([1 - _ALPHA / 2, _POWER]))
        scale = max((standard_error * z_sum / effect_size) ** 2, MIN_CLUSTER_COUNT / cluster_count)
        sample_size = max(len(differences) * scale, len(differences) + 1)
        cases_needed = 10 * math.ceil(round(sample_size / 10, 6))
    return PairedComparison(
        exact=differences.mean(),
        interval=(low, high),
        wins=wins,
        losses=losses,
        p_value=p_value,
        families=cluster_count,
        finding=finding,
        cases_needed=cases_needed,
    )


def estimate_paired_difference(
    differences: NDArray[np.int_], clusters: NDArray[np.int_]
) -> tuple[float, float, float]:
    """Estimate a 95% confidence interval for the mean of paired differences.

    For independent cases this is the Bonett-Price interval, which adds one win and one loss so that
    a small sample, or one without discordant pairs, never has zero variance. With clusters, the
    standard error is cluster-robust with the Bell-McCaffrey correction, and the critical value
    comes from Student's t distribution with Kish's effective number of clusters.

    Args:
        differences: For each case, 1 for a win, -1 for a loss and 0 for a tie.
        clusters: The cluster id of each case, numbered from 0 without gaps.

    Returns:
        The center of the interval, the standard error and the critical value.
    """
    from scipy import special

    sums, sizes = np.append(np.bincount(clusters, differences), [1, -1]), np.bincount(clusters)
    is_clustered, sizes = sizes.max() > 1, np.append(sizes, [1, 1])
    total = sizes.sum()
    center = sums.sum() / total
    squared_residuals, degrees_of_freedom = (sums - center * sizes) ** 2, np.inf
    if is_clustered:
        squared_residuals = squared_residuals / (1 - sizes / total)
        degrees_of_freedom = max(total**2 / (sizes**2).sum() - 1, 1)
    critical_value = special.stdtrit(degrees_of_freedom, 1 - _ALPHA / 2)
    return float(center), float(np.sqrt(squared_residuals.sum()) / total), float(critical_value)
