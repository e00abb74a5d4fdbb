"""Gemini dialect: function declarations, in camel case (REST API) or snake case (Python SDK)."""

from typing import Any

from inflection import underscore

from tooltune.tools.dialects.base import NoteCallback, create_declaration

_BUILT_IN_TOOLS = frozenset(
    "google_search google_search_retrieval google_maps code_execution url_context file_search "
    "computer_use retrieval enterprise_web_search".split()
)


def read_entry(entry: dict[str, Any], note: NoteCallback) -> list[Any] | None:
    """Return the declarations in `entry`, or None for another dialect.

    Built-in tools are skipped, and reported to `note`.
    """
    fields = {underscore(str(key)): value for key, value in entry.items() if value is not None}
    if "parameters_json_schema" in fields:
        return [create_declaration(entry, fields["parameters_json_schema"])]
    built_ins = sorted(fields.keys() & _BUILT_IN_TOOLS)
    if "function_declarations" not in fields and (not built_ins or fields.keys() - _BUILT_IN_TOOLS):
        return None
    for name in built_ins:
        note(f"skipped {name!r}: it is built into the provider, and is not a function")
    return [fields.get("function_declarations", [])]
