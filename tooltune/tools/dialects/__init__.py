"""Tool dialects: the tool definition formats of OpenAI, Anthropic, Gemini, MCP, OpenAPI and others.

To add a tool dialect, write a module here whose `read_entry` is a `DialectReader`, and add it to
`DIALECTS`.
"""

import reprlib
from typing import Any

from tooltune.errors import InputError, add_error_context
from tooltune.tools.dialects import anthropic, gemini, mcp, openai, openapi, pydantic_schema, xlam
from tooltune.tools.dialects.base import DialectReader, NoteCallback, ToolDeclaration
from tooltune.tools.tool import Tool

# The first reader that recognizes a mapping is used, so the most permissive one is last.
DIALECTS: tuple[DialectReader, ...] = (
    openapi.read_entry,
    mcp.read_entry,
    anthropic.read_entry,
    gemini.read_entry,
    pydantic_schema.read_entry,
    xlam.read_entry,
    openai.read_entry,
)


def read_declarations(value: Any, note: NoteCallback) -> list[ToolDeclaration | Tool]:
    """Return the tools that `value` declares, detecting the dialect of each mapping.

    Args:
        value: A mapping in any dialect, a typed function or a `Tool`, or nested lists of them.
        note: Called with a message for each entry that is skipped or renamed.

    Raises:
        InputError: If an entry is malformed or no dialect recognizes it.
    """
    if isinstance(value, ToolDeclaration | Tool):
        return [value]
    if callable(value):
        # Imported lazily: importing pydantic takes longer than loading most tools files.
        from tooltune.tools.dialects.python_functions import declare_function

        return [declare_function(value)]
    if isinstance(value, list | tuple):
        declarations = []
        for number, entry in enumerate(value, 1):
            with add_error_context(f"entry {number}"):
                declarations += read_declarations(entry, note)
        return declarations
    if isinstance(value, dict):
        for read_entry in DIALECTS:
            if (children := read_entry(value, note)) is not None:
                return [
                    declaration
                    for child in children
                    for declaration in read_declarations(child, note)
                ]
    raise InputError(
        'expected a tool with a "name", a list of tools or an OpenAPI document, '
        f"not {reprlib.repr(value)}"
    )
