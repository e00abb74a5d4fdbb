"""`tooltune chat`: load the tool implementations, start the model server, and serve the page."""

import os
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import uvicorn

from tooltune.agent.client import AgentClient
from tooltune.agent.tool_execution import ExecutableTool
from tooltune.chat.implementations import (
    create_result_sampler,
    load_mcp_implementations,
    load_python_implementations,
)
from tooltune.chat.model_server import run_model_server
from tooltune.chat.session import ChatSession
from tooltune.engines.vllm.launcher import BASE_MODEL_NAME, LOOPBACK_HOST
from tooltune.errors import InputError, require_extra
from tooltune.runs.run_directory import RunDirectory
from tooltune.runs.trained import TrainedRun
from tooltune.serve.server import bind_socket
from tooltune.tools.mcp_server import McpServer


def launch_chat(
    run_directory: RunDirectory,
    *,
    functions: Path | None,
    mcp: str | None,
    timeout: float,
    url: str | None,
    key: str | None,
    server_options: Sequence[str],
    port: int,
) -> None:
    """Serve the chat page on loopback until the process is interrupted or terminated.

    The port and the tool implementations are checked before the model is loaded.

    Args:
        run_directory: The run to chat with.
        functions: A Python file that implements the tools.
        mcp: The command or URL of an MCP server that implements the tools.
        timeout: The timeout in seconds for the MCP server's startup and for each call.
        url: The URL of a running `tooltune serve`. If None, one is started.
        key: The API key for `url`.
        server_options: Command-line options for the server that is started.
        port: The port of the page, or 0 for any free port.

    Raises:
        InputError: An argument is invalid, or the `chat` extra is not installed.
    """
    require_extra("chat", "gradio", "the page")
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    # Unlike SIGTERM's default action, SystemExit unwinds the stack and stops the child processes.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    tools, sample_result = run_directory.load_tools(), create_result_sampler(run_directory)
    with ExitStack() as stack:
        listener = stack.enter_context(bind_socket(LOOPBACK_HOST, port))
        implementations: list[ExecutableTool] = []
        if functions:
            implementations = load_python_implementations(functions, tools)
        elif mcp is not None:
            implementations = load_mcp_implementations(
                stack.enter_context(McpServer(mcp, timeout)), tools
            )
        if not url:
            url, key = stack.enter_context(
                run_model_server(TrainedRun.open(run_directory.path), server_options)
            )
        session = ChatSession(
            tools, implementations, sample_result, url, key, _find_tuned_model(url, key)
        )

        from tooltune.chat.app import create_app

        app = create_app(session, run_directory.path.resolve().name)
        listener.listen()
        print(f"Chat at http://{LOOPBACK_HOST}:{listener.getsockname()[1]}", flush=True)
        # An open browser tab never closes its connection, so graceful shutdown needs a timeout.
        config = uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1)
        uvicorn.Server(config).run([listener])


def _find_tuned_model(url: str, key: str | None) -> str:
    client = AgentClient(url, key)
    for name in client.list_tooltune_models():
        if name != BASE_MODEL_NAME:
            return name
    raise InputError(
        f"--url: {client.url} is not a tooltune server; pass the URL that `tooltune serve` prints"
    )
