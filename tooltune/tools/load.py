"""Loading tools from a tools file or from Python objects, in any dialect."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from tooltune.errors import InputError, add_error_context, format_suggestion
from tooltune.storage.json_io import read_json_documents, to_json
from tooltune.storage.limits import read_text
from tooltune.storage.yaml_io import read_yaml
from tooltune.tools.dialects import read_declarations
from tooltune.tools.dialects.base import NoteCallback, ToolDeclaration
from tooltune.tools.schema.check import check_schema, copy_as_json
from tooltune.tools.schema.normalize import normalize_schema
from tooltune.tools.schema.traversal import Schema
from tooltune.tools.tool import Tool, check_tool

ToolSource = str | os.PathLike[str] | Mapping[str, Any] | Tool | Callable[..., Any] | Iterable[Any]

_MAX_MEGABYTES = 20
_MAX_TOOLS = 2000
_MAX_OUTPUT_SCHEMA_CHARACTERS = 300_000
_ONLY_HINT = "select fewer tools with --only"


def load_tools(
    source: ToolSource,
    only: Sequence[str] | None = None,
    *,
    note: NoteCallback = lambda message: None,
) -> list[Tool]:
    """Load tools, normalize their schemas to JSON Schema 2020-12 and check them.

    Args:
        source: The path of a JSON, JSON Lines, YAML or Python file; or a dict, `Tool` or typed
            function, or a list of them.
        only: Names or glob patterns of the tools to keep. The others are not checked.
        note: Called with a message for each entry that is skipped or renamed.

    Returns:
        The tools, in the order of `source`.

    Raises:
        InputError: If `source` cannot be read or exceeds a limit, a selected tool is invalid or
            duplicated, or a pattern in `only` matches no tool.
    """
    if isinstance(source, str | os.PathLike):
        declarations = _read_tools_file(Path(source), note)
        with add_error_context(source):
            if not declarations:
                raise InputError("the list of tools is empty: it declares no function")
            return _build_tools(declarations, only)
    if isinstance(source, Iterable) and not isinstance(source, Mapping):
        source = list(source)
    return _build_tools(read_declarations(source, note), only)


def load_output_schema(tool: Tool) -> Schema | None:
    """Return the normalized and checked schema of the result of `tool`, or None if it has none.

    It is loaded on demand, because only the generation of synthetic tool results uses it.

    Raises:
        InputError: If the schema is invalid or too large. The tool itself remains usable.
    """
    with add_error_context(f"the output schema of {tool.name!r}"):
        raw_schema = copy_as_json(tool.read_output_schema()) if tool.read_output_schema else None
        if len(json.dumps(raw_schema)) > _MAX_OUTPUT_SCHEMA_CHARACTERS:
            raise InputError(f"longer than {_MAX_OUTPUT_SCHEMA_CHARACTERS:,} characters")
        if not raw_schema or raw_schema is True:
            return None
        schema: Schema = normalize_schema(raw_schema)
        check_schema(schema)
        return schema


def split_patterns(values: str | Iterable[object]) -> list[str]:
    """Return the patterns for `only` in `values`: one or more comma-separated strings."""
    texts = [values] if isinstance(values, str) else map(str, values)
    return [pattern.strip() for text in texts for pattern in text.split(",") if pattern.strip()]


def _read_tools_file(path: Path, note: NoteCallback) -> list[ToolDeclaration | Tool]:
    suffix = path.suffix.lower()
    if suffix == ".py":
        from tooltune.tools.dialects.python_source import read_source_declarations

        text = read_text(path, _MAX_MEGABYTES)
        with add_error_context(path):
            return list(read_source_declarations(text))
    is_yaml = suffix in (".yaml", ".yml")
    documents = [(1, read_yaml(path))] if is_yaml else read_json_documents(path, _MAX_MEGABYTES)
    declarations = []
    for line_number, document in documents:
        with add_error_context(f"{path}: line {line_number}" if len(documents) > 1 else path):
            declarations += [] if document is None else read_declarations(document, note)
    return declarations


def _build_tools(
    declarations: list[ToolDeclaration | Tool], only: Sequence[str] | None
) -> list[Tool]:
    names = [declaration.name for declaration in declarations]
    selected = _select_names(names, [only] if isinstance(only, str) else only) if only else {*names}
    if len(selected) > _MAX_TOOLS:
        raise InputError(
            f"{len(selected):,} tools exceed the limit of {_MAX_TOOLS:,}; {_ONLY_HINT}"
        )
    tools: dict[str, Tool] = {}
    total_size = 0
    for declaration in declarations:
        if declaration.name in tools:
            raise InputError(f"duplicate tool name {declaration.name!r}")
        if declaration.name not in selected:
            continue
        if isinstance(declaration, Tool):
            tools[declaration.name] = declaration
            continue
        tools[declaration.name] = tool = _build_tool(declaration)
        # The total can exceed the file size: each OpenAPI operation copies the components it uses.
        total_size += len(to_json(tool.parameters))
        if total_size > _MAX_MEGABYTES * 1_000_000:
            raise InputError(f"the schemas expand to over {_MAX_MEGABYTES} MB; {_ONLY_HINT}")
    return list(tools.values())


def _select_names(names: list[str], patterns: Sequence[str]) -> set[str]:
    selected: set[str] = set()
    for pattern in patterns:
        matched = [name for name in names if fnmatchcase(name, pattern)]
        if not matched:
            preview = ", ".join(names[:5]) + (", ..." if len(names) > 5 else "")
            hint = format_suggestion(pattern, names) or f" (the tools are: {preview})"
            raise InputError(f"no tool matches {pattern!r}{hint}")
        selected.update(matched)
    return selected


def _build_tool(declaration: ToolDeclaration) -> Tool:
    with add_error_context(f"tool {declaration.name!r}"):
        parameters = normalize_schema(copy_as_json(declaration.read_parameters()))
        tool = Tool(
            declaration.name,
            copy_as_json(declaration.description),
            parameters or {"type": "object", "properties": {}},
            declaration.read_output_schema,
        )
        check_tool(tool)
        return tool
