"""Label preservation checks for paraphrases."""

import pytest

from tooltune.data_gen.teacher.paraphrase_validation import find_paraphrase_error


@pytest.mark.parametrize(
    ("paraphrase", "expected_error"),
    [
        ("Take 2 from Oslo, to Bergen", None),
        ("two from Oslo to Bergen", None),
        ("two from Oslofjord to Bergen", "omitted a value"),
        ("two from oslo to Bergen", "omitted a value"),
        ("-2 from Oslo to Bergen", "omitted a value"),
        ("two from Oslo to Bergen at nine", "added a number"),
        ("two from Oslo to Bergen, First Class", "added an enum value"),
        ("two from Oslo to Bergen for Ada", "added another turn's value"),
        ("two from Bergen to Oslo", "reordered the values"),
    ],
)
def test_paraphrase_must_imply_same_call(paraphrase, expected_error):
    original, values = "2 seats Oslo to Bergen", [2, "Oslo", "Bergen", "Ada"]
    assert find_paraphrase_error(original, paraphrase, values, ["first class"]) == expected_error


def test_korean_values_match_with_different_particle():
    assert find_paraphrase_error("서울로 2명", "서울까지 두 명이요", ["서울", 2], []) is None
