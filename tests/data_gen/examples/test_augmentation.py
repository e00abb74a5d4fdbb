"""Value substitution in example conversations."""

import re
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers.example_conversations import (
    ENGLISH_PHRASEBOOK,
    FERRY_TOOLS,
    KOREAN_PHRASEBOOK,
    extract_templates,
    make_example,
)
from tooltune.data_gen.examples import ValueAugmenter, augment_conversation
from tooltune.data_gen.templates import TemplateCompiler, join_segments
from tooltune.formats.messages import Message


def test_korean_particles_agree_with_the_substituted_value():
    example = make_example("부산으로 두 명 배 잡아줘", city="부산", seats=2)
    assert extract_templates(example, phrasebook=KOREAN_PHRASEBOOK) == (
        "{city}으로/로 {seats}명 배 잡아줘",
    )
    particles = set()
    for request, reply in augment_conversation(
        example, FERRY_TOOLS, KOREAN_PHRASEBOOK, Random(0), 30
    ):
        city, seats = reply.calls[0].arguments.values()
        particle = re.fullmatch(rf"{re.escape(city)}(으로|로) {seats}명 배 잡아줘", request.content)
        if "가" <= city[-1] <= "힣":
            assert (particle[1] == "로") == ((ord(city[-1]) - ord("가")) % 28 in (0, 8))
            particles.add(particle[1])
    assert particles == {"으로", "로"}


def test_value_that_another_may_depend_on_is_not_replaced():
    example = make_example("sail to Oslo", city="Oslo", country="Norway")
    assert augment_conversation(example, FERRY_TOOLS, ENGLISH_PHRASEBOOK, Random(0), 3) == []


def test_value_that_a_reply_repeats_is_not_replaced():
    request, call = make_example("three of us", city="Oslo", seats=3)
    example = (
        Message("user", "sail to Oslo"),
        Message("assistant", "How many to Oslo?"),
        request,
        call,
    )
    variants = augment_conversation(example, FERRY_TOOLS, ENGLISH_PHRASEBOOK, Random(0), 3)
    assert len(variants) == 3
    for messages in variants:
        assert messages[:2] == example[:2]
        assert messages[2] != request
        assert messages[3].calls[0].arguments["city"] == "Oslo"


AUGMENTER = ValueAugmenter(FERRY_TOOLS, ENGLISH_PHRASEBOOK)
WORDS = st.lists(
    st.sampled_from(r"sail to Oslo oslo Oslofjord 3 3.5 13 (a|b) {city} <x> \ ,".split())
)


@settings(max_examples=150)
@given(WORDS, WORDS, WORDS, st.booleans())
def test_text_and_call_stay_consistent(first, middle, last, mentions_city):
    text = " ".join(["go", *first, *["Oslo"] * mentions_city, *middle, "3", *last])
    example = make_example(text, city="Oslo", seats=3)
    old_values = re.compile(r"(?<!\S)(oslo|3)(?!\S)", re.I)
    for template in extract_templates(example):
        pending = {"city": "CITY", "seats": "SEATS"}
        rendered = join_segments(
            TemplateCompiler({}).compile([template]).sample_segments(Random(0), pending)
        )
        assert not pending
        assert not old_values.search(rendered)
        assert rendered.replace("CITY", "Oslo").replace("SEATS", "3").lower() == text.lower()
    for request, reply in AUGMENTER.augment(example, Random(0), 2):
        city, seats = reply.calls[0].arguments.values()
        assert city.lower() in request.content.lower()
        assert not old_values.search(request.content.replace(city, "")) or seats == 3
