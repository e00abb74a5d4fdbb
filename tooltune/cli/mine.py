"""`tooltune mine`: one round of hard-example mining."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from tooltune.errors import InputError
from tooltune.pipeline.mining.rounds import run_mining_round
from tooltune.runs.lock import acquire_write_lock
from tooltune.runs.recipe import load_recipe
from tooltune.runs.run_directory import RunDirectory
from tooltune.runs.trained import TrainedRun


def command(
    run: Annotated[Path, Parameter(alias="--config")],
    *,
    cases: Path | None = None,
    mining_method: Annotated[
        Literal["sft", "dpo"] | None, Parameter(alias="--mining_method")
    ] = None,
    mining_pool: Annotated[int | None, Parameter(alias="--mining_pool")] = None,
    mining_rows: Annotated[int | None, Parameter(alias="--mining_rows")] = None,
    mining_lr_factor: Annotated[float | None, Parameter(alias="--mining_lr_factor")] = None,
) -> None:
    """Mine hard examples for a run's model, and train on them.

    The new adapter is kept only if it is better. Options override the recipe.

    Args:
        run: Run directory, or a recipe whose `output_dir` is one.
        cases: Additional evaluation cases to exclude from the training data.
        mining_method: SFT, or DPO with the model's errors as rejected replies. Default: sft.
        mining_pool: Number of new rows to search for errors. Default: 2000.
        mining_rows: Maximum number of new training rows. Default: 1500.
        mining_lr_factor: Multiplier on the recipe's learning rate. Default: 0.4.
    """
    options = {
        "mining_method": mining_method,
        "mining_pool": mining_pool,
        "mining_rows": mining_rows,
        "mining_lr_factor": mining_lr_factor,
    }
    trained, case_files = load_mining_run(run, options, cases)
    with acquire_write_lock(trained.directory.path):
        print(run_mining_round(trained, case_files))
    print(f"Next: tooltune eval {trained.directory.path}")


def load_mining_run(
    run: Path, options: Mapping[str, Any], cases: Path | None
) -> tuple[TrainedRun, list[Path]]:
    """Open a trained run for a mining round.

    Args:
        run: A run directory, or a recipe file whose `output_dir` is one.
        options: The `mining_*` recipe keys. A value of None selects the recipe's value. No other
            key of a recipe file is applied to the run.
        cases: A case file to exclude in addition to the recipe's.

    Returns:
        The run with `options` applied to its recipe, and the case files whose requests must be
        excluded from training.

    Raises:
        InputError: The recipe has no `output_dir`, the run is not trained, or an option is invalid.
    """
    directory = load_recipe(run).output_dir if run.is_file() else run
    if directory is None:
        raise InputError(f"{run}: no run directory: set `output_dir`, or pass the directory itself")
    trained = TrainedRun.open(directory)
    requested = load_recipe(run if run.is_file() else RunDirectory(directory).recipe_file, options)
    recipe = trained.recipe.model_copy(update=requested.model_dump(include=set(options)))
    return replace(trained, recipe=recipe), [path for path in (requested.cases, cases) if path]
