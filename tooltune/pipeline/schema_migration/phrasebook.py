"""Migration of a previous run's phrasebook to changed tool schemas.

The unit of migration is a key, such as a tool's `requests` or a parameter's `values`. A key that
equals what the old schemas generate is omitted, so that the new schemas regenerate it. Any other
key is custom: a user or a teacher wrote or edited it, or an earlier release's lexicon generated
it. A custom key is copied, except for the entries that are invalid for the new tools.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from tooltune.data_gen.argument_sampler import ArgumentSampler
from tooltune.data_gen.generate import get_language
from tooltune.data_gen.languages.base import GenerationContext, Language
from tooltune.data_gen.phrasebook import (
    ParameterEntry,
    Phrasebook,
    PhrasebookEntry,
    ResultEntry,
    ToolEntry,
    ValueEntry,
)
from tooltune.data_gen.result_sampler import ToolResultSampler
from tooltune.data_gen.templates import TemplateCompiler
from tooltune.errors import InputError
from tooltune.pipeline.schema_migration.new_tool_matcher import NewToolMatcher
from tooltune.pipeline.schema_migration.report import MigrationReport
from tooltune.tools.schema.traversal import (
    Schema,
    get_enum_values,
    get_item_schema,
    get_schema_type,
)
from tooltune.tools.tool import Tool
from tooltune.tools.validation import coerce_arguments

_SAMPLE_COUNT = 20
_TEMPLATE_KEYS = "requests phrases statements omitted questions references answers".split()
_SLOT_OR_LIST = re.compile(r"\\.|\{([^{}]+)\}|<([^<>]+)>")

_CustomKeys = dict[str, Any]


def migrate_phrasebook(
    stored: Phrasebook,
    old_generated: Phrasebook,
    new_generated: Phrasebook,
    old_tools: Sequence[Tool],
    new_tools: Sequence[Tool],
    report: MigrationReport,
) -> Phrasebook:
    """Extract the custom entries of a phrasebook that are valid for the new tools.

    Args:
        stored: The previous run's phrasebook, which has all its sources merged.
        old_generated: The phrasebook that the old schemas generate.
        new_generated: The phrasebook that the new schemas generate.
        old_tools: The previous run's tools.
        new_tools: The changed tools.
        report: Receives each custom entry that is kept or dropped.

    Returns:
        A partial phrasebook, to be merged over `new_generated`.
    """
    language, matcher = get_language(stored.language), NewToolMatcher(old_tools, new_tools)
    custom = _subtract(stored, old_generated)
    custom["language"] = stored.language
    compiler = TemplateCompiler(
        new_generated.lists | _add_obsolete_lists(custom, old_generated, new_generated),
        TemplateCompiler(language.get_value_generators()),
    )
    old_by_name = {tool.name: tool for tool in old_tools}
    new_by_name = {tool.name: tool for tool in new_tools}
    for name, keys in list(custom.get("tools", {}).items()):
        if name in old_by_name and name in new_by_name:
            pruner = _ToolPruner(old_by_name[name], new_by_name[name], language, compiler, report)
            pruner.prune(keys, old_generated.tools[name], new_generated.tools[name], matcher)
        else:
            report.record("custom tools", name, "the tool was removed")
            del custom["tools"][name]
    _prune_no_calls(custom, "no_calls", compiler, matcher, report)
    return Phrasebook.model_validate(custom)


def _subtract(stored: Any, generated: Any) -> _CustomKeys:
    """Return the keys of `stored` that differ from `generated`, recursively, as nested dicts."""
    generated, custom = dict(generated), {}
    for key, value in dict(stored).items():
        if value != generated.get(key):
            is_nested = isinstance(value, dict | PhrasebookEntry)
            custom[key] = (
                _subtract(value, generated.get(key, type(value)())) if is_nested else value
            )
    return custom


def _add_obsolete_lists[Scope: (Phrasebook, ToolEntry)](
    custom: _CustomKeys, old: Scope, new: Scope
) -> _CustomKeys:
    """Add the lists that only the old schemas generate, which custom templates may refer to."""
    obsolete = {name: entries for name, entries in old.lists.items() if name not in new.lists}
    lists: _CustomKeys = obsolete | custom.get("lists", {})
    custom["lists"] = lists
    return lists


def _filter_key(custom: _CustomKeys, key: str, should_keep: Callable[[Any], bool]) -> None:
    """Filter the entries of `custom[key]`. A key that loses all of them is regenerated."""
    # A key that is empty to begin with stays: that is how a phrasebook disables generated entries.
    if custom.get(key):
        custom[key] = tuple(filter(should_keep, custom[key]))
        if not custom[key]:
            del custom[key]


def _prune_no_calls(
    custom: _CustomKeys,
    key: str,
    compiler: TemplateCompiler,
    matcher: NewToolMatcher,
    report: MigrationReport,
) -> None:
    """Drop the no-call requests in `custom[key]` that a new tool may serve."""

    def should_keep(request: str) -> bool:
        try:
            template, rng = compiler.compile([request]), Random(0)
        except InputError as error:
            return report.record("no-call requests", request, str(error))
        samples = " ".join(template.sample_text(rng) for _ in range(_SAMPLE_COUNT))
        return report.record("no-call requests", request, matcher.describe_match(samples))

    if key in custom:
        custom[key] = [
            entry.model_copy(update={"requests": tuple(filter(should_keep, entry.requests))})
            for entry in custom[key]
        ]
        _filter_key(custom, key, lambda entry: bool(entry.requests))


@dataclass
class _ToolPruner:
    """Removes the invalid entries from a tool's custom keys, in place."""

    old_tool: Tool
    new_tool: Tool
    language: Language
    compiler: TemplateCompiler
    report: MigrationReport

    def prune(
        self, custom: _CustomKeys, old: ToolEntry, new: ToolEntry, matcher: NewToolMatcher
    ) -> None:
        """Prune `custom`, given the entries that the `old` and `new` schemas generate."""
        lists = _add_obsolete_lists(custom, old, new)
        self._prune_lists(lists, TemplateCompiler(new.lists, self.compiler))
        self.compiler = TemplateCompiler(new.lists | lists, self.compiler)
        old_schemas, new_schemas = self.old_tool.properties, self.new_tool.properties
        self._prune_templates(custom, new_schemas)
        self._prune_parameters(
            custom.get("parameters", {}), old.parameters, new.parameters, old_schemas, new_schemas
        )
        _prune_no_calls(custom, "near_misses", self.compiler, matcher, self.report)
        _filter_key(custom, "results", lambda result: self._should_keep_result(result, new))

    def _prune_lists(self, lists: _CustomKeys, outer_scope: TemplateCompiler) -> None:
        """Drop list entries that refer to a removed parameter or an emptied list, transitively."""
        removed = self.old_tool.properties.keys() - self.new_tool.properties.keys()

        def should_keep(entry: str) -> bool:
            for slot, name in _SLOT_OR_LIST.findall(entry):
                if slot in removed or (name and not (name in lists or outer_scope.has_list(name))):
                    return self.report.record("templates", entry, f"{slot or name!r} was removed")
            return True

        previous_lists = None
        while lists != previous_lists:
            previous_lists = dict(lists)
            for list_name in previous_lists:
                _filter_key(lists, list_name, should_keep)

    def _prune_templates(self, custom: _CustomKeys, schemas: Mapping[str, Schema]) -> None:
        def should_keep(template: str) -> bool:
            try:
                removed = self.compiler.compile([template]).slots - {"", *schemas}
            except InputError as error:
                return self.report.record("templates", template, str(error))
            drop_reason = f"{min(removed)!r} was removed" if removed else None
            return self.report.record("templates", template, drop_reason)

        for key in _TEMPLATE_KEYS:
            _filter_key(custom, key, should_keep)

    def _prune_parameters(
        self,
        parameters: dict[str, _CustomKeys],
        old: Mapping[str, ParameterEntry],
        new: Mapping[str, ParameterEntry],
        old_schemas: Mapping[str, Schema],
        new_schemas: Mapping[str, Schema],
    ) -> None:
        for name, custom in list(parameters.items()):
            if name not in old_schemas or name not in new_schemas:
                qualified_name = f"{self.new_tool.name}.{name}"
                self.report.record("custom parameters", qualified_name, "the parameter was removed")
                del parameters[name]
                continue
            old_entry, new_entry = old.get(name, ParameterEntry()), new.get(name, ParameterEntry())
            old_schema = get_item_schema(old_schemas[name], self.old_tool.parameters)
            new_schema = get_item_schema(new_schemas[name], self.new_tool.parameters)
            self._prune_templates(custom, new_schemas)
            if custom.get("values"):
                self._prune_values(
                    custom, old_entry, new_entry, old_schema, new_schema, new_schemas
                )
            old_fields = self.old_tool.get_fields(old_schema)
            new_fields = self.new_tool.get_fields(new_schema)
            self._prune_parameters(
                custom.get("fields", {}), old_entry.fields, new_entry.fields, old_fields, new_fields
            )
            if custom.get("after") not in (None, *new_schemas):
                del custom["after"]
            if not custom:
                del parameters[name]

    def _prune_values(
        self,
        custom: _CustomKeys,
        old: ParameterEntry,
        new: ParameterEntry,
        old_schema: Schema,
        new_schema: Schema,
        sibling_schemas: Mapping[str, Schema],
    ) -> None:
        stored, kept = custom.pop("values"), []
        # Schema validation cannot detect that a free-text date must now be in ISO 8601.
        calendars = [{value.calendar for value in entry.values} - {None} for entry in (old, new)]
        for value in stored:
            drop_reason = (
                self._find_value_error(value, new_schema, is_changed=old_schema != new_schema)
                if calendars[0] == calendars[1]
                else "the date format changed"
            )
            if self.report.record("values", value.model_dump(exclude_defaults=True), drop_reason):
                keys = {key: getattr(value, key) for key in value.model_fields_set}
                self._prune_templates(keys, sibling_schemas)
                kept.append(ValueEntry(**keys))
        if kept and (get_enum_values(new_schema) or len(kept) < len(stored)):
            # Add new enum members and replace dropped values. Omitted members stay omitted.
            known = [entry.value for entry in (*old.values, *kept) if entry.value is not None]
            kept += [
                entry
                for entry in new.values
                if entry not in old.values and entry.value not in known
            ]
        if kept:
            custom["values"] = kept

    def _find_value_error(self, value: ValueEntry, schema: Schema, is_changed: bool) -> str | None:
        without_templates = value.model_copy(update={"phrases": (), "requests": (), "answers": ()})
        parameter = ParameterEntry(values=(without_templates,))
        try:
            sampler = ArgumentSampler("", parameter, schema, self.new_tool, self.compiler)
        except InputError as error:
            return str(error)
        if not is_changed:
            return None
        rng = Random(0)
        context = GenerationContext(self.language, rng, rng, is_casual=False, today=None)
        samples = {str(index): sampler.sample(context).value for index in range(_SAMPLE_COUNT)}
        probe_tool = Tool("", "", {"additionalProperties": {"type": get_schema_type(schema)}})
        is_valid = self.new_tool.validator.evolve(schema=schema).is_valid
        valid_count = sum(map(is_valid, coerce_arguments(probe_tool, samples).values()))
        # The generator resamples after an invalid value, so a minority of them is harmless.
        return None if 2 * valid_count > _SAMPLE_COUNT else "the new schema rejects it"

    def _should_keep_result(self, result: ResultEntry, new: ToolEntry) -> bool:
        # The old output schema is not stored, so any sample without answers may have come from it.
        if new.results and not result.answers:
            if result not in new.results:
                self.report.record("results", result.returns, "regenerated from the output schema")
            return False
        try:
            ToolResultSampler(self.new_tool, [result], self.compiler, self.language)
        except InputError as error:
            return self.report.record("results", result.returns, str(error))
        return self.report.record("results", result.returns, None)
