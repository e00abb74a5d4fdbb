"""Label preservation: checking that a paraphrase implies the same call as the original turn.

The checks are lexical. They miss a change of meaning that keeps the values, such as a negation.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from tooltune.data_gen.languages.english.formatting import spell_number
from tooltune.tools.schema.traversal import get_enum_values, iterate_subschemas
from tooltune.tools.tool import Tool

Leaf = str | float | bool

_NUMBER_WORDS: dict[str, float] = (
    {spell_number(n): n for n in (*range(20), *range(20, 100, 10))}
    | {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "half": 0.5, "twice": 2}
    | {word: n for n, word in enumerate("한 두 세 네 다섯 여섯 일곱 여덟 아홉 열".split(), 1)}
    | {word: n for n, word in enumerate("하나 둘 셋 넷".split(), 1)}
)
_NUMBER_OR_WORD = re.compile(r"((?:(?<!\w)-)?\d+(?:,\d{3})*(?:\.\d+)?)|([^\W\d_]+)")


def find_paraphrase_error(
    original: str, paraphrase: str, values: Iterable[Leaf], enum_words: Iterable[str]
) -> str | None:
    """Check that a paraphrase has the same argument values as the original, in the same order.

    Args:
        original: The original user turn.
        paraphrase: The teacher's paraphrase.
        values: The argument values of all calls in the conversation.
        enum_words: The enum members of its tools, from `collect_enum_words`.

    Returns:
        The reason to reject the paraphrase, or None if it is valid.
    """
    offsets = [
        (find_value_offset(value, original), find_value_offset(value, paraphrase))
        for value in values
    ]
    if any(old is not None and new is None for old, new in offsets):
        return "omitted a value"
    original_numbers = {number for number, _ in _iterate_numbers(original)}
    if any(number not in original_numbers for number, _ in _iterate_numbers(paraphrase)):
        return "added a number"
    if any(old is None and new is not None for old, new in offsets):
        return "added another turn's value"
    original, paraphrase = _normalize_enum_text(original), _normalize_enum_text(paraphrase)
    if any(
        find_value_offset(word, paraphrase) is not None
        and find_value_offset(word, original) is None
        for word in enum_words
    ):
        return "added an enum value"
    # Reordered values may have swapped roles, and calls list arguments in order of mention.
    shared_offsets = sorted((old, new) for old, new in offsets if None not in (old, new))
    if shared_offsets != sorted(shared_offsets, key=lambda pair: pair[1] or 0):
        return "reordered the values"
    return None


def find_value_offset(value: Leaf, text: str) -> int | None:
    """Return the offset of the first verbatim mention of `value` in `text`, or None.

    A number matches in digits or as a word. A boolean, a synonym or a converted date never matches.
    """
    if isinstance(value, bool):
        return None
    if not isinstance(value, str):
        return next((offset for number, offset in _iterate_numbers(text) if number == value), None)
    # Only Latin letters and digits continue a word, because Korean attaches particles to one.
    match = re.search(rf"(?<![^\W_]){re.escape(value)}(?![A-Za-zÀ-ɏ\d])", text)
    return match.start() if match and value else None


def iterate_leaves(value: Any) -> Iterator[Leaf]:
    """Yield the non-null scalars within the JSON `value`, depth first."""
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from iterate_leaves(child)
    elif value is not None:
        yield value


def collect_enum_words(tool: Tool) -> set[str]:
    """Return the string enum members of `tool`, in lower case and with spaces for underscores."""
    return {
        _normalize_enum_text(member)
        for _, schema in iterate_subschemas(tool.parameters)
        for member in get_enum_values(schema)
        if isinstance(member, str)
    }


def _normalize_enum_text(text: str) -> str:
    return text.replace("_", " ").lower()


def _iterate_numbers(text: str) -> Iterator[tuple[float, int]]:
    """Yield each number in `text` with its offset."""
    for token in _NUMBER_OR_WORD.finditer(text):
        digits, word = token.groups()
        if digits:
            yield float(digits.replace(",", "")), token.start()
        elif word.lower() in _NUMBER_WORDS:
            yield _NUMBER_WORDS[word.lower()], token.start()
