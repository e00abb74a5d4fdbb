"""Validation of a phrasebook's parameter entries against their JSON Schemas."""

from collections.abc import Collection, Mapping
from datetime import datetime, time
from random import Random
from typing import Any

from jsonschema import FormatChecker
from jsonschema.exceptions import best_match

from tooltune.data_gen.argument_sampler import ArgumentSampler
from tooltune.data_gen.languages.base import GenerationContext, Language
from tooltune.data_gen.phrasebook import ParameterEntry, ValueEntry
from tooltune.data_gen.teacher.entry_validation import SAMPLE_COUNT, EntryValidator
from tooltune.data_gen.teacher.issues import EntryPath, IssueType, abbreviate_repr
from tooltune.tools.schema.traversal import Schema, flatten_schema, get_enum_values, get_item_schema
from tooltune.tools.tool import Tool
from tooltune.tools.validation import coerce_arguments

_PROBE_PARAMETER = "(value)"
_MAX_WEIGHT = 1e9
_SAMPLES_PER_ENUM_MEMBER = 20
_BOUND_KEYWORDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_FORMAT_CHECKER = FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])
for _format, _parse in {"date-time": datetime.fromisoformat, "time": time.fromisoformat}.items():
    _FORMAT_CHECKER.checks(_format, ValueError)(
        lambda text, parse=_parse: not isinstance(text, str) or bool(parse(text))
    )


