"""Scalar resolution, duplicate keys and error locations in YAML."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tooltune.errors import InputError
from tooltune.storage.yaml_io import parse_yaml, to_yaml

NUMBER_LIKE_TEXT = st.text("0178.-+_:eEoxnul~<", max_size=5)


@pytest.mark.parametrize(
    "text", ["no", "on", "12:30", "2026-01-02", "08540", "0o7", "0x1F", ".inf"]
)
def test_non_json_plain_scalar_is_string(text):
    assert parse_yaml(f"key: {text}") == {"key": text}


def test_json_scalars_are_typed():
    assert parse_yaml("[1e-3, -2, true, null]") == [0.001, -2, True, None]


def test_keys_are_strings_and_merge_keys_apply():
    document = parse_yaml("a: &a {200: x, 1.10: y, true: z}\nb: {<<: *a}")
    assert document["b"] == {"200": "x", "1.10": "y", "true": "z"}


@given(st.dictionaries(NUMBER_LIKE_TEXT.filter(lambda key: key != "<<"), NUMBER_LIKE_TEXT))
def test_parse_inverts_serialize(value):
    assert parse_yaml(to_yaml(value)) == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", "line 3: duplicate key 'a'"),
        ("a: 1\n---\nb: 2", "line 2, column 1: not valid YAML"),
        ("a: !unknown x", "line 1, column 4: not valid YAML"),
    ],
)
def test_error_starts_with_location(text, message):
    with pytest.raises(InputError, match=f"^{message}"):
        parse_yaml(text)
