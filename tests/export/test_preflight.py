"""The checks that run before any model is loaded."""

import re
import sys

import pytest

from tests.helpers.commands import read_json
from tests.helpers.export_runs import create_random_run, run_export
from tooltune.export.preflight import describe_parser_limit, warn_about_parser_limit
from tooltune.runs.recipe import load_recipe


@pytest.mark.parametrize(
    ("export_format", "executable"), [("gguf", "llama-server"), ("ollama", "ollama")]
)
def test_missing_executable_is_rejected_unless_check_is_skipped(
    export_format, executable, overfitted_run, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert run_export(overfitted_run, export_format, tmp_path / "out", sample_count=3) == 2
    assert f"{executable}, which is not on the PATH" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
    assert run_export(overfitted_run, export_format, tmp_path / "out", sample_count=0) == 0
    assert "not compared" in read_json(tmp_path / "out" / "export.json")["check"]


@pytest.mark.parametrize("name", ["quickstart", "smollm2-360m"])
def test_starter_recipes_use_format_without_parser_limit(name):
    assert describe_parser_limit(load_recipe(name).format) is None


def test_directory_with_foreign_files_is_not_replaced(overfitted_run, tmp_path, capsys):
    out = tmp_path / "out"
    assert run_export(overfitted_run, "ollama", out) == run_export(overfitted_run, "gguf", out) == 0
    assert not (out / "Modelfile").exists() and (out / "model.gguf").exists()
    (out / "mine.gguf").touch()
    for directory in (
        out,
        overfitted_run.directory.path,
        overfitted_run.directory.adapter,
        out / "README.md",
    ):
        assert run_export(overfitted_run, "gguf", directory) == 2
    assert "contains mine.gguf" in capsys.readouterr().err
    assert (out / "mine.gguf").exists() and (
        overfitted_run.directory.adapter / "tokenizer.json"
    ).exists()


def test_unparsed_format_warns_and_is_rejected_for_ollama(tiny_model, tmp_path, capsys):
    warn_about_parser_limit("hermes")
    assert not capsys.readouterr().err
    warn_about_parser_limit("pythonic")
    assert "Ollama and llama.cpp parse no calls" in capsys.readouterr().err
    run = create_random_run(tmp_path / "run", tiny_model("smollm2"), format="pythonic")
    assert run_export(run, "ollama", tmp_path / "out") == 2
    assert "--format hermes" in capsys.readouterr().err and not (tmp_path / "out").exists()
    assert run_export(run, "gguf", tmp_path / "out") == 0
    assert re.search("parse no calls.*--skip-chat-parsing", capsys.readouterr().out, re.DOTALL)


def test_missing_gguf_package_names_the_extra(overfitted_run, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "gguf", None)
    assert run_export(overfitted_run, "gguf", tmp_path / "out") == 2
    assert "`gguf` extra" in capsys.readouterr().err
