"""Choosing between a particle's two forms, by how the word before it is read aloud."""

import re
from functools import lru_cache
from typing import Literal

# The form that follows a consonant comes first.
PAIRS = (
    "을/를 은/는 이/가 과/와 으로/로 이야/야 이고/고 이랑/랑 이나/나 이면/면"
    " 이라고/라고 이라는/라는 이에요/예요 이요/요"
).split()
_PAIR = re.compile("|".join([*PAIRS, "와/과"]))
_FINALS, _RIEUL, _HEARD = 28, 8, 40
# Acronyms and words without a vowel are spelled out: URL ends in 엘, and PDF in 에프.
_SPELLED = re.compile(r"(?:[A-Z]|(?<![A-Za-z])[b-df-hj-np-tv-xz]+)$")
_CLOSED_WORD = re.compile(r"(?:[mn]|[aeiou][mn]e|ng|ck|ook|(?<![aeiou])[aeiou](?:[bcpt]|pp))$")


@lru_cache(maxsize=4096)
def _last_sound(text: str) -> Literal["vowel", "ㄹ", "consonant"]:
    # Quotes and brackets are silent, but % is read 퍼센트.
    word = re.sub(r"[^\w%]+$", "", text)
    last = word[-1:]
    if "가" <= last <= "힣":
        final = (ord(last) - ord("가")) % _FINALS
        return "ㄹ" if final == _RIEUL else "consonant" if final else "vowel"
    if last.isdecimal():
        return "ㄹ" if last in "178" else "consonant" if last in "036" else "vowel"
    if unit := re.search(r"\d ?(?:([km]?g)|[ckm]?m)$", word):
        return "consonant" if unit[1] else "vowel"
    if _SPELLED.search(word):
        return "ㄹ" if last in "LRlr" else "consonant" if last in "MNmn" else "vowel"
    if word.endswith(("l", "le")):
        return "ㄹ"
    return "consonant" if _CLOSED_WORD.search(word.lower()) else "vowel"


def with_particles(text: str, before: str = "") -> str:
    """`text` with each pair such as 을/를 settled. `before` is what precedes it."""
    if "/" not in text:
        return text

    def settle(pair: re.Match[str]) -> str:
        closed, open_ = pair[0].replace("와/과", "과/와").split("/")
        heard = (before + text[: pair.start()])[-_HEARD:]
        # A syllable decides by itself, and is far likelier to be remembered than a whole phrase.
        sound = _last_sound(heard[-1] if "가" <= heard[-1:] <= "힣" else heard)
        return open_ if sound == "vowel" or (sound, open_) == ("ㄹ", "로") else closed

    return _PAIR.sub(settle, text)
