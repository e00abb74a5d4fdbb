"""A Korean phrasebook from the schemas alone."""

from collections.abc import Sequence

from tooltune.data_gen.languages.korean import lexicon
from tooltune.data_gen.languages.korean.no_calls import near_misses, no_calls
from tooltune.data_gen.languages.korean.requests import KoreanRequestWriter
from tooltune.data_gen.languages.korean.searching import only_recent_facts, with_questions
from tooltune.data_gen.phrasebook import Phrasebook
from tooltune.tools.strict import relax_strict_tool
from tooltune.tools.tool import Tool


def build_schema_phrasebook(tools: Sequence[Tool], system: str) -> Phrasebook:
    tools = list(map(relax_strict_tool, tools))
    writers = [KoreanRequestWriter(tool) for tool in tools]
    things = [each.short_thing for each in writers]
    only_recent = only_recent_facts(tools, system)
    misses = near_misses(tools, [each.purpose for each in writers], things, only_recent)
    wordings = {}
    for tool, own, near in zip(tools, writers, misses, strict=True):
        rivals = [w for w in writers if w is not own and w.short_thing == own.short_thing]
        wording = own.write(rivals).model_copy(update={"near_misses": near})
        wordings[tool.name] = with_questions(wording, tool, only_recent)
    return Phrasebook(
        language="ko",
        lists={"ask": lexicon.frames("ask")},
        tools=wordings,
        no_calls=no_calls(tools, things, only_recent),
    )
