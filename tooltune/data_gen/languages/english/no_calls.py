"""Requests that none of the tools serves: far from them, and near."""

import re
from collections.abc import Collection, Sequence

from tooltune.data_gen.languages.english import lexicon
from tooltune.data_gen.languages.english.tool_intent import ToolIntent
from tooltune.data_gen.languages.english.words import (
    name_words,
    plural,
    singular,
    synonyms,
    text_words,
)
from tooltune.data_gen.phrasebook import NoCallEntry
from tooltune.data_gen.templates import build_alternation, escape_template, fill_placeholders
from tooltune.tools.schema.traversal import get_enum_values
from tooltune.tools.tool import Tool

_ANSWERS_QUESTIONS = frozenset(
    "web internet google wikipedia encyclopedia knowledge fact calculator calculate math "
    "dictionary definition translate convert".split()
)
# Verbs that no other stands in for, so that a tool without them surely cannot do what they ask.
_DISTINCT_VERBS = ("delete", "cancel", "translate", "copy", "share", "download", "upload")
_UNDOING = {"delete", "cancel"}
_DECLINED = ("<declined>",)


def answer_questions(tools: Sequence[Tool]) -> bool:
    return not _ANSWERS_QUESTIONS.isdisjoint(_words_of(tools))


def no_calls(
    tools: Sequence[Tool], purposes: Sequence[ToolIntent], with_questions: bool
) -> tuple[NoCallEntry, ...]:
    """Chat, general questions, and errands that none of the tools is about."""
    things = {thing for purpose in purposes for thing in purpose.things}
    words = _words_of(tools) | {each for thing in things for each in synonyms(thing)}
    thing_words = {word for thing in things for word in thing.split()}
    mentions_a_thing = re.compile(
        rf"\b({'|'.join(re.escape(w) for t in thing_words for w in (t, plural(t)))})\b", re.I
    ).search

    def unrelated(requests: Sequence[str]) -> tuple[str, ...]:
        return tuple(each for each in requests if not (thing_words and mentions_a_thing(each)))

    source = lexicon.read("no_calls")
    general = tuple(map(escape_template, [*source["knowledge"], *lexicon.read("questions")]))
    questions = (general, _facts(words)) if with_questions else ()
    errands = [unrelated(e["requests"]) for e in source["errands"] if not words & set(e["about"])]
    return (
        *(
            NoCallEntry(requests=(escape_template(ask),), replies=(escape_template(say),))
            for ask, say in source["chat"]
        ),
        *(NoCallEntry(requests=each, replies=_DECLINED) for each in errands if each),
        *(NoCallEntry(requests=each) for each in map(unrelated, questions) if each),
    )


def _facts(tool_words: set[str]) -> tuple[str, ...]:
    groups = [each for each in lexicon.read("facts") if tool_words.isdisjoint(each["about"])]
    return tuple(
        g["asks"].replace("IT", escape_template(name)) for g in groups for name in g["names"]
    )


def served_verbs(tools: Sequence[Tool], purposes: Sequence[ToolIntent]) -> set[str]:
    """All that a tool may do, by any word of its name, its description or its enums."""
    verbs = lexicon.verbs()
    members = (m for t in tools for each in t.properties.values() for m in get_enum_values(each))
    words = _words_of(tools) | {word for member in members for word in name_words(str(member))}
    groups = [*(verbs[word] for word in words if word in verbs), *(p.group for p in purposes)]
    served = {word for group in groups for word in (*group.words, *group.says)}
    # A tool that manages or updates things may well remove them too.
    return served | _UNDOING if served & {*_UNDOING, "manage", "update"} else served


def near_misses(
    own: ToolIntent, served: Collection[str], with_questions: bool
) -> tuple[NoCallEntry, ...]:
    """Asking to do something else with the tool's thing, or just talking about it."""
    if not own.things:
        return ()
    unserved = [verb for verb in _DISTINCT_VERBS if verb not in served]
    thing = own.things[0]
    parts = {"THING": escape_template(thing), "THINGS": escape_template(plural(thing))}
    misses = []
    if unserved:
        errands = fill_placeholders(
            lexicon.frames("other_errands"), VERB=build_alternation(unserved), **parts
        )
        misses.append(NoCallEntry(requests=errands, replies=_DECLINED))
    if with_questions:
        misses.append(NoCallEntry(requests=fill_placeholders(lexicon.frames("remarks"), **parts)))
    return tuple(misses)


def _words_of(tools: Sequence[Tool]) -> set[str]:
    return {singular(w) for t in tools for w in (*name_words(t.name), *text_words(t.description))}
