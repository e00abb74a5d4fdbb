"""The training loss: cross-entropy on labels, plus a distillation loss against the base model.

The loss of a step is one mean over the tokens in its loss mask (see `dataset`). Each contributes

- `-log q(label)`, the cross-entropy on its label, or
- `distillation_weight * 2 * -sum(p(k) * log q(k))` if it belongs to a base reply: the
  cross-entropy against the base model's top-k distribution `p`. This is the forward KL divergence
  plus the entropy of `p`, so the logged training loss stays above the validation loss.

`compute_token_losses` defines this from the output of TRL's fused LM head. The shared-prefix
forward pass returns the same output, so `shared_prefix` does not affect the objective.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from trl.kernels import ChunkedLogProbFunction
from trl.trainer.utils import FusedCausalLMOutput

from tooltune.runs.distillation_targets import DISTILLATION_TOP_K, TopKDistribution, hash_token_ids
from tooltune.train.dataset import IGNORE_INDEX
from tooltune.train.patches import call_as_forward

DISTILLATION_SCALE = 2
"""The weight of a distilled token relative to a labelled one, at `distillation_weight: 1`.

Its gradient vanishes once the distribution is matched, so a higher weight adds no noise.
"""
# TRL's padding value in `score_ids`.
_NO_SCORE_ID = -1
_TOKEN_CHUNK_SIZE, _VOCAB_CHUNK_SIZE = 128, 32768
# exp(-60) is far below fp32's epsilon, and above the subnormal range, where CPUs are slow.
_MIN_LOGIT = -60


class DistillationBatch(NamedTuple):
    """The distillation targets in one batch.

    Attributes:
        indices: The batch row and sequence position of each distilled token, each `[token]`.
            Positions are shifted, as in `FusedCausalLMOutput`: position `i` predicts label `i + 1`.
        teacher_probs: The base model's probabilities of its top-k tokens, `[token, k]`.
        score_ids: The top-k token ids, `[batch, sequence, k]`, aligned with the labels and -1
            elsewhere. Given these, the fused LM head also returns `score_log_probs`.
    """

    indices: tuple[torch.Tensor, torch.Tensor]
    teacher_probs: torch.Tensor
    score_ids: torch.Tensor


def collate_distillation_targets(
    input_ids: torch.Tensor, labels: torch.Tensor, targets: Mapping[str, TopKDistribution]
) -> DistillationBatch | None:
    """Look up the distillation targets of a right-padded batch.

    Args:
        input_ids: Token ids, `[batch, sequence]`.
        labels: The same ids, with `IGNORE_INDEX` outside the loss mask.
        targets: Distributions by `hash_token_ids` of a row up to its last label. They cover the
            row's last labelled tokens.

    Returns:
        The targets on the device of `labels`, or None if no row has any.
    """
    if not targets:
        return None
    row_indices: list[int] = []
    positions: list[int] = []
    token_ids, probabilities = [], []
    loss_mask = (labels[:, 1:] != IGNORE_INDEX).cpu().numpy()
    for row_index, row in enumerate(input_ids.cpu().numpy()):
        labelled = np.flatnonzero(loss_mask[row_index]).tolist()
        if labelled and (target := targets.get(hash_token_ids(row[: labelled[-1] + 2]))):
            count = min(len(target.token_ids), len(labelled))
            row_indices += [row_index] * count
            positions += labelled[len(labelled) - count :]
            token_ids += target.token_ids[len(target.token_ids) - count :]
            probabilities += target.probabilities[len(target.token_ids) - count :]
    if not positions:
        return None
    indices = labels.new_tensor(row_indices), labels.new_tensor(positions)
    score_ids = labels.new_full((*labels.shape, DISTILLATION_TOP_K), _NO_SCORE_ID)
    score_ids[:, 1:][indices] = labels.new_tensor(token_ids)
    return DistillationBatch(indices, torch.tensor(probabilities, device=labels.device), score_ids)


def compute_distillation_loss(
    student_log_probs: torch.Tensor, teacher_probs: torch.Tensor, label_log_probs: torch.Tensor
) -> torch.Tensor:
    """Return each token's cross-entropy against the teacher's top-k distribution, `[token]`.

    Args:
        student_log_probs: The adapted model's log-probabilities of the top-k tokens, `[token, k]`.
        teacher_probs: The base model's probabilities of the same tokens, `[token, k]`.
        label_log_probs: The adapted model's log-probability of each label, `[token]`. Stored
            probabilities are rounded, and the label takes the remainder so that they sum to 1.
    """
    remainder = 1 - teacher_probs.sum(1)
    return -((teacher_probs * student_log_probs).sum(1) + remainder * label_log_probs)


def compute_token_losses(
    output: FusedCausalLMOutput, distillation: DistillationBatch, distillation_weight: float
) -> torch.Tensor:
    """Return the loss of every token, `[batch, sequence - 1]`, with 0 outside the loss mask.

    Args:
        output: The fused LM head's output for `distillation.score_ids`.
        distillation: The tokens that are trained by distillation instead of on their label.
        distillation_weight: Multiplies the loss of those tokens. At 0 they add no loss, but still
            count in the mean.
    """
    indices = distillation.indices
    distillation_loss = compute_distillation_loss(
        output.score_log_probs[indices], distillation.teacher_probs, output.log_probs[indices]
    )
    cross_entropy: torch.Tensor = -output.log_probs
    weight = distillation_weight * DISTILLATION_SCALE
    return cross_entropy.index_put(indices, weight * distillation_loss)


class TokenLogProbs(NamedTuple):
    """The LM head's results at a list of tokens.

    Attributes:
        log_probs: The log-probability of each label, `[token]`.
        entropy: The entropy of each predicted distribution, `[token]`.
        is_top1: Whether each label is the most probable token, `[token]`.
        score_log_probs: The log-probabilities of the `score_ids`, if given, `[scored token, k]`.
    """

    log_probs: torch.Tensor
    entropy: torch.Tensor
    is_top1: torch.Tensor
    score_log_probs: torch.Tensor | None = None


def compute_token_log_probs(
    model: Any,
    hidden_states: torch.Tensor,
    labels: torch.Tensor,
    score_indices: torch.Tensor | None = None,
    score_ids: torch.Tensor | None = None,
) -> TokenLogProbs:
    """Apply the LM head in chunks, without materializing the `[token, vocabulary]` logits.

    Args:
        model: The causal LM that owns the head.
        hidden_states: The last hidden states, `[token, hidden]`.
        labels: The id to predict from each, `[token]`.
        score_indices: The tokens at which further ids are scored, `[scored token]`.
        score_ids: Those ids, `[scored token, k]`.

    Returns:
        The log-probabilities, differentiable with respect to `hidden_states`.
    """
    head = model.get_output_embeddings()
    config = model.config.get_text_config()
    softcap = getattr(config, "final_logit_softcapping", None)
    # Cohere multiplies the logits, and Granite divides them.
    scale = getattr(config, "logit_scale", None) or 1.0
    scale /= getattr(config, "logits_scaling", None) or 1.0

    def apply_head(hidden_states: torch.Tensor) -> TokenLogProbs:
        result = _compute_label_log_probs(head, scale, softcap, hidden_states, labels)
        if score_indices is None or score_ids is None:
            return result
        # Log-probabilities at one position differ exactly as the logits do, so k + 1 logits and
        # the label's log-probability determine the rest.
        ids = torch.cat([labels[score_indices, None], score_ids], 1)
        logits = (head.weight[ids].float() * hidden_states[score_indices, None].float()).sum(2)
        logits = scale * (logits if head.bias is None else logits + head.bias[ids])
        logits = softcap * torch.tanh(logits / softcap) if softcap else logits
        offsets = logits[:, 1:] - logits[:, :1]
        return result._replace(score_log_probs=result.log_probs[score_indices, None] + offsets)

    return call_as_forward(head, apply_head, hidden_states)


def _compute_label_log_probs(
    head: Any,
    scale: float,
    softcap: float | None,
    hidden_states: torch.Tensor,
    labels: torch.Tensor,
) -> TokenLogProbs:
    if hidden_states.is_cpu and not (head.weight.requires_grad or head.bias is not None or softcap):
        return _compute_frozen_head_log_probs(hidden_states * scale, head, labels)
    temperature = 1.0
    log_probs, entropy, _, _, is_top1, _ = ChunkedLogProbFunction.apply(
        hidden_states,
        head.weight,
        head.bias,
        labels,
        temperature,
        _VOCAB_CHUNK_SIZE,
        softcap,
        scale,
        ("entropy", "is_top1"),
    )
    return TokenLogProbs(log_probs, entropy, is_top1)


def _compute_frozen_head_log_probs(
    hidden_states: torch.Tensor, head: Any, labels: torch.Tensor
) -> TokenLogProbs:
    """Compute log-probabilities and their gradients in a single pass over the logits.

    With a frozen head, a token's gradient is one vector, which follows directly from its logits.
    TRL's function recomputes the logits in the backward pass, and has no CPU kernel.
    """
    weight = head.weight
    with torch.no_grad():
        chunks = hidden_states.to(weight.dtype).split(_TOKEN_CHUNK_SIZE)
        # Allocating per chunk would take longer than the arithmetic.
        buffer = weight.new_empty(len(chunks[0]), len(weight))
        fp32_buffer = buffer.float()
        results = [
            _compute_chunk(chunk, head, ids, buffer[: len(chunk)], fp32_buffer[: len(chunk)])
            for chunk, ids in zip(chunks, labels[:, None].split(_TOKEN_CHUNK_SIZE), strict=True)
        ]
        log_probs, is_top1, gradients = map(torch.cat, zip(*results, strict=True))
    # The label's logit minus the expected logit has the same gradient as the log-probability.
    margin = (hidden_states.float() * gradients).sum(1)
    entropy = margin.detach() - log_probs
    return TokenLogProbs(log_probs + (margin - margin.detach()), entropy, is_top1)


def _compute_chunk(
    hidden_states: torch.Tensor,
    head: Any,
    labels: torch.Tensor,
    buffer: torch.Tensor,
    fp32_buffer: torch.Tensor,
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Return the labels' log-probabilities, whether each is the top 1, and their gradients.

    `buffer` and `fp32_buffer` are scratch space for the logits, in the weight's dtype and in fp32.
    """
    weight, int8 = head.weight, getattr(head, "int8", None)
    if int8:
        logits = int8.multiply(hidden_states)
    else:
        logits = fp32_buffer.copy_(torch.mm(hidden_states, weight.T, out=buffer))
    label_logits = logits.sub_(logits.amax(1, keepdim=True)).gather(1, labels)
    # Summing the label separately keeps the loss of a confident token from rounding to 0.
    exp_logits = logits.clamp_(min=_MIN_LOGIT).exp_().scatter_(1, labels, 0)
    other_sum = exp_logits.sum(1, keepdim=True)
    residuals = exp_logits.scatter_(1, labels, -other_sum)
    gradients = int8.multiply_transposed(residuals) if int8 else buffer.copy_(residuals) @ weight
    log_probs = -torch.nn.functional.softplus(other_sum.log() - label_logits)
    normalizer = other_sum + label_logits.exp()
    return log_probs[:, 0], label_logits[:, 0] == 0, gradients.float() / -normalizer
