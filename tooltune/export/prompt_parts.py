"""What a run's template writes, in pieces that a simpler template language can put together."""

import json
from dataclasses import dataclass
from os.path import commonprefix

from transformers.utils.chat_template_utils import render_jinja_template

from tooltune.errors import InputError
from tooltune.formats.call_format import CallSyntax
from tooltune.formats.registry import get_call_format
from tooltune.runs.run_directory import TEMPLATE_FILE
from tooltune.runs.trained import TrainedRun
from tooltune.tools.arguments import order_parameters

# Put after the run's template, this reports its settings and what its macros write.
_QUESTIONS = """
{%- set listed = namespace(alone=[]) -%}
{%- for tool in tools -%}
    {%- set listed.alone = listed.alone + [write_instructions([tool])] -%}
{%- endfor -%}
{{- '\\n' + [default_system, listing, dated, write_instructions([]), listed.alone,
             write_instructions([tools[0], tools[0]])] | tojson -}}
"""
_NAME = "NAME"


@dataclass(frozen=True)
class PromptParts:
    turns: str
    default_system: str
    dated: bool
    listing: str
    before_tools: str
    between_tools: str
    after_tools: str
    entries: dict[str, str]
    """How each of the run's tools is listed, by its name."""
    parameter_order: dict[str, list[str]]
    """Each tool's parameters in the order in which they were trained, by the tool's name."""
    spelling: CallSyntax

    @classmethod
    def from_run(cls, run: TrainedRun) -> "PromptParts":
        try:
            [text], _ = render_jinja_template(
                [[{"role": "user", "content": ""}]],
                tools=[tool.to_openai() for tool in run.tools],
                chat_template=run.renderer.template + _QUESTIONS,
            )
        except Exception as error:  # A template can raise anything.
            raise InputError(
                f"{run.directory.adapter / TEMPLATE_FILE}: not a template that tooltune wrote "
                f"({error}), so only --to merged can carry it"
            ) from None
        system, listing, dated, bare, alone, twice = json.loads(text.rpartition("\n")[2])
        before = commonprefix([bare, alone[0]])  # noqa: RUF071 (these are not paths)
        after = bare.removeprefix(before)
        entries = [each.removeprefix(before).removesuffix(after) for each in alone]
        return cls(
            run.renderer.family.template_name,
            system,
            dated,
            listing,
            before,
            twice.removeprefix(before + entries[0]).removesuffix(entries[0] + after),
            after,
            {tool.name: entry for tool, entry in zip(run.tools, entries, strict=True)},
            {tool.name: order_parameters(tool) for tool in run.tools},
            get_call_format(run.recipe.format).syntax,
        )

    @property
    def around_name(self) -> list[str]:
        """What a call has before and after its tool's name."""
        return self.spelling.opening(_NAME).split(_NAME)

    @property
    def around_key(self) -> list[str]:
        return self.spelling.key(_NAME).split(_NAME)
