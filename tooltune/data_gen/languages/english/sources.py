"""Where the values of an open parameter come from: its role, examples, format and bounds."""

import re
import string
from itertools import starmap
from random import Random
from typing import Any, get_args

from tooltune.data_gen.languages.descriptions import (
    extract_format_requirement,
    is_code,
)
from tooltune.data_gen.languages.english import lexicon
from tooltune.data_gen.languages.english.parameter_analysis import ParameterAnalysis
from tooltune.data_gen.languages.english.words import name_words, text_words
from tooltune.data_gen.pattern_samples import sample_matching_strings
from tooltune.data_gen.phrasebook import CalendarType, ValueEntry
from tooltune.data_gen.templates import build_alternation, escape_template
from tooltune.tools.date_formats import extract_date_format, infer_date_format
from tooltune.tools.schema.patterns import matches_pattern
from tooltune.tools.schema.traversal import get_enum_values, get_schema_type
from tooltune.tools.tool import ISO_DATE_PATTERN

_STATED_RANGE = re.compile(
    r"(?:from|between|\() ?(-?\d+(?:\.\d+)?)(?: to | and |-)(\d+(?:\.\d+)?)", re.I
)
_ROLE_CALENDARS: dict[str, CalendarType] = {"date": "date", "time": "time", "moment": "date-time"}
_MONTH_NUMBERS = build_alternation(f"{month:02}" for month in range(1, 13))
_BIRTH = {"birth", "birthday", "birthdate", "dob", "born"}
_PAST = {"since", "past", "history", "historical", "created", "updated", "issued", "purchased"}
_MADE_UP_VALUES, _MAX_CODE_LENGTH = 40, 40
_MAX_FIXED_CODE_LENGTH = 128
_VARIED = frozenset(string.digits + string.ascii_uppercase)
_COUNTING_ROLES = ("people", "year", "age", "limit", "quantity", "serial", "place_in_order")
_COUNTING_WORDS = frozenset(
    "page count num number size limit offset index port retry retries attempt attempts id".split()
)
# The lexicon generates valid values for these, which a random variant of an example may not be.
_SYNTAX_ROLES = ("email", "url", "ip", "currency", "time_zone", "date", "time", "moment")
_NUMERIC_STRING_WORDS = ("amount", "price", "quantity", "qty", "age", "limit", "page", "count")
# The weight of the examples, relative to that of the other values.
_EXAMPLE_WEIGHT_WITH_ROLE, _EXAMPLE_WEIGHT_WITHOUT_ROLE = 0.25, 1.5
# Likewise for an attribute's values. The others teach the model to copy instead of recalling.
_ATTRIBUTE_WEIGHT = 3


def open_values(meaning: ParameterAnalysis) -> tuple[ValueEntry, ...]:
    if meaning.value_format:
        return meaning.value_format.values
    if meaning.type in ("integer", "number"):
        step = {"step": 1} if meaning.type == "number" and _is_count(meaning) else {}
        return tuple(v.model_copy(update=step) if v.between else v for v in _numbers(meaning))
    if meaning.type == "object":
        return _mappings(meaning)
    examples = meaning.examples
    if date_entry := _build_date_entry(meaning):
        return (date_entry,)
    if "pattern" in meaning.schema:
        made = (_loosened(each, meaning.schema["pattern"]) for each in _matching(meaning))
        return tuple(ValueEntry(say=say) for say in (*map(escape_template, examples), *made))
    if meaning.schema.get("format") == "uuid" or "uuid" in (*meaning.words, *meaning.described):
        return (ValueEntry(say="<uuid>"),)
    has_code_examples = bool(examples) and all(map(is_code, examples))
    if has_code_examples and meaning.role_name in ("query", "text"):
        # They are parts of a value, as in "operators such as AND".
        examples = []
    elif has_code_examples and not _prefers_role_values(meaning):
        return tuple(
            entry
            for example in examples
            for entry in (
                ValueEntry(say=escape_template(example)),
                ValueEntry(say=_shape(example), weight=3),
            )
        )
    if not (examples or meaning.role) and meaning.words[-1] in _NUMERIC_STRING_WORDS:
        return (ValueEntry(between=(1, 100), step=1),)
    requirement = extract_format_requirement(meaning.description)
    # A role such as `email` covers "in email format", but no role covers an encoding.
    has_role = meaning.role_name in (*_SYNTAX_ROLES, "text", "query")
    if requirement and not examples and not (has_role and requirement.lower().startswith("in ")):
        # Arbitrary words would be wrong labels, so a writer or the user must supply the values.
        return ()
    values = _typical(meaning)
    if examples:
        has_values = meaning.role or meaning.attribute
        ratio = _EXAMPLE_WEIGHT_WITH_ROLE if has_values else _EXAMPLE_WEIGHT_WITHOUT_ROLE
        weight = round(ratio * sum(value.weight for value in values), 2)
        values.append(ValueEntry(say=build_alternation(examples), weight=weight))
    return tuple(values)


