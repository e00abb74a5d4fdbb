"""Grounding check: whether a conversation contains the argument values of a call.

It allows for case, inflection, English number words, dates and times, and accepts a value when in
doubt. It still flags correct inferences (AAPL for Apple) and most Korean number words.
"""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Any

from inflection import underscore

from tooltune.tools.arguments import iterate_children, select_branch
from tooltune.tools.schema.traversal import Schema, get_enum_values
from tooltune.tools.tool import Tool
from tooltune.tools.words import (
    DAY_OFFSETS,
    MONTHS,
    SMALL_NUMBERS,
    TENS,
    WEEKDAYS,
    split_normalized_words,
)

_NUMBER_WORDS: dict[str, float] = (
    {word: n for n, word in enumerate(SMALL_NUMBERS)}
    | {word: 10 * n for n, word in enumerate(TENS, 2)}
    | {word: n for n, word in enumerate("first second third fourth fifth sixth seventh".split(), 1)}
    | {"eighth": 8, "ninth": 9, "tenth": 10, "twelfth": 12, "twentieth": 20, "thirtieth": 30}
    | {SMALL_NUMBERS[n] + "th": n for n in (11, *range(13, 20))}
    | {word: n for n, word in enumerate("한 두 세 네 다섯 여섯 일곱 여덟 아홉 열".split(), 1)}
    | {"a": 1, "an": 1, "once": 1, "single": 1, "twice": 2, "couple": 2, "pair": 2, "both": 2}
    | {"half": 0.5, "quarter": 0.25, "noon": 12, "midnight": 0, "no": 0}
)
_MULTIPLIERS = {"dozen": 12, "hundred": 100, "thousand": 10**3, "k": 10**3, "million": 10**6}
_MULTIPLIERS |= {"billion": 10**9, "백": 100, "천": 10**3, "만": 10**4, "억": 10**8}
# Percentages as fractions, and hours, minutes, weeks and years in the next smaller unit.
_UNIT_FACTORS = (1, 0.01, 60, 7, 12)
_NUMBER_OR_WORD = re.compile(r"\d{1,30}(?:[.,]\d{1,30}){0,9}|[^\W\d_]+")
_ISO_DATE = re.compile(r"(\d{4}-\d\d-\d\d)([T ]\d\d:\d\d.*)?")
_CLOCK_TIME = re.compile(r"(\d\d?):\d\d(:\d\d)?")
_DAY_OFFSETS = DAY_OFFSETS | {"now": 0}
_RELATIVE_DATE_WORD = re.compile(
    rf"\b({'|'.join(WEEKDAYS)}|(day|night|week|weekend|month|year)s?)\b|요일|주말|다음|이번|지난",
    re.I,
)
_STEM_LENGTH = 4


