"""Finding noun phrases in a Korean description, by the endings of the words around them."""

import re
from collections.abc import Sequence

from tooltune.data_gen.languages.english.words import first_sentence, singular
from tooltune.data_gen.languages.korean import lexicon

_INFLECTED = re.compile(
    r".(의|에|에서|에게|로|을|를|은|는|한|할|된|될|중인|적인|올|던|운|남길|옮길|만들|른|춘|낼|릴|꿀|둘|하여|해서|하고|되어"
    r"|받아|따라|통해|위해|대해|맞춰|부터|까지|거나|하며|하면|도록|별)$|^(갈|볼|살|쓸|줄|올|켤|끌|중|때)$"
)
_CONJUNCTIONS = ("및", "또는", "혹은", "등", "등의")
_IDENTIFIER = re.compile(r"(고유 ?)?(식별자|(?<![A-Za-z])id(?![A-Za-z]))")
_LONGEST = 4


def is_korean(text: str) -> bool:
    return bool(re.search("[가-힣]", text))


def without_asides(text: str) -> str:
    return re.sub(r"\s*\([^()]*\)", "", text)


def opening_words(description: str) -> list[str]:
    """The words of the first sentence, without its asides and examples."""
    sentence = _IDENTIFIER.sub("ID", first_sentence(without_asides(description)))
    return re.findall(r"[\w%/+-]+", re.split(r"\s예(?:를 들어|시|\b)| - ", sentence)[0])


def translated(english: str) -> str:
    """An English noun phrase in Korean, as far as the lexicon knows its words."""
    nouns: dict[str, str] = lexicon.read("words")["nouns"]
    words = (word for word in english.split() if word not in lexicon.words("untranslated"))
    by_word = " ".join(nouns.get(word) or nouns.get(singular(word), word) for word in words)
    return nouns.get(english) or by_word or english


def is_inflected(word: str) -> bool:
    return bool(_INFLECTED.search(word)) and word not in lexicon.words("plain_nouns")


def object_of(word: str) -> str | None:
    """날씨, from 날씨를."""
    marked = word.endswith(("을", "를")) and word not in lexicon.words("not_objects")
    return word[:-1] if marked and len(word) > 1 else None


def noun_phrase(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """What modifies the noun phrase that ends `words`, and the phrase."""
    start = len(words) - 1
    while start > max(0, len(words) - _LONGEST) and not _ends_phrase(words[start - 1]):
        start -= 1
    before, phrase = list(words[:start]), list(words[start:])
    # 이름 or 정보 says too little alone, so it takes its owner along.
    if before and all(word in lexicon.words("vague_nouns") for word in phrase):
        owned = re.fullmatch(r"(.+)(?:의|에 대한|에 관한)", " ".join(before))
        if owned:
            before, owner = noun_phrase(owned[1].split())
            return before, [*owner, *phrase]
        if before[-1] in _CONJUNCTIONS:
            return before, phrase
        if before[-1] not in lexicon.words("determiners") and not _is_argument(before[-1]):
            return before[:-1], [before[-1], *phrase]
    return before, phrase


def _is_argument(word: str) -> bool:
    return bool(object_of(word)) or word.endswith(("로", "에", "서", "하여"))


def _ends_phrase(word: str) -> bool:
    return is_inflected(word) or word in (*_CONJUNCTIONS, *lexicon.words("determiners"))