def lacks_values(meaning: ParameterAnalysis) -> bool:
    """Return whether a string must have a pattern or format for which no value can be made."""
    return meaning.type == "string" and not meaning.options and not open_values(meaning)


def make_orderable(
    meaning: ParameterAnalysis, values: tuple[ValueEntry, ...]
) -> tuple[ValueEntry, ...]:
    """Return `values` for the start or end of a range, with dates whose order is known."""
    calendar = _ROLE_CALENDARS.get(meaning.role_name or "")
    has_format = meaning.examples or "pattern" in meaning.schema or _build_date_entry(meaning)
    if not calendar or has_format:
        return values
    return (ValueEntry(calendar=calendar, verbatim=True, **_days(meaning)),)


def is_orderable(meaning: ParameterAnalysis, values: tuple[ValueEntry, ...]) -> bool:
    """Return whether `make_orderable` gives values that can be compared."""
    if meaning.options:
        return False
    return meaning.type != "string" or any(v.calendar for v in make_orderable(meaning, values))


def _prefers_role_values(meaning: ParameterAnalysis) -> bool:
    """Return whether the role's values have the syntax of the examples, and so are valid."""
    if meaning.role_name == "ticker":
        return all(map(str.isalpha, meaning.examples))
    has_durations = all(re.fullmatch(r"\d+[smhdwy]", example) for example in meaning.examples)
    return meaning.role_name in _SYNTAX_ROLES and not has_durations


def _is_count(meaning: ParameterAnalysis) -> bool:
    """Many schemas say "number" for what can only be counted."""
    if meaning.role_name in _COUNTING_ROLES or re.search(
        r"\b(integer|whole)\b", meaning.description
    ):
        return True
    is_named_count = meaning.words != ["number"] and not _COUNTING_WORDS.isdisjoint(meaning.words)
    return not meaning.role and bool(meaning.unit or is_named_count)


def _mappings(meaning: ParameterAnalysis) -> tuple[ValueEntry, ...]:
    """Entries for an object that names no properties, with values of the type that it allows."""
    allowed = meaning.schema.get("additionalProperties", True)
    inner = allowed if isinstance(allowed, dict) else {}
    rng, words = Random(meaning.name), lexicon.values()
    entries = []
    for key in rng.sample(words["title_noun"], _MADE_UP_VALUES):
        number, word = rng.randint(1, 20), rng.choice(words["title_adjective"])
        by_type = {"integer": number, "number": number, "boolean": True, "array": [word]}
        value = rng.choice(get_enum_values(inner) or [by_type.get(get_schema_type(inner), word)])
        said = word if isinstance(value, list) else value
        entries.append(ValueEntry(say=escape_template(f"{key} {said}"), value={key: value}))
    return tuple(entries) if allowed is not False else (ValueEntry(say="none", value={}),)


def _typical(meaning: ParameterAnalysis) -> list[ValueEntry]:
    longest = meaning.schema.get("maxLength", 10**9)
    shortest = meaning.schema.get("minLength", 0)
    if longest < 8 or 8 < shortest == longest <= _MAX_FIXED_CODE_LENGTH:
        return [ValueEntry(say="<letter>" * max(shortest, min(longest, 3)))]
    values = []
    for name in meaning.value_roles:
        own = meaning.known_roles[name].values
        total = sum(value.weight for value in own)
        values += [v.model_copy(update={"weight": round(v.weight / total, 2)}) for v in own]
    if not values:
        has_word_examples = meaning.examples and all(map(str.islower, meaning.examples))
        is_name = "name" in (*name_words(meaning.name), *meaning.described[:3])
        source = "plain_word" if has_word_examples else "short_name" if is_name else "anything"
        values = [ValueEntry(say=f"<{source}>")]
    if attribute := meaning.attribute:
        weight = round(_ATTRIBUTE_WEIGHT * sum(value.weight for value in values), 2)
        values.append(ValueEntry(say=build_alternation(attribute.values), weight=weight))
    return values


