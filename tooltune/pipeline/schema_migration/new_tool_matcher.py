"""Keyword matching of no-call requests against new tools, to find labels that may be stale.

A request matches if it shares a word stem, or a synonym of one, with a new tool's name or first
sentence, or with a word, parameter or enum member that a changed tool has gained. The heuristic
favours false positives, and misses a request that shares no word.
"""

from collections.abc import Sequence

from tooltune.data_gen.languages.english.words import (
    DETERMINERS,
    PREPOSITIONS,
    first_sentence,
    name_words,
    singular,
    synonyms,
    text_words,
)
from tooltune.tools.schema.traversal import get_enum_values, get_item_schema
from tooltune.tools.tool import Tool

_STOP_WORDS = {
    *DETERMINERS,
    *PREPOSITIONS,
    *"and or is are be it me you can get set do what how when if not user".split(),
    *"사용 특정 현재 알려".split(),
}


class NewToolMatcher:
    """Finds requests that `new_tools` may serve although `old_tools` did not."""

    def __init__(self, old_tools: Sequence[Tool], new_tools: Sequence[Tool]) -> None:
        old_tools_by_name = {tool.name: tool for tool in old_tools}
        keywords: set[str] = set()
        for tool in new_tools:
            if old_tool := old_tools_by_name.get(tool.name):
                old_stems = _extract_summary_stems(old_tool) | _extract_parameter_stems(old_tool)
                new_stems = _extract_summary_stems(tool) | _extract_parameter_stems(tool)
                keywords |= new_stems - old_stems
            else:
                keywords |= _extract_summary_stems(tool)
        self._keywords = keywords | {synonym for word in keywords for synonym in synonyms(word)}

    def describe_match(self, request: str) -> str | None:
        """Return a drop reason that lists the keywords in `request`, or None if it has none."""
        matches = sorted(self._keywords & _stem_words(text_words(request)))
        return f"the new tools may serve it ({', '.join(matches)})" if matches else None


def _extract_summary_stems(tool: Tool) -> set[str]:
    return _stem_words([*name_words(tool.name), *text_words(first_sentence(tool.description))])


def _extract_parameter_stems(tool: Tool) -> set[str]:
    schemas = (get_item_schema(schema, tool.parameters) for schema in tool.properties.values())
    members = (str(member) for schema in schemas for member in get_enum_values(schema))
    return _stem_words([word for name in (*tool.properties, *members) for word in name_words(name)])


def _stem_words(words: Sequence[str]) -> set[str]:
    # Korean attaches particles and endings to a word, and most of its nouns have two syllables.
    stems = {word[:2] if "가" <= word[0] <= "힣" else singular(word) for word in words}
    return {stem for stem in stems if len(stem) > 1} - _STOP_WORDS
