"""Samples a tool result for a call, and an assistant answer that is grounded in it.

Every result is a perturbed copy of a phrasebook sample, so that the model learns to quote results
and does not memorize them.
"""

import re
import string
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from random import Random
from typing import Any, NamedTuple

from inflection import underscore
from jsonschema.protocols import Validator

from tooltune.data_gen.languages.base import Language
from tooltune.data_gen.languages.english.tool_intent import infer_tool_intent
from tooltune.data_gen.phrasebook import ResultEntry
from tooltune.data_gen.templates import Template, TemplateCompiler, escape_template, join_segments
from tooltune.errors import InputError, format_suggestion
from tooltune.storage.json_io import to_json
from tooltune.tools.load import load_output_schema
from tooltune.tools.schema.timeout import TimeoutValidator
from tooltune.tools.schema.traversal import flatten_schema, get_item_schema, iterate_subschemas
from tooltune.tools.tool import Call, Tool

LIST_REFERENCE = re.compile(r"<\w+>")
# A single token that contains a digit and is not a date or a time, such as "K-123".
_IDENTIFIER = re.compile(r"(?!\d{4}-\d\d-|\d+:)\S*\d\S*")
_MAX_ITEMS = 3
_MAX_QUOTED_FIELDS = 4
_CONSTRAINT_KEYWORDS = (
    "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf enum const pattern".split()
)


class SampledResult(NamedTuple):
    """The content of a tool message, and an assistant answer that quotes it."""

    content: str
    answer: str


class _CompiledSample(NamedTuple):
    value: Any
    answers: Template
    field_names: set[str]
    lists: dict[str, Template]
    """The template for each list reference in `value`."""


class ToolResultSampler:
    """Samples results and answers for calls to one tool.

    Args:
        tool: The tool. Its output schema, if any, constrains the perturbed values.
        samples: The phrasebook's sample results. Without any, the language's defaults apply.
        compiler: Compiles the answers and the list references in the samples.
        language: Formats the answers.

    Raises:
        InputError: An answer or a list reference is invalid, or a slot names an unknown field.
    """

    def __init__(
        self,
        tool: Tool,
        samples: Sequence[ResultEntry],
        compiler: TemplateCompiler,
        language: Language,
    ) -> None:
        self._tool, self._language, self._compiler = tool, language, compiler
        self._samples = [_compile_sample(sample, tool, compiler) for sample in samples]
        self._validators = _build_field_validators(tool) if samples else {}

    @cached_property
    def _default_samples(self) -> list[Callable[[], _CompiledSample]]:
        """Each is compiled at its first use, because a tools file can have thousands of tools."""
        defaults, intent = self._language.get_default_results(), infer_tool_intent(self._tool)
        subjects = [escape_template(noun) for noun in intent.things[:1] if noun.isascii()]
        lists = {"subject": subjects or ["request"], **defaults.lists}
        compiler = TemplateCompiler(lists, self._compiler)
        entries = defaults.lookup if intent.group.mood == "lookup" else defaults.action
        return [cache(partial(_compile_sample, entry, self._tool, compiler)) for entry in entries]

    @property
    def has_samples(self) -> bool:
        """Whether the phrasebook has sample results for the tool."""
        return bool(self._samples)

    def has_field(self, name: str) -> bool:
        """Return whether any sample has a scalar field called `name`, at any depth."""
        return any(name in sample.field_names for sample in self._samples)

    def sample(
        self, call: Call, rng: Random, required_fields: Mapping[str, Any] | None = None
    ) -> SampledResult:
        """Sample a result and an answer.

        Args:
            call: The call. A result field that is named after a parameter repeats its argument.
            rng: The random generator.
            required_fields: Fields that the result must contain, for a later call to use.
        """
        required_fields = required_fields or {}
        samples = [s for s in self._samples if required_fields.keys() <= s.field_names]
        if samples:
            sample = rng.choice(samples)
        elif required_fields:
            return self._build_record(required_fields, rng)
        else:
            sample = rng.choice(self._default_samples)()
        # A later reference such as "that one" is ambiguous unless each list has a single item.
        max_items = 1 if required_fields else _MAX_ITEMS
        echoed = {
            name: value
            for name, value in call.arguments.items()
            if samples and value is not None and not isinstance(value, dict | list)
        }
        result = self._perturb(sample.value, sample.lists, echoed, required_fields, rng, max_items)
        # A record that is fetched by `order_id` has that value as its `id`.
        ids = [value for name, value in call.arguments.items() if underscore(name).endswith("_id")]
        if (
            isinstance(result, dict)
            and "id" in result.keys() - required_fields.keys()
            and len(ids) == 1
            and ids[0] is not None
            and call.name.lower().startswith("get")
        ):
            result["id"] = ids[0]
        fields: dict[str, Any] = {}
        for key, value in _iterate_leaves(result):
            fields.setdefault(key, value)
        slot_values = {
            key: str(value)
            for key, value in (dict(_iterate_leaves(call.arguments)) | fields).items()
        }
        if sample.answers.can_render(slot_values):
            text = join_segments(sample.answers.sample_segments(rng, slot_values))
            answer = self._language.format_assistant_message(text)
        else:
            # Fields that only repeat an argument tell the user nothing new, so they rank last.
            keys = sorted(
                fields, key=lambda key: (key not in required_fields, key in call.arguments)
            )
            quoted = {key: fields[key] for key in keys[:_MAX_QUOTED_FIELDS]}
            answer = self._language.format_result(quoted or {"result": to_json(result)})
        return SampledResult(result if isinstance(result, str) else to_json(result), answer)

    def _build_record(self, fields: Mapping[str, Any], rng: Random) -> SampledResult:
        """Return a result that has just `fields`, in one of several common envelopes."""
        result = rng.choice([fields, {"ok": True, "data": fields}, {"results": [fields]}])
        quoted = dict(reversed(list(_iterate_leaves(dict(fields)))))
        return SampledResult(to_json(result), self._language.format_result(quoted))

    def _perturb(
        self,
        value: Any,
        lists: Mapping[str, Template],
        echoed_fields: Mapping[str, Any],
        required_fields: Mapping[str, Any],
        rng: Random,
        max_items: int,
        field_name: str = "result",
    ) -> Any:
        def perturb_child(child: Any, name: str) -> Any:
            return self._perturb(child, lists, echoed_fields, required_fields, rng, max_items, name)

        if isinstance(value, dict):
            fields = {}
            for key, child in value.items():
                if key in required_fields and not isinstance(child, dict):
                    fields[key] = required_fields[key]
                elif key in echoed_fields and not isinstance(child, dict | list):
                    fields[key] = echoed_fields[key]
                else:
                    fields[key] = perturb_child(child, key)
            return fields
        if isinstance(value, list):
            return [perturb_child(item, field_name) for item in value[:max_items]]
        if isinstance(value, str) and lists.keys() & LIST_REFERENCE.findall(value):
            return LIST_REFERENCE.sub(
                lambda match: lists[match[0]].sample_text(rng) if match[0] in lists else match[0],
                value,
            )
        perturbed = _perturb_scalar(value, rng)
        validators = self._validators.get(field_name, ())
        is_valid = perturbed == value or all(v.is_valid(perturbed) for v in validators)
        return perturbed if is_valid else value


