"""The features from which a reply's confidence is computed.

Token probabilities show where the model hesitated. A small model is also wrong without hesitating,
so the other features compare its calls with the conversation and the tool descriptions. None
depends on the call format or on particular tools, so that one set of default weights fits any run.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import islice, starmap
from typing import Any

from inflection import underscore

from tooltune.confidence.evidence import ConversationEvidence, iterate_omitted_options
from tooltune.formats.messages import Message
from tooltune.formats.renderer import ToolsetCache
from tooltune.storage.json_io import to_json
from tooltune.tools.tool import Call, Tool
from tooltune.tools.words import (
    ENGLISH_STEM_LENGTH,
    SMALL_NUMBERS,
    split_normalized_words,
    split_stems,
)

type Features = dict[str, float]
"""Feature values by name. A feature that is absent is 0."""

# Added before a logarithm, because differences between smaller values are noise.
_MIN_SURPRISAL = 0.02
_MIN_CALL_PROBABILITY = 0.005
_MIN_LOGPROB = -20.0
# A copied value that starts or ends with one of these probably includes the words around it.
_FUNCTION_WORDS = frozenset("a an the and at by for from my of to with this that it me is".split())
# A number, or a capitalized word that does not begin a sentence.
_ENTITY = re.compile(r"(?<![^\W_])\d+|(?<=[^.!?\s] )['\"]?[A-Z]\w+")
# Text that continues an identifier or a name. ASCII only, so that a Korean particle does not.
_CONTINUATION_BEFORE = re.compile(r"(\w[-./:_@]?|[/+#]|[^.!?] [A-Z]\w+ )\Z", re.ASCII)
_CONTINUATION_AFTER = re.compile(r"[-./:_@]?\w| [A-Z]\w", re.ASCII)
_MAX_CONTINUATION_LENGTH = 40
_MAX_OCCURRENCES = 20
_TOOL_STEMS_CACHE = ToolsetCache()


def extract_call_features(
    calls: Sequence[Call],
    logprob: float,
    messages: Sequence[Message],
    tools: Sequence[Tool],
    today: date | None,
) -> Features:
    """Return the features of a reply that makes valid calls.

    Args:
        calls: The calls; at least one.
        logprob: The total log-probability of the generated tokens.
        messages: The conversation before the reply.
        tools: The callable tools.
        today: The date in the prompt, if there is one.
    """
    request, tool_stems = _get_pending_request(messages), _get_tool_stems(tools)
    relevance = compute_tool_relevance(messages, tools)
    evidence, tools_by_name = ConversationEvidence(messages, today), {t.name: t for t in tools}
    calls_with_tools = [(call, tools_by_name[call.name]) for call in calls]
    values: list[str] = []
    datetime_count = 0
    for call, tool in calls_with_tools:
        for name, value in call.arguments.items():
            is_datetime = bool(evidence.list_datetime_values(value, name, tool))
            datetime_count += is_datetime
            values += [""] if is_datetime else _iterate_values(value)
    value_text = " ".join([*values, evidence.datetimes.words if datetime_count else ""])
    # Enum values and defaults are among these, and need not be copied from the conversation.
    called_stems = set().union(*(tool_stems[call.name] for call in calls))
    value_stems = split_stems(value_text)
    covered_stems = called_stems | value_stems
    copied_values = [
        value
        for value in values
        if any(map(str.isalpha, value)) and not split_stems(value) <= called_stems
    ]
    conversation = "\n".join(message.content or "" for message in messages).casefold()
    omitted = [stems for pair in calls_with_tools for *_, stems in iterate_omitted_options(*pair)]
    request_stems = split_stems(request)
    edge_words = {value.split()[index] for value in copied_values for index in (0, -1)}
    return {
        "call": 1.0,
        "surprisal": math.log(_MIN_SURPRISAL - logprob),
        "logprob": max(logprob, _MIN_LOGPROB),
        "unused_option": float(any(stems <= request_stems - value_stems for stems in omitted)),
        "misplaced_option": float(any(stems <= value_stems for stems in omitted)),
        "unused_number": float(bool(_list_numbers(request) - _list_numbers(value_text))),
        "function_word": float(not edge_words.isdisjoint(_FUNCTION_WORDS)),
        "covered_ratio": len(request_stems & value_stems) / max(len(request_stems), 1),
        "value_count": math.log1p(len(values)),
        "ungrounded_value": float(any(starmap(evidence.find_ungrounded, calls_with_tools))),
        "unmentioned_option": float(
            any(starmap(evidence.find_unmentioned_options, calls_with_tools))
        ),
        "inexact_copy": float(any(value.casefold() not in conversation for value in copied_values)),
        "partial_copy": float(any(_is_partial_copy(value, request) for value in copied_values)),
        "reused_word": float(_has_reused_word(values, request)),
        "unused_entities": math.log1p(
            len(split_stems(" ".join(_ENTITY.findall(request))) - covered_stems)
        ),
        "unused_words": math.log1p(len(request_stems - covered_stems)),
        "relevance_gap": math.log1p(
            max(relevance.values()) - max(relevance[call.name] for call in calls)
        ),
    }


def extract_text_features(
    call_probability: float, messages: Sequence[Message], tools: Sequence[Tool]
) -> Features:
    """Return the features of a decision not to call. The wording of the reply is not scored.

    Args:
        call_probability: The probability that the model gave to starting a call instead.
        messages: The conversation before the reply.
        tools: The callable tools; at least one.
    """
    if messages[-1].role == "tool":
        return {"text_after_result": 1.0, "call_probability_after_result": call_probability}
    request = _get_pending_request(messages)
    relevance = compute_tool_relevance(messages, tools)
    return {
        "text": 1.0,
        "log_call_probability": math.log(_MIN_CALL_PROBABILITY + call_probability),
        "text_relevance": math.log1p(max(relevance.values())),
        "text_entities": math.log1p(len(_ENTITY.findall(request))),
    }


def _get_pending_request(messages: Sequence[Message]) -> str:
    """Return the user's last message, and the earlier ones that the assistant asked about."""
    texts: list[str] = []
    for message in reversed(messages):
        if message.role == "user":
            texts.insert(0, message.content or "")
        elif texts and (message.calls or not (message.content or "").rstrip().endswith("?")):
            break
    return "\n".join(texts)


