"""Word splitting, and the names of numbers, months, weekdays and near days."""

import re
import unicodedata

SMALL_NUMBERS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
).split()
TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
# Spelled out, because `calendar.month_name` follows the locale.
MONTHS = (
    "January February March April May June July August September October November December"
).split()
WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
DAY_OFFSETS = {"today": 0, "tonight": 0, "tomorrow": 1, "yesterday": -1}
DAY_OFFSETS |= {"오늘": 0, "내일": 1, "모레": 2, "어제": -1}
_WORD = re.compile(r"[^\W_]+")

ENGLISH_STEM_LENGTH, _KOREAN_STEM_LENGTH = 4, 2


def split_normalized_words(text: str) -> list[str]:
    """Return the words of `text`, NFKC-normalized, case-folded and without punctuation."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def split_stems(text: str) -> set[str]:
    """Return the truncated words of `text`, which lack most English suffixes and particles."""
    return {
        word[: ENGLISH_STEM_LENGTH if word.isascii() else _KOREAN_STEM_LENGTH]
        for word in split_normalized_words(text)
    }
