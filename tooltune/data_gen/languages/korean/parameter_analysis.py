"""What a parameter means, read from its Korean description as well as its English name."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

from tooltune.data_gen.languages.english import parameter_analysis as english
from tooltune.data_gen.languages.english import parameters
from tooltune.data_gen.languages.english.words import name_words, singular
from tooltune.data_gen.languages.korean import lexicon
from tooltune.data_gen.languages.korean.nouns import (
    is_korean,
    noun_phrase,
    opening_words,
    translated,
    without_asides,
)
from tooltune.tools.schema.traversal import Schema
from tooltune.tools.tool import Tool

_PREDICATE = re.compile(
    r"(입니다|이다|[을를] (입력|지정|설정|선택|의미|나타|적어|넣어)\w*[다요]( \w+)?"
    r"|[을를] (입력|지정|선택)| 중 하나.*|(?<=\S) \S+ 단위(로)?)$"
)
_EXAMPLES = re.compile(r"(?:\b예시?\s*[:)]|예를 들어,?|e\.g\.,?)\s*(.+?)(?:\s등\b|\)|\.?$|\.\s)")
WEAK_ENDING = re.compile(r"(?<=\S) ?(이름|명칭|(?<!설)명|목록|리스트|배열|값)$")
_KIND_ENDING = re.compile(r" (종류|유형)$")
_STATED_UNIT = re.compile(r"\(([\w%]+)[),]|([\w%]+) ?단위|단위[:는]? ?([\w%]+)")
_COIN = re.compile("암호 ?화폐|가상 ?(화폐|자산)|코인")
_QUOTED = re.compile(r"['\"]([\w -]+)['\"]")
# An English name with one of these roles is surer than a label that ends in 주소, 번호 or 코드.
_SURE_ROLES = (
    "email",
    "url",
    "ip",
    "phone",
    "postcode",
    "currency",
    "language",
    "ticker",
    "username",
    "password",
)

_TELLING_WORDS = frozenset({"phone", "currency", "password"})


@dataclass(frozen=True)
class KoreanParameterAnalysis(english.ParameterAnalysis):
    shares_label: bool = False
    language: ClassVar[str] = "ko"

    @property
    def known_roles(self) -> Mapping[str, lexicon.KoreanParameterRole]:
        return lexicon.roles()

    @cached_property
    def subject(self) -> list[str]:
        """The description's words, up to the noun that it describes."""
        opening = " ".join(opening_words(without_asides(self.description).partition(", ")[0]))
        return _PREDICATE.sub("", opening).split() if is_korean(opening) else []

    @cached_property
    def noun(self) -> str:
        return " ".join(noun_phrase(self.subject)[1]) if self.subject else ""

    @cached_property
    def label(self) -> str:
        name = " ".join(name_words(self.name)) or self.name
        if self.shares_label:
            return " ".join(self.subject[-3:]) or translated(name)
        # 번호 would not say whose number it is, as `pet id` does.
        role = None if self.role_name in ("identifier", "serial") else self.role_name
        keywords = self.known_roles[role].keywords if role else ()
        if self.noun:
            return self.noun.removesuffix(" 목록")
        known = role != "order" and not re.search("[a-z]", translated(name))
        return keywords[0] if keywords and not known else translated(name)

    @cached_property
    def role_name(self) -> str | None:
        named = super().role_name
        if self.value_format:
            return named
        if self.type == "string" and (telling := _TELLING_WORDS.intersection(self.words)):
            named = min(telling)
        # A `stock` is a ticker, unless its description asks for a name.
        by_name = named == "ticker" and self.noun.endswith(("이름", "명"))
        is_coin = self.type == "string" and _COIN.search(self.noun)
        if is_coin and not self.options:
            return "coin"
        if "format" in self.schema or (named in _SURE_ROLES and not by_name):
            return named
        kind = "number" if self.type == "integer" else self.type
        for noun in (WEAK_ENDING.sub("", self.noun), self.noun, _KIND_ENDING.sub("", self.noun)):
            fitting = {
                keyword: name
                for name, role in self.known_roles.items()
                for keyword in role.keywords
                if role.type == kind and _ends_in(noun, keyword)
            }
            if fitting:
                return fitting[max(fitting, key=len)]
        return named

    @cached_property
    def value_roles(self) -> list[str]:
        return [self.role_name] if self.role_name else []

    @cached_property
    def qualifier(self) -> lexicon.KoreanRoleQualifier | None:
        fitting = [each for each in lexicon.qualifiers() if self.role_name in each.roles]
        hints = [*self.words, *(word[:2] for word in self.noun.split())]
        return next((each for word in hints for each in fitting if word in each.words), None)

    @property
    def role(self) -> lexicon.KoreanParameterRole | None:
        return self.known_roles[self.role_name] if self.role_name else None

    @property
    def is_quoted(self) -> bool:
        return bool(self.role and self.role.quoted and not self.options)

    @cached_property
    def unit(self) -> str | None:
        """The counter or unit that follows a number."""
        if self.type not in ("integer", "number") or self.options or self.value_format:
            return None
        if self.role_name == "exchange_rate":
            return None
        units: dict[str, str] = lexicon.read("words")["units"]
        stated = _STATED_UNIT.findall(self.description)
        nouns = [self.noun, *self.noun.split()[::-1]]
        for word in [*map("".join, stated), *map(singular, self.words), *nouns]:
            if word in units or word in units.values():
                return units.get(word, word)
        usual = self.known_roles[self.role_name].unit if self.role_name else None
        return usual or ("개" if re.search("[^째] 수$", self.noun) else None)


def read_meanings(schemas: dict[str, Schema], tool: Tool) -> list[KoreanParameterAnalysis]:
    meanings = [
        KoreanParameterAnalysis(
            each.name, _examples(each) | each.schema, each.description, each.sibling_text
        )
        for each in parameters.read_meanings(schemas, tool)
    ]
    uses = Counter(each.label for each in meanings)
    return [replace(each, shares_label=uses[each.label] > 1) for each in meanings]


def _ends_in(noun: str, keyword: str) -> bool:
    # Anything can have a name, and a single syllable ends many words: 역 and 내역.
    if keyword == "이름":
        return bool(re.fullmatch(r"(\S+[된할자] )?이름", noun))
    if len(keyword) == 1 and keyword not in "율률":
        return noun.rpartition(" ")[2] == keyword
    return noun.replace(" ", "").endswith(keyword.replace(" ", ""))


def _examples(meaning: english.ParameterAnalysis) -> Schema:
    """The values that a description lists: some of them or, if it quotes a choice, all."""
    description = meaning.description
    if not is_korean(description):
        return {"examples": []}
    if listed := _EXAMPLES.search(description):
        return {"examples": [each.strip("'\"` ") for each in re.split(r",\s| 또는 ", listed[1])]}
    quoted = _QUOTED.findall(description)
    is_choice = len(quoted) > 1 and re.search("또는|중 하나|중에서", description)
    return {"enum": quoted} if is_choice and meaning.type == "string" else {"examples": []}
