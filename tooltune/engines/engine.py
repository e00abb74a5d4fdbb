"""The inference engine interface: token ids in, token ids out.

`EmbeddedEngine` and `VllmEngine` implement it. Both hold a base model and one LoRA adapter, and
the `tuned` argument selects whether the adapter is applied.
"""

from collections.abc import AsyncGenerator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

CERTAIN_PROBABILITY = 0.998


@dataclass(frozen=True)
class Sampling:
    """Sampling parameters.

    A `temperature` of 0 selects greedy decoding. `top_logprobs` is the number of most probable
    tokens to report at each position, up to 20. At least `min_top_logprobs` are reported
    wherever the generated token's probability is below `CERTAIN_PROBABILITY`.
    """

    max_tokens: int
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int | None = None
    top_logprobs: int = 0
    min_top_logprobs: int = field(default=0, compare=False, repr=False)


@dataclass(frozen=True)
class TokenLogprob:
    """A generated token with its log-probability, before temperature and top-p are applied.

    The embedded engine computes it before the grammar's mask too. vLLM masks the logits first, so
    its value is conditional on the grammar, and higher where the model preferred an invalid token.

    Attributes:
        token_id: The token's id in the vocabulary.
        logprob: Its natural log-probability, at least -9999.
        top_logprobs: The id and log-probability of the `Sampling.top_logprobs` most probable
            tokens at this position, in descending order.
    """

    token_id: int
    logprob: float
    top_logprobs: tuple[tuple[int, float], ...] = ()


class GeneratedTokens(list[int]):
    """A list of generated token ids, whose `logprobs` attribute has an entry for each."""

    def __init__(self, logprobs: Iterable[TokenLogprob]) -> None:
        self.logprobs = tuple(logprobs)
        super().__init__(entry.token_id for entry in self.logprobs)


def get_logprobs(tokens: list[int]) -> tuple[TokenLogprob, ...]:
    """Return the log-probabilities of `tokens` from an engine, or () if it reports none."""
    return tokens.logprobs if isinstance(tokens, GeneratedTokens) else ()


@dataclass(frozen=True)
class Request:
    """A generation request.

    Attributes:
        prompt: The prompt's token ids.
        sampling: The sampling parameters.
        grammar: An llguidance grammar for constrained decoding, or None.
        reply_prefix: Tokens that the reply starts with. They count toward `max_tokens`, but are not
            returned. vLLM cannot start a grammar after them, so it continues without one.
    """

    prompt: list[int]
    sampling: Sampling
    grammar: str | None
    # The repr is the key of stored predictions, whose requests have no prefix.
    reply_prefix: tuple[int, ...] = field(default=(), repr=False)

    def limit_max_tokens(self, max_tokens: int) -> "Request":
        """Return a copy of this request that generates at most `max_tokens` tokens."""
        sampling = replace(self.sampling, max_tokens=min(self.sampling.max_tokens, max_tokens))
        return replace(self, sampling=sampling)


class Engine(Protocol):
    """Batch generation, streaming generation and scoring of token sequences.

    Both of tooltune's engines yield their token lists as `GeneratedTokens`.
    """

    context: int
    """The context length: the maximum number of tokens in a prompt and its reply together."""

    def complete(
        self, requests: Sequence[Request], *, tuned: bool
    ) -> Iterator[tuple[int, list[int]]]:
        """Yield the index and generated tokens of each of `requests`, in any order.

        The tokens end with a stop token unless the reply was truncated at `max_tokens`.
        """
        ...

    def stream(self, request: Request, *, tuned: bool) -> AsyncGenerator[list[int], None]:
        """Yield the tokens for `request` in chunks. Closing the generator aborts generation."""
        ...

    def compute_log_probability(self, prompt: list[int], reply: list[int], *, tuned: bool) -> float:
        """Return the summed log-probability of the tokens of `reply`, given `prompt`."""
        ...
