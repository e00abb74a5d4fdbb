"""A scripted engine whose tokens have log-probabilities, so that its replies have a confidence."""

from collections.abc import Callable
from dataclasses import dataclass

from tooltune.engines.engine import GeneratedTokens, TokenLogprob
from tooltune.formats.renderer import Renderer


@dataclass
class ScoredEngine:
    """An `Engine` whose `get_reply` maps a prompt to a text and the total surprisal of its tokens.

    `first_alternatives` are the texts and log-probabilities of the most probable first tokens.
    """

    renderer: Renderer
    get_reply: Callable[[str], tuple[str, float]]
    first_alternatives: tuple[tuple[str, float], ...] = ()
    context = 16384

    def complete(self, requests, *, tuned):
        yield from enumerate(map(self._generate_tokens, requests))

    async def stream(self, request, *, tuned):
        for entry in self._generate_tokens(request).logprobs:
            yield GeneratedTokens([entry])

    def _generate_tokens(self, request):
        text, surprisal = self.get_reply(self.renderer.decode(request.prompt))
        first_id, *other_ids = [*self._encode_text(text), self.renderer.stop_ids[0]]
        top = tuple((self._encode_text(text)[0], value) for text, value in self.first_alternatives)
        entries = [TokenLogprob(first_id, -surprisal, top[: request.sampling.min_top_logprobs])]
        entries += [TokenLogprob(token_id, 0.0) for token_id in other_ids]
        return GeneratedTokens(entries[: request.sampling.max_tokens])

    def _encode_text(self, text):
        return self.renderer.tokenizer.encode(text, add_special_tokens=False).ids
