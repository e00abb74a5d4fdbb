"""`tooltune tools`: validation and linting of tool definitions."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from tooltune.errors import InputError, add_error_context
from tooltune.storage.json_io import to_json
from tooltune.tools.lint import lint_tools
from tooltune.tools.load import load_tools, split_patterns


def command(
    file: Path | None = None,
    /,
    *,
    mcp: str | None = None,
    only: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    json: bool = False,
    timeout: Annotated[float, Parameter(validator=validators.Number(gt=0))] = 30,
) -> None:
    """Validate and list tool definitions, and warn about what reduces accuracy.

    Args:
        file: Tools file: JSON, JSON Lines, YAML or Python. Required without --mcp.
        mcp: Command or URL of an MCP server to read the tools from.
        only: Names or glob patterns of the tools to keep. Default: all.
        json: Print an OpenAI `tools` array instead of signatures.
        timeout: MCP timeout in seconds.
    """
    patterns = split_patterns(only or ())
    notes: list[str] = []
    if file is not None and mcp is None:
        tools = load_tools(file, patterns, note=notes.append)
    elif mcp is not None and file is None:
        from tooltune.tools.mcp_server import list_mcp_tools

        definitions = list_mcp_tools(mcp, timeout)
        with add_error_context(f"MCP server {mcp!r}"):
            tools = load_tools(definitions, patterns)
    else:
        raise InputError("pass either a tools file or --mcp 'COMMAND or URL'")

    if json:
        print(to_json([tool.to_openai() for tool in tools], indent=2))
    else:
        for tool in tools:
            print(tool.format_signature())
    sys.stdout.flush()
    for line in (*(f"Note: {note}" for note in dict.fromkeys(notes)), *lint_tools(tools)):
        print(line, file=sys.stderr)
