"""A whole turn as someone would type it: counters, particles, politeness and punctuation."""

import re
from collections.abc import Sequence
from random import Random

from tooltune.data_gen.languages.korean import formatting
from tooltune.data_gen.languages.korean.particles import with_particles
from tooltune.data_gen.languages.korean.politeness import politely
from tooltune.data_gen.templates import ArgumentSpan, Segment

_VALUE = "\0"
_SPELLED_OUT, _FULL_STOP, _QUESTION_MARK = 0.45, 0.45, 0.85
_NATIVE_COUNTER = re.compile("명|개(?!월)|살|잔|장|권|마리|병|시간|곡|그릇|켤레")
_QUESTION = re.compile(r"(줄래|[할될을볼갈올줄]까|어때|어떻게 돼|수 있어|뭐야|얼마야|누구야)$")
_SMALL, _AGE = re.compile(r"1?[1-9]|[12]0"), re.compile(r"[1-9]\d?")
# A reference stands where a value would, so a label may come before it or its noun after it.
_LABELLED_REFERENCE = re.compile(
    r"(?<!\S)(\S.{0,20}?)(?: 이름| 제목|명)?(?:은/는|이/가)? ((?:아까 |방금 )?그 \1)(?:번(?!호))?"
)
_REPEATED_NOUN = re.compile(r"(?<!\S)(그 (\S+))의? \2(?![가-힣]{2})")
_NEEDS_NO_PARTICLE = ("오늘", "내일", "모레", "어제", "그제", "그저께")


def format_user_message(sentences: Sequence[Sequence[Segment]], rng: Random, casual: bool) -> str:
    texts = []
    for index, pieces in enumerate(sentences, 1):
        # Values stand aside while the words around them change.
        values = [piece.text for piece in pieces if isinstance(piece, ArgumentSpan)]
        frame = " ".join("".join([p if isinstance(p, str) else _VALUE for p in pieces]).split())
        if "그 " in frame:
            frame = _REPEATED_NOUN.sub(r"\1", _LABELLED_REFERENCE.sub(r"\2", frame))
        asks = _QUESTION.search(frame[-6:])
        first, *rest = (frame if casual else politely(frame, rng)).split(_VALUE)
        text = with_particles(first)
        for value, words in zip(values, rest, strict=True):
            if words.startswith("에 ") and value.endswith(_NEEDS_NO_PARTICLE):
                words = words[1:]
            text += _before_unit(value, words, rng)
            text += with_particles(words, text)
        marked = index < len(sentences) or rng.random() < (_QUESTION_MARK if asks else _FULL_STOP)
        if marked and text[-1:] not in ".?!~":
            text += "?" if asks else "."
        texts.append(text)
    return " ".join(texts)


def _before_unit(value: str, following: str, rng: Random) -> str:
    """2명 may be 두 명, and 3만원 is spaced 3만 원."""
    if _NATIVE_COUNTER.match(following):
        countable = (_AGE if following[0] == "살" else _SMALL).fullmatch(value)
        if countable and rng.random() < _SPELLED_OUT:
            return f"{formatting.counting_word(int(value))} "
    spaced = value.endswith(("천", "만", "억")) and following[:1].isalpha()
    is_unit = following.startswith(("원", "달러", "유로", "엔", "위안"))
    return f"{value} " if spaced and is_unit and rng.random() < 0.7 else value
