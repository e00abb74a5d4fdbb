"""Generates the phrasebook's sample tool results from the tools' output schemas."""

import re
from collections.abc import Sequence
from itertools import islice
from random import Random
from typing import Any

from tooltune.data_gen.argument_sampler import ArgumentSampler
from tooltune.data_gen.languages.base import GenerationContext, Language
from tooltune.data_gen.languages.english.parameter_analysis import ParameterAnalysis
from tooltune.data_gen.languages.english.sources import open_values
from tooltune.data_gen.phrasebook import ParameterEntry, Phrasebook, ResultEntry
from tooltune.data_gen.result_sampler import LIST_REFERENCE
from tooltune.data_gen.templates import TemplateCompiler
from tooltune.errors import InputError, add_error_context
from tooltune.storage.json_io import to_json
from tooltune.terminal import log_info
from tooltune.tools.load import load_output_schema
from tooltune.tools.schema.traversal import Schema, flatten_schema, get_enum_values, get_schema_type
from tooltune.tools.tool import Tool

_SAMPLE_COUNT = 4
_MAX_EXAMPLE_LENGTH = 1000
# A long result costs training time and teaches no more than a short one.
_MAX_FIELDS_BY_DEPTH = (5, 4, 2)
_MAX_LEAVES = 16
_MAX_STEPS = 200
_STRING_CONSTRAINTS = {"pattern", "minLength", "maxLength"}


def add_output_samples(
    phrasebook: Phrasebook, tools: Sequence[Tool], language: Language
) -> Phrasebook:
    """Set `results` for each tool that has an output schema. An invalid one is logged and skipped.

    Args:
        phrasebook: A phrasebook with an entry for every tool.
        tools: The tools whose output schemas are sampled.
        language: The language of the sampled text values.

    Returns:
        A copy of `phrasebook` with the samples.
    """
    entries = dict(phrasebook.tools)
    for tool in tools:
        try:
            schema = load_output_schema(tool)
            with add_error_context(f"the output schema of {tool.name!r}"):
                samples = _generate_samples(tool.name, schema, language) if schema else ()
        except InputError as error:
            log_info(f"Skipped {str(error).partition('; ')[0]}")
            continue
        if samples:
            entries[tool.name] = entries[tool.name].model_copy(update={"results": samples})
    return phrasebook.model_copy(update={"tools": entries})


def _generate_samples(name: str, schema: Schema, language: Language) -> tuple[ResultEntry, ...]:
    # Wrapped as a tool's parameters, the schema can be traversed and sampled like any other.
    wrapper, root = Tool(name, "", schema), flatten_schema(schema, schema)
    values = [value for value in _get_examples(root) if len(to_json(value)) <= _MAX_EXAMPLE_LENGTH]
    # An unconstrained string schema gives no information to sample from.
    if not values and (get_schema_type(root) != "string" or get_enum_values(root)):
        values = [
            _OutputSchemaSampler(wrapper, language, index).sample_value("result", root, 0)
            for index in range(_SAMPLE_COUNT)
        ]
    distinct = {to_json(value): value for value in values if value not in (None, {}, [])}
    return tuple(ResultEntry(returns=value) for value in islice(distinct.values(), _SAMPLE_COUNT))


def _get_examples(schema: Schema) -> list[Any]:
    examples = (*schema.get("examples", ()), schema.get("example"))
    # In a result sample, "<name>" would be read as a list reference.
    return [
        example
        for example in examples
        if example is not None and not re.search(r'"<\w+>"', to_json(example))
    ]


class _OutputSchemaSampler:
    """Generates one sample. The methods return None for a value that is omitted."""

    def __init__(self, wrapper: Tool, language: Language, sample_index: int) -> None:
        self._wrapper, self._lists = wrapper, language.get_value_generators()
        self._rng = rng = Random(f"{wrapper.name} {sample_index}")
        self._context = GenerationContext(language, rng, rng, is_casual=False, today=None)
        self._uses_examples = sample_index < _SAMPLE_COUNT // 2
        self._leaf_count = self._step_count = 0

    def sample_value(self, name: str, schema: Schema, depth: int) -> Any:
        schema_type = get_schema_type(schema)
        self._step_count += 1
        if not schema or schema_type == "null" or self._step_count > _MAX_STEPS:
            return None
        if schema_type == "object":
            return self._sample_object(schema, depth) if depth < len(_MAX_FIELDS_BY_DEPTH) else None
        if schema_type == "array":
            item_schema = flatten_schema(schema.get("items", True), self._wrapper.parameters)
            if get_schema_type(item_schema) == "array":
                return None
            count = min(
                max(schema.get("minItems", 0), 1 if depth else 2), schema.get("maxItems", 3)
            )
            items = (self.sample_value(name, item_schema, depth) for _ in range(min(count, 3)))
            return [item for item in items if item is not None] or None
        self._leaf_count += 1
        return self._sample_leaf(name, schema)

    def _sample_object(self, schema: Schema, depth: int) -> dict[str, Any] | None:
        fields, required = self._wrapper.get_fields(schema), schema.get("required", ())
        values: dict[str, Any] = {}
        for name in sorted(fields, key=lambda name: name not in required):
            is_allowed = len(values) < _MAX_FIELDS_BY_DEPTH[depth] or name in required
            if is_allowed and self._leaf_count < _MAX_LEAVES and not fields[name].get("writeOnly"):
                values[name] = self.sample_value(name, fields[name], depth + 1)
                if values[name] is None:
                    del values[name]
        return {name: values[name] for name in fields if name in values} or None

    def _sample_leaf(self, name: str, schema: Schema) -> Any:
        rng = self._rng
        if get_enum_values(schema) or get_schema_type(schema) == "boolean":
            return rng.choice(get_enum_values(schema) or [True, False])
        if self._uses_examples and (examples := _get_examples(schema)):
            return rng.choice(examples)
        analysis = ParameterAnalysis(name, schema, str(schema.get("description") or ""))
        values = open_values(analysis)
        if not values:
            return None
        is_constrained = bool(schema.keys() & _STRING_CONSTRAINTS)
        is_free_text = get_schema_type(schema) == "string" and not (
            is_constrained or "format" in schema
        )
        # The role's own list is in the phrasebook's language; the English lexicon's may not be.
        if is_free_text and analysis.role_name in self._lists:
            return f"<{analysis.role_name}>"
        if LIST_REFERENCE.fullmatch(template := values[0].say or "") and not is_constrained:
            return template
        entry, compiler = ParameterEntry(values=values), TemplateCompiler(self._lists)
        sampler = ArgumentSampler(name, entry, schema, self._wrapper, compiler)
        return sampler.sample(self._context).value
