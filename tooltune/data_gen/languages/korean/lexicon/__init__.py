"""The Korean lexicon's files, read once."""

from functools import cache
from importlib.resources import files
from typing import Any, Literal

from pydantic import Field

from tooltune.data_gen.languages.english import lexicon as english
from tooltune.data_gen.phrasebook import DefaultResults, PhrasebookEntry, RawTemplates
from tooltune.storage.yaml_io import parse_yaml


class KoreanVerb(PhrasebookEntry):
    english: tuple[str, ...]
    stems: tuple[str, ...]
    """How the verb may begin in a description."""
    says: RawTemplates
    """In the form that 줘 follows."""
    looks_up: bool = False
    moves_money: bool = False
    converts: bool = False
    calculates: bool = False
    requests: RawTemplates = ()


class Thing(PhrasebookEntry):
    ends: str
    """How the things of this kind end, with spaces between."""
    asks: RawTemplates = ()
    """Questions about one, for a tool that looks it up."""
    idioms: dict[str, RawTemplates] = Field(default_factory=dict)
    """Requests that do not name it, by the first English word of the tool's verb group."""


class KoreanRoleQualifier(english.RoleQualifier):
    side: Literal["first", "last"]


class KoreanParameterRole(english.ParameterRole):
    keywords: tuple[str, ...] = ()
    """How a label with this role ends. The first is the label when there is no Korean one."""
    unit: str = ""
    references: RawTemplates = ()
    quoted: bool = False
    """Whether its values would run into the sentence around them without quotes."""


@cache
def read(name: str) -> Any:
    return parse_yaml(files(__package__).joinpath(f"{name}.yaml").read_text(encoding="utf-8"))


@cache
def frames(name: str) -> RawTemplates:
    return tuple(read("frames")[name])


@cache
def words(name: str) -> tuple[str, ...]:
    return tuple(read("words")[name].split())


@cache
def verbs() -> list[KoreanVerb]:
    return [KoreanVerb.model_validate(each) for each in read("verbs")]


@cache
def things() -> list[Thing]:
    return [Thing.model_validate(each) for each in read("things")]


@cache
def roles() -> dict[str, KoreanParameterRole]:
    """A role keeps its English words and type, and its values unless it has Korean ones."""
    kept = {
        name: {"words": role.words, "type": role.type, "values": role.values}
        for name, role in english.roles().items()
    }
    own = read("roles")["roles"]
    return {
        name: KoreanParameterRole.model_validate(kept.get(name, {}) | own.get(name, {}))
        for name in own | kept
    }


@cache
def qualifiers() -> list[KoreanRoleQualifier]:
    return [KoreanRoleQualifier.model_validate(each) for each in read("roles")["qualifiers"]]


@cache
def load_default_results() -> DefaultResults:
    return DefaultResults.model_validate(read("results"))
