"""The ways to say an enum's members and a flag's two states."""

import re
from collections import Counter

from tooltune.data_gen.languages.english.options import option_words
from tooltune.data_gen.languages.korean import lexicon
from tooltune.data_gen.languages.korean.nouns import noun_phrase, object_of
from tooltune.data_gen.languages.korean.parameter_analysis import KoreanParameterAnalysis
from tooltune.data_gen.languages.korean.particles import with_particles
from tooltune.data_gen.phrasebook import ValueEntry
from tooltune.data_gen.templates import build_alternation, escape_template, fill_placeholders

_FLAG_TAIL = re.compile(r" ?(여부|유무).*|(할지|하는지|인지|한지|하면|이면|하려면|할 경우).*")
_FLAG_VERB = re.compile(r"[을를이가]? (포함|사용|추가|필요|표시|적용|활성화|설정|희망)$")
_ONLY = re.compile(r"만 \w+$")


def option_values(meaning: KoreanParameterAnalysis) -> tuple[ValueEntry, ...]:
    own = [words[0] for words in option_words(meaning).values()]
    korean = [_in_korean(str(option), meaning.description) for option in meaning.options]
    claims = Counter([*own, *(word for words in korean for word in set(words))])
    return tuple(
        ValueEntry(
            value=option,
            say=build_alternation([word for word in words if claims[word] == 1] or [itself]),
        )
        for option, itself, words in zip(meaning.options, own, korean, strict=True)
    )


def _in_korean(option: str, description: str) -> list[str]:
    """From a gloss such as "eco(절전)" or "eco: 절전", and from the lexicon."""
    gloss = rf"(?<!\w){re.escape(option)}['\"]?(?:\s*[(:=]\s*|[은는] )([가-힣][가-힣 ]*)"
    glossed = [each.strip().removesuffix("입니다") for each in re.findall(gloss, description)]
    return [*glossed, *lexicon.read("words")["options"].get(option.lower(), "").split()]


def switch_values(meaning: KoreanParameterAnalysis) -> tuple[ValueEntry, ...]:
    """For a parameter that turns the thing on or off, which is said as the request's verb."""
    if meaning.type == "boolean" and meaning.name in ("on", "is_on", "power"):
        return ValueEntry(value=True, say="켜"), ValueEntry(value=False, say="꺼")
    verbs = {"on": "켜", "off": "꺼"}
    if {str(option).lower() for option in meaning.options} != verbs.keys():
        return ()
    return tuple(ValueEntry(value=each, say=verbs[str(each).lower()]) for each in meaning.options)


def offer(meaning: KoreanParameterAnalysis) -> str:
    """An enum's members, as the assistant lists them."""
    own = (words[0] for words in option_words(meaning).values())
    korean = (_in_korean(str(option), meaning.description) for option in meaning.options)
    glossed = [words[0] if words else itself for itself, words in zip(own, korean, strict=True)]
    return escape_template(
        ", ".join(glossed if len({*glossed}) == len(glossed) else map(str, meaning.options))
    )


def read_flag(meaning: KoreanParameterAnalysis) -> tuple[str, str, tuple[ValueEntry, ...]]:
    """What a flag is about, the question that yes or no answers, and its two values."""
    stated = _FLAG_TAIL.sub("", " ".join(meaning.subject))
    about = _FLAG_VERB.sub("", _ONLY.sub("", stated))
    kind = "only" if _ONLY.search(stated) else "included" if about != stated else "plain"
    words = [object_of(word) or word for word in about.split()]
    label = " ".join(noun_phrase(words)[1]) if words else meaning.label
    frames = fill_placeholders(lexicon.frames(f"flag_{kind}"), LABEL=escape_template(label))
    on, off, question = map(with_particles, frames)
    values = (
        ValueEntry(value=True, say=on, answers=("<yes>",)),
        ValueEntry(value=False, say=off, answers=("<no>",), weight=0.6),
    )
    return label, question, values
