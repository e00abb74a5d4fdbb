"""Comments, trailing commas and error locations in JSON files."""

import pytest

from tooltune.errors import InputError
from tooltune.storage.json_io import read_json, read_json_documents, write_json_lines


@pytest.fixture
def file(tmp_path):
    return tmp_path / "values.json"


def test_comments_and_trailing_commas_are_ignored_outside_strings(file):
    file.write_text('// header\n{"a": "/* x */,]",} /* two\nlines */\n[1,]', encoding="utf-8")
    assert read_json_documents(file) == [(2, {"a": "/* x */,]"}), (4, [1])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('/* a\nb */ {"a" 1}', "line 2, column 11: not valid JSON"),
        ('\n{"a": 1, "a": 2}', "line 2: duplicate key 'a'"),
        ("[NaN]", "NaN is not a JSON number"),
        ("1\n2", "line 2: a second JSON value"),
        ("// nothing", "empty except for comments"),
    ],
)
def test_invalid_file_is_rejected_with_cause(text, message, file):
    file.write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_json(file)


def test_interrupted_write_keeps_previous_content(file):
    write_json_lines(file, ["서리"])
    with pytest.raises(TypeError):
        write_json_lines(file, ["new", object()])
    assert file.read_text(encoding="utf-8") == '"서리"\n'
