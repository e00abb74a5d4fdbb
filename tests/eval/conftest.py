import shutil

import pytest

from tests.helpers.commands import write_jsonl
from tests.helpers.scripted_evaluation import run_scripted_eval


@pytest.fixture
def run_eval(tiny_run, tmp_path, monkeypatch):
    """A function that evaluates scripted replies on `cases`, or on the test split if None."""

    def evaluate_cases(cases, get_reply, *options, run=tiny_run, output_name="results"):
        if cases:
            options = ("--cases", write_jsonl(tmp_path / "cases.jsonl", cases), *options)
        return run_scripted_eval(monkeypatch, run, tmp_path / output_name, get_reply, *options)

    return evaluate_cases


@pytest.fixture
def run_copy(tiny_run, tmp_path):
    return shutil.copytree(tiny_run, tmp_path / "run", ignore=shutil.ignore_patterns("checkpoints"))
