"""Incremental detokenization with stop sequences, as a property test."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers.sample_tools import EDGE_CASE_TOOLS, GARDEN_TOOLS
from tests.helpers.scripted_server import create_untrained_run
from tooltune import ReplyParser, parse
from tooltune.engines.output_processor import StreamingOutputProcessor

FRAGMENTS = [*"ab가🚆 \n[(", '[water_plants(bed="roses")]', "<|im", "```"]


@pytest.fixture(scope="module")
def run(tmp_path_factory, tiny_model):
    path, tools = tmp_path_factory.mktemp("run"), [*GARDEN_TOOLS, *EDGE_CASE_TOOLS]
    return create_untrained_run(path, tiny_model("gemma3"), tools, format="pythonic")


@settings(max_examples=150)
@given(
    text=st.lists(st.sampled_from(FRAGMENTS)).map("".join),
    stop=st.text("ab가 ", min_size=1, max_size=3),
    chunk_size=st.integers(1, 5),
)
def test_streamed_text_equals_parsed_content_before_stop_sequence(run, text, stop, chunk_size):
    tokens = run.renderer.tokenizer.encode(text, add_special_tokens=False).ids
    parser = ReplyParser(format="pythonic", tools=run.tools)
    processor = StreamingOutputProcessor(run.renderer, parser, [stop])
    streamed = "".join(
        processor.feed(tokens[start : start + chunk_size])
        for start in range(0, len(tokens), chunk_size)
    )
    content = processor.finish().content or ""
    assert content.startswith(streamed)
    full_content = parse(text, format="pythonic", tools=run.tools).content or ""
    assert content == full_content.partition(stop)[0]
