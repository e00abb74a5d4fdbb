"""The policy for decoding a doubtful reply again.

A small model often adds an argument that nobody gave, omits one, miscopies a value or narrowly
prefers a question to a call. The right reply is then usually its second choice at one token, or its
first choice under a stricter grammar. Such candidates are decoded, and the one with the highest
default confidence is kept. Constraining every call from the start would cost a grammar compilation
per request, and would rule out correct inferences such as AAPL for Apple.
"""

import math
from collections.abc import Sequence

from tooltune.confidence.features import Features, compute_tool_relevance
from tooltune.formats.messages import Message
from tooltune.tools.tool import Call, Tool

RETRY_THRESHOLD = 0.7
"""A reply with at least this confidence stands."""
MAX_BRANCH_COUNT = 3
MIN_BRANCH_LOGPROB = math.log(0.02)
MIN_CONFIDENCE_OVER_TEXT = 0.25
"""What a call needs to replace text. A wrong call does more harm than a needless question."""
MAX_LOG_CALL_PROBABILITY_FOR_TEXT = math.log(0.7)
"""Text replaces a call only if the model was about as likely to start with either."""
MAX_EXTRA_TOKENS = 96
"""How much longer than the first reply a retried call may be. An untuned model often never ends."""
_MAX_CONFIDENCE_FOR_TOOL = 0.05
_MIN_RELEVANCE_GAP = 0.5
# A model that is surer than this has inferred its values, and not guessed them.
_MAX_LOGPROB = -0.1
_MIN_LOG_CALL_PROBABILITY = math.log(0.05)


def may_be_wrong(features: Features) -> bool:
    """Return whether the model hesitated enough over a reply with `features` to retry it."""
    if "call" in features:
        return features["logprob"] < _MAX_LOGPROB
    return features.get("log_call_probability", -math.inf) > _MIN_LOG_CALL_PROBABILITY


def find_more_relevant_tool(
    call: Call, confidence: float, messages: Sequence[Message], tools: Sequence[Tool]
) -> Tool | None:
    """Return one of `tools` that shares far more words with `messages`, if `call` is hopeless."""
    if confidence >= _MAX_CONFIDENCE_FOR_TOOL:
        return None
    # In a later turn, the last message need not name its tool.
    if sum(message.role != "system" for message in messages) > 1:
        return None
    relevance = compute_tool_relevance(messages, tools)
    best = max(tools, key=lambda tool: relevance[tool.name])
    return best if relevance[best.name] > relevance[call.name] + _MIN_RELEVANCE_GAP else None
