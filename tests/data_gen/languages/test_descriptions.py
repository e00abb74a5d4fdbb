"""Extraction of examples, closed sets and date formats from parameter descriptions."""

from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tooltune.data_gen.languages.descriptions import (
    extract_closed_set,
    extract_examples,
)
from tooltune.tools.date_formats import extract_date_format, infer_date_format


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("The release, e.g. v3.1.0. Must exist.", ["v3.1.0"]),
        ("A zone (e.g., eu-1, ap-2 or sa-3) to drain", ["eu-1", "ap-2", "sa-3"]),
        ("A greeting. For example: 'Hi. Bye', \"It's me\".", ["Hi. Bye", "It's me"]),
        ("A shelf label, such as B-17", ["B-17"]),
        ("A document, such as memo or letter", []),
        ("Anything you like to eat", []),
        ("A trigger, e.g. when the door opens", []),
    ],
)
def test_extract_examples(description, expected):
    assert extract_examples(description) == expected


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("Roast. One of: light, medium, dark.", ["light", "medium", "dark"]),
        ("Either 'on call' or 'off'.", ["on call", "off"]),
        ("Valid values are `A`, `B`, and `C`", ["A", "B", "C"]),
        ("Can be city or country", []),
        ("Can be 'red', 'blue', etc.", []),
    ],
)
def test_extract_closed_set(description, expected):
    assert extract_closed_set(description) == expected


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("as mm-dd-yy", "%m-%d-%y"),
        ("YYYYMMDD", "%Y%m%d"),
        ("in the form DD.MM.YYYY HH:mm", "%d.%m.%Y %H:%M"),
        ("yyyy-MM-dd'T'HH:mm:ssZ", "%Y-%m-%dT%H:%M:%SZ"),
        ("hh:mm AM/PM", "%I:%M %p"),
        ("Named report_YYYYMMDD.csv", None),
        ("MM:SS", "%M:%S"),
        ("The year, as YYYY", None),
        ("The address to add, with a comment, in mm", None),
    ],
)
def test_extract_date_format(description, expected):
    assert extract_date_format(description) == expected


def test_date_format_is_inferred_only_from_unambiguous_examples():
    assert infer_date_format(["25/12/2030"]) == "%d/%m/%Y"
    assert infer_date_format(["03/04/2030"]) is None


FRAGMENTS = [
    "e.g. ",
    "one of: ",
    "'",
    '"',
    ", ",
    " or ",
    ". ",
    ")",
    "YYYY",
    "MM",
    "HH:",
    "SS",
    "a1",
]


@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=20).map("".join))
def test_extracted_values_are_substrings_and_formats_are_valid(description):
    assert all(v in description for v in extract_examples(description))
    assert all(v in description for v in extract_closed_set(description))
    assert "%" not in datetime(2030, 1, 2).strftime(extract_date_format(description) or "")
