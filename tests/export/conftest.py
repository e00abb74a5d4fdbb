"""Fixtures for the export tests."""

import shutil

import pytest

from tests.helpers.export_runs import CONVERSATIONS, PRIVATE_TEXT, create_random_run, overfit_run


@pytest.fixture(scope="session")
def overfitted_run(tiny_model, tmp_path_factory):
    directory = tmp_path_factory.mktemp("overfitted")
    base = shutil.copytree(tiny_model("smollm2"), directory / "base")
    run = create_random_run(
        directory / "run", base, conversations=CONVERSATIONS, tool_listing="names"
    )
    overfit_run(run, CONVERSATIONS)
    (base / "LICENSE").write_text("Terms", encoding="utf-8")
    run.directory.failures_file.write_text(PRIVATE_TEXT, encoding="utf-8")
    return run
