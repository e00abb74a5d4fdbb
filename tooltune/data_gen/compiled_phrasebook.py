"""A phrasebook with its templates compiled and checked against a list of tools."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from tooltune.data_gen.call_sampler import ToolCallSampler
from tooltune.data_gen.languages.base import Language
from tooltune.data_gen.phrasebook import NoCallEntry, Phrasebook
from tooltune.data_gen.templates import Template, TemplateCompiler
from tooltune.errors import InputError, add_error_context, format_suggestion
from tooltune.tools.tool import Tool


@dataclass(frozen=True)
class NoCallTemplates:
    """Compiled templates of negative examples: requests that must not trigger a tool call.

    Attributes:
        requests: The user's request.
        replies: The assistant's reply, or None if the base model generates it.
        weight: The sampling weight, which is the number of request templates.
    """

    requests: Template
    replies: Template | None
    weight: int


class CompiledPhrasebook:
    """Compiles `phrasebook` for `tools`, with the built-in lists of `language`.

    Attributes:
        call_samplers: One sampler for each tool, in the order of `tools`.
        near_misses: Negative examples on the topic of a tool.
        no_calls: Negative examples that are unrelated to the tools.
        get_list_template: Returns the template that samples from the list with a given name.

    Raises:
        InputError: The phrasebook has an invalid template, or names an unknown tool or parameter.
    """

    def __init__(self, tools: Sequence[Tool], phrasebook: Phrasebook, language: Language) -> None:
        builtin_compiler = TemplateCompiler(language.get_value_generators())
        compiler = TemplateCompiler(phrasebook.lists, builtin_compiler)
        tool_names = [tool.name for tool in tools]
        for name in sorted(phrasebook.tools.keys() - tool_names):
            raise InputError(f"there is no tool {name!r}{format_suggestion(name, tool_names)}")
        self.call_samplers: list[ToolCallSampler] = []
        self.near_misses: list[NoCallTemplates] = []
        for tool in tools:
            entry = phrasebook.tools[tool.name]
            with add_error_context(f"tool {tool.name!r}"):
                sampler = ToolCallSampler(tool, entry, compiler, language)
                self.call_samplers.append(sampler)
                with add_error_context("near_misses"):
                    self.near_misses += _compile_no_calls(entry.near_misses, sampler.compiler)
        with add_error_context("no_calls"):
            self.no_calls = _compile_no_calls(phrasebook.no_calls, compiler)
        self.get_list_template = cache(lambda name: compiler.compile([f"<{name}>"]))


def _compile_no_calls(
    entries: Sequence[NoCallEntry], compiler: TemplateCompiler
) -> list[NoCallTemplates]:
    return [
        NoCallTemplates(
            compiler.compile(entry.requests),
            compiler.compile(entry.replies) if entry.replies else None,
            len(entry.requests),
        )
        for entry in entries
    ]
