"""Extracts example values and closed sets from a parameter's description."""

import re

# A list ends at a closing parenthesis or at the end of its sentence, but not inside quotes.
_QUOTED = r"""(?<!\w)(?:'[^'\n]++'|"[^"\n]++"|`[^`\n]++`)(?!\w)"""
_LIST = rf"((?:{_QUOTED}|(?!\.(?:\s|$))[^();\n]){{1,400}})"
_EXAMPLES = re.compile(
    rf"\b(e\.?g\b\.?|for (?:example|instance)|examples?:|such as|like)[,:]? *{_LIST}", re.I
)
_CLOSED_SET = re.compile(
    r"\b(?:(?:possible|allowed|valid|supported|accepted|available) (?:values|options)(?: are)?"
    rf"|one of(?: the following)?|either|must be|can be):? *{_LIST}",
    re.I,
)
_SEPARATOR = re.compile(r",\s*(?:or |and )?|\s+(?:or|and|\|)\s+")
# Contains a digit or an inner symbol, or is in upper case.
_CODE = re.compile(r"\S*\d\S*|\w+[_/@.:-]\S*\w|[A-Z]{2,}")
_DETERMINER = re.compile(r"(an?|the|any|some|your|their|its|when|if|to|for|in) ", re.I)
_MAX_EXAMPLE_WORDS = 3

_FORMAT_REQUIREMENT = re.compile(
    r"\bin (?:the |an? )?(?!any |plain |free|natural|a |the )[\w.-]+ (?:format|notation)\b"
    r"|\b(?:base-?64|url|hex)[ -]encoded\b|\b(?:cron|xpath|jsonpath) expression\b|\bE\.164\b",
    re.I,
)
_MASK = re.compile(r"\b[A-Z]+(?:-[xX]{3,})+\b")


def extract_examples(description: str) -> list[str]:
    """Return the values that `description` introduces with "e.g.", "such as" or the like."""
    examples = [re.sub("[xX](?=[xX]*(-|$))", "0", mask) for mask in _MASK.findall(description)]
    for marker, text in _EXAMPLES.findall(description):
        items = _extract_quoted(text)
        if not items:
            items = [item for item in _split_list(text) if _is_short_value(item)]
            # After these markers, plain words are categories: "a work, such as song or album".
            if marker.lower() in ("such as", "like"):
                items = list(filter(is_code, items))
        examples += items
    return list(dict.fromkeys(examples))


def extract_format_requirement(description: str) -> str | None:
    """Return the words with which `description` prescribes a format, if it does."""
    match = _FORMAT_REQUIREMENT.search(description)
    return match[0] if match else None


def extract_closed_set(description: str) -> list[str]:
    """Return the values that `description` lists as the only valid ones, or an empty list."""
    for match in _CLOSED_SET.finditer(description):
        items = _split_list(match[1])
        is_quoted = all(re.fullmatch(_QUOTED, item) for item in items)
        # Without quotes or a colon, "can be city or country" names kinds of value.
        is_listed = ":" in description[match.start() : match.start(1)] and all(
            re.fullmatch(r"[\w.-]+", item) for item in items
        )
        if len(items) > 1 and (is_quoted or is_listed) and not re.search(r"\betc\b", match[1]):
            return list(dict.fromkeys(item[1:-1] if is_quoted else item for item in items))
    return []


def is_code(text: str) -> bool:
    """Return whether `text` is an identifier such as v2.14.1, us-east or INV, and not a word."""
    return bool(_CODE.fullmatch(text))


def _extract_quoted(text: str) -> list[str]:
    return [item[1:-1] for item in re.findall(_QUOTED, text)]


def _split_list(text: str) -> list[str]:
    return [item for part in _SEPARATOR.split(text) if (item := part.strip(" []"))]


def _is_short_value(item: str) -> bool:
    return len(item.split()) <= _MAX_EXAMPLE_WORDS and not (
        item == "etc" or _DETERMINER.match(item)
    )