def _list_numbers(text: str) -> set[int]:
    """Return the integers in `text`, except 1, because "one" is often a pronoun."""
    words = re.findall(r"\d{1,18}|[a-z]+", text.lower())
    numbers = {int(word) for word in words if word.isdecimal()}
    return (numbers | {SMALL_NUMBERS.index(w) for w in words if w in SMALL_NUMBERS}) - {1}


def _get_tool_stems(tools: Sequence[Tool]) -> dict[str, set[str]]:
    """Return the stems in each tool's definition, by tool name."""

    def format_stems() -> str:
        texts = (f"{tool.name} {tool.description} {to_json(tool.parameters)}" for tool in tools)
        # `underscore` separates the words of camelCase names.
        return "\n".join(" ".join(split_stems(underscore(text))) for text in texts)

    lines = _TOOL_STEMS_CACHE.get_or_compute(tools, format_stems).split("\n")
    return {tool.name: set(line.split()) for tool, line in zip(tools, lines, strict=True)}


def compute_tool_relevance(messages: Sequence[Message], tools: Sequence[Tool]) -> dict[str, float]:
    """Give each tool a point for each stem of the last request, divided if others have it too."""
    request, tool_stems = _get_pending_request(messages), _get_tool_stems(tools)
    # A shorter English word is mostly a function word.
    stems = {
        stem
        for stem in split_stems(request)
        if len(stem) == ENGLISH_STEM_LENGTH or not stem.isascii()
    }
    matches = {name: stems & own_stems for name, own_stems in tool_stems.items()}
    counts = Counter(stem for matched in matches.values() for stem in matched)
    return {
        name: math.fsum(1 / counts[stem] for stem in matched) for name, matched in matches.items()
    }


def _iterate_values(value: Any) -> Iterator[str]:
    """Yield the text of each scalar in `value`, or an empty string for a boolean."""
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _iterate_values(child)
    elif value is not None:
        yield "" if isinstance(value, bool) else str(value)


def _is_partial_copy(value: str, request: str) -> bool:
    """Return whether `request` has `value`, but only inside a longer identifier or name."""
    matches = list(islice(re.finditer(re.escape(value), request, re.I), _MAX_OCCURRENCES))
    return bool(matches) and all(
        _CONTINUATION_BEFORE.search(
            request, match.start() - _MAX_CONTINUATION_LENGTH, match.start()
        )
        or _CONTINUATION_AFTER.match(request, match.end())
        for match in matches
    )


def _has_reused_word(values: Sequence[str], request: str) -> bool:
    """Return whether a word that `request` has once is in several `values`."""
    request_counts = Counter(split_normalized_words(request))
    value_counts = Counter(word for value in values for word in set(split_normalized_words(value)))
    return any(count > 1 and request_counts[word] == 1 for word, count in value_counts.items())
