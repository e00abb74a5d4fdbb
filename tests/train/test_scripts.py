"""The entry scripts' help. Tests that launch them are with the pipeline's and the mining tests."""

import pytest

from tests.helpers.commands import run_python
from tooltune.runs.recipe import Recipe


def test_sft_help_lists_every_recipe_key():
    process = run_python("train/sft.py", "--help")

    assert process.returncode == 0, process.stderr
    assert [key for key in Recipe.model_fields if f"{key} (default:" not in process.stdout] == []


@pytest.mark.parametrize("script", ["train/sft.py", "train/dpo.py"])
def test_torch_is_not_imported_before_the_thread_count_is_set(script):
    process = run_python("-X", "importtime", script, "--help")

    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "--config" in process.stdout
    assert "cyclopts" in imported
    assert not imported & {"torch", "huggingface_hub"}
