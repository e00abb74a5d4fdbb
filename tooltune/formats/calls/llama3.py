"""The `llama3` call format: `{"name": ..., "parameters": ...}` objects, optionally after a tag."""

from tooltune.formats.call_format import CallFormat, ParseContext, TaggedParser, UntaggedParser
from tooltune.formats.calls import json_calls
from tooltune.formats.cursor import Cursor, ParseStep
from tooltune.tools.tool import Call


def _parse_untagged_calls(cursor: Cursor, context: ParseContext) -> ParseStep[list[Call]]:
    first_call = yield from json_calls.parse_optional_call(cursor, context)
    return (yield from _parse_remaining_calls(first_call, cursor)) if first_call else []


def _parse_tagged_calls(cursor: Cursor) -> ParseStep[list[Call]]:
    yield from cursor.skip_whitespace()
    first_call = yield from json_calls.parse_call(cursor)
    return (yield from _parse_remaining_calls(first_call, cursor))


def _parse_remaining_calls(first_call: Call, cursor: Cursor) -> ParseStep[list[Call]]:
    """An object after a semicolon must be a call. One on a new line may also be content."""
    calls = [first_call]
    while True:
        yield from cursor.skip_whitespace()
        if not (yield from cursor.accept(";")):
            return calls
        yield from cursor.skip_whitespace()
        if (yield from cursor.starts_with("{")):
            calls.append((yield from json_calls.parse_call(cursor)))


LLAMA3 = CallFormat(
    name="llama3",
    syntax=json_calls.build_syntax("parameters", separator="; "),
    untagged=UntaggedParser(
        _parse_untagged_calls, json_calls.build_detection_regex, json_calls.CALL_PREFIX_REGEX
    ),
    tagged=TaggedParser("<|python_tag|>", _parse_tagged_calls),
)
