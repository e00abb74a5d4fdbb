"""Fixtures for the tests of `tooltune.formats`."""

import functools

import pytest

from tooltune.runs.recipe import Recipe
from tooltune.runs.trained import create_renderer


@pytest.fixture(scope="session")
def get_renderer(tiny_model):
    """A cached function from a family, a call format and recipe settings to a `Renderer`."""

    @functools.cache
    def build_renderer(family, format, **settings):
        return create_renderer(
            Recipe(model_name_or_path=str(tiny_model(family)), format=format, **settings)
        )

    return build_renderer
