"""Training on int8 frozen weights against fp32."""

import pytest
import torch

from tests.helpers.devices import needs_int8
from tests.helpers.training import (
    build_fp32_trainer,
    compute_loss_and_gradients,
    make_branching_dataset,
    randomize_adapter,
)


@needs_int8
@pytest.mark.parametrize("shared_prefix", [True, False])
@pytest.mark.parametrize("family", ["smollm2", "gemma3"])
def test_loss_and_gradients_approximate_fp32(family, shared_prefix, tiny_model, tmp_path):
    losses, gradients = [], []
    for int8_training in (False, True):
        options = {"int8_training": int8_training, "shared_prefix": shared_prefix}
        dataset = make_branching_dataset()
        trainer = build_fp32_trainer(tiny_model(family), tmp_path, dataset, **options)
        loss, by_name, _ = compute_loss_and_gradients(trainer, randomize_adapter(trainer.model, 0))
        losses.append(loss)
        gradients.append(torch.cat([gradient.flatten() for gradient in by_name.values()]))

    assert losses[1] == pytest.approx(losses[0], rel=0.01)
    assert 1e-4 < (gradients[1] - gradients[0]).norm() / gradients[0].norm() < 0.15
