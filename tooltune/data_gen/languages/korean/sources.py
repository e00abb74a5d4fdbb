"""Where the values of an open parameter come from, if Korean has more to say than the schema."""

from collections.abc import Sequence

from tooltune.data_gen.languages.english import sources as english
from tooltune.data_gen.languages.korean import lexicon
from tooltune.data_gen.languages.korean.nouns import is_korean
from tooltune.data_gen.languages.korean.parameter_analysis import KoreanParameterAnalysis
from tooltune.data_gen.phrasebook import ValueEntry
from tooltune.data_gen.templates import build_alternation
from tooltune.tools.tool import Tool

_BOUNDS = frozenset({"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"})
_LARGE_UNITS = ("천원", "만원", "억원")
_FOREIGN_SUMS = (ValueEntry(between=(5, 1000), step=5), ValueEntry(between=(100, 50_000), step=100))


def open_values(
    meaning: KoreanParameterAnalysis, siblings: Sequence[KoreanParameterAnalysis], tool: Tool
) -> tuple[ValueEntry, ...]:
    if meaning.value_format:
        return meaning.value_format.values
    examples = [str(each) for each in meaning.schema.get("examples", ())]
    if meaning.role_name == "currency" and not any(map(is_korean, examples)):
        return _currencies(meaning, siblings)
    if meaning.role_name == "unit" and not examples:
        measured = lexicon.read("words")["unit_names"].items()
        if names := [each for what, each in measured if what in tool.description]:
            return (ValueEntry(say=build_alternation(" ".join(names).split())),)
    values = english.open_values(meaning)
    if meaning.unit in _LARGE_UNITS and _BOUNDS.isdisjoint(meaning.schema):
        return (ValueEntry(between=(1, 900), step=1),)
    is_foreign = meaning.unit != "원" or any(each.role_name == "currency" for each in siblings)
    if meaning.role_name == "money" and is_foreign and _BOUNDS.isdisjoint(meaning.schema):
        return _FOREIGN_SUMS
    if meaning.unit in lexicon.words("whole_units"):
        return tuple(v.model_copy(update={"step": v.step or 1}) for v in values)
    return values


def _currencies(
    meaning: KoreanParameterAnalysis, siblings: Sequence[KoreanParameterAnalysis]
) -> tuple[ValueEntry, ...]:
    """People say 달러, and tools take USD."""
    is_target = meaning.qualifier and meaning.qualifier.side == "last"
    # 100엔 is right, and 100엔화 is not.
    follows_amount = not is_target and any(each.role_name == "money" for each in siblings)
    return tuple(
        ValueEntry(
            value=code,
            say=build_alternation(
                [unit, unit, unit, code] if follows_amount else [unit, name, name, code]
            ),
            weight=weight,
        )
        for code, (unit, name, weight) in lexicon.read("words")["currencies"].items()
    )
