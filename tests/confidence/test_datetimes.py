"""Stated dates and times correct a misconverted value, and never a value that may be computed."""

from datetime import date, datetime
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tooltune.confidence.datetimes import StatedDatetimes
from tooltune.data_gen.languages.english.formatting import format_date, format_time

TODAY = date(2031, 7, 2)


def list_values(text, value, description=""):
    return StatedDatetimes(text, TODAY).list_values(value, {"description": description})


@pytest.mark.parametrize(
    ("text", "value", "description", "expected"),
    [
        ("the 9th of May 2032", "05/09/2032", "As DD/MM/YYYY", ["09/05/2032"]),
        ("the 9th of May 2032", "9 May 2032", "As DD/MM/YYYY", ["09/05/2032"]),
        ("post it tomorrow at 3pm", "2031-07-02T03:00:00", "", ["2031-07-03T15:00:00"]),
        ("seven in the evening", "07:00", "", ["19:00"]),
        ("at 8:15", "09:15", "", ["08:15", "20:15"]),
        ("12 a.m.", "12:00", "", ["00:00"]),
        ("2032년 5월 9일 오후 3시 반", "2032-09-05 03:30", "", ["2032-05-09 15:30"]),
    ],
)
def test_misconverted_value_is_replaced(text, value, description, expected):
    assert list_values(text, value, description) == expected


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("from May 9 2032 for three nights", "2032-05-12"),
        ("May 9-12, 2032", "2032-05-12"),
        ("at 3pm for two hours", "17:00"),
        ("from 2 to 4 pm", "14:00"),
        ("3pm PST", "23:00"),
        ("from 3pm on May 9, 2032", "2032-05-09 23:59:59"),
        ("from tomorrow until next month", "2031-08-01"),
    ],
)
def test_computed_value_is_accepted(text, value):
    assert list_values(text, value) == [value]


@pytest.mark.parametrize(("text", "value"), [("tomorrow", "kettle"), ("any time", "2032-05-09")])
def test_other_values_are_not_judged(text, value):
    assert list_values(text, value) == []


def test_range_format_and_lookalike_letters_are_ignored():
    assert list_values("from 3pm", "15:00-16:00", "As HH:MM-HH:MM") == []
    assert list_values("ſep 3 at ſix pm", "2031-09-03") == []


@settings(max_examples=200)
@given(st.datetimes(datetime(2031, 6, 25), datetime(2031, 10, 1)), st.integers())
def test_correct_conversion_is_never_replaced(moment, seed):
    rng, value = Random(seed), f"{moment:%Y-%m-%d %H:%M}"
    clock = moment.time().replace(second=0, microsecond=0)
    text = f"{format_date(moment.date(), TODAY, rng)} at {format_time(clock, rng)}"
    assert list_values(text, value) in ([value], [])


@settings(max_examples=200)
@given(st.text("0123456789 :-/.maypm월일시분İſ"), st.sampled_from(["2031-01-01", "10:00", "7"]))
def test_any_text_gives_distinct_values(text, value):
    values = list_values(text, value, "YYYY-MM-DD HH:MM" if value == "7" else "")
    assert len(set(values)) == len(values) <= 16
