"""Searching for a better reply than a doubtful first one, by the policy in `confidence.retry`.

The search does no I/O, so that streaming and batch generation share it. It has up to three rounds:

1. the second choices at the tokens where the model hesitated most, and stricter grammars;
2. a stricter grammar for the best candidate, if that has changed;
3. the text of a text reply, if that scores highest.
"""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace

from tooltune.confidence.calibration import DEFAULT_CALIBRATION
from tooltune.confidence.evidence import ConversationEvidence
from tooltune.confidence.features import Features
from tooltune.confidence.retry import (
    MAX_BRANCH_COUNT,
    MAX_EXTRA_TOKENS,
    MAX_LOG_CALL_PROBABILITY_FOR_TEXT,
    MIN_BRANCH_LOGPROB,
    MIN_CONFIDENCE_OVER_TEXT,
    find_more_relevant_tool,
    may_be_wrong,
)
from tooltune.engines.chat_types import ChatOutput
from tooltune.engines.engine import Request, TokenLogprob, get_logprobs
from tooltune.engines.reply_scoring import TOP_TOKEN_COUNT, ReplyScorer
from tooltune.formats.reply import Reply
from tooltune.tools.matching import ExpectedCall, calls_match
from tooltune.tools.tool import Tool

type SearchRounds = Generator[list[Request], Sequence[list[int]], None]
"""Yields the requests of each round, and is sent their generated tokens."""


@dataclass(frozen=True)
class _Retry:
    prefix: tuple[TokenLogprob, ...] = ()
    grammar: str | None = None


