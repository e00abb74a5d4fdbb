"""The `json` call format: one `{"name": ..., "parameters": ...}` object, or an array of them."""

from dataclasses import replace

from tooltune.formats.call_format import WHITESPACE, CallFormat, ParseContext, UntaggedParser
from tooltune.formats.calls import json_calls
from tooltune.formats.cursor import Cursor, ParseStep
from tooltune.formats.literals import LiteralParser
from tooltune.tools.tool import Call


def _parse_untagged_calls(cursor: Cursor, context: ParseContext) -> ParseStep[list[Call]]:
    start = cursor.position
    if is_array := (yield from cursor.accept("[")):
        yield from cursor.skip_whitespace()
    if not (yield from cursor.starts_with("{")):
        cursor.position = start
        return []
    first_call = yield from json_calls.parse_optional_call(cursor, context)
    calls = [first_call] if first_call else []

    def parse_next_call() -> ParseStep[None]:
        calls.append((yield from json_calls.parse_call(cursor)))

    # If the first item of an array is a call, every item must be one.
    if first_call and is_array:
        yield from cursor.skip_whitespace()
        if (yield from cursor.accept(",")):
            yield from LiteralParser(cursor).parse_items("]", parse_next_call)
        else:
            yield from cursor.expect("]")
    return calls


JSON = CallFormat(
    name="json",
    syntax=replace(json_calls.build_syntax("parameters", separator=", "), around_many=("[", "]")),
    untagged=UntaggedParser(
        _parse_untagged_calls,
        json_calls.build_detection_regex,
        call_prefix_regex=rf"(\[{WHITESPACE})?{json_calls.CALL_PREFIX_REGEX}",
    ),
)
