"""A synchronous client for a Model Context Protocol (MCP) server: list its tools and call them."""

import asyncio
import logging
import os
import shlex
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any, Self, TextIO

from tooltune.errors import InputError, StageError, add_error_context, require_extra
from tooltune.storage.json_io import to_json

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult, ContentBlock


def list_mcp_tools(server: str, timeout: float) -> list[dict[str, Any]]:
    """Return the tool definitions of `server`. Arguments and errors are those of `McpServer`."""
    with McpServer(server, timeout) as connection:
        return connection.tool_definitions


class McpServer:
    """A connection to an MCP server, open from construction until `close`. A context manager.

    Args:
        server: A streamable HTTP URL, or a stdio server's command, which is run without a shell.
        timeout: The timeout in seconds for listing the tools, and then for each call.

    Attributes:
        tool_definitions: The tools from all pages of `tools/list`, in MCP's JSON format.

    Raises:
        InputError: If the `mcp` extra is missing, the connection fails or times out, or the server
            has no tools.
    """

    def __init__(self, server: str, timeout: float = 30) -> None:
        require_extra("mcp", "mcp", "an MCP server")
        from anyio.from_thread import start_blocking_portal

        # The SDK logs tracebacks for failures that it also raises.
        logging.getLogger("mcp").addHandler(logging.NullHandler())
        self._timeout = timeout
        with add_error_context(f"MCP server {server!r}"), ExitStack() as stack:
            stderr_file = stack.enter_context(
                tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace")
            )
            self._portal = stack.enter_context(start_blocking_portal())
            connection = self._portal.wrap_async_context_manager(
                _connect_client(server, timeout, stderr_file)
            )
            try:
                self._client, self.tool_definitions = connection.__enter__()
            # The SDK propagates any transport exception, and `server` is user input.
            except Exception as error:
                stderr_file.seek(0)
                last_lines = stderr_file.read().strip().splitlines()[-1:]
                detail = "".join(f"; last line of stderr: {line}" for line in last_lines)
                raise InputError(_format_connection_error(error, timeout) + detail) from None
            # No exception is passed in: the SDK's task groups would wrap it in an ExceptionGroup.
            stack.callback(connection.__exit__, None, None, None)
            if not self.tool_definitions:
                raise InputError("its list of tools is empty")
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection, which also stops a stdio server's process."""
        self._resources.close()

    def is_read_only(self, name: str) -> bool:
        """Return whether the server annotates the tool `name` with `readOnlyHint`."""
        definition = next(tool for tool in self.tool_definitions if tool["name"] == name)
        return bool((definition["annotations"] or {}).get("readOnlyHint"))

    def call_tool(self, name: str, arguments: dict[str, Any]) -> str:
        """Call the tool `name` with `arguments`, and return its result as text.

        Raises:
            StageError: If the tool reports an error.
        """
        result = self._portal.call(self._client.call_tool, name, arguments, self._timeout)
        if result.is_error:
            raise StageError(_format_result(result))
        return _format_result(result)


@asynccontextmanager
async def _connect_client(
    server: str, timeout: float, stderr_file: TextIO
) -> AsyncIterator[tuple["Client", list[dict[str, Any]]]]:
    from mcp import Client

    transport = _create_transport(server, stderr_file)
    async with asyncio.timeout(timeout) as deadline, Client(transport) as client:
        tools = await _list_all_tools(client)
        deadline.reschedule(None)
        yield client, tools


async def _list_all_tools(client: "Client") -> list[dict[str, Any]]:
    tools: list[dict[str, Any]] = []
    cursors: list[str | None] = [None]
    while True:
        page = await client.list_tools(cursor=cursors[-1])
        tools += [tool.model_dump(by_alias=True) for tool in page.tools]
        if page.next_cursor is None:
            return tools
        if page.next_cursor in cursors:
            raise InputError(
                f"tools/list pagination does not terminate: cursor {page.next_cursor!r} is repeated"
            )
        cursors.append(page.next_cursor)


def _format_result(result: "CallToolResult") -> str:
    if not result.content and result.structured_content is not None:
        return to_json(result.structured_content)
    return "\n".join(map(_format_content_block, result.content))


def _format_content_block(block: "ContentBlock") -> str:
    if block.type == "resource_link":
        return str(block.uri)
    content = block.resource if block.type == "resource" else block
    return getattr(content, "text", f"[{block.type}, which cannot be passed on as text]")


def _create_transport(server: str, stderr_file: TextIO) -> Any:
    from mcp import StdioServerParameters, stdio_client

    if server.lower().startswith(("http://", "https://")):
        return server
    # On Windows a backslash is a path separator, not an escape character.
    argv = shlex.split(server.replace("\\", "\\\\") if os.name == "nt" else server)
    if not argv:
        raise InputError("expected a command or a URL")
    # The process inherits the full environment, because servers read API keys from it.
    parameters = StdioServerParameters(command=argv[0], args=argv[1:], env=dict(os.environ))
    return stdio_client(parameters, errlog=stderr_file)


def _format_connection_error(error: BaseException, timeout: float) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return f"timed out after {timeout:g} seconds; increase --timeout if it is slow to start"
    return " ".join(str(error).split()) or type(error).__name__
