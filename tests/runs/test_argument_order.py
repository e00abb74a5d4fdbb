"""`argument_order`, in generated and in recorded conversations."""

import pytest

from tests.helpers.generated_rows import generate_english_splits, get_user_text, list_row_calls
from tests.helpers.sample_tools import make_tool
from tooltune.formats.messages import Message
from tooltune.runs.argument_order import apply_argument_order
from tooltune.runs.recipe import Recipe
from tooltune.tools.tool import Call

CODES = {name: {"type": "string", "pattern": f"^{name[0].upper()}[0-9]{{6}}$"} for name in "xyz"}


@pytest.mark.parametrize("order", ["schema", "request"])
def test_generated_arguments_follow_the_order(order):
    tools = [make_tool("move_crate", "Move a crate.", list(CODES), **CODES)]
    rows = generate_english_splits(tools, 60, argument_order=order)["train"]
    pairs = list_row_calls(row for row in rows if row.kind == "single")
    assert len({tuple(call.arguments) for _, call in pairs}) > (order == "request")
    for row, call in pairs:
        indices = [get_user_text(row).index(value) for value in call.arguments.values()]
        assert indices == sorted(indices) if order == "request" else [*call.arguments] == [*CODES]


@pytest.mark.parametrize(
    ("order", "expected"),
    [("schema", ["urgent", "bay", "crates"]), ("request", ["crates", "bay", "urgent"])],
)
def test_recorded_arguments_follow_the_order(order, expected):
    call = Call("move", {"urgent": True, "bay": "North", "crates": [12, 7]})
    messages = [Message("user", "7 and 12 to north, now"), Message("assistant", calls=(call,))]
    _, reply = apply_argument_order(messages, Recipe(argument_order=order))
    assert reply.calls == (call,)
    assert list(reply.calls[0].arguments) == expected
