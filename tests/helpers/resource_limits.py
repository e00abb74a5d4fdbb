"""Run the CLI under memory and CPU time limits, in processes forked from a warm server."""

import json
import os
import subprocess
import sys
import tempfile
import traceback
from contextlib import contextmanager

from tests.helpers.commands import ROOT, run_cli

MAX_MEMORY_BYTES = 600_000_000
MAX_CPU_SECONDS = 15


@contextmanager
def start_resource_limited_cli():
    """Yield a function that takes CLI arguments and returns the exit status and stderr."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", __name__], cwd=ROOT, **pipes) as fork_server:

        def run_command(*arguments):
            print(json.dumps([*map(str, arguments)]), file=fork_server.stdin, flush=True)
            return json.loads(fork_server.stdout.readline())

        yield run_command


def _run_with_limits(arguments, stderr_file):
    import resource

    import psutil

    resource.setrlimit(
        resource.RLIMIT_AS, [psutil.Process().memory_info().vms + MAX_MEMORY_BYTES] * 2
    )
    resource.setrlimit(resource.RLIMIT_CPU, [MAX_CPU_SECONDS] * 2)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(stderr_file.fileno(), 2)
    try:
        os._exit(run_cli(*arguments))
    except BaseException:
        traceback.print_exc()
        os._exit(1)


if __name__ == "__main__":
    from tooltune.cli import generate  # noqa: F401
    from tooltune.data_gen.generate import build_phrasebook
    from tooltune.tools.tool import Tool

    # Load the lexicon once, before forking.
    build_phrasebook([Tool("ping", "", {})], "en", None)
    for line in sys.stdin:
        with tempfile.TemporaryFile("w+", encoding="utf-8") as stderr_file:
            if not (child_pid := os.fork()):
                _run_with_limits(json.loads(line), stderr_file)
            status = os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1])
            stderr_file.seek(0)
            print(json.dumps([status, stderr_file.read()]), flush=True)
