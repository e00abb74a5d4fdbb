"""The draft proposer for speculative decoding, which builds a tree of draft tokens.

Candidate tokens have four sources:

- an n-gram model of earlier completions, for tool names, argument names and punctuation;
- the last words of the conversation, for argument values;
- the token that last followed the same bigram in this request, for names from the tool listing and
  quotes from tool results;
- the grammar, for text that it forces.

A logistic regression weights the candidates. It trains online on the sampled tokens, so a new
engine gets faster over its first few dozen requests. A rejected draft token costs time but does
not change the output.
"""

import heapq
import re
from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property
from itertools import count, pairwise
from typing import NamedTuple

from tooltune.engines.embedded.speculative.models import NgramModel, OnlineLogisticRegression
from tooltune.engines.embedded.speculative.prompt_lookup import (
    CachedTokenizer,
    CopyCandidate,
    get_copy_candidates,
    get_word_shape,
)

# Placeholder token ids. In the n-gram history, one `_COPIED_VALUE` replaces an entire copied value,
# so the n-grams of a call's syntax do not depend on its argument values.
_START_OF_COMPLETION, _COPIED_VALUE = -1, -2
_NGRAM_CONTEXT_LENGTHS = (12, 6, 4, 3, 2, 1)
_VALUE_START_PATTERN = re.compile(r"""[=:] ?\[?["']?$""")
_MAX_BIGRAM_LOOKUP_TOKENS = 4096
_MIN_PROBABILITY = 0.01
_FORCED_TOKEN_PRIOR = 20
_PROBABILITY_BUCKET_COUNT = 8


class _CopyState(NamedTuple):
    """A value that is being copied from the prompt."""

    source: CopyCandidate
    token_count: int


class _TokenCandidate(NamedTuple):
    token: int | None
    """None represents all tokens that no source proposed."""
    prior: float
    features: tuple[Hashable, ...]
    copy_state: _CopyState | None = None


class DraftProposer:
    """The statistics learned from one model's completions, shared by all of its requests.

    Args:
        tokenizer: The model's tokenizer.
    """

    def __init__(self, tokenizer: CachedTokenizer) -> None:
        self.tokenizer = tokenizer
        self.ngram_model = NgramModel()
        self.scorer = OnlineLogisticRegression()

    def create_root(self, prompt: list[int]) -> "DraftNode":
        """Return the draft node of the empty completion of `prompt`."""
        suffix = prompt[-_MAX_BIGRAM_LOOKUP_TOKENS:]
        next_token_by_bigram: dict[tuple[int, ...], int] = dict(
            zip(pairwise(suffix), suffix[2:], strict=False)
        )
        copy_candidates = get_copy_candidates(prompt, self.tokenizer)
        context = _DraftContext(self, copy_candidates, next_token_by_bigram)
        return DraftNode(context, tuple(prompt[-2:]), (_START_OF_COMPLETION,), None, frozenset())


class _DraftContext(NamedTuple):
    """The state that all draft nodes of one request share."""

    proposer: DraftProposer
    copy_candidates: list[CopyCandidate]
    next_token_by_bigram: dict[tuple[int, ...], int]
    """The token that most recently followed each bigram, in the prompt or the completion."""


