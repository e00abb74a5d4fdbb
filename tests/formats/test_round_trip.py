"""The parser inverts the chat template, for every model family and call format."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from llguidance import LLMatcher, LLTokenizer

from tests.helpers.rendering import (
    TOOLS,
    all_families_and_formats,
    delimiters,
    few_examples,
    render_target_ids,
    replies,
)
from tests.helpers.sample_tools import STRING
from tooltune import Call, ReplyParser, Tool, parse
from tooltune.formats.grammar import build_reply_grammar
from tooltune.formats.messages import Message
from tooltune.formats.registry import FORMATS


@all_families_and_formats
@few_examples
@given(reply=replies)
def test_parse_inverts_render(family, format, get_renderer, reply):
    renderer = get_renderer(family, format)
    parsed = parse(renderer.decode(render_target_ids(renderer, reply)), format=format, tools=TOOLS)
    assert (parsed.error, parsed.content) == (None, reply.content)
    assert repr(parsed.calls) == repr(reply.calls)


@all_families_and_formats
@few_examples
@given(reply=replies, data=st.data())
def test_parse_is_invariant_to_chunk_boundaries(family, format, get_renderer, reply, data):
    renderer = get_renderer(family, format)
    text = renderer.decode(render_target_ids(renderer, reply))
    edit_index = data.draw(st.integers(0, len(text)))
    text = (
        text[:edit_index]
        + data.draw(st.just("") | delimiters)
        + text[edit_index + data.draw(st.sampled_from([0, 1, 999])) :]
    )
    boundaries = [
        0,
        *sorted(data.draw(st.lists(st.integers(0, len(text)), max_size=30))),
        len(text),
    ]
    parser = ReplyParser(format=format, tools=TOOLS)
    streamed = "".join(
        parser.feed(text[start:end]) for start, end in itertools.pairwise(boundaries)
    )

    parsed = parse(text, format=format, tools=TOOLS)
    assert parser.finish() == parsed
    assert (parsed.content or "").startswith(streamed)


@pytest.mark.parametrize("format", FORMATS)
def test_any_parameter_name_round_trips(format, get_renderer):
    renderer, names = get_renderer("smollm2", format), ["page[size]", "first name", "$top", "이름"]
    tools = [Tool("list", "", {"type": "object", "properties": dict.fromkeys(names, STRING)})]
    call = Call("list", dict.fromkeys(names, "x"))
    *ids, _ = render_target_ids(renderer, Message("assistant", None, (call,)), tools)
    vocabulary = LLTokenizer(renderer.tokenizer.to_str(), eos_token=list(renderer.stop_ids))
    assert parse(renderer.decode(ids), format=format, tools=tools).calls == (call,)
    matcher = LLMatcher(vocabulary, build_reply_grammar(format, tools, {}))
    assert matcher.validate_tokens(ids) == len(ids)
