"""Startup and shutdown of `tooltune chat`."""

import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from tests.helpers.commands import ROOT, run_cli
from tests.helpers.stub_servers import (
    run_scripted_model,
)

pytest.importorskip("gradio")


def test_invalid_input_prints_a_one_line_error(generated_run, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr("signal.signal", lambda *arguments: None)

    def get_error_line(*options, run=generated_run):
        assert run_cli("chat", run, "--port", 0, *options) == 2
        [line] = capsys.readouterr().err.splitlines()
        return line

    assert "no such run directory" in get_error_line(run=tmp_path / "absent")
    assert "no adapter yet" in get_error_line()
    assert "--key-from: expected" in get_error_line(
        "--url", "unused", "--key-from", "NOT_SET_ANYWHERE"
    )
    assert "either" in get_error_line("--functions", "a.py", "--mcp", "b")
    for source, expected in (
        ("import absent", "No module named 'absent'"),
        ("x = 1", "none of the run's"),
    ):
        (tmp_path / "app.py").write_text(source, encoding="utf-8")
        assert expected in get_error_line("--functions", tmp_path / "app.py")
    with run_scripted_model() as model:
        model.owner = "someone"
        assert "is not a tooltune server" in get_error_line("--url", model.url)
    monkeypatch.setattr("tooltune.errors.find_spec", lambda name: None)
    assert "`chat` extra" in get_error_line()


def test_model_server_exits_when_the_page_is_killed(tiny_run):
    command = [sys.executable, "-m", "tooltune", "chat", tiny_run, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        process.stdout.readline()
        [server] = [
            child for child in psutil.Process(process.pid).children() if "serve" in child.cmdline()
        ]
        process.kill()
    # In a container, there may be no init process to reap it.
    with suppress(psutil.NoSuchProcess):
        for _ in range(600):
            if server.status() == psutil.STATUS_ZOMBIE:
                return
            time.sleep(0.1)
        server.kill()
        pytest.fail("the server outlived the page")