class DraftNode:
    """A node of the draft tree: a partial completion that ends in a sampled or a draft token.

    Args:
        context: The request's shared state.
        last_bigram: The last two token ids.
        history: The last tokens of the completion, with copied values replaced by a placeholder.
        copy_state: The value that is being copied, if any.
        copied_words: The text of the tokens that were copied so far.
    """

    def __init__(
        self,
        context: _DraftContext,
        last_bigram: tuple[int, ...],
        history: tuple[int, ...],
        copy_state: _CopyState | None,
        copied_words: frozenset[str],
    ) -> None:
        self._context, self._proposer = context, context.proposer
        self._last_bigram, self._history = last_bigram, history
        self._copy_state, self._copied_words = copy_state, copied_words
        self._forced_tokens: list[int] = []
        self._children: dict[int, DraftNode] = {}

    def set_forced_tokens(self, tokens: list[int]) -> None:
        """Set the `tokens` that the grammar forces next. Call it before any other method."""
        self._forced_tokens = tokens

    def get_token_probabilities(self) -> dict[int, float]:
        """Return the estimated probability of each candidate for the next token.

        Stop tokens are omitted, because the logits after them are never needed.
        """
        stop_ids = self._proposer.tokenizer.stop_ids
        probabilities: dict[int, float] = {}
        for candidate, probability in self._scored_candidates:
            token = candidate.token
            if token is not None and token not in stop_ids:
                probabilities[token] = probabilities.get(token, 0) + probability
        return probabilities

    def get_child(self, token: int) -> "DraftNode":
        """Return the node that extends this one by `token`, creating it on first use."""
        if token not in self._children:
            copies = [
                (probability, candidate.copy_state)
                for candidate, probability in self._scored_candidates
                if candidate.token == token and candidate.copy_state
            ]
            copy_state = max(copies, key=lambda copy: copy[0])[1] if copies else None
            history, copied_words = self._history, self._copied_words
            if copy_state:
                copied_words |= {self._proposer.tokenizer.decode_token(token).strip()}
            if not copy_state or copy_state.token_count == 1:
                history = (*history, _COPIED_VALUE if copy_state else token)
                history = history[-_NGRAM_CONTEXT_LENGTHS[0] :]
            last_bigram = self._last_bigram[-1], token
            child = DraftNode(self._context, last_bigram, history, copy_state, copied_words)
            if self._forced_tokens[:1] == [token]:
                child.set_forced_tokens(self._forced_tokens[1:])
            self._children[token] = child
        return self._children[token]

    def accept_token(self, token: int) -> "DraftNode":
        """Train the proposer on `token`, which the model sampled, and return its child node."""
        child, scored = self.get_child(token), self._scored_candidates
        label = token if any(candidate.token == token for candidate, _ in scored) else None
        # Several candidates may propose the same token. They share the target probability of 1.
        label_mass = sum(
            probability for candidate, probability in scored if candidate.token == label
        )
        residuals = (
            (candidate, probability / label_mass * (candidate.token == label) - probability)
            for candidate, probability in scored
        )
        self._proposer.scorer.update_weights(
            (candidate.features, residual)
            for candidate, residual in residuals
            if abs(residual) > _MIN_PROBABILITY
        )
        self._context.next_token_by_bigram[self._last_bigram] = token
        if not child._copy_state:
            self._proposer.ngram_model.add_token(self._get_ngram_contexts(), token)
        return child

    def _get_ngram_contexts(self) -> list[tuple[int, ...]]:
        return [self._history[-length:] for length in _NGRAM_CONTEXT_LENGTHS]

    @cached_property
    def _scored_candidates(self) -> list[tuple[_TokenCandidate, float]]:
        """The candidates for the next token, with probabilities that sum to 1."""
        candidates = [
            *self._propose_from_ngrams(),
            *self._propose_forced_token(),
            *self._propose_copy_continuation(),
            *self._propose_copy_starts(),
        ]
        compute_score = self._proposer.scorer.compute_score
        scores = [candidate.prior * compute_score(candidate.features) for candidate in candidates]
        total = sum(scores)
        return [
            (candidate, score / total) for candidate, score in zip(candidates, scores, strict=True)
        ]

    def _propose_from_ngrams(self) -> Iterator[_TokenCandidate]:
        is_copying = bool(self._copy_state)
        estimates = self._proposer.ngram_model.get_probabilities(self._get_ngram_contexts())
        probabilities = {
            token: probability
            for token, probability in estimates.items()
            if probability > _MIN_PROBABILITY
        }
        for token, probability in probabilities.items():
            bucket = int(probability * _PROBABILITY_BUCKET_COUNT)
            features = ("ngram", bucket), ("repeated", token in self._history)
            yield _TokenCandidate(token, probability, features)
        unknown_mass = max(1 - sum(probabilities.values()), _MIN_PROBABILITY)
        bucket = int(unknown_mass * _PROBABILITY_BUCKET_COUNT)
        yield _TokenCandidate(
            None, unknown_mass, (("unknown", is_copying), ("unknown_mass", bucket))
        )
        next_token = self._context.next_token_by_bigram.get(self._last_bigram)
        if next_token is not None:
            yield _TokenCandidate(
                next_token, unknown_mass, ("bigram", ("bigram", bucket, is_copying))
            )

    def _propose_forced_token(self) -> Iterator[_TokenCandidate]:
        if self._forced_tokens:
            yield _TokenCandidate(self._forced_tokens[0], _FORCED_TOKEN_PRIOR, ("forced",))

    def _propose_copy_continuation(self) -> Iterator[_TokenCandidate]:
        if not self._copy_state:
            return
        tokenizer, (source, token_count) = self._proposer.tokenizer, self._copy_state
        # The tokens before a value identify its argument.
        argument_context = self._history[-3:]
        for token in tokenizer.encode_text(source.continuation)[token_count : token_count + 1]:
            shape = get_word_shape(tokenizer.decode_token(token))
            features = (
                "continue",
                ("continue", shape),
                ("continue", token),
                ("continue", argument_context),
                ("continue", argument_context, shape),
                ("continue", get_word_shape(source.word), shape),
                ("continue_after", self._last_bigram[-1]),
            )
            yield _TokenCandidate(token, 1, features, _CopyState(source, token_count + 1))

    def _propose_copy_starts(self) -> Iterator[_TokenCandidate]:
        tokenizer, sources = self._proposer.tokenizer, self._context.copy_candidates
        if self._copy_state:
            return
        if not _VALUE_START_PATTERN.search("".join(map(tokenizer.decode_token, self._last_bigram))):
            return
        argument_context = self._history[-2:]
        for source in sources:
            shape = get_word_shape(source.word)
            features = (
                ("argument", argument_context),
                ("turn_offset", source.turn_offset),
                ("already_copied", source.word in self._copied_words),
                ("shape", get_word_shape(source.previous_word), shape),
                ("shape", argument_context, shape),
                ("word", source.word),
                ("word", argument_context, source.word),
                ("previous_word", source.previous_word),
                ("previous_word", argument_context, source.previous_word),
            )
            for token in tokenizer.encode_text(source.word)[:1]:
                yield _TokenCandidate(token, 2 / len(sources), features, _CopyState(source, 1))