class ParameterValidator:
    """Validates the parameter entries of one tool.

    Args:
        tool: The tool whose schema the values must satisfy.
        validator: Validates templates in the tool's scope, and collects the issues.
        language: The phrasebook's language.
    """

    def __init__(self, tool: Tool, validator: EntryValidator, language: Language) -> None:
        self._tool, self._validator, self._language = tool, validator, language

    def validate_parameters(
        self,
        raw: Any,
        path: EntryPath,
        schemas: Mapping[str, Schema | bool],
        generated: Mapping[str, ParameterEntry],
        is_nested: bool = False,
    ) -> dict[str, ParameterEntry]:
        """Validate a `parameters` or `fields` mapping.

        Args:
            raw: The unvalidated mapping.
            path: Its location.
            schemas: The schema of each parameter or field.
            generated: The entries generated from the schemas, which replace what is dropped.
            is_nested: Whether `raw` holds the fields of an object parameter.

        Returns:
            The valid part of each entry, by name.
        """
        validator, valid = self._validator, {}
        raw_entries = validator.filter_keys(raw, path, schemas, IssueType.UNKNOWN_PARAMETER)
        for name, raw_entry in raw_entries.items():
            entry_path = (*path, f"{'field' if is_nested else 'parameter'} {name!r}")
            allowed_slots = [name] if is_nested else schemas
            entry = self._validate_parameter(
                name, raw_entry, entry_path, schemas[name], allowed_slots, generated.get(name)
            )
            for key in ("after", "same_length_as"):
                if (other := getattr(entry, key)) not in (None, *generated):
                    message = f"{key}: no parameter {other!r}"
                    validator.report(entry_path, IssueType.UNKNOWN_PARAMETER, message)
                    entry = entry.model_copy(update={key: None})
            if entry.values or entry.fields or name in generated:
                valid[name] = entry
            else:
                validator.report(
                    entry_path, IssueType.MALFORMED_KEY, "requires `values` or `fields`"
                )
        return valid

    def _validate_parameter(
        self,
        name: str,
        raw: Any,
        path: EntryPath,
        declared_schema: Schema | bool,
        allowed_slots: Collection[str],
        generated: ParameterEntry | None,
    ) -> ParameterEntry:
        validator, root_schema = self._validator, self._tool.parameters
        raw = validator.filter_keys(raw, path, ParameterEntry.model_fields)
        valid = validator.validate_scalars(
            ParameterEntry, raw, path, "chance", "role", "after", "same_length_as"
        )
        for key in ("phrases", "statements"):
            valid |= validator.validate_templates(
                raw, key, path, allowed_slots, name, requires_value_slot=True
            )
        for key in ("omitted", "questions", "references"):
            valid |= validator.validate_templates(raw, key, path)
        schema = flatten_schema(declared_schema, root_schema)
        item_schema = get_item_schema(schema, root_schema)
        # Flattening keeps only the first branch of a union, but the others accept values too.
        value_schema = declared_schema if item_schema is schema else item_schema
        values: list[ValueEntry] = []
        covered_values: list[Any] = []
        for raw_value in validator.expect_list(raw.get("values"), (*path, "values")):
            value_path = (*path, f"value {abbreviate_repr(raw_value)}")
            value = self._parse_value(name, raw_value, value_path, allowed_slots)
            if value and (samples := self._validate_samples(value, value_path, value_schema)):
                values.append(value)
                covered_values += samples
        generated = generated or ParameterEntry()
        for member in get_enum_values(item_schema) if values else ():
            if member not in covered_values:
                message = f"the enum member {member!r} has no surface form"
                validator.report(path, IssueType.MISSING_ENUM_MEMBER, message)
                values += [entry for entry in generated.values if entry.value == member]
        field_schemas = self._tool.get_fields(item_schema)
        fields = self.validate_parameters(
            raw.get("fields"), path, field_schemas, generated.fields, is_nested=True
        )
        if values:
            valid["values"] = values
        if fields:
            valid["fields"] = fields
        return ParameterEntry(**valid)

    def _parse_value(
        self, name: str, raw: Any, path: EntryPath, allowed_slots: Collection[str]
    ) -> ValueEntry | None:
        validator = self._validator
        if isinstance(raw, dict):
            raw = validator.filter_keys(raw, path, ValueEntry.model_fields)
            raw = {
                **{key: raw[key] for key in raw if key not in ("phrases", "requests", "answers")},
                **validator.validate_templates(
                    raw, "phrases", path, allowed_slots, name, requires_value_slot=True
                ),
                **validator.validate_templates(raw, "requests", path, allowed_slots, name),
                **validator.validate_templates(raw, "answers", path),
            }
        if (value := validator.validate_model(ValueEntry, raw, path)) is None:
            return None
        if value.weight > _MAX_WEIGHT:
            validator.report(path, IssueType.MALFORMED_KEY, "weight: too large")
            return None
        return value if value.say is None or validator.validate_template(value.say, path) else None

    def _validate_samples(
        self, value: ValueEntry, path: EntryPath, schema: Schema | bool
    ) -> list[Any]:
        """Return argument values sampled from `value`, or none if `schema` rejects any of them."""
        tool = self._tool
        flat_schema = flatten_schema(schema, tool.parameters)
        try:
            samples = {repr(sample): sample for sample in self._sample_values(value, flat_schema)}
        except ArithmeticError:
            message = "its numbers are too large or too small"
            self._validator.report(path, IssueType.INVALID_VALUE, message)
            return []
        # The probe is added to the tool's own schema, so that `$ref` still resolves.
        properties = {**tool.parameters.get("properties", {}), _PROBE_PARAMETER: schema}
        probe_tool = Tool(tool.name, "", {**tool.parameters, "properties": properties})
        coerced = [
            coerce_arguments(probe_tool, {_PROBE_PARAMETER: sample})[_PROBE_PARAMETER]
            for sample in samples.values()
        ]
        schema_validator = tool.validator.evolve(schema=schema, format_checker=_FORMAT_CHECKER)
        # Sampling rarely reaches the endpoints of a range, so they are checked directly.
        bounds = {key: flat_schema[key] for key in _BOUND_KEYWORDS if key in flat_schema}
        bounds_validator = schema_validator.evolve(schema=bounds)
        errors = [
            *(
                error
                for end in value.between or ()
                for error in bounds_validator.iter_errors(end * value.scale)
            ),
            *(error for sample in coerced for error in schema_validator.iter_errors(sample)),
        ]
        if errors:
            self._validator.report(path, IssueType.INVALID_VALUE, best_match(errors[:1]).message)
            return []
        return coerced

    def _sample_values(self, value: ValueEntry, schema: Schema) -> list[Any]:
        rng, compiler = Random(0), self._validator.compiler
        sample_count = max(SAMPLE_COUNT, _SAMPLES_PER_ENUM_MEMBER * len(get_enum_values(schema)))
        if value.say is not None:
            template = compiler.compile([value.say])
            if value.value is not None:
                return [value.value]
            return [template.sample_text(rng) for _ in range(sample_count)]
        sampler = ArgumentSampler("", ParameterEntry(values=(value,)), schema, self._tool, compiler)
        context = GenerationContext(self._language, rng, rng, is_casual=False, today=None)
        return [sampler.sample(context).value for _ in range(sample_count)]
