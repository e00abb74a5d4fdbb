"""`tooltune tools`: tool selection, lint warnings and MCP servers."""

import json
import shlex
import socket
import subprocess
import sys

import pytest

from tests.helpers.commands import run_cli, run_python, write_json
from tests.helpers.sample_tools import EDGE_CASE_TOOLS, GARDEN_TOOLS, STRING, make_tool

SERVER_SOURCE = """
import socket, sys
import anyio, uvicorn
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

async def list_tools(context, params):
    page = int(params and params.cursor or 0)
    schema = {"type": "object"}
    tool = types.Tool(name=f"page_{page}", description=sys.argv[-1], input_schema=schema)
    next_cursor = "1" if sys.argv[1] == "endless" else str(page + 1) if page < 2 else None
    return types.ListToolsResult(tools=[tool], next_cursor=next_cursor)

async def serve_stdio():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())

server = Server("pages", on_list_tools=list_tools)
if sys.argv[1] == "http":
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
else:
    anyio.run(serve_stdio)
"""


@pytest.fixture
def run_tools_command(capsys):
    """A function from the arguments of `tooltune tools` to its exit status, stdout and stderr."""

    def run_command(*arguments):
        return run_cli("tools", *arguments), *capsys.readouterr()

    return run_command


@pytest.fixture
def server_command(tmp_path):
    pytest.importorskip("mcp")
    (tmp_path / "my server.py").write_text(SERVER_SOURCE, encoding="utf-8")
    return [sys.executable, str(tmp_path / "my server.py")]


def parse_tool_names(stdout):
    return [tool["function"]["name"] for tool in json.loads(stdout)]


def test_only_selects_by_name_or_glob_in_file_order(run_tools_command, tmp_path):
    file = write_json(tmp_path / "tools.json", GARDEN_TOOLS + EDGE_CASE_TOOLS)
    for only in (["ping, *_p*"], ["ping", "*_p*"], ["ping", "--only", "*_p*"]):
        _, stdout, _ = run_tools_command(file, "--only", *only, "--json")
        assert parse_tool_names(stdout) == ["water_plants", "ping", "order_part"]
    status, _, stderr = run_tools_command(file, "--only", "water_plant")
    assert status == 2 and "did you mean 'water_plants'" in stderr
    assert run_tools_command()[0] == run_tools_command(file, "--mcp", "both")[0] == 2


def test_lint_warnings_go_to_stderr(run_tools_command, tmp_path):
    documented = {**STRING, "description": "A town.", "examples": ["Cork"]}
    tools = [
        {"type": "web_search"},
        make_tool("find_room", "Find a free room in a hotel.", town=documented),
        make_tool("search_rooms", "Find free rooms in the hotel.", town=STRING),
        make_tool("check_out"),
    ]
    status, stdout, stderr = run_tools_command(write_json(tmp_path / "tools.json", tools), "--json")
    assert (status, json.loads(stdout)) == (0, tools[1:])
    skipped, *warnings, size_line = stderr.splitlines()
    assert "web_search" in skipped and "tokens" in size_line
    assert [line.rpartition(": ")[2] for line in warnings] == [
        "check_out",
        "search_rooms.town",
        "find_room and search_rooms",
        "search_rooms.town",
    ]


def test_loading_tools_imports_no_heavy_dependency(tmp_path):
    (tmp_path / "mine.py").write_text("import torch\ndef f(x: int): ...", encoding="utf-8")
    process = run_python("-X", "importtime", "-m", "tooltune", "tools", tmp_path / "mine.py")
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert process.stdout == "f(x)\n" and not imported & {"torch", "transformers", "mcp"}


def test_mcp_stdio_server_is_paginated_and_run_without_shell(run_tools_command, server_command):
    status, stdout, _ = run_tools_command(
        "--mcp", shlex.join(server_command) + " stdio $HOME;*", "--json"
    )
    assert (status, parse_tool_names(stdout)) == (0, ["page_0", "page_1", "page_2"])
    assert json.loads(stdout)[0]["function"]["description"] == "$HOME;*"


def test_mcp_http_server_is_listed(run_tools_command, server_command):
    with subprocess.Popen([*server_command, "http"], stdout=subprocess.PIPE) as process:
        try:
            url = f"http://127.0.0.1:{int(process.stdout.readline())}"
            assert parse_tool_names(
                run_tools_command("--mcp", f"{url}/mcp", "--only", "*2", "--json")[1]
            ) == ["page_2"]
            assert run_tools_command("--mcp", f"{url}/wrong")[0] == 2
        finally:
            process.kill()


def test_mcp_failure_prints_one_line_error(run_tools_command, server_command, tmp_path):
    def get_error_line(command, *options):
        status, _, stderr = run_tools_command("--mcp", command, *options)
        [line] = stderr.splitlines()
        assert status == 2
        return line

    def build_python_command(code):
        return shlex.join([sys.executable, "-c", code])

    assert "does not terminate" in get_error_line(shlex.join([*server_command, "endless"]))
    assert "stderr: no key" in get_error_line(build_python_command("raise SystemExit('no key')"))
    assert "0.3 seconds" in get_error_line(
        build_python_command("import sys; sys.stdin.read()"), "--timeout", 0.3
    )
    assert "absent" in get_error_line(shlex.quote(str(tmp_path / "absent")))
    with socket.create_server(("127.0.0.1", 0)) as silent_listener:
        url = f"http://127.0.0.1:{silent_listener.getsockname()[1]}/mcp"
        assert "0.3 seconds" in get_error_line(url, "--timeout", 0.3)


def test_missing_mcp_extra_is_named_in_error(run_tools_command, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    status, _, stderr = run_tools_command("--mcp", "server")
    assert status == 2 and "[mcp]" in stderr
