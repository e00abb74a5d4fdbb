"""Accumulation of streamed tool call deltas."""

import json

from hypothesis import given
from hypothesis import strategies as st

from tests.helpers.stub_servers import make_chunk
from tooltune.agent.streaming import parse_chat_stream
from tooltune.tools.tool import Call


@given(
    st.lists(st.dictionaries(st.text(), st.text() | st.integers()), min_size=1, max_size=3),
    st.integers(1, 9),
    st.sampled_from(["counted", "zero", "none"]),
    st.booleans(),
)
def test_calls_are_reassembled_for_any_chunking_and_index_scheme(
    generated, chunk_size, index_scheme, has_ids
):
    chunks = []
    for call_number, arguments in enumerate(generated):
        index, text = (
            {"counted": call_number, "zero": 0, "none": None}[index_scheme],
            json.dumps(arguments),
        )
        first_delta = {
            "index": index,
            "id": f"id{call_number}" if has_ids else "",
            "function": {"name": "f"},
        }
        fragments = [text[start : start + chunk_size] for start in range(0, len(text), chunk_size)]
        argument_deltas = [
            {"index": index, "function": {"arguments": fragment}} for fragment in fragments
        ]
        chunks += [make_chunk(tool_calls=[delta]) for delta in (first_delta, *argument_deltas)]
    [replied] = parse_chat_stream([*chunks, make_chunk("stop"), {"choices": []}])
    assert replied.message.calls == tuple(Call("f", arguments) for arguments in generated)
    assert len({call.id for call in replied.message.calls} - {""}) == len(generated)
