"""Phrasebook validation and coverage, for teacher replies and `tooltune phrasebook --check`.

Entries are validated one by one, so an invalid entry costs only itself. Validation covers syntax
and schemas. It cannot check that a request means what its call does.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from tooltune.data_gen.compiled_phrasebook import CompiledPhrasebook
from tooltune.data_gen.generate import get_language
from tooltune.data_gen.languages.base import GenerationContext
from tooltune.data_gen.phrasebook import Phrasebook, RawTemplates, ResultEntry, ToolEntry
from tooltune.data_gen.result_sampler import ToolResultSampler
from tooltune.data_gen.teacher.entry_validation import SAMPLE_COUNT, EntryValidator
from tooltune.data_gen.teacher.issues import EntryPath, IssueType, ValidationIssue, abbreviate_repr
from tooltune.data_gen.teacher.parameter_validation import ParameterValidator
from tooltune.data_gen.templates import TemplateCompiler
from tooltune.errors import InputError
from tooltune.tools.strict import relax_strict_tool
from tooltune.tools.tool import Call, Tool


@dataclass(frozen=True)
class ValidatedPhrasebook:
    """The result of `validate_phrasebook`.

    Attributes:
        phrasebook: The valid entries, to be merged over the generated phrasebook.
        issues: An issue for each invalid or missing entry.
    """

    phrasebook: Phrasebook
    issues: list[ValidationIssue]


def validate_phrasebook(
    raw: Any, tools: Sequence[Tool], generated: Phrasebook
) -> ValidatedPhrasebook:
    """Separate the valid entries of a phrasebook from the invalid ones.

    Args:
        raw: The parsed YAML, of any structure.
        tools: The tools that the phrasebook is for.
        generated: The phrasebook generated from the schemas of `tools`. It sets the language.

    Returns:
        The valid entries, and the issues.
    """
    language = generated.language
    validator = EntryValidator(TemplateCompiler(get_language(language).get_value_generators()), [])
    raw = validator.filter_keys(raw, (), Phrasebook.model_fields)
    settings = validator.validate_scalars(
        Phrasebook, raw, (), "format_version", "language", "schema_share"
    )
    if settings.get("language", language) != language:
        message = f"expected {language!r}, got {settings['language']!r}"
        validator.report(("language",), IssueType.MALFORMED_KEY, message)
    validator, lists = validator.validate_lists(raw.get("lists"), ("lists",), generated.lists)
    no_calls = validator.validate_no_calls(raw.get("no_calls"), ("no_calls",))
    shared = Phrasebook.model_validate(
        settings | {"language": language, "lists": lists, "no_calls": no_calls}
    )
    tools_by_name, tool_entries = {tool.name: tool for tool in tools}, {}
    raw_entries = validator.filter_keys(
        raw.get("tools"), ("tools",), tools_by_name, IssueType.UNKNOWN_TOOL
    )
    for name, raw_entry in raw_entries.items():
        tool_validator = _ToolValidator(
            tools_by_name[name], shared.merge_over(generated), validator
        )
        if entry := tool_validator.validate(raw_entry):
            tool_entries[name] = entry
    return ValidatedPhrasebook(shared.model_copy(update={"tools": tool_entries}), validator.issues)


def describe_coverage(phrasebook: Phrasebook, tools: Sequence[Tool]) -> str:
    """Return a line for each of `tools` on what `phrasebook` covers and what the schemas supply."""
    return "\n".join(
        f"{tool.name}: {_describe_tool_coverage(phrasebook.tools[tool.name], tool)}"
        if tool.name in phrasebook.tools
        else f"{tool.name}: all from the schemas"
        for tool in tools
    )


class _ToolValidator:
    """Validates one tool's entry, which will be merged over the `base` phrasebook."""

    def __init__(self, tool: Tool, base: Phrasebook, validator: EntryValidator) -> None:
        self._tool, self._base, self._validator = tool, base, validator
        self._generated, self._language = base.tools[tool.name], get_language(base.language)
        self._path = (f"tool {tool.name!r}",)

    def validate(self, raw: Any) -> ToolEntry | None:
        """Return the valid part of `raw`, or None if it allows no valid call."""
        path, tool, generated = self._path, self._tool, self._generated
        raw = self._validator.filter_keys(raw, path, ToolEntry.model_fields)
        validator, lists = self._validator.validate_lists(
            raw.get("lists"), (*path, "lists"), generated.lists
        )
        self._validator = validator
        parameter_validator = ParameterValidator(tool, validator, self._language)
        valid: dict[str, Any] = {
            "lists": lists,
            "requests": self._validate_requests(raw),
            "parameters": parameter_validator.validate_parameters(
                raw.get("parameters"), path, tool.declared_properties, generated.parameters
            ),
            "near_misses": validator.validate_no_calls(
                raw.get("near_misses"), (*path, "near_misses")
            ),
            "results": self._validate_results(raw.get("results"), (*path, "results")),
        }
        entry = ToolEntry(**{key: value for key, value in valid.items() if value})
        return entry if self._can_sample_calls(entry) else None

    def _validate_requests(self, raw: Mapping[str, Any]) -> RawTemplates:
        validator, tool = self._validator, self._tool
        valid = validator.validate_templates(raw, "requests", self._path, tool.properties)
        requests = valid.get("requests", ())
        if not requests:
            validator.report(self._path, IssueType.NO_REQUEST, "has no usable request")
        elif not validator.compiler.compile(requests).can_render(relax_strict_tool(tool).required):
            message = "has no request without an optional parameter"
            validator.report(self._path, IssueType.NO_REQUEST, message)
            return requests + self._generated.requests
        return requests

    def _validate_results(self, raw: Any, path: EntryPath) -> list[ResultEntry]:
        validator, valid = self._validator, []
        for number, raw_entry in enumerate(validator.expect_list(raw, path), 1):
            entry_path = (*path, f"entry {number}")
            fields = validator.filter_keys(raw_entry, entry_path, ResultEntry.model_fields)
            answers = validator.expect_list(fields.pop("answers", None), (*entry_path, "answers"))
            if (result := validator.validate_model(ResultEntry, fields, entry_path)) is None:
                continue
            try:
                sampler = ToolResultSampler(
                    self._tool, [result], validator.compiler, self._language
                )
                sampler.sample(Call(self._tool.name, {}), Random(0))
            except InputError as error:
                validator.report((*entry_path, "returns"), IssueType.UNKNOWN_LIST, str(error))
                continue
            except OverflowError as error:
                validator.report((*entry_path, "returns"), IssueType.MALFORMED_KEY, str(error))
                continue
            valid_answers = tuple(
                str(answer)
                for answer in answers
                if self._validate_answer(answer, entry_path, result, sampler)
            )
            valid.append(ResultEntry(returns=result.returns, answers=valid_answers))
        return valid

    def _validate_answer(
        self, answer: Any, path: EntryPath, result: ResultEntry, sampler: ToolResultSampler
    ) -> bool:
        """Return whether `answer` has slots, each of which is a result field or a parameter."""
        validator = self._validator
        if (template := validator.compile_template(answer, path)) is None:
            return False
        path = (*path, f"answer {abbreviate_repr(answer)}")
        field_slots = sorted(template.slots - self._tool.properties.keys())
        unknown_slots = [slot for slot in field_slots if not sampler.has_field(slot)]
        for slot in unknown_slots:
            message = f"{{{slot}}} is not a field of the result"
            validator.report(path, IssueType.INVALID_ANSWER, message)
        if result.returns and not template.slots:
            validator.report(path, IssueType.INVALID_ANSWER, "references no field of the result")
            return False
        return not unknown_slots and bool(validator.validate_template(answer, path, template.slots))

    def _can_sample_calls(self, entry: ToolEntry) -> bool:
        """Sample calls, because individually valid entries may jointly exclude every call."""
        tool_entries = {self._tool.name: entry.merge_over(self._generated)}
        phrasebook, rng = self._base.model_copy(update={"tools": tool_entries}), Random(0)
        try:
            [sampler] = CompiledPhrasebook([self._tool], phrasebook, self._language).call_samplers
            for _ in range(SAMPLE_COUNT):
                sampler.sample_arguments(
                    GenerationContext(self._language, rng, rng, is_casual=False, today=None)
                )
        except InputError as error:
            self._validator.report((), IssueType.NO_VALID_CALL, str(error))
            return False
        return True


def _describe_tool_coverage(entry: ToolEntry, tool: Tool) -> str:
    covered_parameters = [
        name for name, parameter in entry.parameters.items() if parameter.values or parameter.fields
    ]
    counts = {
        "requests": len(entry.requests),
        "near misses": sum(len(near_miss.requests) for near_miss in entry.near_misses),
        "results": len(entry.results),
    }
    covered = [f"{label} {count}" for label, count in counts.items() if count]
    covered.append(f"values for {len(covered_parameters)} of {len(tool.properties)} parameters")
    missing = [label for label, count in counts.items() if not count]
    missing += [f"values of {name}" for name in tool.properties if name not in covered_parameters]
    return ", ".join(covered) + (f"; from the schemas: {', '.join(missing)}" if missing else "")
