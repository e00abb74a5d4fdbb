"""The scheduler: continuous batching with chunked prefill and speculative decoding.

Requests join and leave the batch between forward passes, first come, first served. Each step:

1. schedules uncomputed tokens (prefill and decode alike) up to the token budget, skipping those
   that are in the prefix cache;
2. spends the remaining budget on a tree of draft tokens;
3. runs one forward pass;
4. samples from the logits, and continues for as long as the sampled token was a draft token.

Every token is sampled from the model's own logits, so neither draft tokens nor other requests
change a greedy or seeded completion, except through rounding, which depends on the batch shape.
In bf16 that can flip a near tie.

A forward pass runs either the base or the tuned model, and the two alternate. When the KV cache is
full, the newest requests are preempted and later recomputed.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import torch

from tooltune.engines.embedded.kv_cache import KVCache, KVCacheAttention, ScheduledToken
from tooltune.engines.embedded.model_runner import ModelRunner
from tooltune.engines.embedded.prefix_cache import PrefixCache, get_root_slot
from tooltune.engines.embedded.sampler import Sampler
from tooltune.engines.embedded.speculative.prompt_lookup import CachedTokenizer
from tooltune.engines.embedded.speculative.proposer import (
    DraftNode,
    DraftProposer,
    select_draft_tokens,
)
from tooltune.engines.engine import GeneratedTokens

MAX_NUM_SEQS = 128
"""The maximum number of requests in a batch. Further requests wait in the queue."""
# Tokens of finished requests that stay in the prefix cache: tool listings and recent conversations.
_MAX_IDLE_SLOTS = 8192


@dataclass(frozen=True)
class SchedulerConfig:
    """The token budget and the cost model of a forward pass.

    Attributes:
        max_num_batched_tokens: The maximum number of tokens in one forward pass, which bounds its
            memory and the latency that it adds to other requests. Longer prompts are chunked.
        step_overhead_tokens: The fixed cost of a forward pass, in units of the cost of one token.
            A higher value selects more draft tokens, and 0 disables speculative decoding.
    """

    max_num_batched_tokens: int
    step_overhead_tokens: int

    @classmethod
    def for_device(cls, device: torch.device) -> "SchedulerConfig":
        """Return the defaults for `device`. The accelerator's overhead is an estimate."""
        if device.type == "cpu":
            return cls(max_num_batched_tokens=256, step_overhead_tokens=14)
        return cls(max_num_batched_tokens=1024, step_overhead_tokens=64)


@dataclass(frozen=True)
class RequestOutput:
    """The `tokens` that one step generated for a request, and whether it is now `finished`."""

    tokens: GeneratedTokens
    finished: bool


type OutputCallback = Callable[[RequestOutput | Exception], None]


@dataclass(eq=False)
class GenerationRequest:
    """A validated request, as the scheduler receives it.

    Attributes:
        prompt: The prompt's token ids.
        max_tokens: The maximum number of tokens to generate.
        sampler: Holds the sampling parameters, the random state and the grammar state.
        tuned: Whether to enable the adapter.
        on_output: Called on the engine thread with each output, or with the error.
        reply_prefix_length: The number of last tokens in `prompt` that are the start of the reply.
        finished: Any thread may set this to abort the request before the next forward pass.
    """

    prompt: list[int]
    max_tokens: int
    sampler: Sampler
    tuned: bool
    on_output: OutputCallback
    reply_prefix_length: int = 0
    finished: bool = False


@dataclass(eq=False)
class _SequenceState:
    request: GenerationRequest
    tokens: list[int]
    """The prompt, followed by the tokens generated so far."""
    draft_node: DraftNode
    slots: list[int] = field(default_factory=list)
    """The acquired KV cache slots, one for each computed token."""

    @property
    def uncomputed_token_count(self) -> int:
        return len(self.tokens) - len(self.slots)

    @property
    def remaining_token_count(self) -> int:
        return len(self.request.prompt) + self.request.max_tokens - len(self.tokens)


@dataclass
class _Batch:
    """The input of one forward pass."""

    tokens: dict[int, tuple[int, ScheduledToken]] = field(default_factory=dict)
    """Each token with its request's queue index. Keyed by slot, to compute shared tokens once."""
    logit_slots: dict[DraftNode, int] = field(default_factory=dict)
    """For each draft node, the slot whose logits predict the next token."""
    draft_slots: list[int] = field(default_factory=list)
    new_draft_slots: list[int] = field(default_factory=list)
    """The draft slots that were not cached before. They are evicted if their token is rejected."""