class GroundingChecker:
    """An index of a conversation's text so far.

    Args:
        today: The date of the conversation. Without it, "tomorrow" supports any date.
    """

    def __init__(self, today: date | None) -> None:
        self._today = today
        self._texts: list[str] = []
        self._stems: set[str] = set()
        self._numbers: set[float] = set()

    def add_text(self, text: str) -> None:
        """Index the words and numbers of `text`."""
        words = split_normalized_words(text)
        self._texts.append(" ".join(words))
        self._stems.update(word[:_STEM_LENGTH] for word in words)
        self._numbers.update(_extract_numbers(unicodedata.normalize("NFKC", text).casefold()))

    def has_number(self, number: float) -> bool:
        """Return whether `number` was mentioned, ignoring its sign and common unit conversions."""
        magnitude = abs(number)
        return magnitude < 1e100 and any(
            round(magnitude / factor, 9) in self._numbers for factor in _UNIT_FACTORS
        )

    def has_phrase(self, text: str) -> bool:
        """Return whether the words of `text` occur consecutively, as complete words."""
        phrase = " ".join(split_normalized_words(text))
        return any(f" {phrase} " in f" {indexed} " for indexed in self._texts)

    def has_text(self, text: str) -> bool:
        """Return whether `text` occurs as a substring, as a date or time, or word by word."""
        phrase = " ".join(split_normalized_words(text))
        if any(phrase in indexed for indexed in self._texts):
            return True
        if date_match := _ISO_DATE.fullmatch(text):
            with suppress(ValueError):
                return self._has_date(date.fromisoformat(date_match[1]))
        if time_match := _CLOCK_TIME.fullmatch(text):
            hour = int(time_match[1])
            return bool({hour, hour % 12 or 12} & self._numbers)
        if any(phrase.replace(" ", "") in indexed.replace(" ", "") for indexed in self._texts):
            return True
        return all(map(self._has_word, split_normalized_words(underscore(text))))

    def _has_word(self, word: str) -> bool:
        if word.isdecimal():
            return float(word) in self._numbers
        # Korean attaches particles to a word, and English adds suffixes.
        return word[:_STEM_LENGTH] in self._stems or any(word in text for text in self._texts)

    def _has_date(self, value: date) -> bool:
        text = " ".join(self._texts)
        month_name = MONTHS[value.month - 1].casefold()
        has_month_name = bool({month_name[:3], month_name[:_STEM_LENGTH]} & self._stems)
        if value.day in self._numbers and (has_month_name or value.month in self._numbers):
            return True
        offsets = {offset for word, offset in _DAY_OFFSETS.items() if re.search(rf"\b{word}", text)}
        if offsets and (self._today is None or (value - self._today).days in offsets):
            return True
        return bool(_RELATIVE_DATE_WORD.search(text))


def find_ungrounded_values(
    arguments: dict[str, Any], tool: Tool, checker: GroundingChecker
) -> dict[str, Any]:
    """Return the scalars in a call of `tool` that `checker` does not find, by dotted path.

    Booleans and defaults always pass.
    """
    return dict(_find_ungrounded_values(arguments, tool.parameters, tool, checker, ()))


def _find_ungrounded_values(
    value: Any, schema: Schema | bool, tool: Tool, checker: GroundingChecker, path: tuple[str, ...]
) -> Iterator[tuple[str, Any]]:
    branch = select_branch(value, schema, tool)
    if value is None or isinstance(value, bool) or value == branch.get("default"):
        return
    if isinstance(value, dict | list):
        for key, child, child_schema in iterate_children(value, branch):
            yield from _find_ungrounded_values(
                child, child_schema, tool, checker, (*path, str(key))
            )
    elif not (checker.has_text(value) if isinstance(value, str) else checker.has_number(value)):
        # An enum value is often paraphrased, so it is flagged only if another member is named.
        members = get_enum_values(branch)
        names = [member for member in members if isinstance(member, str) and len(member) > 2]
        if not members or any(map(checker.has_phrase, names)):
            yield ".".join(path), value


def _extract_numbers(text: str) -> Iterator[float]:
    """Yield each number in `text`, both compounds ("two hundred and five") and their parts."""
    total = group = 0.0
    for token in _NUMBER_OR_WORD.findall(text):
        if token[0].isdecimal():
            candidates = list(_parse_ambiguous_number(token))
            total, group = 0, candidates[0]
            yield from candidates
        elif token in _NUMBER_WORDS:
            group += _NUMBER_WORDS[token]
            yield _NUMBER_WORDS[token]
        # A Korean multiplier is the first syllable of a word that continues with a unit.
        elif multiplier := (
            _MULTIPLIERS.get(token) or _MULTIPLIERS.get(token[0] if token[0] > "z" else "")
        ):
            group = (group or 1) * multiplier
            if multiplier > 100:
                total, group = total + group, 0
        elif token != "and":
            total = group = 0
            continue
        yield round(total + group, 9)


def _parse_ambiguous_number(digits: str) -> Iterator[float]:
    """Yield every interpretation: 1,200.5 and 1.200,5 are single numbers, and 3,4 may be two."""
    for normalized in (digits.replace(",", ""), digits.replace(".", "").replace(",", ".")):
        if normalized.count(".") < 2:
            yield round(float(normalized), 9)
    yield from map(float, re.split("[.,]", digits))
    yield from (float(part) for part in digits.split(",") if part.count(".") == 1)
