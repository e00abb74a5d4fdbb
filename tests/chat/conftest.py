"""Fixtures of the chat tests."""

import pytest

from tests.helpers.commands import run_cli


@pytest.fixture(scope="module")
def generated_run(tmp_path_factory, garden_file):
    run = tmp_path_factory.mktemp("chat") / "garden"
    assert run_cli("generate", "--tools", garden_file, "--rows", 8, "--out", run) == 0
    return run
