"""Aligns the arguments of a call with the spans of the user's text that state them."""

import re
from collections.abc import Hashable, Iterable, Mapping
from functools import cache
from itertools import pairwise
from random import Random
from typing import Any

from tooltune.data_gen.examples.mentions import Span, find_mentions
from tooltune.data_gen.generate import get_language
from tooltune.data_gen.languages.korean.formatting import counting_word
from tooltune.data_gen.phrasebook import Phrasebook
from tooltune.data_gen.templates import TemplateCompiler
from tooltune.errors import add_error_context
from tooltune.tools.schema.traversal import get_enum_values, get_item_schema
from tooltune.tools.tool import Tool

# Templates and number formats are random, so their surface forms are enumerated by sampling.
_SURFACE_FORM_SAMPLES = 60
_ITEM_SEPARATOR = re.compile(r",? ?(?:and|&|과|와|이?랑|하고|그리고)? ?", re.I)


class ArgumentSpanFinder:
    """Finds the argument values of `tool` in text, including their synonyms in `phrasebook`.

    Raises:
        InputError: A value's template in the phrasebook is invalid.
    """

    def __init__(self, tool: Tool, phrasebook: Phrasebook) -> None:
        self.tool, self.is_korean = tool, phrasebook.language == "ko"
        self._language_code = phrasebook.language
        entry = phrasebook.tools[tool.name]
        builtin = TemplateCompiler(get_language(phrasebook.language).get_value_generators())
        compiler = TemplateCompiler(entry.lists, TemplateCompiler(phrasebook.lists, builtin))
        self._enum_values = {
            name: get_enum_values(get_item_schema(schema, tool.parameters))
            for name, schema in tool.properties.items()
        }
        self._surface_forms: dict[str, dict[str, set[str]]] = {name: {} for name in tool.properties}
        for name, parameter in entry.parameters.items():
            for value in parameter.values:
                if value.say and value.value is not None and name in self._surface_forms:
                    with add_error_context(f"tool {tool.name!r}: parameter {name!r}"):
                        template, rng = compiler.compile([value.say]), Random(0)
                    forms = self._surface_forms[name].setdefault(repr(value.value), set())
                    forms.update(template.sample_text(rng) for _ in range(_SURFACE_FORM_SAMPLES))

    def is_categorical(self, name: str, value: Any) -> bool:
        """Return whether `value` is a boolean or the parameter `name` has an enum."""
        return isinstance(value, bool) or bool(self._enum_values.get(name))

    def find_spans(self, text: str, name: str, value: Any) -> list[Span]:
        """Return every span of `text` that may state `value` for the parameter `name`."""
        if isinstance(value, list) and value:
            return self._find_list_span(text, name, value)
        forms = set(self._surface_forms.get(name, {}).get(repr(value), ()))
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        if is_number:
            forms |= _list_number_forms(self._language_code, value)
        elif isinstance(value, str):
            forms.add(value.strip())
            if self.is_categorical(name, value):
                forms.add(value.replace("_", " "))
        is_digits = isinstance(value, str) and value.isdecimal()
        return find_mentions(text, forms, is_number or is_digits, self.is_korean)

    def mentions_enum_value(self, text: str, names: Iterable[str]) -> bool:
        """Return whether `text` mentions an enum value of a parameter in `names`.

        Such text could contradict a substituted value: "not celsius but {unit}".
        """
        return any(
            self.find_spans(text, name, value)
            for name in names
            for value in self._enum_values[name]
        )

    def _find_list_span(self, text: str, name: str, items: list[Any]) -> list[Span]:
        """Return one span that covers all `items` if they are adjacent, else no span."""
        candidates = {index: self.find_spans(text, name, item) for index, item in enumerate(items)}
        spans = sorted(select_unambiguous_spans(candidates).values())
        gaps = (text[first.end : second.start] for first, second in pairwise(spans))
        if len(spans) < len(items) or not all(map(_ITEM_SEPARATOR.fullmatch, gaps)):
            return []
        return [Span(spans[0].start, spans[-1].end)]


def select_unambiguous_spans[Key: Hashable](
    candidates: Mapping[Key, list[Span]],
) -> dict[Key, Span]:
    """Return the keys of `candidates` that have exactly one span of their own, with that span.

    A span inside another key's span does not count: "New York" is not a mention of "York".
    """
    selected = {}
    for key, spans in candidates.items():
        others = [span for other in candidates if other != key for span in candidates[other]]
        own = [span for span in spans if not any(_is_inside(span, other) for other in others)]
        if len(own) == 1 and all(_is_inside(o, own[0]) for o in others if o.overlaps(own[0])):
            selected[key] = own[0]
    return selected


def _is_inside(inner: Span, outer: Span) -> bool:
    return inner != outer and outer.start <= inner.start and inner.end <= outer.end


@cache
def _list_number_forms(language_code: str, number: float) -> frozenset[str]:
    number = int(number) if number % 1 == 0 else number
    rng, format_number = Random(0), get_language(language_code).format_number
    forms = {str(number), f"{number:,}"}
    if abs(number) < 1e15:
        forms.update(format_number(number, rng) for _ in range(_SURFACE_FORM_SAMPLES))
    if language_code == "ko" and isinstance(number, int) and 0 < number <= 20:
        forms.add(counting_word(number))
    return frozenset(forms | {form.replace(" ", "-") for form in forms})
