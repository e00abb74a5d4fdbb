"""The error classifier."""

from typing import get_args

import pytest

from tooltune.formats.reply import ErrorKind
from tooltune.tools.error_types import classify_error
from tooltune.tools.matching import ExpectedCall
from tooltune.tools.tool import Call

ROSES = Call("water_plants", {"bed": "roses"})
HERBS = Call("water_plants", {"bed": "herbs"})
FROST = Call("get_frost_warning", {"city": "Oslo"})


@pytest.mark.parametrize(
    ("calls", "expected", "error_type"),
    [
        ([], [], None),
        ([FROST, ROSES], [ROSES, FROST], None),
        ([ROSES], [], "false_call"),
        ([], [ROSES], "missed_call"),
        ([FROST], [ROSES], "wrong_tool"),
        ([ROSES], [ROSES, FROST], "wrong_tool"),
        ([ROSES, ROSES], [ROSES], "wrong_tool"),
        ([HERBS], [ROSES], "wrong_arguments"),
        ([FROST, HERBS], [ROSES, FROST], "wrong_arguments"),
    ],
)
def test_error_type_depends_on_calls_but_not_their_order(calls, expected, error_type):
    assert classify_error(calls, [ExpectedCall.from_call(call) for call in expected]) == error_type


def test_call_instead_of_question_is_missed_question():
    assert classify_error([ROSES], [], expects_question=True) == "missed_question"
    assert classify_error([], [], expects_question=True) is None


def test_every_parse_error_is_an_error_even_if_no_call_is_expected():
    error_types = {
        kind: classify_error([], [], parse_error_kind=kind) for kind in get_args(ErrorKind)
    }
    assert error_types == {
        "malformed": "format_failure",
        "truncated": "format_failure",
        "unknown_tool": "invalid_call",
        "invalid_arguments": "invalid_call",
    }
