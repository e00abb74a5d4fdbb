"""Time and peak memory of the CLI commands that load a model, with a negligibly small model.

python -m eval.benchmarks.model_verbs

The model has two narrow layers of random weights and a real tokenizer. Every reply is wrong,
which is the worst case for `mine`. Exits with 1 if a job exceeds its growth bound.
"""

import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory, mkdtemp

import cyclopts

from eval.benchmarks.verbs import (
    DEFAULT_TOOL_COUNT,
    MEDIUM_ROW_COUNT,
    SMALL_ROW_COUNT,
    TOKENIZER,
    TOOL_COUNTS,
    TURN_COUNTS,
    Measurement,
    ResultTable,
    Workspace,
    measure_command,
    measure_python_job,
)

POOL_SIZES, BFCL_CASE_COUNTS = (100, 1_000), (2, 20)
_SHORT_RUN_OPTIONS = ("--max_steps", 2, "--base_replies", 0, "--full_eval", "false")


def _measure_commands(table: ResultTable, workspace: Workspace) -> None:
    def get_run_path(tools: int = DEFAULT_TOOL_COUNT, rows: int = SMALL_ROW_COUNT) -> Path:
        return workspace.get_run_path(workspace.write_tools(tools), rows)

    @cache
    def measure_training(tools: int, rows: int) -> Measurement:
        options = (
            "--tools",
            workspace.write_tools(tools),
            "--rows",
            rows,
            "--model",
            workspace.model,
        )
        return measure_command(
            "train", "quickstart", *options, *_SHORT_RUN_OPTIONS, "--out", get_run_path(tools, rows)
        )

    def measure_mining(pool: int) -> Measurement:
        copy = copytree(get_run_path(), Path(mkdtemp(dir=workspace.directory)) / "run")
        return measure_command("mine", copy, "--mining-pool", pool, "--mining-rows", pool // 2)

    def measure_export(tools: int) -> Measurement:
        # A random model makes no call, so it would fail the parity check.
        return measure_command("export", get_run_path(tools), "--to", "merged", "--samples", 0)

    rows = (SMALL_ROW_COUNT, MEDIUM_ROW_COUNT)
    table.add_series(
        "`train`, two steps",
        TOOL_COUNTS,
        "tools",
        lambda count: measure_training(count, SMALL_ROW_COUNT),
    )
    table.add_series(
        "`train`, two steps",
        rows,
        "rows",
        lambda count: measure_training(DEFAULT_TOOL_COUNT, count),
    )
    table.add_series("`mine`", POOL_SIZES, "rows", measure_mining)
    table.add_series("`export --to merged`, unchecked", TOOL_COUNTS, "tools", measure_export)
    if find_spec("bfcl_eval"):
        unit = "cases a category"
        table.add_series(
            "`bfcl`",
            BFCL_CASE_COUNTS,
            unit,
            lambda n: measure_command("bfcl", get_run_path(), "--limit", n),
        )
    table.add_series(
        "Rendering a chat reply",
        TURN_COUNTS,
        "turns",
        lambda n: measure_python_job("render-transcript", get_run_path(), n),
    )


def main(*, model: str = TOKENIZER) -> None:
    """Print the results as a Markdown table.

    Args:
        model: The model whose tokenizer is used. Its weights are not downloaded.
    """
    table = ResultTable()
    with TemporaryDirectory() as scratch:
        directory = Path(scratch)
        measure_python_job("save-tiny-model", model, directory / "model")
        _measure_commands(table, Workspace(directory, str(directory / "model")))
    if table.failures:
        sys.exit("\n".join(table.failures))


if __name__ == "__main__":
    cyclopts.run(main)
