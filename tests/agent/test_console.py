"""The human-readable call syntax."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers.sample_tools import EDGE_CASE_TOOLS, make_tool
from tooltune.agent.console import format_call, parse_calls
from tooltune.errors import InputError
from tooltune.tools.load import load_tools
from tooltune.tools.tool import Call

_JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda children: (
        st.lists(children, max_size=2) | st.dictionaries(st.text(), children, max_size=2)
    ),
    max_leaves=4,
)
_UNTYPED_TOOLS = load_tools([make_tool("rail.find-trip"), make_tool("ping")])


@given(
    st.lists(
        st.builds(
            Call,
            st.sampled_from(["rail.find-trip", "ping"]),
            st.dictionaries(st.text(), _JSON_VALUES, max_size=3),
            st.none(),
        ),
        max_size=3,
    )
)
def test_parse_calls_inverts_format_call(generated):
    assert parse_calls("\n".join(map(format_call, generated)), _UNTYPED_TOOLS) == tuple(generated)


@pytest.mark.parametrize(
    "line", ["just words", "ping(", "pong()", 'log_reading(value="x")', "ping()] and ["]
)
def test_invalid_call_is_rejected_with_line_number(line):
    with pytest.raises(InputError, match="line 2"):
        parse_calls(f"ping()\n{line}", load_tools(EDGE_CASE_TOOLS))
