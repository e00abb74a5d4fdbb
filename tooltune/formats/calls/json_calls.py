"""Syntax and parsing shared by the call formats that render a call as a JSON object."""

from typing import Any

from tooltune.formats.call_format import ANY_TEXT, WHITESPACE, CallSyntax, ParseContext
from tooltune.formats.cursor import Cursor, ParseStep
from tooltune.formats.literals import LiteralParser, parse_literal
from tooltune.formats.reply import CallParseError
from tooltune.storage.json_io import to_json
from tooltune.tools.tool import Call

CALL_PREFIX_REGEX = r'\{"name"'
_ARGUMENT_KEYS = ("parameters", "arguments")


def build_syntax(
    arguments_key: str, separator: str, prefix: str = "", suffix: str = ""
) -> CallSyntax:
    """Return the syntax of `{"name": ..., arguments_key: {...}}` calls joined by `separator`.

    Each call is enclosed in `prefix` and `suffix`.
    """
    return CallSyntax(
        opening=lambda name: f'{prefix}{{"name": {to_json(name)}, "{arguments_key}": {{',
        key=lambda name: f"{to_json(name)}: ",
        closing="}}" + suffix,
        separator=separator,
    )


def build_detection_regex(names_regex: str) -> str:
    """Return a regex for text with an arguments key, or a `name` that matches `names_regex`.

    It matches at any position, because tracking lines and braces would exceed llguidance's limits.
    """
    key_end = f"""["']{WHITESPACE}:"""
    arguments_member = f"({'|'.join(_ARGUMENT_KEYS)}){key_end}"
    name_member = f"""name{key_end}{WHITESPACE}["']({names_regex})["']"""
    return f"""{ANY_TEXT}["']({arguments_member}|{name_member}){ANY_TEXT}"""


def parse_call(cursor: Cursor) -> ParseStep[Call]:
    """Parse and return the call at `cursor`, or raise `CallParseError` if there is none."""
    return _build_call((yield from LiteralParser(cursor).parse_object({})), cursor)


def parse_optional_call(cursor: Cursor, context: ParseContext) -> ParseStep[Call | None]:
    """Parse the object at `cursor`, and return it if it is a call. Otherwise it is content.

    Raises:
        CallParseError: If the object is invalid, and its keys or a tool name in `context` show
            that it was meant as a call.
    """
    start = cursor.position
    members: dict[str, Any] = {}
    if not (yield from cursor.starts_with("{")):
        return None
    try:
        yield from LiteralParser(cursor).parse_object(members)
    except CallParseError as exception:
        has_arguments = any(key in members for key in _ARGUMENT_KEYS)
        has_tool_name = str(members.get("name")) in context.tool_names
        is_truncated_call = exception.error.kind == "truncated" and (has_arguments or has_tool_name)
        if is_truncated_call or (has_arguments and "name" in members):
            raise
        # A call may start on the line of the error. Backtracking no further keeps parsing linear.
        cursor.position = start + max(cursor.get_text_since(start).rfind("\n"), 1)
        return None
    if "name" in members and any(key in members for key in _ARGUMENT_KEYS):
        return _build_call(members, cursor)
    return None


def _build_call(members: dict[str, Any], cursor: Cursor) -> Call:
    if not isinstance(members.get("name"), str):
        raise cursor.make_syntax_error("a call requires a name")
    values = [members[key] for key in _ARGUMENT_KEYS if key in members] or [{}]
    if values[0] != values[-1]:
        raise cursor.make_syntax_error("a call has both parameters and arguments, and they differ")
    try:
        arguments = parse_literal(values[0]) if isinstance(values[0], str) else values[0]
    except CallParseError:
        arguments = None
    if not isinstance(arguments, dict):
        raise cursor.make_syntax_error("a call's arguments must be an object")
    return Call(members["name"], arguments)
