"""Values for parameters whose description prescribes a format or a unit that the schema does not.

A value that satisfies the schema but not the description would be a wrong label: "North Carolina"
for a two-letter state code, or 73 for $73 in cents.
"""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from tooltune.data_gen.phrasebook import ValueEntry
from tooltune.data_gen.templates import escape_template
from tooltune.storage.yaml_io import parse_yaml
from tooltune.tools.date_formats import extract_date_format

_MINOR_UNIT = re.compile(
    r"(\bin (\w+ )?|\(|^(\w+ ){0,3})(?<!and )cents\b|(?<!퍼)센트|smallest currency unit"
    r"|minor (currency )?units?"
)
_NEGATED_CLAUSE = re.compile(r"\b(not|no|never|without|instead of|rather than)\b[^.;,)]*")
_UNIX_TIME = re.compile(
    r"\b(unix|posix|epoch)\b.*\b(time|timestamp|seconds|milliseconds|ms)\b|"
    r"\b(time|timestamp|seconds|milliseconds)\b.*\bepoch\b|유닉스"
)
_CODE_HINT = re.compile(
    r"\b((lang|language|country|state) codes?|abbr\w*|iso)\b"
    r"|\b(two|three|2|3)[ -](letter|character)|alpha-?[23]|(언어|국가) ?코드"
)
# A description that only mentions a country or a state does not make these a code.
_PLACE_NAME = re.compile(
    r"\b(city|town|location|loc|place|origin|destination|from|to|where|port)\b"
)
_THREE_LETTERS = re.compile(r"\b(three|3)[ -](letter|character)|alpha-?3|639-[23]")
_OTHER_CODES = re.compile(
    r"\b(zip|postal code|phone|dial\w*|calling|area|numeric|programming|source)\b"
)
_CODE_TABLES = {
    "language": re.compile(r"\b(language|lang)\b|언어"),
    "country": re.compile(r"\bcountry\b|국가"),
    "state": re.compile(r"\bstate\b"),
}
_TABLE_ROLES = {"state": "province", "city_state": "city", "city_country": "city"}
_CITY_TABLES = {
    "city_state": re.compile(r"\bcity(, | and | name and )state\b(?!, (or )?country| or)"),
    "city_country": re.compile(r"\bcity(, | and | name and )country\b(?!,? or\b(?! ['\"]))"),
}
_CITY_TEMPLATES = {"city_state": "<town>, <state_code>", "city_country": "<town>, <country>"}
_TWO_DECIMAL_CURRENCIES = ("USD", "EUR", "GBP", "CAD", "AUD", "CHF")
_CURRENCIES = (*_TWO_DECIMAL_CURRENCIES, "JPY", "KRW", "CNY", "INR", "BRL", "MXN", "SEK", "ZAR")
_COORDINATE_BOUNDS = {"latitude": 90, "lat": 90, "longitude": 180, "lon": 180, "lng": 180}
_DOLLAR_FORMS = {"en": ("${}", "{} dollars"), "ko": ("{}달러",)}
_MINUTE_TEMPLATES = {"en": "{} (minutes|min|mins)", "ko": "{}분"}


class ValueFormat(NamedTuple):
    """The values of a parameter with a prescribed format.

    Attributes:
        values: The phrasebook entries. Their surface forms include any unit.
        role: The lexicon role whose phrases suit them, or None to use the parameter's label.
    """

    values: tuple[ValueEntry, ...]
    role: str | None


def detect_value_format(
    name_words: Sequence[str],
    description: str,
    json_type: str,
    examples: Sequence[str],
    sibling_text: str,
    language: str,
) -> ValueFormat | None:
    """Return the values for the format that a parameter prescribes, or None if it has none.

    Args:
        name_words: The words of the parameter's name, in lower case.
        description: Its description.
        json_type: Its JSON Schema type.
        examples: Its example values.
        sibling_text: The lower-case names and descriptions of the other parameters that mention a
            currency or cents.
        language: The code of the language that the requests are in.
    """
    name = " ".join(name_words)
    text = _NEGATED_CLAUSE.sub("", f"{name}: {description}".lower())
    if json_type not in ("string", "integer", "number"):
        return None
    if _UNIX_TIME.search(text):
        # A small model cannot compute a timestamp from a date, so the user states it.
        digit_count = 11 if re.search(r"\b(milliseconds|ms|millis)\b", text) else 8
        return ValueFormat((ValueEntry(say="17" + "<digit>" * digit_count),), None)
    if json_type != "string":
        return _detect_minor_unit(text, sibling_text, language)
    if name_words and (bound := _COORDINATE_BOUNDS.get(name_words[-1])):
        return ValueFormat((ValueEntry(between=(-bound, bound), step=0.0001),), None)
    if "currency" in name_words and re.search(r"\bcents\b|smallest currency unit", sibling_text):
        return ValueFormat(
            tuple(ValueEntry(say=code) for code in _TWO_DECIMAL_CURRENCIES), "currency"
        )
    return (
        _detect_duration(text, language)
        or (_detect_city(text, language) if _PLACE_NAME.search(name) else None)
        or _detect_standard(text, examples, language)
        or _detect_code(name, text, examples, language)
    )


