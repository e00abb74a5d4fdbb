"""The `tooltune serve` subprocess that backs the chat page."""

import os
import re
import secrets
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tooltune.engines.server_process import ServerStartupError, run_server_process
from tooltune.errors import InputError
from tooltune.runs.trained import TrainedRun
from tooltune.serve.middleware import API_KEY_ENV_VAR

_INPUT_ERROR_EXIT_CODE = 2
# Covers the server's own graceful shutdown, and then that of its vLLM.
_SHUTDOWN_TIMEOUT_SECONDS = 60
# The newline shows that the line has been written completely.
_URL_LINE = re.compile(r"(http://\S+).*\n")


@contextmanager
def run_model_server(run: TrainedRun, options: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Serve `run` on a free loopback port until the context exits. The server logs to stderr.

    Args:
        run: The run to serve.
        options: Further command-line arguments of `tooltune serve`.

    Yields:
        The base URL, and a random API key that only the caller knows.

    Raises:
        InputError: The server rejected the run or `options`.
        ServerStartupError: The server failed for another reason, or startup timed out.
    """
    run_path = run.directory.path.resolve()
    api_key = secrets.token_urlsafe()
    with run_server_process(
        "the model server",
        [sys.executable, "-m", "tooltune", "serve", str(run_path), "--port", "0", *options],
        os.environ | {API_KEY_ENV_VAR: api_key},
        capture="stdout",
        shutdown_timeout_seconds=_SHUTDOWN_TIMEOUT_SECONDS,
    ) as server:
        try:
            url_match = server.wait_until_ready(lambda: _URL_LINE.search(server.read_log()))
        except ServerStartupError as error:
            if error.exit_code == _INPUT_ERROR_EXIT_CODE:
                raise InputError(str(error)) from None
            raise
        yield url_match[1], api_key
