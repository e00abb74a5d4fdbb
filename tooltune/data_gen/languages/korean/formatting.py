"""Numbers, dates, lists and results, as people type them in Korean."""

import datetime
from collections.abc import Mapping, Sequence
from functools import lru_cache
from random import Random

from tooltune.data_gen.languages.english.words import name_words
from tooltune.data_gen.languages.korean import lexicon
from tooltune.data_gen.languages.korean.nouns import translated
from tooltune.data_gen.languages.korean.particles import with_particles

_ONES = ["", *"한 두 세 네 다섯 여섯 일곱 여덟 아홉".split()]
_TENS = ["", *"열 스물 서른 마흔 쉰 예순 일흔 여든 아흔".split()]
_NEAR_DAYS = {-2: "그저께 그제", -1: "어제", 0: "오늘", 1: "내일", 2: "모레 내일모레"}
_SPANS = {2: "이틀", 3: "사흘", 7: "일주일", 10: "열흘", 14: "2주", 21: "3주"}
_WEEKS = {-1: "지난주", 0: "이번 주", 1: "다음 주", 2: "다다음 주"}
_MONTHS = {-1: "지난달", 0: "이번 달", 1: "다음 달"}
_YEARS = {-1: "작년", 0: "올해", 1: "내년"}
# Each part of the day, by the hour that it ends before.
_DAY_PARTS = {
    6: "새벽",
    10: "아침",
    12: "오전",
    13: "낮",
    18: "오후",
    21: "저녁",
    24: "밤",
}


def counting_word(whole: int) -> str:
    """The native numeral that goes before a counter, for 1 to 99."""
    return "스무" if whole == 20 else _TENS[whole // 10] + _ONES[whole % 10]


def format_number(value: float, rng: Random) -> str:
    if not isinstance(value, int) or value < 1000 or (value < 10_000 and value % 1000):
        return str(value)
    if value % 100 or rng.random() < (0.3 if value < 10**6 else 0.1):
        return rng.choice([str(value), f"{value:,}"])
    groups = ((value // 10**8, "억"), (value // 10**4 % 10**4, "만"), (value % 10**4, ""))
    words = " ".join(
        f"{count if count % 1000 else f'{count // 1000}천'}{name}"
        for count, name in groups
        if count
    )
    # 만 and 천 need no 1 before them, but 억 does.
    return words[1:] if words.startswith(("1만", "1천")) and rng.random() < 0.6 else words


def format_date(day: datetime.date, today: datetime.date | None, rng: Random) -> str:
    short = f"{day.month}월 {day.day}일"
    ways = [f"{day.year}년 {short}"] * 3 + [day.isoformat()]
    if not today:
        return rng.choice(ways)
    ahead = (day - today).days
    if ahead in _NEAR_DAYS:
        ways += _NEAR_DAYS[ahead].split() * 30
    # A week runs from Monday to Sunday.
    if week := _WEEKS.get((ahead + today.weekday()) // 7):
        ways += [f"{week} {'월화수목금토일'[day.weekday()]}요일"] * (2 if abs(ahead) < 2 else 16)
    if 1 < abs(ahead) <= 21:
        spans = f"{abs(ahead)}일", _SPANS.get(abs(ahead), f"{abs(ahead)}일")
        sides = ("뒤", "후") if ahead > 0 else ("전",)
        ways += [f"{span} {side}" for span in spans for side in sides] * 2
    if month := _MONTHS.get((day.year - today.year) * 12 + day.month - today.month):
        ways += [f"{month} {day.day}일"] * 2
    if year := _YEARS.get(day.year - today.year):
        ways.append(f"{year} {short}")
    if 0 <= ahead < 100:
        ways += [short] * 6
    return rng.choice(ways)


def format_time(clock: datetime.time, rng: Random) -> str:
    hour = clock.hour % 12 or 12
    part = next(name for end, name in _DAY_PARTS.items() if clock.hour < end)
    if hour != 12 and rng.random() < 0.6:
        part = "오전" if clock.hour < 12 else "오후"
    minutes = f" {clock.minute}분" if clock.minute else ""
    spoken = " 반" if clock.minute == 30 and rng.random() < 0.6 else minutes
    ways = [f"{part} {hour}시{spoken}"] * 4 + [f"{part} {counting_word(hour)} 시{spoken}"] * 2
    # A bare 2시 is taken for the afternoon.
    bare = [] if 0 < clock.hour < 8 else [f"{clock.hour}시{minutes}"]
    return rng.choice([*ways, *bare, f"{clock:%H:%M}"])


def format_list(items: Sequence[str]) -> str:
    if len(items) == 2:
        return f"{items[0]}{with_particles('과/와', items[0])} {items[1]}"
    return ", ".join(items)


@lru_cache(maxsize=1024)
def _label(key: str) -> str:
    return translated(" ".join(name_words(key)) or key)


def format_result(fields: Mapping[str, object]) -> str:
    labels = lexicon.read("words")["result_fields"]
    topics = (with_particles(f"{labels.get(key) or _label(key)}은/는") for key in fields)
    facts = (f"{topic} {value}" for topic, value in zip(topics, fields.values(), strict=True))
    return f"확인해 보니 {', '.join(facts)}입니다."
