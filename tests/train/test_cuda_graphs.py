"""The CUDA training path: FlexAttention inside CUDA graphs, and its first-batch check."""

import copy

import pytest
import torch
from torch.nn.attention.flex_attention import flex_attention

from tests.helpers.training import MODEL_CONFIGS, build_lora_model, make_branching_sequences
from tooltune.errors import StageError
from tooltune.model.attention import flex
from tooltune.train.dataset import IGNORE_INDEX
from tooltune.train.prefix_tree_forward import PrefixTreeForward

pytestmark = pytest.mark.gpu


def make_batch(prefix_length, seed=0):
    def pad(rows, value):
        tensors = [torch.tensor(row) for row in rows]
        return torch.nn.utils.rnn.pad_sequence(tensors, True, value).cuda()

    rows = make_branching_sequences(prefix_length, seed)
    labels = [[IGNORE_INDEX] * (len(row) - 50) + row[-50:] for row in rows]
    return pad(rows, 0), pad(labels, IGNORE_INDEX)


def flatten_gradients(model):
    return torch.cat([p.grad.flatten() for p in model.parameters() if p.requires_grad])


def build_tree_forward(model):
    torch.compiler.reset()
    return PrefixTreeForward(model.get_base_model())


@pytest.mark.parametrize(
    ("family", "dtype", "checkpointing", "tolerance"),
    [
        *[(family, torch.float32, on, 1e-5) for family in MODEL_CONFIGS for on in (False, True)],
        ("gemma3", torch.bfloat16, True, 5e-2),
    ],
)
def test_graphed_gradients_equal_unshared(family, dtype, checkpointing, tolerance):
    model = build_lora_model(family, "cuda", dtype)
    reference, forward = copy.deepcopy(model), build_tree_forward(model)
    if checkpointing:
        base = model.get_base_model()
        # The first name exists from transformers 5.23 on.
        getattr(base, "activation_checkpointing_enable", base.gradient_checkpointing_enable)()
    autocast = torch.autocast("cuda", torch.bfloat16, enabled=dtype == torch.bfloat16)
    # One length, a longer one, then each again, while gradients accumulate and weights change.
    # The fifth step runs two forward passes before its backward pass.
    for seed, prefix_lengths in enumerate([[500], [800], [500], [800], [500, 800], [500]]):
        loss = reference_loss = 0
        for prefix_length in prefix_lengths:
            input_ids, labels = make_batch(prefix_length, seed)
            with autocast:
                output = forward(input_ids, labels)
                loss -= output.log_probs.sum() / output.label_mask.sum()
            with autocast:
                reference_loss += reference(input_ids, labels=labels).loss
        loss.backward()
        reference_loss.backward()

        expected = flatten_gradients(reference)
        assert (flatten_gradients(model) - expected).norm() / expected.norm() < tolerance
        with torch.no_grad():
            for weight in (*model.parameters(), *reference.parameters()):
                if weight.requires_grad:
                    weight *= 0.9
    assert len(forward._decoder._training_forward._captures) == 2


def test_incorrect_attention_fails_on_the_first_batch(monkeypatch):
    def attend_without_mask(*states, block_mask, **options):
        return flex_attention(*states, **options)

    monkeypatch.setattr(flex, "_get_compiled_attention", lambda: flex._attend)
    monkeypatch.setattr(flex, "flex_attention", attend_without_mask)

    with pytest.raises(StageError, match="differs from reference attention"):
        build_tree_forward(build_lora_model("gemma3", "cuda"))(*make_batch(500))
