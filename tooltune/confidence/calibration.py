"""The logistic regression that maps a reply's features to its confidence."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field, FiniteFloat

from tooltune.confidence.features import Features
from tooltune.errors import add_error_context
from tooltune.storage.json_io import read_json

CALIBRATION_FILE = "calibration.json"
# The standard deviation of the Gaussian prior around each default weight. It lets a few dozen
# cases correct the offsets, while the other weights stay near their defaults until there are more.
_PRIOR_DEVIATION = 0.4
_CONFIDENCE_DIGITS = 4


class Calibration(BaseModel, frozen=True):
    """The contents of `calibration.json`.

    Attributes:
        version: The version of the feature definitions.
        weights: The weight of each feature.
        cases: The number of the user's cases that the weights were fitted on; 0 for the defaults.
        cases_digest: The digest of the file of those cases.
    """

    version: Literal[1] = 1
    weights: dict[str, FiniteFloat]
    cases: int = Field(default=0, ge=0)
    cases_digest: str | None = None

    def compute_logit(self, features: Features) -> float:
        """Return the log-odds that a reply with `features` is an exact match."""
        return sum(self.weights.get(name, 0) * value for name, value in features.items())

    def compute_confidence(self, features: Features) -> float:
        """Return the probability that a reply with `features` is an exact match."""
        # This form of the logistic function cannot overflow.
        return round((1 + math.tanh(self.compute_logit(features) / 2)) / 2, _CONFIDENCE_DIGITS)


class LabeledFeatures(NamedTuple):
    """The features of a reply, and whether it was an exact match."""

    features: Features
    is_correct: bool


# Fitted on the candidate replies of four SmolLM2-360M adapters to 570 model-written requests, in
# the style of real users. Generated rows are too easy for this purpose.
# `eval/benchmarks/fit_confidence.py` does such a fit.
DEFAULT_CALIBRATION = Calibration(
    weights={
        "call": 0.86,
        "surprisal": -1.55,
        "logprob": -0.14,
        "unused_option": -2.04,
        "misplaced_option": -0.87,
        "unused_number": -0.77,
        "function_word": -0.5,
        "covered_ratio": -0.69,
        "value_count": 1.21,
        "ungrounded_value": -2.41,
        "unmentioned_option": -0.64,
        "inexact_copy": -1.6,
        "partial_copy": -0.89,
        "reused_word": -2.56,
        "unused_entities": -1.26,
        "unused_words": -0.05,
        "relevance_gap": -1.12,
        "text": -0.6,
        "log_call_probability": -0.95,
        "text_relevance": -0.45,
        "text_entities": -0.72,
        # This makes the confidence a softmax over the candidates of a retried reply.
        "other_candidates": -1.0,
        # These two are not fitted. In model-written conversations, text follows 95% of tool
        # results, and the second weight makes a tie between text and a call give 0.5.
        "text_after_result": 3.0,
        "call_probability_after_result": -6.0,
    }
)


def fit_weights(samples: Sequence[LabeledFeatures]) -> dict[str, float]:
    """Return the maximum a posteriori weights for `samples`, with a prior around the defaults."""
    import numpy as np
    from scipy.optimize import minimize
    from scipy.special import expit

    prior = DEFAULT_CALIBRATION.weights
    means = np.array(list(prior.values()), float)
    rows = [[sample.features.get(name, 0) for name in prior] for sample in samples]
    inputs = np.array(rows, float).reshape(len(samples), len(prior))
    labels = np.array([sample.is_correct for sample in samples], float)

    def compute_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, offsets = inputs @ weights, (weights - means) / _PRIOR_DEVIATION
        loss = (np.logaddexp(0, logits) - labels * logits).sum() + offsets @ offsets / 2
        return loss, inputs.T @ (expit(logits) - labels) + offsets / _PRIOR_DEVIATION

    fitted = minimize(compute_loss, means, jac=True, method="L-BFGS-B").x
    return {name: round(float(weight), 4) for name, weight in zip(prior, fitted, strict=True)}


def read_calibration(model_directory: Path) -> Calibration:
    """Return the calibration in `model_directory`, or the default one if it has none.

    Raises:
        InputError: The file is invalid.
    """
    file = model_directory / CALIBRATION_FILE
    if not file.exists():
        return DEFAULT_CALIBRATION
    raw = read_json(file)
    with add_error_context(file):
        return Calibration.model_validate(raw)