def _detect_standard(text: str, examples: Sequence[str], language: str) -> ValueFormat | None:
    """The number of an ISO standard identifies its codes, whatever the parameter is called."""
    standard = re.search(r"\biso[ -]?(4217|3166(?!-2)|639)\b", text)
    if standard is None or examples:
        return None
    if standard[1] == "4217":
        return ValueFormat(tuple(ValueEntry(say=code) for code in _CURRENCIES), "currency")
    table = "language" if standard[1] == "639" else "country"
    column = "code3" if _THREE_LETTERS.search(text) else "code"
    return ValueFormat(tuple(_build_code_entries(table, column, language)), table)


def _detect_minor_unit(text: str, sibling_text: str, language: str) -> ValueFormat | None:
    if not _MINOR_UNIT.search(text):
        return None
    # "$" would contradict a currency that another argument gives.
    forms = () if "currency" in sibling_text else _DOLLAR_FORMS[language]
    return ValueFormat(
        (
            ValueEntry(between=(1, 500), step=1, scale=100, forms=forms, weight=3),
            ValueEntry(between=(1, 100), step=0.05, scale=100, forms=forms),
        ),
        None,
    )


def _detect_duration(text: str, language: str) -> ValueFormat | None:
    format = extract_date_format(text) or ""
    is_duration = "%H" not in format or re.search(r"\b(duration|length|elapsed)\b", text)
    if not (is_duration and re.fullmatch(r"(%H:)?%M(:%S)?", format)):
        return None
    entries = []
    for minutes in (*range(2, 16), 20, 25, 30, 40, 45, 50):
        value = format.replace("%H", "00").replace("%M", f"{minutes:02}").replace("%S", "00")
        entries.append(ValueEntry(value=value, say=_MINUTE_TEMPLATES[language].format(minutes)))
    literal = re.sub("%[MS]", "<minute>", format).replace("%H", "0<digit>")
    return ValueFormat((*entries, ValueEntry(say=literal, weight=len(entries) / 2)), "duration")


def _detect_city(text: str, language: str) -> ValueFormat | None:
    tables = [table for table, pattern in _CITY_TABLES.items() if pattern.search(text)]
    entries = [entry for table in tables for entry in _build_code_entries(table, "code", language)]
    if not entries or re.search(r"\b(street|address)\b", text):
        return None
    if language == "en":
        # Open-ended names, so that the model also copies a city that the table lacks.
        entries += [ValueEntry(say=_CITY_TEMPLATES[table], weight=15) for table in tables]
    return ValueFormat(tuple(entries), "city")


def _detect_code(
    name: str, text: str, examples: Sequence[str], language: str
) -> ValueFormat | None:
    # The name decides between the nouns of "the language code of the country".
    tables = (
        table
        for source in (name, text.partition(".")[0][:80])
        for table, pattern in _CODE_TABLES.items()
        if pattern.search(source)
    )
    table = next(tables, None)
    if _PLACE_NAME.search(name) and not (table and _CODE_TABLES[table].search(name)):
        is_language_pair = table == "language" and name in ("from", "to")
        table = table if is_language_pair else None
    code_lengths = {len(example) for example in examples if re.fullmatch("[A-Za-z]+", example)}
    has_code_examples = bool(examples) and all(re.fullmatch("[A-Za-z]{2,3}", x) for x in examples)
    is_coded = has_code_examples or (_CODE_HINT.search(text) and not code_lengths - {2, 3})
    if table is None or not is_coded or _OTHER_CODES.search(text.replace("source lang", "")):
        return None
    if examples and not code_lengths:
        return None
    has_three_letters = _THREE_LETTERS.search(text) or code_lengths == {3}
    column = "code3" if has_three_letters and table != "state" else "code"
    entries = _build_code_entries(table, column, language)
    # A `state` with the examples "on" and "off" is not a US state.
    codes = {entry.value.lower() for entry in entries}
    if has_code_examples and not any(example.lower() in codes for example in examples):
        return None
    if has_code_examples and examples[0].islower() != (table == "language"):
        entries = [entry.model_copy(update={"value": entry.value.swapcase()}) for entry in entries]
    return ValueFormat(tuple(entries), _TABLE_ROLES.get(table, table))


def _build_code_entries(table: str, column: str, language: str) -> list[ValueEntry]:
    """Return entries whose value is a code, and whose surface form is mostly the name."""
    return [
        ValueEntry(
            value=row[column],
            say=f"({row[language]}|{row[language]}|{escape_template(row[column])})",
        )
        for row in _load_code_tables()[table]
    ]


@cache
def _load_code_tables() -> dict[str, list[dict[str, str]]]:
    return dict(parse_yaml((files(__package__) / "codes.yaml").read_text(encoding="utf-8")))
