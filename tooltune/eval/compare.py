"""`tooltune compare`: the stored results of several runs, side by side.

Runs that were evaluated on the same cases share a table, and each gets a paired comparison with the
best of them. Runs on other cases are never compared.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from tooltune.errors import InputError, add_error_context
from tooltune.eval.formatting import (
    format_latency,
    format_percent,
    format_points,
    format_token_count,
)
from tooltune.eval.significance import PairedComparison, compare_paired
from tooltune.eval.summary import EvalSummary, read_summary
from tooltune.runs.manifest import compute_digest
from tooltune.runs.run_directory import EVAL_RESULT_FILES, RunDirectory
from tooltune.storage.json_io import iter_json_values
from tooltune.terminal import format_table

_PREDICTIONS_FILE, _, _SUMMARY_FILE = EVAL_RESULT_FILES
_HEADER = "run model format base tuned gain interval broken tokens latency".split()
_FINDING_PHRASES = {"better": "better than", "worse": "worse than", "same": "about the same as"}


class RunComparison(BaseModel):
    """One run's entry in the output of `tooltune compare --json`."""

    run: str
    case_set: int
    """An id that is equal for runs that were evaluated on the same cases."""
    best: str | None = None
    """The best run of the case set, or None if this is it."""
    over_best: PairedComparison | None = None
    """The gain of this run's tuned model over that of `best`."""
    summary: EvalSummary


class _StoredGrade(BaseModel):
    exact: bool


class _PredictionLine(BaseModel):
    messages: Any
    expected: Any
    family: str | None = None
    tuned: _StoredGrade

    @property
    def case_key(self) -> str:
        return json.dumps([self.messages, self.expected], sort_keys=True)


class _StoredEvaluation(NamedTuple):
    run: str
    summary: EvalSummary
    predictions: list[_PredictionLine]
    """Sorted by `case_key`, so that evaluations of the same cases are aligned."""


def compare_runs(paths: Sequence[Path]) -> list[RunComparison]:
    """Compare stored evaluation results, without running any model.

    Args:
        paths: Run directories, directories that `tooltune eval --out` wrote, or `summary.json`s.

    Returns:
        One entry for each path, grouped by case set, with the best run of each set first.

    Raises:
        InputError: There are fewer than two paths, or one has no valid results.
    """
    if len(paths) < 2:
        raise InputError(f"expected at least two run directories to compare, got {len(paths)}")
    groups: dict[str, list[_StoredEvaluation]] = {}
    for path in paths:
        directory = _find_results_directory(path)
        summary = read_summary(directory / _SUMMARY_FILE)
        predictions = _read_predictions(directory / _PREDICTIONS_FILE)
        case_keys = "".join(line.case_key for line in predictions)
        # Without predictions the cases are unknown, so the run gets a group of its own.
        group_key = compute_digest(case_keys) if predictions else str(path)
        groups.setdefault(group_key, []).append(_StoredEvaluation(str(path), summary, predictions))
    entries = []
    for case_set, group in enumerate(groups.values(), 1):
        best, *others = sorted(group, key=lambda evaluation: -evaluation.summary.tuned.exact)
        entries.append(RunComparison(run=best.run, case_set=case_set, summary=best.summary))
        entries += [
            RunComparison(
                run=other.run,
                case_set=case_set,
                best=best.run,
                over_best=_compute_gain(best.predictions, other.predictions),
                summary=other.summary,
            )
            for other in others
        ]
    return entries


def format_comparison(entries: Sequence[RunComparison]) -> str:
    """Return `entries` as terminal text, with one table for each case set."""
    sections = []
    for case_set in dict.fromkeys(entry.case_set for entry in entries):
        group = [entry for entry in entries if entry.case_set == case_set]
        lines = [
            f"On {group[0].summary.cases_description}:",
            format_table([_HEADER, *map(_build_row, group)], left_column_count=3),
        ]
        for entry in group:
            if gain := entry.over_best:
                phrase = _FINDING_PHRASES.get(gain.finding or "", "not distinguishable from")
                lines.append(f"{entry.run} is {phrase} {entry.best}: {gain}.")
        if len({entry.summary.full for entry in group}) > 1:
            lines.append("Only some base models used their best prompt, so compare `tuned`.")
        sections.append("\n".join(lines))
    if len(sections) > 1:
        sections.append(
            "The tables cover different cases, so their metrics are not comparable. "
            "Evaluate each run with the same --cases."
        )
    return "\n\n".join(sections)


def _find_results_directory(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path}: no such directory")
    direct = path.parent if path.name == _SUMMARY_FILE else path
    for directory in (direct, RunDirectory(path).evaluation):
        if (directory / _SUMMARY_FILE).is_file():
            return directory
    raise InputError(f"{path}: has no evaluation results; run `tooltune eval` on the run first")


def _read_predictions(file: Path) -> list[_PredictionLine]:
    lines = []
    for line_number, raw in iter_json_values(file) if file.exists() else ():
        with add_error_context(f"{file}: line {line_number}"):
            lines.append(_PredictionLine.model_validate(raw))
    return sorted(lines, key=lambda line: line.case_key)


def _compute_gain(
    baseline: Sequence[_PredictionLine], candidate: Sequence[_PredictionLine]
) -> PairedComparison | None:
    if not candidate:
        return None
    return compare_paired(
        [line.tuned.exact for line in baseline],
        [line.tuned.exact for line in candidate],
        [a.family or b.family for a, b in zip(candidate, baseline, strict=True)],
    )


def _build_row(entry: RunComparison) -> list[str]:
    summary, tuned = entry.summary, entry.summary.tuned
    return [
        entry.run,
        Path(summary.model).name,
        summary.format,
        format_percent(summary.base.exact),
        format_percent(tuned.exact),
        format_points(summary.gain.exact),
        " to ".join(map(format_points, summary.gain.interval)),
        format_percent(tuned.broken),
        f"{format_token_count(tuned.prompt_tokens)} + {format_token_count(tuned.reply_tokens)}",
        format_latency(tuned.latency),
    ]
