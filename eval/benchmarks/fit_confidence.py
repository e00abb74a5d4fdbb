"""Fit the default confidence weights, which also rank the candidate replies to a request.

    python -m eval.benchmarks.fit_confidence RUN CASES [RUN CASES ...]

Every reply that the model hesitated over is retried. The likelihood is a softmax over a request's
candidates and "none of them", so the weights both rank and calibrate.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from tooltune.cli import run_script
from tooltune.confidence.calibration import DEFAULT_CALIBRATION, LabeledFeatures
from tooltune.engines.chat_types import ChatInput, ChatOutput
from tooltune.engines.engine import Sampling
from tooltune.runs.cases import Case, read_cases
from tooltune.runs.trained import TrainedRun
from tooltune.tools.matching import calls_match

# The deviation of the Gaussian prior around the current weights.
PRIOR_DEVIATION = 0.2
MAX_TOKENS = 200


def main(*paths: Path) -> None:
    """Print the fitted weights.

    Args:
        paths: Pairs of a trained run and a file of cases for its tools.
    """
    groups: list[list[LabeledFeatures]] = []
    for run_path, cases_path in batched(paths, 2, strict=True):
        run = TrainedRun.open(run_path)
        cases = read_cases(cases_path, run.tools)
        groups += map(label_candidates, cases, generate_candidates(run, cases))
    print(json.dumps(fit_softmax_weights(groups), indent=2))


def generate_candidates(run: TrainedRun, cases: Sequence[Case]) -> list[list[ChatOutput]]:
    """Return the candidate replies of the adapter of `run` to each of `cases`."""
    model = replace(run.create_chat_model(run.embedded_engine()), retry_threshold=1.1)
    inputs = (ChatInput(c.messages, c.tools, Sampling(MAX_TOKENS), today=c.today) for c in cases)
    searches = dict(model.search_replies(list(map(model.prepare_request, inputs)), tuned=True))
    return [searches[index].candidates for index in range(len(cases))]


def label_candidates(case: Case, candidates: Sequence[ChatOutput]) -> list[LabeledFeatures]:
    """Return the features of each of `candidates` that has any, and whether it matches `case`."""
    return [
        LabeledFeatures(output.features, calls_match(output.reply.calls, case.expected))
        for output in candidates
        if output.features
    ]


def fit_softmax_weights(groups: Sequence[Sequence[LabeledFeatures]]) -> dict[str, float]:
    """Return the maximum a posteriori weights for `groups`, each the candidates of one request."""
    prior, groups = DEFAULT_CALIBRATION.weights, list(filter(None, groups))
    samples = [sample for group in groups for sample in group]
    inputs = np.array([[sample.features.get(name, 0) for name in prior] for sample in samples])
    labels = np.array([sample.is_correct for sample in samples], float)
    indices = np.repeat(range(len(groups)), list(map(len, groups)))
    means = np.array(list(prior.values()))

    def compute_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, offsets = (
            np.exp((inputs @ weights).clip(-50, 50)),
            (weights - means) / PRIOR_DEVIATION,
        )
        totals, correct = 1 + np.bincount(indices, odds), np.bincount(indices, odds * labels)
        correct[correct == 0] = 1
        residuals = odds / totals[indices] - odds * labels / correct[indices]
        loss = np.log(totals / correct).sum() + offsets @ offsets / 2
        return loss, inputs.T @ residuals + offsets / PRIOR_DEVIATION

    fitted = minimize(compute_loss, means, jac=True, method="L-BFGS-B").x
    return dict(zip(prior, fitted.round(2).tolist(), strict=True))


if __name__ == "__main__":
    run_script(main)
