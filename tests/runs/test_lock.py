"""The write lock allows one writer per directory."""

import subprocess
import sys

import pytest

from tests.helpers.commands import ROOT, run_cli
from tooltune.runs.lock import acquire_write_lock

HOLD_LOCK_SCRIPT = """
import pathlib, sys
from tooltune.runs.lock import acquire_write_lock
with acquire_write_lock(pathlib.Path(sys.argv[1])):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def generate(garden_file, tmp_path):
    return lambda: run_cli("generate", "--tools", garden_file, "--rows", 40, "--out", tmp_path)


def test_second_writer_is_rejected_until_first_is_killed(generate, tmp_path, capsys):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", HOLD_LOCK_SCRIPT, tmp_path], cwd=ROOT, **pipes
    ) as lock_holder:
        assert lock_holder.stdout.readline()
        assert generate() == 2
        assert "another tooltune command is writing" in capsys.readouterr().err
        assert not (tmp_path / "data").exists()
        lock_holder.kill()
    assert generate() == 0


def test_lock_blocks_writers_but_not_readers(tiny_run, capsys):
    recipe = tiny_run / "recipe.yaml"
    with acquire_write_lock(tiny_run), acquire_write_lock(tiny_run / "eval"):
        for command in (("run", recipe), ("train", recipe), ("mine", tiny_run), ("eval", tiny_run)):
            assert run_cli(*command) == 2
            assert "is writing" in capsys.readouterr().err
        assert run_cli("show", tiny_run) == 0


def test_only_rank_zero_acquires_lock(tmp_path, monkeypatch):
    monkeypatch.setenv("RANK", "0")
    with acquire_write_lock(tmp_path):
        with pytest.raises(ValueError, match="is writing"), acquire_write_lock(tmp_path):
            pass
        monkeypatch.setenv("RANK", "1")
        with acquire_write_lock(tmp_path):
            pass
