"""The online models that score draft tokens. Each has a fixed maximum size, with LRU eviction."""

import math
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Sequence

_MAX_ENTRIES = 20_000
_MAX_TOKENS_PER_CONTEXT = 12


class NgramModel:
    """An n-gram model with Witten-Bell interpolation, updated online."""

    def __init__(self) -> None:
        self._counts: OrderedDict[Hashable, dict[int, int]] = OrderedDict()

    def add_token(self, contexts: Iterable[Hashable], token: int) -> None:
        """Count one occurrence of `token` after each of `contexts`."""
        for context in contexts:
            counts = _get_or_insert(self._counts, context, {})
            if token not in counts and len(counts) == _MAX_TOKENS_PER_CONTEXT:
                del counts[min(counts, key=counts.__getitem__)]
            counts[token] = counts.get(token, 0) + 1

    def get_probabilities(self, contexts: Iterable[Hashable]) -> dict[int, float]:
        """Return next-token probabilities for `contexts`, which go from longest to shortest.

        Each context reserves some probability mass for the next, so the total is less than 1.
        """
        probabilities: dict[int, float] = {}
        backoff_weight = 1.0
        for context in contexts:
            if counts := self._counts.get(context):
                backoff_weight /= sum(counts.values()) + len(counts)
                for token, count in counts.items():
                    probabilities[token] = probabilities.get(token, 0) + backoff_weight * count
                backoff_weight *= len(counts)
        return probabilities


class OnlineLogisticRegression:
    """Multinomial logistic regression over sparse binary features, trained with AdaGrad."""

    def __init__(self) -> None:
        # For each feature: [weight, sum of squared gradients].
        self._parameters: OrderedDict[Hashable, list[float]] = OrderedDict()

    def compute_score(self, features: Iterable[Hashable]) -> float:
        """Return the unnormalized probability, exp(logit), of a candidate with `features`."""
        logit = sum([entry[0] for entry in map(self._parameters.get, features) if entry])
        return math.exp(max(-30, min(logit, 30)))

    def update_weights(self, residuals: Iterable[tuple[Sequence[Hashable], float]]) -> None:
        """Take one AdaGrad step.

        Args:
            residuals: For each candidate, its features and its target minus predicted probability.
        """
        gradients: dict[Hashable, float] = {}
        for features, residual in residuals:
            for feature in features:
                gradients[feature] = gradients.get(feature, 0) + residual
        for feature, gradient in gradients.items():
            entry = _get_or_insert(self._parameters, feature, [0.0, 1.0])
            entry[1] += gradient * gradient
            entry[0] += gradient / math.sqrt(entry[1])


def _get_or_insert[T](table: OrderedDict[Hashable, T], key: Hashable, default: T) -> T:
    """Like `setdefault`, but evict the least recently used entry if the table is full."""
    entry = table.setdefault(key, default)
    table.move_to_end(key)
    if len(table) > _MAX_ENTRIES:
        table.popitem(last=False)
    return entry
