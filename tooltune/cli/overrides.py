"""Command-line overrides of recipe keys."""

from collections.abc import Mapping
from typing import Annotated, Any

from cyclopts import Parameter

from tooltune.errors import add_error_context
from tooltune.runs.recipe import Recipe, load_recipe
from tooltune.storage.yaml_io import parse_yaml

RecipeOverride = Annotated[
    str, Parameter(help="Any other recipe key, such as --learning_rate 5e-4.")
]
_RECIPE_KEY_BY_OPTION = {"model": "model_name_or_path", "out": "output_dir"}


def load_recipe_with_overrides(
    name: str | None, overrides: Mapping[str, str], **options: Any
) -> Recipe:
    """Load a recipe and apply the command line to it.

    Args:
        name: A recipe path, the name of a built-in recipe, or None for the defaults.
        overrides: The options that the command does not declare. Each value is parsed as YAML.
        **options: The options that the command declares. Those that are None are ignored.

    Raises:
        InputError: The recipe does not exist, or a key or value is invalid.
    """
    for key, text in overrides.items():
        key = key.replace("-", "_")
        with add_error_context(f"--{key}"):
            options[key] = parse_yaml(text)
    values = {
        _RECIPE_KEY_BY_OPTION.get(key, key): value
        for key, value in options.items()
        if value is not None
    }
    return load_recipe(name, values)
