"""Teacher prompts, rendered from the Jinja templates in this package."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from random import Random

from jinja2 import Template

from tooltune.data_gen.generate import get_language
from tooltune.data_gen.templates import TemplateCompiler
from tooltune.storage.json_io import to_json
from tooltune.tools.tool import Tool

SCHEMA_RATIO = 0.25
"""The `schema_share` of a teacher's phrasebook: the ratio of rows from schema templates alone."""

_LANGUAGE_NAMES = {"en": "English", "ko": "Korean"}
_SAMPLES_PER_LIST = 3
_DOCUMENTED_LISTS = (
    "person first_name last_name relative group title name business town town_and_state state "
    "state_code country sight street_address place food genre product company topic text code "
    "email phone url calendar_day relative_day clock span relative_time weekday month ordinal_day "
    "number_2_59 digit letter invented"
).split()


def build_phrasebook_prompt(
    tools: Sequence[Tool],
    language: str,
    system_prompt: str | None,
    other_tools: Sequence[Tool] = (),
) -> str:
    """Build the prompt that asks a teacher model or a chat assistant for a phrasebook.

    Args:
        tools: The tools to write entries for.
        language: The language code of the requests.
        system_prompt: The application's system prompt, whose rules the entries must follow.
        other_tools: The application's remaining tools, whose requests the entries must avoid.

    Returns:
        The prompt. It is deterministic, so that replies can be cached.

    Raises:
        InputError: If `language` is not supported.
    """
    compiler, rng = TemplateCompiler(get_language(language).get_value_generators()), Random(0)
    templates = {name: compiler.compile([f"<{name}>"]) for name in _DOCUMENTED_LISTS}
    return render_prompt_template(
        "phrasebook.jinja",
        language_code=language,
        language_name=_LANGUAGE_NAMES[language],
        schema_ratio=SCHEMA_RATIO,
        list_samples={
            name: [template.sample_text(rng) for _ in range(_SAMPLES_PER_LIST)]
            for name, template in templates.items()
        },
        system_prompt=system_prompt,
        other_tools=other_tools,
        tools=[to_json(tool.to_openai()["function"]) for tool in tools],
    )


def render_prompt_template(file_name: str, **variables: object) -> str:
    """Return this package's Jinja template `file_name`, rendered with `variables`."""
    return _load_template(file_name).render(variables)


@cache
def _load_template(file_name: str) -> Template:
    source = (files(__package__) / file_name).read_text(encoding="utf-8")
    template: Template = Template(source, trim_blocks=True)
    return template
