"""Each feature detects the kind of error that it is meant for, and lowers the confidence."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers.sample_tools import BOOLEAN, GARDEN_TOOLS, STRING, make_tool
from tooltune.confidence.calibration import DEFAULT_CALIBRATION
from tooltune.confidence.features import extract_call_features, extract_text_features
from tooltune.formats.messages import Message
from tooltune.tools.load import load_tools
from tooltune.tools.tool import Call

TOOLS = load_tools(
    [
        *GARDEN_TOOLS,
        make_tool("find_trip", "Find a trip.", start=STRING, end=STRING, direct=BOOLEAN),
    ]
)
compute_confidence = DEFAULT_CALIBRATION.compute_confidence


def extract_features(request, call, logprob=-0.1):
    return extract_call_features([call], logprob, [Message("user", request)], TOOLS, None)


def make_frost_call(city):
    return Call("get_frost_warning", {"city": city})


@pytest.mark.parametrize(
    ("feature", "request_text", "correct", "wrong"),
    [
        ("ungrounded_value", "frost in Oslo?", make_frost_call("Oslo"), make_frost_call("Paris")),
        ("ungrounded_value", "부산에 서리?", make_frost_call("부산"), make_frost_call("서울")),
        ("inexact_copy", "frost in Marlow", make_frost_call("Marlow"), make_frost_call("Marlowe")),
        ("partial_copy", "frost in New York", make_frost_call("New York"), make_frost_call("York")),
        (
            "reused_word",
            "a trip to Rome",
            Call("find_trip", {"end": "Rome"}),
            Call("find_trip", {"start": "Rome", "end": "Rome"}),
        ),
        (
            "unused_entities",
            "water the roses for 12 minutes",
            Call("water_plants", {"bed": "roses", "minutes": 12}),
            Call("water_plants", {"bed": "roses"}),
        ),
        (
            "unmentioned_option",
            "a trip to Rome",
            Call("find_trip", {"end": "Rome"}),
            Call("find_trip", {"end": "Rome", "direct": True}),
        ),
        (
            "unused_number",
            "water the roses for twelve minutes",
            Call("water_plants", {"bed": "roses", "minutes": 12}),
            Call("water_plants", {"bed": "roses"}),
        ),
        ("function_word", "frost for Oslo", make_frost_call("Oslo"), make_frost_call("for Oslo")),
        (
            "unused_option",
            "a direct trip to Rome",
            Call("find_trip", {"end": "Rome", "direct": True}),
            Call("find_trip", {"end": "Rome"}),
        ),
        (
            "misplaced_option",
            "a direct trip to Rome",
            Call("find_trip", {"end": "Rome", "direct": True}),
            Call("find_trip", {"start": "direct", "end": "Rome"}),
        ),
        (
            "relevance_gap",
            "frost warning for Rome",
            make_frost_call("Rome"),
            Call("find_trip", {"end": "Rome"}),
        ),
    ],
)
def test_wrong_call_has_feature_and_lower_confidence(feature, request_text, correct, wrong):
    correct_features = extract_features(request_text, correct)
    wrong_features = extract_features(request_text, wrong)

    assert correct_features[feature] == 0 < wrong_features[feature]
    assert compute_confidence(wrong_features) < compute_confidence(correct_features)
    assert compute_confidence(correct_features) > 0.8


def test_text_reply_is_trusted_for_small_talk_and_after_a_result():
    greeting, request = Message("user", "hello"), Message("user", "Any frost warning in Oslo?")

    assert compute_confidence(extract_text_features(0.001, [greeting], TOOLS)) > 0.8
    assert compute_confidence(extract_text_features(0.4, [request], TOOLS)) < 0.4
    after_result = extract_text_features(0.001, [request, Message("tool", "none")], TOOLS)
    assert compute_confidence(after_result) > 0.9


@settings(max_examples=60)
@given(st.text(), st.text() | st.integers() | st.booleans(), st.floats(-9999, 0))
def test_any_call_has_weighted_finite_features(request_text, value, logprob):
    features = extract_features(request_text, make_frost_call(value), logprob)

    assert features.keys() <= DEFAULT_CALIBRATION.weights.keys()
    assert all(map(math.isfinite, features.values()))
    assert 0 <= compute_confidence(features) <= 1