class Scheduler:
    """Generates tokens for a continuous batch of requests. Not thread-safe.

    Args:
        model_runner: Runs the forward pass.
        tokenizer: Provides the stop token ids, and text for the draft proposers.
        capacity: The number of KV cache slots. No request may have more tokens than this.
        config: The token budget and cost model.
    """

    def __init__(
        self,
        model_runner: ModelRunner,
        tokenizer: CachedTokenizer,
        capacity: int,
        config: SchedulerConfig,
    ) -> None:
        self._model_runner, self._stop_ids = model_runner, tokenizer.stop_ids
        self._proposers = {tuned: DraftProposer(tokenizer) for tuned in (False, True)}
        self._capacity, self._config = capacity, config
        self._queue: list[_SequenceState] = []
        self._tuned = False
        self._reset_caches()

    @property
    def has_unfinished_requests(self) -> bool:
        """Whether `step` has work to do."""
        return bool(self._queue)

    def add_request(self, request: GenerationRequest) -> None:
        """Append `request` to the queue."""
        reply_start = len(request.prompt) - request.reply_prefix_length
        node = self._proposers[request.tuned].create_root(request.prompt[:reply_start])
        for token in request.prompt[reply_start:]:
            node = node.get_child(token)
        self._queue.append(_SequenceState(request, list(request.prompt), node))

    def fail_all_requests(self, error: Exception) -> None:
        """Finish every queued request, and pass `error` to its callback."""
        self._fail_sequences(self._queue, error)

    @torch.inference_mode()
    def step(self) -> None:
        """Run one forward pass, alternating between the base and the tuned model.

        An error, such as running out of GPU memory, fails the active requests of that model only.
        """
        self._remove_finished()
        self._preempt_if_full()
        active = self._queue[:MAX_NUM_SEQS]
        if any(sequence.request.tuned != self._tuned for sequence in active):
            self._tuned = not self._tuned
        try:
            self._run_batch(active)
        except Exception as error:
            failed = [sequence for sequence in active if sequence.request.tuned == self._tuned]
            self._fail_sequences(failed, error)
        self._remove_finished()

    def _run_batch(self, active: list[_SequenceState]) -> None:
        batch = _Batch()
        decoding = self._schedule_uncomputed_tokens(batch, active)
        self._schedule_draft_tokens(batch, decoding)
        if not batch.tokens:
            return
        logits = self._execute_model(batch)
        outputs = {
            sequence.request: self._sample_and_verify(sequence, batch, logits)
            for sequence in decoding
        }
        self._prefix_cache.release_slots(batch.draft_slots)
        self._prefix_cache.evict_slots(batch.new_draft_slots)
        for request, output in outputs.items():
            request.on_output(output)

    def _schedule_uncomputed_tokens(
        self, batch: _Batch, active: list[_SequenceState]
    ) -> list[_SequenceState]:
        """Add prefill and decode tokens in arrival order. Return the sequences to sample for."""
        cache, token_budget = self._prefix_cache, self._config.max_num_batched_tokens
        decoding, is_blocked = [], False
        for queue_index, sequence in enumerate(active):
            slots = sequence.slots
            if queue_index and not slots:
                # No request is admitted ahead of one that waits for slots, which could starve.
                required_slot_count = sequence.uncomputed_token_count + token_budget
                is_blocked = is_blocked or cache.free_slot_count < required_slot_count
                if is_blocked:
                    continue
            if sequence.request.tuned != self._tuned:
                continue
            positions: list[int] = []
            for token in sequence.tokens[len(slots) :]:
                if len(batch.tokens) + len(positions) == token_budget or not cache.free_slot_count:
                    break
                parent_slot = slots[-1] if slots else get_root_slot(self._tuned)
                # Logits are not cached, so the last token is computed even on a cache hit.
                if not cache.has_token(parent_slot, token) or sequence.uncomputed_token_count == 1:
                    positions.append(len(slots))
                slots.append(cache.acquire_slot(parent_slot, token))
            slot_array = np.array(slots)
            for position in positions:
                scheduled = ScheduledToken(sequence.tokens[position], slot_array[: position + 1])
                batch.tokens.setdefault(slots[position], (queue_index, scheduled))
            if not sequence.uncomputed_token_count:
                batch.logit_slots[sequence.draft_node] = slots[-1]
                decoding.append(sequence)
        return decoding

    def _schedule_draft_tokens(self, batch: _Batch, decoding: list[_SequenceState]) -> None:
        cache, config = self._prefix_cache, self._config
        for sequence in decoding:
            sequence.draft_node.set_forced_tokens(sequence.request.sampler.get_forced_tokens())
        max_depths = {
            sequence.draft_node: sequence.remaining_token_count - 1 for sequence in decoding
        }
        budget = min(config.max_num_batched_tokens - len(batch.tokens), cache.free_slot_count)
        drafts = select_draft_tokens(max_depths, config.step_overhead_tokens)
        for parent_node, token in islice(drafts, budget):
            parent_slot = batch.logit_slots[parent_node]
            is_cached = cache.has_token(parent_slot, token)
            slot = cache.acquire_slot(parent_slot, token)
            batch.logit_slots[parent_node.get_child(token)] = slot
            batch.draft_slots.append(slot)
            if not is_cached:
                batch.new_draft_slots.append(slot)
            queue_index, parent = batch.tokens[parent_slot]
            scheduled = ScheduledToken(token, np.append(parent.slots, slot))
            batch.tokens.setdefault(slot, (queue_index, scheduled))

    def _execute_model(self, batch: _Batch) -> dict[int, torch.Tensor]:
        """Run the forward pass, and return the logits at each of `batch.logit_slots`."""
        runner = self._model_runner
        # A request's tokens stay adjacent, because attention gathers keys once per group of tokens.
        slots = sorted(batch.tokens, key=lambda slot: batch.tokens[slot][0])
        tokens = [batch.tokens[slot][1] for slot in slots]
        output_indices = np.flatnonzero(np.isin(slots, list(batch.logit_slots.values())))
        hidden_states = runner.compute_hidden_states(
            np.array([token.token_id for token in tokens]),
            np.array([len(token.slots) - 1 for token in tokens]),
            KVCacheAttention(self._kv_cache, self._prefix_cache.slot_count, tokens, runner.device),
            output_indices,
            self._tuned,
        )
        if not len(output_indices):
            return {}
        logits = runner.compute_logits(hidden_states, self._tuned)
        return {slots[index]: row for index, row in zip(output_indices, logits, strict=True)}

    def _sample_and_verify(
        self, sequence: _SequenceState, batch: _Batch, logits: dict[int, torch.Tensor]
    ) -> RequestOutput | Exception:
        """Sample tokens one by one, as without speculation, until one was not a draft token."""
        request, logprobs = sequence.request, []
        while True:
            try:
                token_logits = logits[sequence.slots[-1]].cpu()
                token = request.sampler.sample_token(token_logits)
                logprobs.append(request.sampler.compute_logprob(token_logits, token))
            except Exception as error:
                request.finished = True
                return error
            sequence.tokens.append(token)
            sequence.draft_node = sequence.draft_node.accept_token(token)
            if token in self._stop_ids or not sequence.remaining_token_count:
                request.finished = True
                return RequestOutput(GeneratedTokens(logprobs), finished=True)
            if sequence.draft_node not in batch.logit_slots:
                return RequestOutput(GeneratedTokens(logprobs), finished=False)
            sequence.slots.append(self._prefix_cache.acquire_slot(sequence.slots[-1], token))

    def _remove_finished(self) -> None:
        queue, self._queue = self._queue, []
        for sequence in queue:
            if sequence.request.finished:
                self._release_slots(sequence)
            else:
                self._queue.append(sequence)

    def _preempt_if_full(self) -> None:
        """Release the newest requests' slots until a full batch fits. They are recomputed later."""
        for sequence in reversed(self._queue[1:MAX_NUM_SEQS]):
            if self._prefix_cache.free_slot_count >= self._config.max_num_batched_tokens:
                return
            self._release_slots(sequence)

    def _release_slots(self, sequence: _SequenceState) -> None:
        self._prefix_cache.release_slots(sequence.slots)
        sequence.slots = []

    def _fail_sequences(self, failed: list[_SequenceState], error: Exception) -> None:
        # An interrupted forward pass leaves slots unwritten, so all other requests are recomputed.
        self._reset_caches()
        for sequence in failed:
            sequence.request.finished = True
            sequence.request.on_output(error)
        self._remove_finished()

    def _reset_caches(self) -> None:
        self._prefix_cache = PrefixCache(self._capacity, _MAX_IDLE_SLOTS)
        self._kv_cache = KVCache(self._capacity)
        for sequence in self._queue:
            sequence.slots = []
