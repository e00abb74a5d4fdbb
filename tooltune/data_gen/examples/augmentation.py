"""Data augmentation by value substitution, applied consistently to the user's text and calls."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate
from random import Random
from typing import Any

from tooltune.data_gen.argument_sampler import SampledArgument
from tooltune.data_gen.call_sampler import SampledArguments, ToolCallSampler
from tooltune.data_gen.examples.mentions import Span, generalize_particle
from tooltune.data_gen.examples.span_alignment import ArgumentSpanFinder, select_unambiguous_spans
from tooltune.data_gen.generate import get_language
from tooltune.data_gen.languages.base import GenerationContext
from tooltune.data_gen.languages.korean.particles import with_particles
from tooltune.data_gen.phrasebook import Phrasebook
from tooltune.data_gen.templates import TemplateCompiler
from tooltune.formats.messages import Message
from tooltune.tools.tool import Call, Tool
from tooltune.tools.validation import get_argument_error

_ATTEMPTS_PER_VARIANT = 4
_ArgumentKey = tuple[str, str]
"""A parameter name and the `repr` of a value. Calls with the same key share one mention."""


def augment_conversation(
    messages: Sequence[Message],
    tools: Sequence[Tool],
    phrasebook: Phrasebook,
    rng: Random,
    count: int,
) -> list[tuple[Message, ...]]:
    """Return `ValueAugmenter(tools, phrasebook).augment(messages, rng, count)`.

    For many conversations, reuse one `ValueAugmenter`, which compiles the phrasebook only once.
    """
    return ValueAugmenter(tools, phrasebook).augment(messages, rng, count)


class ValueAugmenter:
    """Replaces argument values in conversations about `tools` with values from `phrasebook`."""

    def __init__(self, tools: Sequence[Tool], phrasebook: Phrasebook) -> None:
        self._tools = {tool.name: tool for tool in tools if tool.name in phrasebook.tools}
        self._phrasebook, self._language = phrasebook, get_language(phrasebook.language)
        builtin_compiler = TemplateCompiler(self._language.get_value_generators())
        compiler = TemplateCompiler(phrasebook.lists, builtin_compiler)
        self._get_finder = cache(lambda name: ArgumentSpanFinder(self._tools[name], phrasebook))
        self._get_sampler = cache(
            lambda name: ToolCallSampler(
                self._tools[name], phrasebook.tools[name], compiler, self._language
            )
        )

    def augment(
        self, messages: Sequence[Message], rng: Random, count: int
    ) -> list[tuple[Message, ...]]:
        """Create variants of a conversation. A value that is not found in the text is kept.

        Args:
            messages: The conversation.
            rng: The random generator.
            count: The maximum number of variants.

        Returns:
            Distinct variants. There are none if a call is invalid or no value is safe to replace.
        """
        calls = [call for message in messages for call in message.calls]
        if not all(map(self._is_valid_call, calls)):
            return []
        spans = self._find_replaceable_spans(messages, calls)
        context = GenerationContext(self._language, rng, rng, is_casual=False, today=None)
        variants: dict[str, tuple[Message, ...]] = {}
        for _ in range(count * _ATTEMPTS_PER_VARIANT if spans else 0):
            if len(variants) >= count:
                break
            if replacements := self._sample_replacements(calls, spans, context):
                variant = self._apply_replacements(messages, spans, replacements)
                if all(self._is_valid_call(call) for message in variant for call in message.calls):
                    variants.setdefault(_join_user_text(variant), variant)
        return list(variants.values())

    def _is_valid_call(self, call: Call) -> bool:
        tool = self._tools.get(call.name)
        if tool is None:
            return False
        if call.arguments.keys() - self._phrasebook.tools[call.name].parameters.keys():
            return False
        return get_argument_error(tool, call.arguments) is None

    def _find_replaceable_spans(
        self, messages: Sequence[Message], calls: Sequence[Call]
    ) -> dict[_ArgumentKey, Span]:
        text = _join_user_text(messages)
        replies = "\n".join(m.content or "" for m in messages if m.role in ("assistant", "tool"))
        arguments = [
            (self._get_finder(call.name), name, value)
            for call in calls
            for name, value in call.arguments.items()
        ]
        spans = select_unambiguous_spans(
            {
                (name, repr(value)): finder.find_spans(text, name, value)
                for finder, name, value in arguments
            }
        )
        characters = list(text)
        for start, end in spans.values():
            characters[start:end] = "\n" * (end - start)
        masked_text, fixed = "".join(characters), set()
        for finder, name, value in arguments:
            key = name, repr(value)
            if key not in spans and not self._is_independent(finder, name, value, replies):
                return {}
            is_in_reply = finder.find_spans(replies, name, value)
            if is_in_reply or finder.mentions_enum_value(masked_text, [name]):
                fixed.add(key)
        return {key: span for key, span in spans.items() if key not in fixed}

    def _is_independent(
        self, finder: ArgumentSpanFinder, name: str, value: Any, replies: str
    ) -> bool:
        """Return whether a value that is not in the user's text stays correct if others change.

        It may not: a country can have been inferred from the city.
        """
        entries = self._phrasebook.tools[finder.tool.name].parameters[name].values
        return (
            finder.is_categorical(name, value)
            or value in (None, finder.tool.properties[name].get("default"))
            or any(entry.calendar for entry in entries)
            or bool(finder.find_spans(replies, name, value))
        )

    def _sample_replacements(
        self, calls: Sequence[Call], spans: dict[_ArgumentKey, Span], context: GenerationContext
    ) -> dict[_ArgumentKey, SampledArgument]:
        replacements: dict[_ArgumentKey, SampledArgument] = {}
        for call in calls:
            sampler = self._get_sampler(call.name)
            keys = {name: (name, repr(value)) for name, value in call.arguments.items()}
            arguments: SampledArguments = {
                name: replacements.get(keys[name])
                or SampledArgument(value, "", sampler.parameters[name].phrases)
                for name, value in call.arguments.items()
            }
            for name, key in keys.items():
                if key not in spans or key in replacements:
                    continue
                changed = sampler.resample_argument(arguments, name, context)
                if changed and changed[name].surface_form:
                    # Two distinct values must not become equal.
                    used = {*spans, *((n, repr(a.value)) for (n, _), a in replacements.items())}
                    if (name, repr(changed[name].value)) not in used:
                        arguments, replacements[key] = changed, changed[name]
        return replacements

    def _apply_replacements(
        self,
        messages: Sequence[Message],
        spans: dict[_ArgumentKey, Span],
        replacements: dict[_ArgumentKey, SampledArgument],
    ) -> tuple[Message, ...]:
        lengths = (len(m.content or "") + 1 if m.role == "user" else 0 for m in messages)
        # Replacing from right to left keeps the remaining offsets valid.
        keys = sorted(replacements, key=spans.__getitem__, reverse=True)
        values = {key: argument.value for key, argument in replacements.items()}
        variant = []
        for message, offset in zip(messages, accumulate(lengths, initial=0), strict=False):
            text = message.content
            for key in keys if message.role == "user" else ():
                start, end = (bound - offset for bound in spans[key])
                if text and 0 <= start < len(message.content or ""):
                    prefix = text[:start] + replacements[key].surface_form
                    text = self._concatenate(prefix, text[end:])
            calls = tuple(
                replace(
                    call,
                    arguments={
                        name: values.get((name, repr(value)), value)
                        for name, value in call.arguments.items()
                    },
                )
                for call in message.calls
            )
            variant.append(replace(message, content=text, calls=calls))
        return tuple(variant)

    def _concatenate(self, prefix: str, suffix: str) -> str:
        """In Korean, also make a particle at the start of `suffix` agree with `prefix`."""
        if self._phrasebook.language == "ko":
            suffix = with_particles(generalize_particle(suffix), prefix)
        return prefix + suffix


def _join_user_text(messages: Sequence[Message]) -> str:
    return "\n".join(message.content or "" for message in messages if message.role == "user")
