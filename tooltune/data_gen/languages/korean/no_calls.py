"""Requests that none of the tools serves: far from them, and near."""

from collections.abc import Callable, Iterator, Sequence

from tooltune.data_gen.languages.english.words import name_words, singular, text_words
from tooltune.data_gen.languages.korean import lexicon
from tooltune.data_gen.languages.korean.nouns import is_korean
from tooltune.data_gen.languages.korean.tool_intent import KoreanToolIntent
from tooltune.data_gen.phrasebook import NoCallEntry
from tooltune.data_gen.templates import build_alternation, escape_template, fill_placeholders
from tooltune.tools.tool import Tool

_DECLINED = ("<declined>",)


def no_calls(
    tools: Sequence[Tool], things: Sequence[str], only_recent: bool
) -> tuple[NoCallEntry, ...]:
    """Chat, general questions, and errands that none of the tools is about."""
    source, is_served = lexicon.read("no_calls"), _mentions(tools)

    def unrelated(requests: Sequence[str]) -> tuple[str, ...]:
        return tuple(r for r in requests if not any(t in r for t in things if len(t) > 1))

    answerable = is_served(source["answers_questions"]) and not only_recent
    questions = () if answerable else unrelated(lexicon.read("questions")["lasting"])
    errands = (unrelated(each) for about, each in source["errands"].items() if not is_served(about))
    return (
        *(NoCallEntry(requests=(ask,), replies=(say,)) for ask, say in source["chat"].items()),
        *(NoCallEntry(requests=each, replies=_DECLINED) for each in errands if each),
        *([NoCallEntry(requests=questions)] if questions else []),
    )


def near_misses(
    tools: Sequence[Tool],
    purposes: Sequence[KoreanToolIntent],
    things: Sequence[str],
    only_recent: bool,
) -> Iterator[tuple[NoCallEntry, ...]]:
    """For each tool: asking to do something else with its thing, or just talking about it."""
    source, is_served = lexicon.read("no_calls"), _mentions(tools)
    answerable = is_served(source["answers_questions"]) and not only_recent
    remarks = lexicon.frames("remarks") + (() if answerable else lexicon.frames("musings"))
    for purpose, thing in zip(purposes, things, strict=True):
        if not is_korean(thing):
            yield ()
            continue
        others = source["other_verbs"]["found" if purpose.group.looks_up else "made"]
        verbs = [verb for verb, about in others.items() if not is_served(about)]
        talk = NoCallEntry(requests=fill_placeholders(remarks, THING=escape_template(thing)))
        if not verbs:
            yield (talk,)
            continue
        errands = fill_placeholders(
            lexicon.frames("other_errands"),
            THING=escape_template(thing),
            VERB=build_alternation(verbs),
        )
        yield NoCallEntry(requests=errands, replies=_DECLINED), talk


def _mentions(tools: Sequence[Tool]) -> Callable[[str], bool]:
    """Whether any tool's name or description has one of some words."""
    described = " ".join(tool.description for tool in tools)
    names = [word for tool in tools for word in name_words(tool.name)]
    english = {singular(word) for word in (*names, *text_words(described))}
    return lambda words: any(w in (described if is_korean(w) else english) for w in words.split())
