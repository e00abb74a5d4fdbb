"""`tooltune show` prints rendered rows with their loss mask."""

import re
import shutil

import pytest

from tests.helpers.commands import run_cli, run_python, write_jsonl
from tests.helpers.openai_messages import make_call_message, make_message

REQUEST = "[bold]뷁 서리[/bold] :smile: \x1b[2J \x9b" + " and on" * 40


@pytest.fixture(scope="module")
def run(tmp_path_factory, garden_file):
    directory = tmp_path_factory.mktemp("show")
    turns = [
        make_call_message("get_frost_warning", {"city": "뷁똠 🥶"}),
        make_message("tool", "low"),
        make_message("assistant", "Low."),
    ]
    rows = [
        {"messages": [make_message("user", f"{REQUEST} {index}"), *turns]} for index in range(4)
    ]
    options = ["--data", write_jsonl(directory / "rows.jsonl", rows), "--rows", 0]
    assert run_cli("generate", "--tools", garden_file, *options, "--out", directory / "run") == 0
    return directory / "run"


@pytest.fixture
def show(capsys, monkeypatch):
    for name in ("FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)

    def run_show(*arguments):
        capsys.readouterr()
        assert run_cli("show", *arguments) == 0
        return capsys.readouterr().out

    return run_show


def test_plain_output_brackets_trained_text_and_escapes_control_characters(run, tiny_model, show):
    text = show(run, "--rows", 1, "--model", tiny_model("smollm2"), "--format", "pythonic")
    assert re.findall("⟦(.*?)⟧", text, re.S) == [
        '[get_frost_warning(city="뷁똠 🥶")]<|im_end|>',
        "Low.<|im_end|>",
    ]
    assert REQUEST.replace("\x1b", r"\x1b").replace("\x9b", r"\x9b") in text
    assert "\x1b" not in text


def test_color_output_highlights_trained_text(run, tiny_model, show, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    text = show(run, "--model", tiny_model("gemma3"))
    assert text.count("\x1b[32mLow.<end_of_turn>\x1b[0m") == 3
    assert "⟦" not in text
    assert "\x1b[2J" not in text


def test_trained_run_uses_its_own_template_unless_overridden(tiny_run, tmp_path, show):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    template = run / "adapter" / "chat_template.jinja"
    template.write_text("AS TRAINED" + template.read_text("utf-8"), encoding="utf-8")
    text = show(run, "--split", "test", "--kind", "no_call", "--rows", 1)
    assert "AS TRAINED" in text
    assert re.match(r"── test.jsonl, line \d+: no_call, \d+ tokens, \d+ trained", text)
    text = show(run, "--kind", "single", "--format", "hermes")
    assert "⟦<tool_call>" in text
    assert "AS TRAINED" not in text


@pytest.mark.parametrize(
    ("option", "fragment"),
    [
        (("--kind", "odd"), "tool_result"),
        (("--rows", 0), "--rows"),
        (("--format", "xml"), "hermes"),
    ],
)
def test_invalid_option_is_rejected(option, fragment, run, capsys):
    assert run_cli("show", run, *option) == 2
    assert fragment in capsys.readouterr().err


def test_show_does_not_import_torch(run, tiny_model):
    process = run_python(
        "-X", "importtime", "-m", "tooltune", "show", run, "--model", tiny_model("smollm2")
    )
    assert process.returncode == 0, process.stderr
    assert " torch\n" not in process.stderr
