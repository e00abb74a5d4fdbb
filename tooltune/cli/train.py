"""`tooltune train`: train a recipe's adapter in one process."""

from typing import Annotated

from cyclopts import Parameter

from tooltune.cli.overrides import RecipeOverride, load_recipe_with_overrides
from tooltune.pipeline.run import RunPipeline
from tooltune.runs.lock import acquire_write_lock


def command(
    recipe: Annotated[str, Parameter(alias="--config")],
    *,
    overwrite: bool = False,
    **settings: RecipeOverride,
) -> None:
    """Train a LoRA adapter from a recipe.

    Generates the training data first if the run has none, and resumes from the last checkpoint.

    Args:
        recipe: A YAML file, such as a run's recipe.yaml, or the name of a shipped recipe.
        overwrite: Replace outputs in the run directory that were made with different settings.
    """
    resolved_recipe = load_recipe_with_overrides(recipe, settings)
    with acquire_write_lock(resolved_recipe.output_dir):
        pipeline = RunPipeline(resolved_recipe, overwrite)
        pipeline.train()
    print(f"Adapter: {pipeline.directory.adapter}")
