"""Prompt lookup: the last words of a prompt, from which most argument values are copied."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from tokenizers import Tokenizer

_MAX_SEARCHED_TOKENS = 400
_MAX_CANDIDATES = 48
_MAX_COPY_CHARACTERS = 120
_TOKENIZER_CACHE_SIZE = 8192


class CachedTokenizer:
    """A tokenizer with LRU caches for short inputs.

    Attributes:
        tokenizer: The underlying tokenizer.
        stop_ids: The token ids that end a turn.
        decode_token: Returns the text of one token id.
        encode_text: Returns the token ids of a string, without special tokens.
    """

    def __init__(self, tokenizer: Tokenizer, stop_ids: Collection[int]) -> None:
        self.tokenizer, self.stop_ids = tokenizer, stop_ids
        self.decode_token = lru_cache(_TOKENIZER_CACHE_SIZE)(
            lambda token: str(tokenizer.decode([token]))
        )
        self.encode_text = lru_cache(_TOKENIZER_CACHE_SIZE)(
            lambda text: tuple(tokenizer.encode(text, add_special_tokens=False).ids)
        )


@dataclass(frozen=True)
class CopyCandidate:
    """A position in the prompt at which a copied argument value may start.

    Attributes:
        word: The word at that position.
        previous_word: The word before it in the same turn, or "".
        turn_offset: 0 for the last turn, 1 for the turn before it, and so on.
        continuation: The turn's text from `word` onward. It is stored as text, because it
            tokenizes differently after an opening quote than in the prompt.
    """

    word: str
    previous_word: str
    turn_offset: int
    continuation: str


def get_copy_candidates(prompt: list[int], tokenizer: CachedTokenizer) -> list[CopyCandidate]:
    """Decode the end of `prompt` with `tokenizer`, and return a candidate per word, last first."""
    segments = groupby(prompt[-_MAX_SEARCHED_TOKENS:], tokenizer.stop_ids.__contains__)
    turns = [list(tokens) for is_stop, tokens in segments if not is_stop]
    candidates: list[CopyCandidate] = []
    # The last segment is only the generation prompt.
    for turn_offset, turn in enumerate(reversed(turns[:-1])):
        text = tokenizer.tokenizer.decode(turn)
        matches = list(re.finditer(r"\w+", text))
        for index in reversed(range(len(matches))):
            start = matches[index].start()
            candidates.append(
                CopyCandidate(
                    word=matches[index][0][:_MAX_COPY_CHARACTERS],
                    previous_word=matches[index - 1][0] if index else "",
                    turn_offset=turn_offset,
                    continuation=text[start : start + _MAX_COPY_CHARACTERS],
                )
            )
            if len(candidates) == _MAX_CANDIDATES:
                return candidates
    return candidates


def get_word_shape(text: str) -> str:
    """Return the classes of the first two characters of `text`: " Paris" is " A", "9:30" "0:"."""
    classes = (
        "0" if char.isdigit() else "A" if char.isupper() else "a" if char.isalpha() else char
        for char in text[:2]
    )
    return "".join(classes)