def _compile_sample(entry: ResultEntry, tool: Tool, compiler: TemplateCompiler) -> _CompiledSample:
    leaves, lists = list(_iterate_leaves(entry.returns)), {}
    for _, value in leaves:
        for reference in LIST_REFERENCE.findall(value) if isinstance(value, str) else ():
            # Inside other text, an unknown name is more likely markup than a typo.
            if reference == value or compiler.has_list(reference[1:-1]):
                lists[reference] = compiler.compile([reference])
    answers, field_names = compiler.compile(entry.answers), {key for key, _ in leaves}
    known = {*tool.properties, *field_names}
    for slot in sorted(answers.slots - known):
        raise InputError(f"{{{slot}}} is not a field of the result{format_suggestion(slot, known)}")
    return _CompiledSample(entry.returns, answers, field_names, lists)


def _build_field_validators(tool: Tool) -> dict[str, list[Validator]]:
    """Build validators for the value constraints in the output schema, by field name."""
    validators: dict[str, list[Validator]] = {}
    # An invalid output schema was already reported when the phrasebook was built.
    with suppress(InputError):
        root = load_output_schema(tool) or {}
        for path, schema in iterate_subschemas(root):
            item = get_item_schema(flatten_schema(schema, root), root)
            if constraints := {key: item[key] for key in _CONSTRAINT_KEYWORDS if key in item}:
                field_name = path[-1] if path else "result"
                validators.setdefault(field_name, []).append(TimeoutValidator(constraints))
    return validators


def _perturb_scalar(value: Any, rng: Random) -> Any:
    if isinstance(value, str):
        return _randomize_digits(value, rng) if _IDENTIFIER.fullmatch(value) else value
    # An answer template may depend on a boolean, a zero, a one or a year.
    if value is None or value in (0, 1) or (isinstance(value, int) and 1900 <= value <= 2100):
        return value
    scaled = value * rng.uniform(0.6, 1)
    decimals = len(repr(value).partition(".")[2])
    return round(scaled, decimals) if isinstance(value, float) else round(scaled + 0.5)


def _randomize_digits(text: str, rng: Random) -> str:
    return re.sub(r"\d", lambda _: rng.choice(string.digits[1:]), text)


def _iterate_leaves(value: Any, key: str = "result") -> Iterator[tuple[str, Any]]:
    """Yield each non-null scalar in `value`, with the key of its closest enclosing field."""
    if isinstance(value, dict):
        for name, child in value.items():
            yield from _iterate_leaves(child, name)
    elif isinstance(value, list):
        for item in value:
            yield from _iterate_leaves(item, key)
    elif value is not None:
        yield key, value
