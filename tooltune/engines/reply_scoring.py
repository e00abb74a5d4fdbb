"""Computing the confidence features of generated replies."""

import math
from dataclasses import dataclass, replace

from tooltune.confidence.calibration import Calibration
from tooltune.confidence.features import Features, extract_call_features, extract_text_features
from tooltune.engines.chat_types import ChatOutput, PreparedRequest
from tooltune.engines.engine import TokenLogprob
from tooltune.formats.call_format import CallFormat
from tooltune.formats.parser import parse
from tooltune.formats.renderer import Renderer

TOP_TOKEN_COUNT = 5
"""The number of most probable tokens that are considered at an uncertain position."""
_CONTENT_ONLY = CallFormat("content", syntax=None)


@dataclass(frozen=True)
class ReplyScorer:
    """Parses and scores the replies to `prepared`, which `renderer` decodes, in `call_format`."""

    prepared: PreparedRequest
    renderer: Renderer
    call_format: CallFormat

    @property
    def reply_format(self) -> CallFormat:
        """The format to parse. A reply under a content grammar has no calls."""
        return _CONTENT_ONLY if self.prepared.chat_input.content_grammar else self.call_format

    def parse_tokens(self, tokens: list[int], logprobs: tuple[TokenLogprob, ...]) -> ChatOutput:
        """Return the output, without features, for `tokens` and their `logprobs`."""
        has_stop_token = bool(tokens) and tokens[-1] in self.renderer.stop_ids
        text = self.renderer.decode(tokens[:-1] if has_stop_token else tokens)
        reply = parse(text, format=self.reply_format, tools=self.prepared.tools)
        prompt_tokens = len(self.prepared.request.prompt)
        return ChatOutput(reply, not has_stop_token, prompt_tokens, len(tokens), logprobs)

    def add_features(self, output: ChatOutput, max_logprob: float = 0) -> ChatOutput:
        """Return `output` with its features, if it can have any, up to `max_logprob`."""
        reply, chat_input, tools = output.reply, self.prepared.chat_input, self.prepared.tools
        if reply.error or not (output.logprobs and tools):
            return output
        if not reply.calls:
            return replace(output, features=self.extract_text_features(output.logprobs[0]))
        logprob = min(output.logprob, max_logprob)
        messages, today = chat_input.messages, chat_input.today
        features = extract_call_features(reply.calls, logprob, messages, tools, today)
        return replace(output, features=features)

    def extract_text_features(self, first_token: TokenLogprob) -> Features:
        """Return the features of any text reply that starts with `first_token`."""
        if self.call_format.syntax:
            alternatives = first_token.top_logprobs[:TOP_TOKEN_COUNT]
            probability = sum(math.exp(p) for token, p in alternatives if self.starts_call(token))
        else:
            # An upper bound, because it is not known which tokens start a call.
            probability = 1 - math.exp(first_token.logprob)
        messages = self.prepared.chat_input.messages
        return extract_text_features(probability, messages, self.prepared.tools)

    def starts_call(self, token_id: int) -> bool:
        """Return whether `token_id`, as the first token of a reply, is the start of a call."""
        syntax, text = self.call_format.syntax, self.renderer.decode([token_id]).lstrip()
        assert syntax
        return bool(text) and any(
            (prefix + syntax.opening(tool.name)).lstrip().startswith(text)
            for prefix, _ in (syntax.around_one, syntax.around_many)
            for tool in self.prepared.tools
        )

    def add_confidence(self, output: ChatOutput, calibration: Calibration) -> ChatOutput:
        """Return `output` with a confidence from `calibration`, and the requested `logprobs`."""
        if not output.logprobs:
            return output
        if output.features:
            confidence = calibration.compute_confidence(output.features)
        else:
            # Confidence is about calls, so it is 1 if none was possible.
            confidence = 0.0 if output.reply.error else 1.0
        top_count = self.prepared.chat_input.sampling.top_logprobs
        logprobs = tuple(
            TokenLogprob(entry.token_id, entry.logprob, entry.top_logprobs[:top_count])
            for entry in output.logprobs
        )
        reply = replace(output.reply, confidence=confidence)
        return replace(output, reply=reply, logprobs=logprobs)
