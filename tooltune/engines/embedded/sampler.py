"""Token sampling: greedy, temperature and top-p, with grammar-constrained decoding (llguidance)."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

import torch
from llguidance import LLMatcher, LLParserLimits, LLTokenizer

from tooltune.engines.engine import CERTAIN_PROBABILITY, TokenLogprob
from tooltune.errors import InputError, StageError
from tooltune.formats.renderer import Renderer

_MAX_CACHED_GRAMMARS = 16
# With a few dozen tools, the default lexer budget can run out in the middle of a valid reply.
_PARSER_LIMITS = LLParserLimits(initial_lexer_fuel=50_000_000, step_lexer_fuel=50_000_000)
# A lower positive temperature could round to 0 in fp32.
_MIN_TEMPERATURE = 1e-30
# As in OpenAI's API, because JSON has no infinity.
_MIN_LOGPROB = -9999.0


@dataclass
class Sampler:
    """Samples the tokens of one request.

    Attributes:
        temperature: The softmax temperature. 0 selects greedy decoding.
        top_p: The probability mass that nucleus sampling keeps.
        generator: The request's own random state, which makes it independent of the batch.
        matcher: The grammar state, or None for unconstrained decoding.
        top_logprobs: The number of most probable tokens that `compute_logprob` reports.
        min_top_logprobs: The minimum of that number for a token that is not certain.
    """

    temperature: float
    top_p: float
    generator: torch.Generator
    matcher: LLMatcher | None
    top_logprobs: int = 0
    min_top_logprobs: int = 0

    def sample_token(self, logits: torch.Tensor) -> int:
        """Sample the next token, and advance the grammar state.

        Args:
            logits: A CPU tensor of shape [vocab_size].

        Returns:
            The id of a token that the grammar allows.

        Raises:
            StageError: If the grammar matcher fails.
        """
        token = self._sample_from_logits(logits) if not self.temperature else None
        # A tuned model's greedy token is nearly always valid, and validating one token is cheaper
        # than computing the token mask.
        if token is None or (self.matcher and not self.matcher.validate_tokens([token])):
            token = self._sample_from_logits(self._apply_grammar_mask(logits))
        if self.matcher and not self.matcher.consume_token(token):
            cause = self.matcher.get_error().splitlines()[0]
            raise StageError(f"constrained decoding failed: {cause}")
        return token

    def compute_logprob(self, logits: torch.Tensor, token: int) -> TokenLogprob:
        """Return the log-probability of `token` under the unmodified `logits`."""
        logprobs = logits.log_softmax(-1)
        logprob = max(logprobs[token].item(), _MIN_LOGPROB)
        is_uncertain = logprob < math.log(CERTAIN_PROBABILITY)
        top: tuple[tuple[int, float], ...] = ()
        if top_count := max(self.top_logprobs, self.min_top_logprobs * is_uncertain):
            values, ids = logprobs.topk(top_count)
            top = tuple(zip(ids.tolist(), values.clamp(min=_MIN_LOGPROB).tolist(), strict=True))
        return TokenLogprob(token, logprob, top)

    def get_forced_tokens(self) -> list[int]:
        """Return the tokens of the text that the grammar forces next (fast-forward tokens)."""
        return self.matcher.compute_ff_tokens() if self.matcher else []

    def _apply_grammar_mask(self, logits: torch.Tensor) -> torch.Tensor:
        if self.matcher is None:
            return logits
        bias = torch.frombuffer(bytearray(self.matcher.compute_logit_bias()), dtype=torch.uint8)
        return logits.masked_fill(bias[: len(logits)] == 0, -torch.inf)

    def _sample_from_logits(self, logits: torch.Tensor) -> int:
        if not self.temperature:
            return int(logits.numpy().argmax())
        temperature = max(self.temperature, _MIN_TEMPERATURE)
        probabilities = ((logits - logits.max()) / temperature).softmax(-1)
        if self.top_p < 1:
            sorted_probabilities, sorted_tokens = probabilities.sort(descending=True)
            probabilities[sorted_tokens[1:][sorted_probabilities.cumsum(-1)[:-1] >= self.top_p]] = 0
        # Sample in vocabulary order: rounding in a different batch could change the sorted order.
        return int(torch.multinomial(probabilities, 1, generator=self.generator))


class GrammarCompiler:
    """Compiles grammars for one model's vocabulary, and caches the most recently used ones.

    Args:
        renderer: Provides the tokenizer and the stop token ids.
        vocab_size: The number of logits that the model outputs.
    """

    def __init__(self, renderer: Renderer, vocab_size: int) -> None:
        self._renderer, self._vocab_size = renderer, vocab_size
        self._compile_cached = lru_cache(_MAX_CACHED_GRAMMARS)(self._compile_grammar)
        # Built eagerly, because it holds the GIL for seconds and would later stall every caller.
        # A tokenizer that llguidance rejects can still serve requests without a grammar.
        with suppress(InputError):
            _ = self._llguidance_tokenizer

    def create_matcher(self, grammar: str) -> LLMatcher:
        """Return a new matcher in the initial state of `grammar`.

        Raises:
            InputError: If `grammar` is invalid, or llguidance does not support the tokenizer.
        """
        return self._compile_cached(grammar).deep_copy()

    @cached_property
    def _llguidance_tokenizer(self) -> LLTokenizer:
        tokenizer, stop_ids = self._renderer.tokenizer, list(self._renderer.stop_ids)
        # Some models have more logits than their tokenizer has tokens.
        vocab_size = max(self._vocab_size, tokenizer.get_vocab_size())
        try:
            return LLTokenizer(tokenizer.to_str(), n_vocab=vocab_size, eos_token=stop_ids)
        except ValueError as error:
            raise InputError(
                f"constrained decoding does not support this tokenizer ({error}); "
                "set `grammar: false`"
            ) from None

    def _compile_grammar(self, grammar: str) -> LLMatcher:
        matcher = LLMatcher(self._llguidance_tokenizer, grammar, log_level=0, limits=_PARSER_LIMITS)
        if matcher.is_error():
            cause = matcher.get_error().splitlines()[0]
            raise InputError(f"cannot compile a grammar from the tool schemas: {cause}")
        return matcher
