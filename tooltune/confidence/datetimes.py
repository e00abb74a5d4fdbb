"""The dates and times that a conversation states, and the argument values that they allow.

Small models misconvert these: "5 in the afternoon" becomes 05:00, and a day and a month change
places. A part of a value that may have been computed, as from "for three nights", is not checked.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from itertools import product

from tooltune.tools.date_formats import extract_date_format, infer_date_format
from tooltune.tools.schema.traversal import Schema
from tooltune.tools.words import DAY_OFFSETS, MONTHS, SMALL_NUMBERS, WEEKDAYS

# Without ASCII, a long s would match "s", and the match would be no key of the tables.
_FLAGS = re.IGNORECASE | re.ASCII
_MONTH_NUMBERS = {name[:3].lower(): number for number, name in enumerate(MONTHS, 1)}
_MONTH = rf"(?P<month>{'|'.join(MONTHS)}|{'|'.join(_MONTH_NUMBERS)}|sept)\b\.?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b(?!:\d)", r"(?:,? (?:of )?(?P<year>\d{4})\b)?"
_DATES = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        r"(?<!\d)(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)",
        rf"\b{_DAY} (?:of )?{_MONTH}{_YEAR}",
        rf"\b{_MONTH} (?:the )?{_DAY}{_YEAR}",
        r"(?:(?P<year>\d{4})년 ?)?(?<!\d)(?P<month>\d\d?)월 ?(?P<day>\d\d?)일",
    )
]
_DAY_OFFSETS = {"day after tomorrow": 2} | DAY_OFFSETS
_NEAR_DAY = re.compile("|".join(_DAY_OFFSETS), _FLAGS)
_WEEKDAY = re.compile("|".join(WEEKDAYS), _FLAGS)
# What else may be a date, or change one, once the stated dates are removed from the text.
_OTHER_DATE = re.compile(
    r"\b(days?|nights?|weeks?|weekend|fortnight|months?|years?|quarter|eve|now|overnight"
    rf"|{'|'.join(MONTHS)}|\d+(st|nd|rd|th))\b|\d/\d|\d\.\d+\.\d|\d-\d+-\d|[일주달월년박]",
    _FLAGS,
)
# The rest of a range, as in "March 3-5", "3 to 5 March" or "2-4 pm".
_RANGE_PART = re.compile(r"\0 ?(-|–|~|to|and|through|until) ?\d|\d ?(-|–|~|to|and|until) ?\0")
_HOUR = rf"(?P<hour>\d\d?|{'|'.join(SMALL_NUMBERS[1:13])})"
_HALF = r"[ap]\.?m\b\.?|in the (?:morning|afternoon|evening)"
_TIMES = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        rf"(?<![\w:.]){_HOUR}(?:[:.](?P<minute>\d\d))? ?(?P<half>{_HALF})",
        r"(?:(?P<half>오전|오후|아침|저녁) ?)?(?<!\d)(?P<hour>\d\d?)시(?!간)"
        r"(?: ?(?P<minute>\d\d?분|반))?",
        r"(?<![\d:])(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?(?!\d)",
    )
]
_OTHER_TIME = re.compile(
    r"\b(hours?|hrs?|h|min(ute)?s?|half|quarter|past|noon|midnight|o'?clock|now|morning|afternoon"
    r"|evening|at \d+|time ?zone|utc|gmt|[ecmp][sd]t|[bijk]st|ces?t)\b"
    r"|\d[hm]\b|시간|분|정오|자정",
    _FLAGS,
)
# A date without a time is filled with the start or the end of its day.
_DAY_BOUNDS = (time(0), time(23, 59), time(23, 59, 59))
_MAX_SEARCHED_CHARACTERS = 20_000
_MAX_VALUE_COUNT = 16


class StatedDatetimes:
    """The dates and times in `text`, which was written on the date `today`, if that is known."""

    def __init__(self, text: str, today: date | None) -> None:
        self._today = today
        is_complete = len(text) <= _MAX_SEARCHED_CHARACTERS
        self._dates, rest = _extract_matches(_DATES, text if is_complete else "")
        time_matches, rest = _extract_matches(_TIMES, rest)
        self._times = [clock for match in time_matches for clock in _parse_times(match)]
        self._relative_dates = list(_resolve_relative_dates(rest, today)) if today else []
        has_range = bool(_RANGE_PART.search(rest))
        self._has_other_date = has_range or bool(
            _OTHER_DATE.search(_NEAR_DAY.sub("", rest))
            or (not today and (_NEAR_DAY.search(rest) or _WEEKDAY.search(rest)))
        )
        self._has_other_time = has_range or bool(_OTHER_TIME.search(rest))
        self.words = " ".join(match[0] for match in (*self._dates, *time_matches))
        """The text that states the dates and times."""

    def list_values(self, value: str, schema: Schema) -> list[str]:
        """Return the values that the text allows in place of `value`, in the format of `schema`.

        The result is `[value]` if the text supports it, and empty if it is no date or time of day,
        or if the text does not determine it.
        """
        # This runs for every string argument, and inferring a format is slow.
        if not any(map(str.isdecimal, value)):
            return []
        description = str(schema.get("description", ""))
        format = extract_date_format(description) or infer_date_format([value]) or ""
        has_date, has_time = "%d" in format, "%H" in format or "%I" in format
        # A field is repeated in a range, such as HH:MM-HH:MM.
        is_moment = (has_date or has_time) and not re.search(r"(%.).*\1", format)
        if not is_moment:
            return []
        moment = None
        with suppress(ValueError):
            moment = datetime.strptime(value, format) if "%Y" in format or not has_date else None
        dates, times = list(self._iterate_dates(moment)), self._times
        if moment:
            if not (self.words or self._relative_dates):
                return []
            if not dates or self._has_other_date or moment.date() in dates:
                dates = [moment.date()]
            is_day_bound = has_date and moment.time() in _DAY_BOUNDS
            if not times or self._has_other_time or is_day_bound or moment.time() in times:
                times = [moment.time()]
        elif self._has_other_date or (has_time and self._has_other_time):
            return []
        pairs = product(dates if has_date else [date.min], times if has_time else [time()])
        values = list(dict.fromkeys(datetime.combine(*pair).strftime(format) for pair in pairs))
        return values if len(values) <= _MAX_VALUE_COUNT else []

    def _iterate_dates(self, moment: datetime | None) -> Iterator[date]:
        """A date without a year takes a stated one, one near today, or that of `moment`."""
        years = {int(match["year"]) for match in self._dates if match["year"]}
        if self._today and not years:
            years = {self._today.year + offset for offset in (-1, 0, 1)}
        for match in self._dates:
            month = _MONTH_NUMBERS.get(match["month"][:3].lower()) or int(match["month"])
            possible_years = sorted(years) or ([moment.year] if moment else [])
            for year in [int(match["year"])] if match["year"] else possible_years:
                with suppress(ValueError):
                    yield date(year, month, int(match["day"]))
        yield from self._relative_dates


def _extract_matches(patterns: list[re.Pattern[str]], text: str) -> tuple[list[re.Match[str]], str]:
    """Return the matches of `patterns`, and `text` with a NUL in place of each."""
    matches: list[re.Match[str]] = []
    for pattern in patterns:
        matches += pattern.finditer(text)
        text = pattern.sub("\0", text)
    return matches, text


def _parse_times(match: re.Match[str]) -> Iterator[time]:
    """Yield the time of `match`, or both times if it does not tell the half of the day."""
    fields = {name: text.lower() for name, text in match.groupdict("").items()}
    hour_text, half = fields["hour"], fields.get("half", "")
    hour = int(hour_text) if hour_text.isdecimal() else SMALL_NUMBERS.index(hour_text)
    minute = 30 if fields["minute"] == "반" else int(fields["minute"].rstrip("분") or 0)
    hours = [hour] if hour > 12 or hour_text[0] == "0" else [hour % 12, hour % 12 + 12]
    if half and hour <= 12:
        is_morning = half[0] == "a" or half.endswith(("morning", "오전", "아침"))
        hours = [hour % 12 + (0 if is_morning else 12)]
    for hour in hours:
        with suppress(ValueError):
            yield time(hour, minute, int(fields.get("second") or 0))


def _resolve_relative_dates(text: str, today: date) -> Iterator[date]:
    for word in _NEAR_DAY.findall(text):
        yield today + timedelta(_DAY_OFFSETS[word.lower()])
    for name in _WEEKDAY.findall(text):
        index = WEEKDAYS.index(name.capitalize())
        # "Friday" may be the last one, the coming one or the one after it.
        offset = (index - today.weekday()) % 7
        yield from (today + timedelta(offset + 7 * weeks) for weeks in (-1, 0, 1))
