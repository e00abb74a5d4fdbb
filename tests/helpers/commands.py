"""Run the tooltune CLI, and read and write its JSON files without using its own I/O code."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import openai

from tooltune.cli import main

ROOT = Path(__file__).parents[2]


def run_cli(*arguments):
    """Run the CLI with `arguments` in this process, and return its exit status."""
    try:
        main([str(argument) for argument in arguments])
    except SystemExit as error:
        return error.code
    return 0


def run_python(*arguments, **options):
    """Run Python with `arguments` in the repository root; `options` go to `subprocess.run`."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=ROOT, **options)


def write_json(path, value):
    """Write `value` to `path` as JSON, and return `path`."""
    path.write_text(json.dumps(value, ensure_ascii=False), encoding="utf-8")
    return path


def write_jsonl(path, values):
    """Write `values` to `path` as JSON Lines, and return `path`."""
    lines = (json.dumps(value, ensure_ascii=False) + "\n" for value in values)
    path.write_text("".join(lines), encoding="utf-8")
    return path


def read_json(path):
    """Return the JSON value in `path`."""
    return json.loads(path.read_text(encoding="utf-8"))


def read_jsonl(path):
    """Return the values in the JSON Lines file `path`."""
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@contextmanager
def connect_to_served_run(run, *options, env=None):
    """Start `tooltune serve` on `run` with `options` and `env`, and yield an OpenAI client."""
    command = [sys.executable, "-m", "tooltune", "serve", str(run), "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT, env=env) as server:
        try:
            url = re.search(r"http://\S+", server.stdout.readline())
            assert url, "the server did not start"
            with openai.OpenAI(base_url=url[0], api_key="unused", max_retries=0) as client:
                yield client
        finally:
            server.terminate()
