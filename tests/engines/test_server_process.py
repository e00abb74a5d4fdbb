"""The server supervisor, with real subprocesses."""

import os
import re
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.helpers.commands import ROOT
from tooltune.engines.server_process import (
    STARTUP_TIMEOUT_VARIABLE,
    ServerStartupError,
    extract_log_tail,
    run_server_process,
)
from tooltune.errors import InputError

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals")

TIMEOUT_SECONDS = 60
SLEEP = "import time; time.sleep(600)"
START_WORKER = (
    "import subprocess, sys; "
    f"worker = subprocess.Popen([sys.executable, '-c', {SLEEP!r}], start_new_session={{}}); "
    "print('ready', worker.pid); "
)


@pytest.fixture(autouse=True)
def unset_startup_timeout(monkeypatch):
    monkeypatch.delenv(STARTUP_TIMEOUT_VARIABLE, raising=False)


def run_script(source, **options):
    return run_server_process("stub", [sys.executable, "-u", "-c", source], os.environ, **options)


def wait_for_log(server, pattern):
    return server.wait_until_ready(lambda: re.search(pattern, server.read_log()), TIMEOUT_SECONDS)


def wait_for_exit(pid):
    """Accept a zombie, because a container may have no init process to reap it."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    try:
        process = psutil.Process(pid)
        while process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                process.kill()
                pytest.fail(f"process {pid} is still running")
            time.sleep(0.02)
    except psutil.NoSuchProcess:
        pass


def test_ready_server_is_terminated_on_exit():
    with run_script(f"print('ready'); {SLEEP}") as server:
        assert wait_for_log(server, "ready")[0] == "ready"
        assert server.process.poll() is None
    assert server.process.returncode == -signal.SIGTERM
    assert not server.log_file.exists()


def test_early_exit_reports_status_and_log_tail():
    source = "import sys; print('loading'); print('Error: bad model', file=sys.stderr); sys.exit(3)"
    with pytest.raises(ServerStartupError) as caught, run_script(source) as server:
        server.wait_until_ready(lambda: None, TIMEOUT_SECONDS)
    assert str(caught.value) == "stub exited with status 3 before it was ready: Error: bad model"
    assert caught.value.exit_code == 3


def test_startup_timeout_reports_log_tail_and_terminates_server():
    with (
        pytest.raises(ServerStartupError, match=r"not ready within 0\.2 s .*: loading$") as caught,
        run_script(f"print('loading'); {SLEEP}") as server,
    ):
        wait_for_log(server, "loading")
        server.wait_until_ready(lambda: None, 0.2)
    assert caught.value.exit_code is None
    assert not psutil.pid_exists(server.process.pid)


@pytest.mark.parametrize(
    ("value", "error_class"), [("0.1", ServerStartupError), ("0", InputError), ("x", InputError)]
)
def test_environment_overrides_startup_timeout(value, error_class, monkeypatch):
    monkeypatch.setenv(STARTUP_TIMEOUT_VARIABLE, value)
    with pytest.raises(error_class, match=STARTUP_TIMEOUT_VARIABLE), run_script(SLEEP) as server:
        server.wait_until_ready(lambda: None)
    assert not psutil.pid_exists(server.process.pid)


@pytest.mark.parametrize(("capture", "expected_log"), [("stdout", "out\n"), ("none", "")])
def test_uncaptured_output_goes_to_stderr(capture, expected_log, capfd):
    with run_script("print('out'); raise SystemExit('err')", capture=capture) as server:
        with pytest.raises(ServerStartupError, match=r"status 1 .*its log is above"):
            server.wait_until_ready(lambda: None, TIMEOUT_SECONDS)
        assert server.read_log() == expected_log
    assert capfd.readouterr() == ("", "out\nerr\n".removeprefix(expected_log))


def test_server_that_ignores_sigterm_is_killed():
    source = f"import signal; signal.signal(15, signal.SIG_IGN); print('ready'); {SLEEP}"
    with run_script(source, shutdown_timeout_seconds=0.1) as server:
        wait_for_log(server, "ready")
    assert server.process.returncode == -signal.SIGKILL


@pytest.mark.parametrize("has_own_session", [False, True])
def test_workers_are_terminated_with_server(has_own_session):
    with run_script(START_WORKER.format(has_own_session) + SLEEP) as server:
        worker_pid = int(wait_for_log(server, r"ready (\d+)\n")[1])
    wait_for_exit(worker_pid)


def test_workers_of_crashed_server_are_terminated():
    with run_script(START_WORKER.format(False) + "sys.exit(1)") as server:
        server.process.wait(TIMEOUT_SECONDS)
        worker_pid = int(server.read_log().split()[1])
    wait_for_exit(worker_pid)


def test_server_is_not_orphaned_when_parent_is_killed():
    source = f"""
import os, sys
from tooltune.engines.server_process import run_server_process

command = [sys.executable, "-c", {SLEEP!r}]
with run_server_process("stub", command, os.environ, capture="none") as server:
    print(server.process.pid, flush=True)
    {SLEEP}
"""
    command = [sys.executable, "-c", source]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as parent:
        try:
            server_pid = int(parent.stdout.readline())
        finally:
            parent.kill()
    wait_for_exit(server_pid)


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        ("a\nERROR b\nc\nerror: d\ne\n", "ERROR b error: d"),
        ("a\nb\n", "b"),
        ("", ""),
        ("error " + "x" * 1000 + "!", "x" * 599 + "!"),
    ],
)
def test_log_tail_prefers_error_lines_and_is_bounded(log, expected):
    assert extract_log_tail(log) == expected
