"""Tools that search the web, which people do not ask to search: they just ask their question."""

import re
from collections.abc import Sequence

from tooltune.data_gen.languages.english import searching as english
from tooltune.data_gen.languages.english.words import name_words, text_words
from tooltune.data_gen.languages.korean import lexicon
from tooltune.data_gen.phrasebook import ToolEntry, ValueEntry
from tooltune.tools.tool import Tool

_WEB = re.compile(
    r"(웹|인터넷|구글|네이버)(에서|으로|로|을|를|검색\w*)?|web|internet|google|bing|serper"
)
_RECENCY = "(최신|최근|실시간|시사|속보)"
_RULE = re.compile(
    rf"{_RECENCY}[^.\n]*(만(?![가-힣])|한해|필요(하면|할 때|한 경우)|아니면|아닌)"
    rf"|(오직|오로지)[^.\n]*{_RECENCY}"
    r"|\b(only|unless|when|if)\b[^.\n]*\b(recent|latest|current|real.time)\b",
    re.I,
)
# Questions, for each request that names what to search for.
_ASKED = 2


def only_recent_facts(tools: Sequence[Tool], system: str) -> bool:
    """Whether the system prompt or a description keeps searching for what changes with time."""
    searches = [tool for tool in tools if _searches_the_web(tool)]
    ruled = any(_RULE.search(f"{system}\n{tool.description}") for tool in searches)
    return ruled or english.only_recent_facts(tools, system)


def with_questions(wording: ToolEntry, tool: Tool, only_recent: bool) -> ToolEntry:
    names = [name for name, each in wording.parameters.items() if each.role == "query"]
    if not _searches_the_web(tool) or len(names) != 1:
        return wording
    source, query = lexicon.read("questions"), wording.parameters[names[0]]
    kinds = [*source["recent"], *([] if only_recent else source["searchable"])]
    weight = round(_ASKED * sum(value.weight for value in query.values) / len(kinds), 4)
    asked = (ValueEntry(say=say, requests=(f"{{}}{ask}",), weight=weight) for say, ask in kinds)
    # Under the rule, a lasting fact must not be searched for, however it is asked.
    values = (*(() if only_recent else query.values), *asked)
    parameters = wording.parameters | {names[0]: query.model_copy(update={"values": values})}
    requests = tuple(
        each.replace("{}", f"{{{names[0]}}}") for each in lexicon.frames("web_searches")
    )
    return wording.model_copy(update={"parameters": parameters, "requests": requests})


def _searches_the_web(tool: Tool) -> bool:
    return any(map(_WEB.fullmatch, [*name_words(tool.name), *text_words(tool.description)[:8]]))
