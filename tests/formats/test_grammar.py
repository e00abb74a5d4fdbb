"""The constrained decoding grammar agrees with the chat template and with the parser."""

import functools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from llguidance import LLMatcher, LLTokenizer

from tests.helpers.rendering import (
    TOOLS,
    all_families_and_formats,
    few_examples,
    render_target_ids,
    replies,
)
from tooltune import parse
from tooltune.formats.grammar import build_reply_grammar


@pytest.fixture(scope="session")
def get_matcher(get_renderer):
    """A cached function from a family, a call format and grammar options to an `LLMatcher`."""

    @functools.cache
    def build_matcher(family, format, **options):
        renderer = get_renderer(family, format)
        vocabulary = LLTokenizer(renderer.tokenizer.to_str(), eos_token=list(renderer.stop_ids))
        matcher = LLMatcher(
            vocabulary,
            build_reply_grammar(format, TOOLS, renderer.added_tokens, **options),
            log_level=0,
        )
        assert not matcher.is_error(), matcher.get_error()
        return matcher

    return build_matcher


@all_families_and_formats
@few_examples
@given(reply=replies)
def test_grammar_accepts_every_training_target(family, format, get_renderer, get_matcher, reply):
    *ids, _ = render_target_ids(get_renderer(family, format), reply)
    matcher = get_matcher(family, format).deep_copy()
    assert matcher.consume_tokens(ids), matcher.get_error()
    assert matcher.is_accepting()


@all_families_and_formats
@few_examples
@given(reply=replies, rng=st.randoms(use_true_random=True))
def test_every_output_that_grammar_accepts_parses(
    family, format, get_renderer, get_matcher, reply, rng
):
    renderer, matcher = get_renderer(family, format), get_matcher(family, format).deep_copy()
    # Follow a training target with random deletions and insertions (None), then close it.
    preferred_ids = [
        token_id
        for token in render_target_ids(renderer, reply)[:-1]
        for token_id in rng.choices([[token], [], [None, token]], [40, 1, 1])[0]
    ]
    closing_ids, ids = renderer.tokenizer.encode('"})]', add_special_tokens=False).ids, []
    while not matcher.is_stopped() and (preferred_ids or not matcher.is_accepting()):
        allowed = [
            token_id
            for token_id, bias in enumerate(matcher.compute_logit_bias())
            if bias and token_id not in renderer.stop_ids
        ]
        assert allowed, f"no token is allowed after {renderer.decode(ids)!r}"
        next_ids = [preferred_ids.pop(0)] if preferred_ids else closing_ids
        candidates = [token_id for token_id in next_ids if token_id in allowed]
        ids.append(rng.choice(candidates or allowed))
        assert matcher.consume_token(ids[-1]), matcher.get_error()
    error = parse(renderer.decode(ids), format=format, tools=TOOLS).error
    # The grammar cannot prevent number overflow, or duplicate keys in a free-form object.
    assert error is None or error.message.endswith("too large") or "duplicate key" in error.message


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("[pong()]", {}),
        ("Well.\n[pong()]", {}),
        ("[log_reading(count=1)]", {}),
        ("[log_reading(value=1, value=2)]", {}),
        ('[water_plants(bed="lawn")]', {}),
        ('[water_plants(bed="roses", minutes=61)]', {}),
        ("Hello.", {"must_call": True}),
        ("[ping(), ping()]", {"parallel": False}),
    ],
)
def test_grammar_rejects_invalid_output(text, options, get_renderer, get_matcher):
    ids = get_renderer("smollm2", "pythonic").tokenizer.encode(text).ids
    assert get_matcher("smollm2", "pythonic", **options).validate_tokens(ids) < len(ids)