def _build_date_entry(meaning: ParameterAnalysis) -> ValueEntry | None:
    """Return the entry for a date or time that has a format, and so is not copied verbatim."""
    if (stated := meaning.schema.get("format")) in get_args(CalendarType):
        return ValueEntry(calendar=stated, **_days(meaning))
    format = extract_date_format(meaning.description) or infer_date_format(meaning.examples)
    is_duration = meaning.role_name == "duration" and not re.search("%[Yy]", format or "")
    if is_duration or meaning.role_name in ("query", "text"):
        return None
    calendar: CalendarType
    if format and not re.search("%[dM]", format):
        # A month is stated as it is formatted, because a relative day does not name one.
        parts = {"%Y": "<year>", "%y": "2<digit>", "%m": _MONTH_NUMBERS, "%b": "<short_month>"}
        return ValueEntry(say=re.sub("%[Yymb]", lambda match: parts[match[0]], format))
    if format:
        has_date, has_time = bool(re.search("%[Yymbd]", format)), "%M" in format
        calendar = "date-time" if has_date and has_time else "date" if has_date else "time"
        return ValueEntry(calendar=calendar, strftime=format, **_days(meaning))
    if not ISO_DATE_PATTERN.search(" ".join([meaning.description, *meaning.examples[:1]])):
        return None
    has_time_example = any(re.search(r"\d:\d\d", example) for example in meaning.examples)
    if any(re.search(r"T[\d:.]+(Z|[-+]\d\d:?\d\d)$", example) for example in meaning.examples):
        return ValueEntry(calendar="date-time", strftime="%Y-%m-%dT%H:%M:%SZ", **_days(meaning))
    calendar = "date" if meaning.role_name == "date" and not has_time_example else "date-time"
    return ValueEntry(calendar=calendar, **_days(meaning))


def _days(meaning: ParameterAnalysis) -> dict[str, Any]:
    words = {*meaning.words, *text_words(meaning.description)}
    if words & _BIRTH or meaning.role_name == "birthday":
        return {"days": (-70 * 365, -5 * 365)}
    return {"days": (-400, 0)} if words & _PAST else {}


def _shape(example: str) -> str:
    """A template for other codes that look like this one, with any file extension kept."""
    stem, extension = re.split(r"(?=\.[a-z]\w{1,4}$)|$", example, maxsplit=1)
    if not any(character.isdigit() for character in stem) and not stem.isupper():
        # The last part carries the format: `orders-api` gives `<word>-api`.
        pattern = r"[a-z]+" if extension else r"[a-z]+(?=[_/.:@-])"
        return re.sub(pattern, "<word>", escape_template(stem)) + extension
    parts = (
        "<digit>" if c.isdigit() else "<letter>" if c.isupper() else escape_template(c)
        for c in stem
    )
    return "".join(parts) + extension


def _loosened(sample: str, pattern: str) -> str:
    """A template for a sample's like, so that the model learns to copy them and not to recall."""

    def piece(at: int, character: str) -> str:
        kind, others = ("<digit>", "059") if character.isdigit() else ("<letter>", "AMZ")
        changed = (sample[:at] + other + sample[at + 1 :] for other in others)
        free = character in _VARIED and all(matches_pattern(pattern, each) for each in changed)
        return kind if free else escape_template(character)

    return (
        "".join(starmap(piece, enumerate(sample)))
        if len(sample) <= _MAX_CODE_LENGTH
        else escape_template(sample)
    )


def _matching(meaning: ParameterAnalysis) -> list[str]:
    made = sample_matching_strings(meaning.schema["pattern"], meaning.name, _MADE_UP_VALUES * 10)
    sayable = [each for each in made if each.isprintable() and each == " ".join(each.split())]
    # Open repeats come out up to 100 long, and nobody types those.
    return sorted(dict.fromkeys(filter(None, sayable)), key=len)[:_MADE_UP_VALUES]


def _numbers(meaning: ParameterAnalysis) -> tuple[ValueEntry, ...]:
    stated = _STATED_RANGE.search(meaning.description)
    bounds = {"minimum": float(stated[1]), "maximum": float(stated[2])} if stated else {}
    schema = bounds | meaning.schema
    step = 1 if meaning.type == "integer" else 0.01
    least = schema.get("minimum", schema.get("exclusiveMinimum", -1e15) + step)
    most = schema.get("maximum", schema.get("exclusiveMaximum", 1e15) - step)
    if most - least <= 1000 and meaning.role_name != "people":
        return (ValueEntry(between=(least, most)),)
    usual = [
        ValueEntry(between=(1, 6), weight=3),
        ValueEntry(between=(1, 20 if meaning.unit else 500)),
    ]
    values = []
    for value in meaning.role.values if meaning.role else usual:
        if value.between:
            low, high = max(value.between[0], least), min(value.between[1], most)
            if low <= high:
                values.append(value.model_copy(update={"between": (low, high)}))
        elif least <= value.value <= most:
            values.append(value)
    start = least if least > -1e14 else most - 100
    return tuple(values) or (
        ValueEntry(between=(start, min(most, start + max(abs(start) * 9, 100)))),
    )
