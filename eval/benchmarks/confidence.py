"""Print how well confidence predicts an exact match, from stored evaluation results.

    python eval/benchmarks/confidence.py RUN/eval [OTHER_RUN/eval ...]

No model is loaded: the confidences are computed again from the features in `predictions.jsonl`.
"""

from pathlib import Path
from statistics import fmean

from tooltune.cli import run_script
from tooltune.confidence.calibration import DEFAULT_CALIBRATION, LabeledFeatures
from tooltune.errors import InputError
from tooltune.eval.confidence import (
    ScoredReply,
    compute_auroc,
    compute_calibration_error,
    cross_validate,
)
from tooltune.runs.run_directory import EVAL_RESULT_FILES
from tooltune.storage.json_io import iter_json_values
from tooltune.terminal import format_table

FALLBACK_RATIO = 0.3
HEADER = ["results", "weights", "cases", "exact", "AUROC", "ECE", "exact, 30% to fallback"]


def main(*directories: Path) -> None:
    """Print the confidence metrics of the default weights, and of cross-validated refitted ones.

    Args:
        directories: Output directories of `tooltune eval`.
    """
    rows = []
    for directory in directories:
        samples, constant_replies = read_samples(directory / EVAL_RESULT_FILES[0])
        default = [DEFAULT_CALIBRATION.compute_confidence(sample.features) for sample in samples]
        for name, confidences in {"default": default, "refitted": cross_validate(samples)}.items():
            labels = (sample.is_correct for sample in samples)
            replies = [*map(ScoredReply, confidences, labels), *constant_replies]
            rows.append([str(directory), name, *format_metrics(replies)])
    print(format_table([HEADER, *rows]))


def read_samples(file: Path) -> tuple[list[LabeledFeatures], list[ScoredReply]]:
    """Return the tuned model's replies in `file` that have features, and those that have none."""
    samples, constant_replies = [], []
    for line_number, line in iter_json_values(file):
        tuned = line["tuned"]
        if tuned.get("confidence") is None:
            raise InputError(f"{file}: line {line_number} has no confidence; evaluate again")
        if features := tuned["confidence_features"]:
            samples.append(LabeledFeatures(features, tuned["exact"]))
        else:
            constant_replies.append(ScoredReply(tuned["confidence"], tuned["exact"]))
    return samples, constant_replies


def format_metrics(replies: list[ScoredReply]) -> list[str]:
    """Return the columns of `HEADER` from `cases` on, for `replies`."""
    ranked = sorted(replies, key=lambda reply: reply.confidence)
    kept = ranked[int(FALLBACK_RATIO * len(replies)) :]
    auroc = compute_auroc(replies)
    return [
        str(len(replies)),
        f"{fmean(reply.is_correct for reply in replies):.1%}",
        "-" if auroc is None else f"{auroc:.3f}",
        f"{compute_calibration_error(replies):.3f}",
        f"{1 - sum(not reply.is_correct for reply in kept) / len(replies):.1%}",
    ]


if __name__ == "__main__":
    run_script(main)
