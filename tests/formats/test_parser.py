"""The tool call parser, on complete and streamed output."""

import pytest

from tests.helpers.parser_cases import INVALID_OUTPUTS, PING, TOOLS, VALID_OUTPUTS
from tests.helpers.sample_tools import EDGE_CASE_TOOLS
from tooltune import ReplyParser, parse


@pytest.mark.parametrize(("format", "text", "content", "calls"), VALID_OUTPUTS)
def test_valid_output_parses_to_content_and_calls(format, text, content, calls):
    reply = parse(text, format=format, tools=TOOLS)
    assert (reply.error, reply.content) == (None, content)
    assert repr(reply.calls) == repr(tuple(calls))


@pytest.mark.parametrize(("format", "text", "kind"), INVALID_OUTPUTS, ids=lambda value: value[:40])
def test_invalid_output_has_error_and_raw_text_but_no_calls(format, text, kind):
    reply = parse(text, format=format, tools=TOOLS)
    assert (reply.error.kind, reply.calls, reply.text) == (kind, (), text)
    assert reply.error.message


@pytest.mark.parametrize("chunk_size", [1, 2, 3, 7])
def test_streaming_parse_equals_complete_parse(chunk_size):
    for format, text, *_ in VALID_OUTPUTS + INVALID_OUTPUTS:
        parser = ReplyParser(format=format, tools=TOOLS)
        streamed = "".join(
            parser.feed(text[i : i + chunk_size]) for i in range(0, len(text), chunk_size)
        )
        reply = parse(text, format=format, tools=TOOLS)
        assert parser.finish() == reply
        assert (reply.content or "").startswith(streamed)


def test_parse_accepts_tool_dicts():
    assert parse("[ping()]", format="pythonic", tools=EDGE_CASE_TOOLS).calls == (PING,)


def test_content_streams_immediately_and_partial_tag_is_buffered():
    parser = ReplyParser(format="hermes", tools=TOOLS)
    assert [parser.feed(chunk) for chunk in ("Hel", "lo <tool", "_call>{")] == ["Hel", "lo", ""]
