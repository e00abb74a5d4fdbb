"""Temporary llama.cpp and Ollama servers on a loopback port, for the export parity check."""

import os
import secrets
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from tooltune.engines.endpoint import EndpointOptionNames, parse_endpoint
from tooltune.engines.openai_client import OpenAIClient, RequestError
from tooltune.engines.server_process import extract_log_tail, find_free_port, run_server_process
from tooltune.errors import StageError
from tooltune.export.ollama import MODELFILE
from tooltune.export.preflight import OLLAMA
from tooltune.storage.atomic import write_text

MODEL_NAME = "tuned"
_STARTUP_TIMEOUT_SECONDS = 600
_API_KEY_VARIABLE = "LLAMA_API_KEY"
_OPTION_NAMES = EndpointOptionNames("export server", "url", "model", _API_KEY_VARIABLE)


@contextmanager
def run_llama_server(command: Sequence[str]) -> Iterator[OpenAIClient]:
    """Run the `llama-server` `command` with a random API key, and yield a client for it.

    Raises:
        StageError: The server failed to start.
    """
    port, api_key = find_free_port(), secrets.token_urlsafe()
    options = f"--host 127.0.0.1 --port {port} --parallel 1 --threads {torch.get_num_threads()}"
    environment = os.environ | {_API_KEY_VARIABLE: api_key}
    with _run_server([*command, *options.split()], environment, port, api_key) as client:
        yield client


@contextmanager
def run_ollama_server(export_directory: Path) -> Iterator[OpenAIClient]:
    """Serve `export_directory` as `MODEL_NAME`, and yield a client for it.

    The server has its own port and model store, so the user's Ollama and models are not affected.

    Raises:
        StageError: The server failed to start, or rejected the export.
    """
    port = find_free_port()
    # Ollama copies the weights, and the system's temporary directory may be too small for them.
    with TemporaryDirectory(prefix=".ollama", dir=export_directory.parent) as home:
        environment = os.environ | {
            "HOME": home,
            "OLLAMA_MODELS": home,
            "OLLAMA_HOST": f"127.0.0.1:{port}",
            "OLLAMA_NO_CLOUD": "1",
        }
        with _run_server([OLLAMA, "serve"], environment, port, api_key="") as client:
            _create_ollama_model("exported", export_directory / MODELFILE, environment)
            # Ollama starts a thread per core, which is very slow under a CPU quota.
            modelfile, thread_count = Path(home) / MODELFILE, torch.get_num_threads()
            write_text(modelfile, f"FROM exported\nPARAMETER num_thread {thread_count}\n")
            _create_ollama_model(MODEL_NAME, modelfile, environment)
            yield client


def _create_ollama_model(name: str, modelfile: Path, environment: Mapping[str, str]) -> None:
    command = [OLLAMA, "create", name, "--file", str(modelfile)]
    result = subprocess.run(command, env=environment, capture_output=True)
    if result.returncode:
        log_tail = extract_log_tail(result.stderr.decode(errors="replace"))
        raise StageError(f"`ollama create` rejected the export: {log_tail}")


@contextmanager
def _run_server(
    command: Sequence[str], environment: Mapping[str, str], port: int, api_key: str
) -> Iterator[OpenAIClient]:
    endpoint = parse_endpoint(f"http://127.0.0.1:{port}", _OPTION_NAMES, api_key)
    with (
        # These servers have no state to save, so they get no grace period.
        run_server_process(command[0], command, environment, shutdown_timeout_seconds=0) as server,
        closing(OpenAIClient(endpoint)) as client,
    ):
        try:
            server.wait_until_ready(client.probe_models, _STARTUP_TIMEOUT_SECONDS)
        except RequestError as error:
            raise StageError(f"{server.name} failed to list its models: {error.reason}") from None
        yield client
