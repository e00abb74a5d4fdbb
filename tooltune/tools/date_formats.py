"""The date and time format that a parameter's description or example values prescribe."""

import re
from collections.abc import Sequence
from datetime import datetime

_DATE_FIELD = r"YYYY|YY|MMM|MM|DD|HH24|HH|SS"
_DATE_FORMAT = re.compile(
    rf"(?<![A-Z_])(?:{_DATE_FIELD})(?:(?:[-/.: T]|, |'T')?(?:{_DATE_FIELD}))+"
    r"(?:Z| AM/PM)?(?![A-Z_]|\.[A-Z])"
)
_DIRECTIVES = {
    "YYYY": "%Y",
    "YY": "%y",
    "MMM": "%b",
    "MM": "%m",
    "DD": "%d",
    "HH24": "%H",
    "HH": "%H",
    "SS": "%S",
    "AM/PM": "%p",
    "'T'": "T",
}
_EXAMPLE_DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y"),
    *("%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S"),
    *("%Y-%m-%dT%H:%M:%SZ", "%H:%M", "%H:%M:%S"),
)


def extract_date_format(description: str) -> str | None:
    """Return as a `strftime` format the pattern in `description`, such as DD/MM/YYYY, if any."""
    match = max(_DATE_FORMAT.findall(description.upper()), key=len, default=None)
    if match is None:
        return None
    pattern = re.sub(rf"{_DATE_FIELD}|AM/PM|'T'", lambda field: _DIRECTIVES[field[0]], match)
    # A lone YYYY or MMMM also matches, as two shorter fields.
    if pattern.count("%") < 2:
        return None
    # MM is the minute after an hour or before a second.
    pattern = re.sub(r"(%H\W?)%m", r"\1%M", re.sub(r"%m(?=\W?%S)", "%M", pattern))
    return pattern.replace("%H", "%I") if "%p" in pattern else pattern


def infer_date_format(examples: Sequence[str]) -> str | None:
    """Return the only common `strftime` format that all of `examples` have, if there is one."""
    formats = [
        format
        for format in _EXAMPLE_DATE_FORMATS
        if examples and all(_has_date_format(example, format) for example in examples)
    ]
    return formats[0] if len(formats) == 1 else None


def _has_date_format(text: str, format: str) -> bool:
    try:
        return datetime.strptime(text, format).strftime(format) == text
    except ValueError:
        return False
