"""The error classifier that evaluation, mining and the chat page share.

The values of `ErrorType` are stored: as `fault` in `predictions.jsonl`, under `faults` in
`summary.json`, in a mining round's `misses.jsonl` and `outcome.json`, and as the `reason` of a
correction from the chat page.
"""

from collections.abc import Sequence
from typing import Literal

from tooltune.tools.matching import ExpectedCall, calls_match
from tooltune.tools.tool import Call

ErrorType = Literal[
    "format_failure",  # A call is malformed or truncated.
    "invalid_call",  # A call names an unknown tool, or its arguments violate the schema.
    "false_call",  # A tool was called, and a text reply was expected.
    "missed_question",  # A tool was called, and a clarifying question was expected.
    "missed_call",  # No tool was called, and a call was expected.
    "wrong_tool",  # The tools, or the number of calls, differ from those expected.
    "wrong_arguments",  # The tools match, and an argument is missing, extra or incorrect.
]
_SYNTAX_ERROR_KINDS = ("malformed", "truncated")


def classify_error(
    calls: Sequence[Call],
    expected: Sequence[ExpectedCall],
    *,
    parse_error_kind: str | None = None,
    expects_question: bool = False,
) -> ErrorType | None:
    """Classify how the calls of a reply differ from the expected calls.

    Args:
        calls: The parsed calls, in any order.
        expected: The expected calls. Empty if the correct reply is text.
        parse_error_kind: The `kind` of the reply's parse error, if it has one. A reply that does
            not parse is an error even if no call is expected.
        expects_question: Whether the correct text reply asks for a missing value.

    Returns:
        The error type, or None for an exact match. The text of a reply is not compared.
    """
    if parse_error_kind:
        return "format_failure" if parse_error_kind in _SYNTAX_ERROR_KINDS else "invalid_call"
    if calls_match(calls, expected):
        return None
    if not expected:
        return "missed_question" if expects_question else "false_call"
    if not calls:
        return "missed_call"
    same_tools = sorted(call.name for call in calls) == sorted(call.name for call in expected)
    return "wrong_arguments" if same_tools else "wrong_tool"
