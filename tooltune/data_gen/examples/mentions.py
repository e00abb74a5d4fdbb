"""Case-insensitive phrase search that respects English and Korean word and number boundaries."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from tooltune.data_gen.languages.korean.particles import PAIRS

_PAIR_BY_PARTICLE = {form: pair for pair in PAIRS for form in pair.split("/")}
_INVARIANT_PARTICLES = (
    "에 에서 에게 한테 께 까지 부터 의 도 만 보다 처럼 인데 입니다 님 씨 쪽 행 발".split()
)
_PARTICLE = re.compile(
    rf"(?:({'|'.join(_PAIR_BY_PARTICLE)})|{'|'.join(_INVARIANT_PARTICLES)})"
    r"(?:는|도|은|만|의|요|한테|에게|께)?(?!\w)"
)
_COUNTER_WORD = re.compile(r" ?(?:명|개|살|잔|장|권|마리|병|시간|곡|원)")
_UNIT = re.compile(r"(?![십백천만억])[가-힣]")
_WORD_CONTINUES_BEFORE = re.compile(r"\w['\u2019@.-]?\Z")
_WORD_CONTINUES_AFTER = re.compile(r"\w|[@.-]\w|['\u2019](?!s\b)\w")
_NUMBER_CONTINUES_BEFORE = re.compile(
    r"(?:\d[,:/]|[-.]|\b(?:(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand) )\Z"
)
_NUMBER_CONTINUES_AFTER = re.compile(r"[.,:/]\d| (?:hundred|thousand|million|dozen|and a half)\b")


class Span(NamedTuple):
    """The half-open range of character offsets from `start` to `end`."""

    start: int
    end: int

    def overlaps(self, other: "Span") -> bool:
        """Return whether this span and `other` have a character in common."""
        return self.start < other.end and other.start < self.end


def find_mentions(
    text: str, surface_forms: Iterable[str], is_number: bool, is_korean: bool
) -> list[Span]:
    """Find the occurrences of a value that are not part of a longer word.

    Args:
        text: The text to search.
        surface_forms: The ways to write the value.
        is_number: Whether to also reject matches that are part of a larger number.
        is_korean: Whether a particle or a unit may directly follow a match.

    Returns:
        The spans in text order. Of two overlapping matches, the longer one is kept.
    """
    lowered = _lowercase(text)
    spans: list[Span] = []
    for form in sorted(filter(None, map(_lowercase, surface_forms)), key=lambda s: (-len(s), s)):
        start = lowered.find(form)
        while start >= 0:
            span = _match_boundaries(lowered, Span(start, start + len(form)), is_number, is_korean)
            if span and not any(map(span.overlaps, spans)):
                spans.append(span)
            start = lowered.find(form, start + len(form))
    return sorted(spans)


def generalize_particle(suffix: str) -> str:
    """Replace a Korean particle at the start of `suffix` with both of its forms, such as "을/를".

    The correct form depends on the preceding value, which is about to be substituted.
    """
    particle = _PARTICLE.match(suffix)
    if particle and particle[1]:
        return _PAIR_BY_PARTICLE[particle[1]] + suffix[len(particle[1]) :]
    return suffix


def _lowercase(text: str) -> str:
    """Lowercase `text` without changing any offset; "İ".lower() has two characters."""
    return text.replace("İ", "i").lower()


def _match_boundaries(text: str, span: Span, is_number: bool, is_korean: bool) -> Span | None:
    """Return the span of the mention, or None if `span` is part of a longer word or number."""
    before = text[max(span.start - 12, 0) : span.start]
    if _WORD_CONTINUES_BEFORE.search(before):
        return None
    if is_number and (
        _NUMBER_CONTINUES_BEFORE.search(before) or _NUMBER_CONTINUES_AFTER.match(text, span.end)
    ):
        return None
    if is_korean and is_number and not any(map(str.isdecimal, text[span.start : span.end])):
        # 네 means four only before a counter word. The span includes the space between them,
        # because substituted digits are written without one.
        counter = _COUNTER_WORD.match(text, span.end)
        return Span(span.start, span.end + counter[0].startswith(" ")) if counter else None
    if is_korean and (
        _PARTICLE.match(text, span.end) or (is_number and _UNIT.match(text, span.end))
    ):
        return span
    return None if _WORD_CONTINUES_AFTER.match(text, span.end) else span