class ReplySearch:
    """The candidate replies to one request.

    Args:
        scorer: Parses and scores them.
        build_grammar: Returns the grammar of exactly one call to one of the given tools.
        threshold: A first reply with at least this default confidence stands.

    Attributes:
        candidates: The distinct replies so far, of which the first is the model's own choice.
    """

    def __init__(
        self, scorer: ReplyScorer, build_grammar: Callable[[Sequence[Tool]], str], threshold: float
    ) -> None:
        self.scorer, self._build_grammar, self._threshold = scorer, build_grammar, threshold
        self._chat_input = scorer.prepared.chat_input
        self.candidates: list[ChatOutput] = []

    def is_doubtful(self, features: Features | None) -> bool:
        """Return whether a first reply with `features` is retried."""
        if not (features and may_be_wrong(features)):
            return False
        return DEFAULT_CALIBRATION.compute_confidence(features) < self._threshold

    def run_rounds(self, first: ChatOutput, may_retry_as_text: bool = True) -> SearchRounds:
        """Collect the candidates, starting from the model's `first` output.

        Unless `may_retry_as_text` is true, a call can be replaced only by another call.
        """
        first = self.scorer.add_features(first)
        self.candidates = [first]
        is_mixed = bool(first.reply.calls and first.reply.content)
        if is_mixed or first.stop_sequence or not self.is_doubtful(first.features):
            return
        retries = [*self._list_branches(first), *self._list_restrictions(first)]
        yield from self._decode([*retries, *self._list_other_tools(first)])
        best_call = max(self.candidates, key=lambda c: (bool(c.reply.calls), _compute_logit(c)))
        if best_call is not first:
            restrictions = self._list_restrictions(best_call)
            yield from self._decode([retry for retry in restrictions if retry not in retries])
        if may_retry_as_text and (text := self._create_text_candidate(first)):
            self.candidates.append(text)
            if self._select_candidate() is text:
                self.candidates.pop()
                yield from self._decode([_Retry(text.logprobs)], is_text=True)

    def get_output(self) -> ChatOutput:
        """Return the best candidate, with a feature for the scores of the others."""
        best = self._select_candidate()
        if not best.features or len(self.candidates) == 1:
            return best
        odds = sum(math.exp(_compute_logit(c)) for c in self.candidates if c is not best)
        return replace(best, features=best.features | {"other_candidates": math.log1p(odds)})

    def _select_candidate(self) -> ChatOutput:
        first, best = self.candidates[0], max(self.candidates, key=_compute_logit)
        if first.reply.calls or best is first:
            return best
        confidence = DEFAULT_CALIBRATION.compute_confidence(best.features or {})
        return best if confidence > MIN_CONFIDENCE_OVER_TEXT else first

    def _decode(self, retries: Sequence[_Retry], is_text: bool = False) -> SearchRounds:
        prepared, first = self.scorer.prepared, self.candidates[0]
        base = prepared.request
        if not is_text:
            sampling = replace(base.sampling, max_tokens=prepared.max_call_tokens)
            base = replace(base, sampling=sampling)
            base = base.limit_max_tokens(first.reply_tokens + MAX_EXTRA_TOKENS)
        retries = [retry for retry in retries if len(retry.prefix) < base.sampling.max_tokens]
        if not retries:
            return
        results = yield [
            replace(
                base,
                grammar=retry.grammar or base.grammar,
                reply_prefix=tuple(entry.token_id for entry in retry.prefix),
            )
            for retry in retries
        ]
        # vLLM's log-probabilities are conditional on the grammar, which favours a stricter one.
        max_logprob = (first.features or {}).get("log_call_probability", first.logprob)
        for retry, tokens in zip(retries, results, strict=True):
            logprobs = (*retry.prefix, *get_logprobs(tokens))
            output = self.scorer.parse_tokens([entry.token_id for entry in logprobs], logprobs)
            # A call that a branch turned into text starts with a fragment of its syntax.
            if (is_text or output.reply.calls) and self._is_new_and_allowed(output):
                limit = max_logprob if retry.grammar else 0
                self.candidates.append(self.scorer.add_features(output, limit))

    def _is_new_and_allowed(self, output: ChatOutput) -> bool:
        """On vLLM a branch has no grammar, so it may not be what the request allows."""
        reply, chat_input = output.reply, self._chat_input
        if reply.error or (reply.calls and reply.content):
            return False
        if len(reply.calls) > 1 and not chat_input.parallel:
            return False
        expected = list(map(ExpectedCall.from_call, reply.calls))
        return not any(calls_match(other.reply.calls, expected) for other in self.candidates)

    def _list_branches(self, first: ChatOutput) -> list[_Retry]:
        """Return the most probable prefixes of a call that differ from `first` in one token."""
        entries = first.logprobs if first.reply.calls else first.logprobs[:1]
        alternatives = [
            (logprob - entry.logprob, index, replace(entry, token_id=token_id, logprob=logprob))
            for index, entry in enumerate(entries)
            for token_id, logprob in entry.top_logprobs[:TOP_TOKEN_COUNT]
            if token_id not in (entry.token_id, *self.scorer.renderer.stop_ids)
            and logprob > MIN_BRANCH_LOGPROB
            and (index or self.scorer.starts_call(token_id))
        ]
        alternatives.sort(key=lambda alternative: -alternative[0])
        return [_Retry((*entries[:i], entry)) for _, i, entry in alternatives[:MAX_BRANCH_COUNT]]

    def _list_restrictions(self, output: ChatOutput) -> Iterator[_Retry]:
        if len(output.reply.calls) == 1:
            [call], chat_input = output.reply.calls, self._chat_input
            tool = next(tool for tool in self.scorer.prepared.tools if tool.name == call.name)
            evidence = ConversationEvidence(chat_input.messages, chat_input.today)
            for restricted in evidence.list_restricted_tools(call, tool):
                yield _Retry(grammar=self._build_grammar([restricted]))

    def _list_other_tools(self, first: ChatOutput) -> Iterator[_Retry]:
        confidence = DEFAULT_CALIBRATION.compute_confidence(first.features or {})
        messages, tools = self._chat_input.messages, self.scorer.prepared.tools
        if len(first.reply.calls) == 1 and (
            tool := find_more_relevant_tool(first.reply.calls[0], confidence, messages, tools)
        ):
            yield _Retry(grammar=self._build_grammar([tool]))

    def _create_text_candidate(self, first: ChatOutput) -> ChatOutput | None:
        """Return the likeliest start of a text reply, whose first token determines its score."""
        # After a result, the weights of text and of a further call are not comparable.
        is_allowed = (
            self._chat_input.calls == "auto" and self._chat_input.messages[-1].role != "tool"
        )
        entry, stop_ids = first.logprobs[0], self.scorer.renderer.stop_ids
        for token_id, logprob in entry.top_logprobs if first.reply.calls and is_allowed else ():
            is_text = token_id not in stop_ids and not self.scorer.starts_call(token_id)
            if is_text and logprob > MIN_BRANCH_LOGPROB:
                start = replace(entry, token_id=token_id, logprob=logprob)
                features = self.scorer.extract_text_features(start)
                if features["log_call_probability"] < MAX_LOG_CALL_PROBABILITY_FOR_TEXT:
                    return ChatOutput(Reply("", ""), True, 0, 0, (start,), features)
        return None


def _compute_logit(output: ChatOutput) -> float:
    """The default weights rank the candidates, so that recalibrating changes no reply."""
    return DEFAULT_CALIBRATION.compute_logit(output.features or {})
