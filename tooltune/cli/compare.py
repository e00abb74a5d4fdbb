"""`tooltune compare`: a table of the stored evaluation results of several runs."""

from pathlib import Path

from tooltune.eval.compare import compare_runs, format_comparison
from tooltune.storage.json_io import to_json
from tooltune.terminal import escape_control_characters


def command(*runs: Path, json: bool = False) -> None:
    """Compare the stored evaluation results of several runs.

    Args:
        runs: Run directories, or output directories of `tooltune eval`.
        json: Print JSON instead of a table.
    """
    entries = compare_runs(runs)
    if json:
        print(to_json([entry.model_dump(exclude_none=True) for entry in entries], indent=2))
    else:
        print(escape_control_characters(format_comparison(entries)))
