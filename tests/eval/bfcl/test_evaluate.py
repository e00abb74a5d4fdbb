"""`tooltune bfcl`, on a few synthetic cases in BFCL's file layout, with scripted replies."""

from contextlib import nullcontext
from importlib.metadata import PackageNotFoundError, PathDistribution
from unittest.mock import Mock

import pytest

from tests.helpers.commands import read_json, read_jsonl, run_cli, write_jsonl
from tooltune.runs.trained import TrainedRun

PARAMETERS = {"depth": {"type": "integer", "maximum": 9}, "slope": {"type": "float"}}
DIG = {
    "name": "garden.dig",
    "description": "Dig a hole.",
    "parameters": {"type": "dict", "properties": PARAMETERS, "required": ["depth"]},
}
# The replies of the base and the tuned model, by category and user message.
SCRIPT = {
    "simple_python": {
        "quoted": ('[garden.dig(depth="12")]', "[garden.dig(depth=12, slope=2)]"),
        "long " * 2000: None,
    },
    "irrelevance": {
        "garbled": ("[garden.dig(depth=!)]", "No."),
        "made up": ("[garden.fill(depth=1)]", "No."),
    },
}


class ScriptedEngine:
    context = 1000

    def __init__(self, renderer):
        self.renderer, self.request_count, self.interrupt_at = renderer, 0, None

    def complete(self, requests, *, tuned):
        for index, request in enumerate(requests):
            if self.request_count == self.interrupt_at:
                raise KeyboardInterrupt
            self.request_count += 1
            prompt = self.renderer.decode(request.prompt)
            [pair] = [
                replies
                for script in SCRIPT.values()
                for user_text, replies in script.items()
                if user_text in prompt
            ]
            ids = self.renderer.tokenizer.encode(pair[tuned], add_special_tokens=False).ids
            yield index, [*ids, self.renderer.stop_ids[0]]


@pytest.fixture
def fake_package(tmp_path, monkeypatch):
    (answers_directory := tmp_path / "bfcl_eval/data/possible_answer").mkdir(parents=True)
    (info := tmp_path / "bfcl_eval-1.dist-info").mkdir()
    (info / "METADATA").write_text("Version: 1", encoding="utf-8")
    for category, script in SCRIPT.items():
        questions = [
            {
                "id": user_text[:7],
                "question": [[{"role": "user", "content": user_text}]],
                "function": [DIG],
            }
            for user_text in script
        ]
        ground_truth = [{"garden.dig": {"depth": [12], "slope": ["", 2.0]}}]
        name = f"BFCL_v4_{category}.json"
        write_jsonl(answers_directory.parent / name, questions)
        write_jsonl(
            answers_directory / name,
            ({"id": question["id"], "ground_truth": ground_truth} for question in questions),
        )
    monkeypatch.setattr("tooltune.eval.bfcl.dataset.distribution", lambda _: PathDistribution(info))


@pytest.fixture
def engine(tiny_run, monkeypatch):
    scripted = ScriptedEngine(TrainedRun.open(tiny_run).renderer)
    monkeypatch.setattr(TrainedRun, "open_engine", lambda *_: nullcontext(scripted))
    return scripted


@pytest.fixture
def run_bfcl(fake_package, engine, tiny_run, tmp_path):
    return lambda *options: run_cli(
        "bfcl", tiny_run, *options, "--out", tmp_path, "--categories", *SCRIPT
    )


def test_calls_are_graded_without_coercion_and_parse_errors_are_counted(run_bfcl, tmp_path, capsys):
    assert run_bfcl() == 0
    lines = read_jsonl(tmp_path / "predictions.jsonl")
    assert {line["id"]: (line["base"]["right"], line["tuned"]["right"]) for line in lines} == {
        "quoted": (False, True),
        "long lo": (False, False),
        "garbled": (True, True),
        "made up": (False, True),
    }
    summary = read_json(tmp_path / "summary.json")
    no_calls, pooled = summary["categories"]["irrelevance"], summary["pooled"]
    assert no_calls["base"] == {"accuracy": 0.5, "broken": 1, "broken_counted_right": 1}
    assert (pooled["cases"], pooled["too_long"], pooled["gain"]["exact"]) == (4, 1, 0.5)
    assert "BFCL counts 1 as correct no-call replies" in capsys.readouterr().out


def test_resumed_evaluation_generates_only_missing_outputs(run_bfcl, engine):
    engine.interrupt_at = 4
    assert run_bfcl() == 130
    engine.interrupt_at = None
    assert (run_bfcl(), engine.request_count) == (0, 6)


def test_limit_applies_per_category(run_bfcl, tmp_path):
    assert run_bfcl("--limit", 1) == 0
    assert [line["category"] for line in read_jsonl(tmp_path / "predictions.jsonl")] == [*SCRIPT]


def test_missing_data_error_gives_the_install_command(fake_package, tiny_run, monkeypatch, capsys):
    assert run_cli("bfcl", tiny_run) == 2
    assert "has no BFCL_v4_multiple.json" in capsys.readouterr().err
    missing_distribution = Mock(side_effect=PackageNotFoundError)
    monkeypatch.setattr("tooltune.eval.bfcl.dataset.distribution", missing_distribution)
    assert run_cli("bfcl", tiny_run) == 2
    assert "pip install --no-deps bfcl-eval" in capsys.readouterr().err
    assert not (tiny_run / "bfcl").exists()
