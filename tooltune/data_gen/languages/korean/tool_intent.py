"""What a tool does, read from its Korean description or, failing that, its English name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tooltune.data_gen.languages.english import tool_intent as english
from tooltune.data_gen.languages.korean import lexicon
from tooltune.data_gen.languages.korean.nouns import (
    is_inflected,
    is_korean,
    noun_phrase,
    object_of,
    opening_words,
    translated,
)
from tooltune.tools.tool import Tool

_WRAPPER = re.compile(
    r"^이 (함수|도구|기능|API)[은는] | (위한 |데 사용\S+ )?(함수|도구|기능|툴|API)(입니다|이다)?$"
)
_HADA_VERB = re.compile(
    r"(\w{2,}?)(합니다|한다|하는|하기|하고|하여|하거나|해서|해요|해|해[줍주준]\w+|할|함)"
)
# "일정에 대해 검색" and "재고가 있는지 확인" have an object in all but its particle.
_ROUNDABOUT_OBJECT = re.compile(
    r"(에 (대해|관해|대하여)서?|[이가] (있는|어떤|어떠했는|얼마인)지( 여부)?를?"
    r"|[와과] 정보를) (?=\S+$)"
)
_MEANS = re.compile(r"(로|하여|해서|하고|받아|따라|통해|위해|맞춰|하면|에서|을|를)$")


@dataclass(frozen=True)
class KoreanToolIntent:
    action: str | None
    """The tool's own verb as a noun, if it has that form: 예약, from 예약합니다."""
    group: lexicon.KoreanVerb
    thing: str
    modifier: str
    """What the description says before the thing, if no argument would take its place."""
    setting: str
    """The same, between the thing and the verb: 장바구니에."""


def infer_tool_intent(tool: Tool, labels: Sequence[str]) -> KoreanToolIntent:
    """`labels` are those of the tool's parameters."""
    in_english = english.infer_tool_intent(tool)
    groups = lexicon.verbs()
    named = next((g for verb in in_english.verbs for g in groups if verb in g.english), groups[-1])
    opening = _WRAPPER.sub("", " ".join(opening_words(tool.description)))
    words = _ROUNDABOUT_OBJECT.sub("를 ", opening).split()
    if not is_korean("".join(words)):
        thing = in_english.things[0] if in_english.things else tool.name
        return KoreanToolIntent(None, named, translated(thing), "", "")
    subject, between, verb = _split_clause(words)
    group = _group_of(verb)
    hada = _HADA_VERB.fullmatch(verb)
    action = hada[1] if hada else verb if group and f"{verb}해" in group.says else None
    before, phrase = noun_phrase(subject) if subject else ([], [action or tool.name])
    # 금액 alone would not say which, as 지불할 금액 does.
    if before and " ".join(phrase) in lexicon.words("too_plain") and _modifies(before[-1]):
        before, phrase = before[:-1], [before[-1], *phrase]
    names_target = group and group.converts and between and between[-1].endswith("로")
    is_fixed = names_target and not {*between} & {*lexicon.words("determiners")}
    return KoreanToolIntent(
        None if action in lexicon.words("programmers_verbs") else action,
        group or (groups[-1] if action else named),
        " ".join(phrase),
        _unless_argument(_after_the_means(before), labels),
        " ".join(between) if is_fixed else _unless_argument(between, labels),
    )


def _modifies(word: str) -> bool:
    return word.endswith(("된", "할", "한", "낼")) and word not in lexicon.words("determiners")


def _after_the_means(words: list[str]) -> list[str]:
    """할인된, from "할인율을 입력받아 할인된"."""
    means = [at for at, word in enumerate(words) if _MEANS.search(word)]
    if not means:
        return words
    # What follows an object is its verb, and says nothing without it.
    return [] if words[means[-1]].endswith(("을", "를")) else words[means[-1] + 1 :]


def _group_of(word: str) -> lexicon.KoreanVerb | None:
    return next((group for group in lexicon.verbs() if word.startswith(group.stems)), None)


def _split_clause(words: list[str]) -> tuple[list[str], list[str], str]:
    """The words up to the main object, those between it and its verb, and that verb."""
    for at in reversed(range(len(words) - 1)):
        noun, rest = object_of(words[at]), words[at + 1 :]
        # In "가격을 비교하여 정보를 제공", the first object is the one that matters.
        is_summary = noun == "정보" and at > 0 and words[at - 1].endswith("하여")
        if (
            noun
            and not is_summary
            and noun not in ("결과", "이")
            and not rest[0].startswith(lexicon.words("asides"))
        ):
            verbs = (w for w in rest if _HADA_VERB.fullmatch(w) or _group_of(w))
            verb = next((w for w in verbs if not w.endswith(("로", "에", "에게"))), rest[-1])
            between = rest[: rest.index(verb)]
            # In "영화를 추천받을 장르 조회", the object belongs to a modifier.
            if not between or is_inflected(between[-1]):
                return [*words[:at], noun], between, verb
    # No object is marked: "날씨 조회", "재고가 있는지 확인합니다", "오늘의 환율".
    if len(words) > 1 and re.fullmatch("합니다|[줍준주][니다는]+", words[-1]):
        words = [*words[:-2], words[-2] + words[-1]]
    if _group_of(words[-1]) or words[-1].endswith(("다", "는")):
        return words[:-1], [], words[-1]
    return words, [], ""


def _unless_argument(words: list[str], labels: Sequence[str]) -> str:
    text = " ".join(words)
    stand_ins = [*lexicon.words("determiners"), *(w for label in labels for w in label.split())]
    general = any(word.startswith(each) for word in words for each in stand_ins)
    return "" if general or len(words) > 3 or (words and not is_inflected(words[-1])) else text
