"""Token sequences with shared prefixes, and small LoRA models, for the training tests."""

import random

import numpy as np
import torch
import transformers
from datasets import Dataset
from peft import LoraConfig, get_peft_model

from tests.helpers.tiny_models import GEMMA_SLIDING_WINDOW
from tooltune.model.loading import load_base_model
from tooltune.runs.recipe import Recipe
from tooltune.train.config import build_sft_config
from tooltune.train.dataset import IGNORE_INDEX
from tooltune.train.sft import build_trainer

SLIDING_WINDOW, VOCAB_SIZE = 300, 500
# Unlike the tiny models, these have realistic head dimensions, which select the CUDA kernels.
MODEL_CONFIGS = {
    "gemma3": lambda **shape: transformers.Gemma3TextConfig(
        **shape,
        head_dim=256,
        num_key_value_heads=1,
        sliding_window=SLIDING_WINDOW,
        layer_types=["sliding_attention", "full_attention"],
    ),
    "qwen2.5": lambda **shape: transformers.Qwen2Config(**shape, num_key_value_heads=2),
    "llama3.1": lambda **shape: transformers.LlamaConfig(
        **shape, head_dim=128, num_key_value_heads=2
    ),
}


def build_lora_model(family, device="cpu", dtype=torch.float32):
    """Return a two-layer model of `family` with a random, nonzero adapter, in training mode."""
    torch.manual_seed(0)
    config = MODEL_CONFIGS[family](
        hidden_size=256,
        intermediate_size=384,
        num_hidden_layers=2,
        num_attention_heads=4,
        vocab_size=VOCAB_SIZE,
    )
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).to(device)
    lora = LoraConfig(lora_alpha=16, target_modules="all-linear", init_lora_weights=False)
    return get_peft_model(model, lora).train()


def make_branching_sequences(prefix_length, seed=0):
    """Return three sequences that branch at two depths, and one that shares nothing."""
    rng = np.random.default_rng(seed)

    def sample_tokens(count):
        return rng.integers(3, VOCAB_SIZE, count).tolist()

    prefix, turn = sample_tokens(prefix_length), sample_tokens(150)
    return [
        prefix + sample_tokens(40),
        prefix + turn + sample_tokens(25),
        prefix + turn + sample_tokens(140),
        sample_tokens(70),
    ]


def make_branching_dataset(has_trunk=False):
    """Return rows that share a long prefix, branch at several depths, or repeat.

    The last row shares nothing, unless `has_trunk` is set.
    """
    rng = random.Random(0)

    def sample_tokens(count):
        return [rng.randrange(300, 600) for _ in range(count)]

    prefix, turn = sample_tokens(6 * GEMMA_SLIDING_WINDOW), sample_tokens(2 * GEMMA_SLIDING_WINDOW)
    rows = [prefix + sample_tokens(size) for size in (9, 30, 70)]
    rows += [prefix + turn + sample_tokens(size) for size in (0, 1, 12, 40)]
    rows += [rows[1], (prefix[:-3] if has_trunk else []) + sample_tokens(90)]
    # The loss mask is the last 50 tokens minus a gap, so it spans both sides of the branch points.
    labels = [
        [
            token if len(row) - index <= 50 and len(row) - index not in (5, 6) else IGNORE_INDEX
            for index, token in enumerate(row)
        ]
        for row in rows
    ]
    return Dataset.from_dict({"input_ids": rows, "labels": labels})


def build_fp32_trainer(
    model_directory, output_directory, dataset, device="cpu", distillation_targets=None, **settings
):
    """Return an SFT trainer for `dataset`, with `settings` as further recipe keys."""
    name = str(model_directory)
    recipe = Recipe(model_name_or_path=name, dtype="float32", use_cpu=device == "cpu", **settings)
    model = load_base_model(name, None, torch.float32)
    config = build_sft_config(recipe, output_directory)
    return build_trainer(recipe, config, model, dataset, distillation_targets=distillation_targets)


def randomize_adapter(model, seed):
    """Randomize the default adapter, whose zero B would zero A's gradient. Return its weights."""
    generator, weights = torch.Generator().manual_seed(seed), {}
    for name, weight in model.named_parameters():
        if "lora_" in name and ".default." in name:
            weight.data.copy_(torch.randn(weight.shape, generator=generator) * 0.05)
            weights[name] = weight
    return weights


def compute_loss_and_gradients(trainer, weights):
    """Run the training set as one batch.

    Returns:
        The loss, the gradient of each of `weights` by name, and the token count of each pass.
    """
    token_counts = []
    trainer.model.get_input_embeddings().register_forward_hook(
        lambda _module, inputs, _output: token_counts.append(inputs[0].numel())
    )
    batch = trainer.data_collator(list(trainer.train_dataset))
    batch = {key: value.to(trainer.args.device) for key, value in batch.items()}
    loss = trainer.compute_loss(trainer.model.train(), batch)
    loss.backward()
    return loss.item(), {name: weight.grad for name, weight in weights.items()}, token_counts


def assert_gradients_close(actual, expected, tolerance=1e-5):
    """Assert that every gradient is nonzero and within a relative L2 error of `tolerance`."""
    assert actual.keys() == expected.keys()
    for name, gradient in expected.items():
        assert gradient.norm() > 0, name
        assert (actual[name] - gradient).norm() / gradient.norm() < tolerance, name
