"""`tooltune chat`: the local chat UI."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from tooltune.agent.client import read_api_key
from tooltune.chat.launcher import launch_chat
from tooltune.errors import InputError
from tooltune.runs.run_directory import RunDirectory
from tooltune.runs.trained import EngineName


def command(
    run: Path,
    /,
    *,
    functions: Path | None = None,
    mcp: str | None = None,
    timeout: Annotated[float, Parameter(validator=validators.Number(gt=0))] = 30,
    port: int = 7860,
    engine: EngineName | None = None,
    no_failure_log: bool = False,
    url: str | None = None,
    key_from: str | None = None,
) -> None:
    """Chat with a run's model in a local web UI, and record corrections.

    Without --functions or --mcp, you enter each tool result yourself.

    Args:
        run: Run directory.
        functions: Python file that implements the tools. Its top-level code is executed.
        mcp: Command or URL of an MCP server that implements the tools.
        timeout: MCP timeout in seconds, for startup and for each call.
        port: Port of the UI; 0 selects a free port.
        engine: Inference engine. Default: vllm if it can run the model on a GPU, else embedded.
        no_failure_log: Do not write failures.jsonl. This disables corrections.
        url: URL of a running `tooltune serve` for this run. Default: start a server.
        key_from: Environment variable with the API key for --url.
    """
    if functions and mcp is not None:
        raise InputError("pass either --functions or --mcp, not both")
    server_options = ["--engine", engine] if engine else []
    server_options += ["--no-failure-log"] if no_failure_log else []
    if server_options and url:
        raise InputError(
            f"{server_options[0]} configures the server that chat starts; omit it or --url"
        )
    if key_from and not url:
        raise InputError("--key-from requires --url")
    launch_chat(
        RunDirectory(run),
        functions=functions,
        mcp=mcp,
        timeout=timeout,
        url=url,
        key=read_api_key(key_from),
        server_options=server_options,
        port=port,
    )
