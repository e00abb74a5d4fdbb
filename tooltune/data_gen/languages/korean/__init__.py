"""Korean: a general-purpose lexicon, and the rules that derive templates from tool schemas."""

from tooltune.data_gen.languages.base import Language
from tooltune.data_gen.languages.korean import formatting, lexicon
from tooltune.data_gen.languages.korean.from_schemas import build_schema_phrasebook
from tooltune.data_gen.languages.korean.particles import with_particles
from tooltune.data_gen.languages.korean.typing_style import format_user_message
from tooltune.data_gen.languages.korean.value_generators import get_value_generators

KOREAN = Language(
    build_schema_phrasebook,
    get_value_generators,
    lexicon.load_default_results,
    formatting.format_number,
    formatting.format_date,
    formatting.format_time,
    formatting.format_list,
    format_user_message,
    formatting.format_result,
    format_assistant_message=with_particles,
    verb_last=True,
    casual_ratio=0.6,
)
