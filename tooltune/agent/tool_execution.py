"""Execution of tool calls by Python functions and MCP servers."""

import asyncio
import inspect
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from pydantic_core import to_jsonable_python

from tooltune.agent.events import Returned
from tooltune.errors import InputError
from tooltune.storage.json_io import to_json
from tooltune.tools.dialects.python_functions import make_function_caller
from tooltune.tools.load import load_tools
from tooltune.tools.mcp_server import McpServer
from tooltune.tools.tool import Call, Tool


@dataclass(frozen=True)
class ExecutableTool:
    """A tool with an implementation.

    Attributes:
        tool: The tool's definition.
        function: Takes the arguments as one dict, and returns the result or a coroutine.
        needs_approval: Whether the user must approve each call.
    """

    tool: Tool
    function: Callable[[dict[str, Any]], Any]
    needs_approval: bool = False

    def execute_call(self, call: Call) -> Returned:
        """Execute `call`, and return its result: a string as it is, and any other value as JSON.

        An exception from the tool becomes an error result, so that the model can react to it.
        """
        try:
            value = self.function(call.arguments)
            if inspect.iscoroutine(value):
                value = asyncio.run_coroutine_threadsafe(value, _get_background_loop()).result()
            result = to_jsonable_python(value, fallback=str)
        except Exception as error:
            # The text of a KeyError is only the missing key.
            has_message = str(error) and not isinstance(error, KeyError)
            return create_error_result(call, str(error) if has_message else repr(error))
        return Returned(call, result if isinstance(result, str) else to_json(result), failed=False)


ToolProvider = Callable[..., Any] | McpServer | ExecutableTool


def create_error_result(call: Call, message: str) -> Returned:
    """Return `{"error": message}` as the result of `call`, as errors appear in training rows."""
    return Returned(call, to_json({"error": message}), failed=True)


def load_executable_tools(
    providers: ToolProvider | Iterable[ToolProvider], only: Sequence[str] | None = None
) -> list[ExecutableTool]:
    """Return the tools of `providers`. An MCP tool without `readOnlyHint` needs approval.

    Args:
        providers: Typed Python functions, MCP servers or executable tools.
        only: Names or glob patterns of the tools to keep.

    Raises:
        InputError: A provider has no implementation, or its tool definitions are invalid.
    """
    definitions: list[Any] = []
    providers_by_name: dict[str, ToolProvider] = {}
    for provider in providers if isinstance(providers, Iterable) else [providers]:
        if isinstance(provider, McpServer):
            definitions += provider.tool_definitions
            providers_by_name |= {tool["name"]: provider for tool in provider.tool_definitions}
        elif isinstance(provider, ExecutableTool):
            definitions.append(provider.tool)
            providers_by_name[provider.tool.name] = provider
        elif callable(provider) and not isinstance(provider, type):
            definitions.append(provider)
            providers_by_name[getattr(provider, "__name__", "")] = provider
        else:
            raise InputError(
                "tools: an agent executes its tools, so pass functions or an McpServer"
            )
    tools = load_tools(definitions, only)
    return [_bind_tool(tool, providers_by_name[tool.name]) for tool in tools]


def _bind_tool(tool: Tool, provider: ToolProvider) -> ExecutableTool:
    if isinstance(provider, ExecutableTool):
        return provider
    if isinstance(provider, McpServer):
        needs_approval = not provider.is_read_only(tool.name)
        return ExecutableTool(tool, partial(provider.call_tool, tool.name), needs_approval)
    return ExecutableTool(tool, make_function_caller(provider))


@cache
def _get_background_loop() -> asyncio.AbstractEventLoop:
    """Share one loop, because a tool's async client is bound to the loop that first used it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
