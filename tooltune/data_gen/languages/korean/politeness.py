"""Turning a casual sentence (반말) into a polite one."""

import re
from functools import cache
from random import Random

from tooltune.data_gen.languages.korean import lexicon


def politely(sentence: str, rng: Random) -> str:
    tables = lexicon.read("words")
    words, endings, forms = _patterns()
    sentence = words.sub(lambda word: str(tables["polite_words"][word[0]]), sentence)

    def polite(ending: re.Match[str]) -> str:
        return rng.choice(forms[(ending.lastindex or 1) - 1]).replace("+", ending[0])

    return endings.sub(polite, sentence)


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str], list[list[str]]]:
    tables = lexicon.read("words")
    words = re.compile(rf"(?<!\S)(?:{'|'.join(tables['polite_words'])})(?=[ ,.?!]|$)")
    endings = "|".join(f"({each})" for each in tables["polite_endings"])
    # The first lookahead spares most of a sentence from being tried against every ending.
    near_an_end = r"(?=.{1,8}(?:[.?!~]|$))"
    return (
        words,
        re.compile(rf"{near_an_end}(?:{endings})(?=[.?!~]|$)"),
        [*tables["polite_endings"].values()],
    )