def select_draft_tokens(
    max_depths: Mapping[DraftNode, int], step_overhead_tokens: int
) -> Iterator[tuple[DraftNode, int]]:
    """Select the draft tokens that raise a forward pass's expected throughput.

    A draft token is selected if its acceptance probability exceeds the pass's expected output
    tokens per unit of cost. That threshold is low for a single request and rises with batch size.
    In a full batch on a CPU it is close to 1, and speculation nearly stops.

    Args:
        max_depths: The current node of each request, with the maximum depth of its draft tree.
        step_overhead_tokens: The fixed cost of a forward pass, in units of the cost of one token.

    Yields:
        A parent node and a draft token, in order of decreasing acceptance probability.
    """
    expected_tokens, cost = float(len(max_depths)), step_overhead_tokens + len(max_depths)
    # Entries are (-acceptance probability, tie breaker, parent, token, remaining depth).
    heap: list[tuple[float, int, DraftNode, int, int]] = []
    tie_breakers = count()

    def push_children(node: DraftNode, node_probability: float, depth: int) -> None:
        if depth:
            for token, token_probability in node.get_token_probabilities().items():
                probability = node_probability * token_probability
                if probability * cost > expected_tokens:
                    heapq.heappush(heap, (-probability, next(tie_breakers), node, token, depth - 1))

    for node, depth in max_depths.items():
        push_children(node, 1, depth)
    while heap and -heap[0][0] * cost > expected_tokens:
        negated_probability, _, node, token, depth = heapq.heappop(heap)
        yield node, token
        expected_tokens, cost = expected_tokens - negated_probability, cost + 1
        push_children(node.get_child(token), -negated_probability, depth)
