"""Supervision of server subprocesses: vLLM, llama.cpp, Ollama and `tooltune serve`.

`run_server_process` starts a server in its own process group and terminates the group on exit.
`ServerProcess.wait_until_ready` polls a readiness probe under a startup timeout. A watchdog
process prevents an orphaned server even if this process receives SIGKILL.
"""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import psutil

from tooltune.engines.endpoint import read_timeout_seconds
from tooltune.errors import StageError

STARTUP_TIMEOUT_VARIABLE = "TOOLTUNE_STARTUP_TIMEOUT"
# Startup can include downloading a large model and compiling its kernels.
_STARTUP_TIMEOUT_SECONDS = 1800
_SHUTDOWN_TIMEOUT_SECONDS = 30
_POLL_INTERVAL_SECONDS = 0.05
_MAX_LOG_TAIL_LENGTH = 600
_HAS_PROCESS_GROUPS = os.name == "posix"
# The watchdog's stdin reaches EOF when this process dies.
_WATCHDOG_SOURCE = (
    "import os, signal, sys; sys.stdin.read(); os.kill(int(sys.argv[1]), signal.SIGTERM)"
)


class ServerStartupError(StageError):
    """A server exited or timed out before it was ready. `exit_code` is None after a timeout."""

    def __init__(self, message: str, exit_code: int | None) -> None:
        super().__init__(message)
        self.exit_code = exit_code


@dataclass(frozen=True)
class ServerProcess:
    """A running server, as `run_server_process` yields it."""

    name: str
    process: subprocess.Popen[bytes]
    log_file: Path | None
    """The file that receives the captured output, if any is captured."""
    is_stderr_captured: bool

    def read_log(self) -> str:
        """Return the output that has been captured so far."""
        return self.log_file.read_text("utf-8", errors="replace") if self.log_file else ""

    def wait_until_ready[Value](
        self, probe: Callable[[], Value | None], timeout_seconds: float = _STARTUP_TIMEOUT_SECONDS
    ) -> Value:
        """Poll `probe` until it returns something other than None, and return that.

        Args:
            probe: The readiness check. It must have a timeout of its own if it can block.
            timeout_seconds: The startup timeout, unless `TOOLTUNE_STARTUP_TIMEOUT` is set.

        Raises:
            ServerStartupError: The server exited or the timeout expired. The message ends with
                the tail of the log, unless that has already been written to stderr.
        """
        timeout_seconds = read_timeout_seconds(STARTUP_TIMEOUT_VARIABLE, timeout_seconds)
        deadline = time.monotonic() + timeout_seconds
        while (exit_code := self.process.poll()) is None and time.monotonic() < deadline:
            if (value := probe()) is not None:
                return value
            time.sleep(_POLL_INTERVAL_SECONDS)
        if exit_code is None:
            reason = f"was not ready within {timeout_seconds:g} s ({STARTUP_TIMEOUT_VARIABLE})"
        else:
            reason = f"exited with status {exit_code} before it was ready"
        if self.is_stderr_captured:
            reason += f": {extract_log_tail(self.read_log()) or 'its log is empty'}"
        else:
            reason += "; its log is above"
        raise ServerStartupError(f"{self.name} {reason}", exit_code)


@contextmanager
def run_server_process(
    name: str,
    command: Sequence[str | Path],
    environment: Mapping[str, str],
    *,
    capture: Literal["all", "stdout", "none"] = "all",
    shutdown_timeout_seconds: float = _SHUTDOWN_TIMEOUT_SECONDS,
) -> Iterator[ServerProcess]:
    """Start a server, and terminate it and its workers when the context exits.

    Args:
        name: What error messages call the server.
        command: The executable and its arguments.
        environment: The server's complete environment.
        capture: Which output goes to a temporary log file. The rest goes to this process's stderr.
        shutdown_timeout_seconds: The grace period between SIGTERM and SIGKILL.

    Yields:
        The server, which may not be ready yet; see `ServerProcess.wait_until_ready`.
    """
    with ExitStack() as stack:
        log_file = log = None
        if capture != "none":
            directory = stack.enter_context(TemporaryDirectory(prefix="tooltune-"))
            log_file = Path(directory) / "server.log"
            log = stack.enter_context(log_file.open("wb"))
        process = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log or sys.__stderr__,
            stderr=log if capture == "all" else None,
            start_new_session=True,
        )
        try:
            stack.enter_context(
                terminate_on_parent_exit(-process.pid if _HAS_PROCESS_GROUPS else process.pid)
            )
            yield ServerProcess(name, process, log_file, capture == "all")
        finally:
            _terminate_process_tree(process, shutdown_timeout_seconds)


def find_free_port() -> int:
    """Return a TCP port that is currently unused on the loopback interface."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def extract_log_tail(log: str) -> str:
    """Return, on one line, the last error lines of `log`, or its last line if none has "error"."""
    lines = log.strip().splitlines()
    error_lines = [line for line in lines if "error" in line.lower()]
    return " ".join(error_lines or lines[-1:])[-_MAX_LOG_TAIL_LENGTH:]


@contextmanager
def terminate_on_parent_exit(pid: int) -> Iterator[None]:
    """Send SIGTERM to `pid` (a process group, if negative) if this process dies in the context."""
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _WATCHDOG_SOURCE, str(pid)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()


def _terminate_process_tree(process: subprocess.Popen[bytes], timeout_seconds: float) -> None:
    """Stop the workers too: vLLM's and Ollama's hold GPU memory and can outlive their parent."""
    descendants = []
    try:
        if process.poll() is None:
            # For workers outside the process group, and for systems that have no process groups.
            with suppress(psutil.NoSuchProcess):
                descendants = psutil.Process(process.pid).children(recursive=True)
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(timeout_seconds)
    finally:
        if _HAS_PROCESS_GROUPS:
            # macOS raises PermissionError for a group that has only zombies.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        for descendant in descendants:
            with suppress(psutil.NoSuchProcess):
                descendant.kill()
        process.kill()
        process.wait()
