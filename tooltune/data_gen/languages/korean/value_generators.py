"""The built-in lists. Those written in Latin letters anyway, such as <email>, are English."""

from collections.abc import Mapping, Sequence
from datetime import time
from functools import cache, partial
from random import Random

from tooltune.data_gen.languages.english import value_generators as english
from tooltune.data_gen.languages.korean import formatting, lexicon
from tooltune.data_gen.templates import ValueGenerator

_FAKED = {
    "full_name": "name",
    "first_name": "first_name",
    "last_name": "last_name",
    "state": "province",
    "district": "city",
    "borough": "borough",
    "any_country": "country",
    "postcode": "postcode",
}
_SYLLABLES = (
    "가나다라마바사아자카타파하고노도로모보소오코토포호루무수우주쿠리미비시이지키티피"
    "레메베세에제테한솔별빛온담린람윤슬결봄늘찬샘든"
)


def _invented(rng: Random) -> str:
    """A word that the model has never seen, and so can only copy."""
    return "".join(rng.choices(_SYLLABLES, k=rng.choice([2, 2, 3, 3, 4])))


def _clock(rng: Random) -> str:
    return formatting.format_time(
        time(rng.randrange(6, 24), rng.choice([0, 0, 0, 30, 30, 10, 15, 45])), rng
    )


@cache
def get_value_generators() -> Mapping[str, Sequence[str] | ValueGenerator]:
    return {
        **english.get_value_generators(),
        **{name: partial(english.fake, method, ("ko_KR",)) for name, method in _FAKED.items()},
        **lexicon.read("values"),
        **lexicon.read("turns"),
        "invented": _invented,
        "clock": _clock,
    }
