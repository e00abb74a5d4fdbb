"""MCP dialect: a saved `tools/list` result, with or without its JSON-RPC envelope."""

from typing import Any

from tooltune.errors import InputError
from tooltune.tools.dialects.base import NoteCallback, create_declaration


def read_entry(entry: dict[str, Any], note: NoteCallback) -> list[Any] | None:
    """Return the declaration or nested tools in `entry`, or None for another dialect.

    A result that has a next page is reported to `note`.

    Raises:
        InputError: If `entry` is an MCP client configuration or a JSON-RPC error.
    """
    if "inputSchema" in entry:
        return [create_declaration(entry, entry["inputSchema"])]
    if "mcpServers" in entry:
        raise InputError("this lists MCP servers, not tools; name one with `tooltune tools --mcp`")
    if "jsonrpc" in entry and entry.get("error"):
        raise InputError(f"the MCP server returned an error: {entry['error']!r}")
    if isinstance(entry.get("result"), dict) and "name" not in entry:
        return [entry["result"]]
    if entry.get("nextCursor") and "tools" in entry:
        note("a page of this MCP listing has a nextCursor: check that the next one was saved too")
        return [entry["tools"]]
    return None
