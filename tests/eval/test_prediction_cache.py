"""Resuming an interrupted evaluation."""

import json
import os
import shutil

import pytest

from tests.helpers.scripted_evaluation import (
    TOWN_CASES,
    edit_recipe,
    get_town_reply,
)
from tooltune.runs.trained import TrainedRun


def make_interrupting_reply(count):
    remaining = iter(range(count))

    def get_reply(request):
        if next(remaining, None) is None:
            raise KeyboardInterrupt
        return "Stale."

    return get_reply


def test_resumed_evaluation_generates_only_missing_outputs(run_eval, tmp_path):
    assert run_eval(TOWN_CASES, make_interrupting_reply(20)).status == 130
    cache_file = tmp_path / "results" / "unfinished.jsonl"
    cache_file.write_bytes(cache_file.read_bytes()[:-9])
    result = run_eval(TOWN_CASES, get_town_reply)
    assert [line["base"]["text"] for line in result.predictions] == ["Stale."] * 19 + ["No."] * 11
    assert result.summary["tuned"]["exact"] == 1
    assert not cache_file.exists()


@pytest.mark.parametrize("changed", ["adapter", "base", "cases", "grammar", "dtype", "engine"])
def test_cache_is_invalidated_by_weights_cases_or_settings(changed, run_eval, run_copy):
    base = TrainedRun.open(run_copy).recipe.model_name_or_path
    base_copy = shutil.copytree(base, run_copy / "base")
    edit_recipe(run_copy, base, str(base_copy))
    assert run_eval(TOWN_CASES[:2], make_interrupting_reply(5), run=run_copy).status == 130
    cases, options = TOWN_CASES[:2], []
    if changed == "adapter":
        weights = run_copy / "adapter" / "adapter_model.safetensors"
        weights.write_bytes(weights.read_bytes()[:-4] + b"\1\2\3\4")
    elif changed == "base":
        os.utime(base_copy / "model.safetensors", (0, 0))
    elif changed == "cases":
        cases = TOWN_CASES[2:4]
    elif changed == "engine":
        options = ["--engine", "vllm"]
    else:
        settings = {"grammar": ("true", "false"), "dtype": ("float32", "bfloat16")}
        edit_recipe(run_copy, *(f"{changed}: {value}" for value in settings[changed]))
    assert "Stale." not in json.dumps(
        run_eval(cases, get_town_reply, *options, run=run_copy).predictions
    )
