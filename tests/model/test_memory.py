"""Memory estimates from a model's config."""

import pytest
import torch

from tests.helpers.tiny_models import MULTIMODAL
from tooltune.model.loading import load_base_model, load_config
from tooltune.model.memory import MemoryEstimate


@pytest.mark.parametrize("load_in_4bit", [False, True])
def test_weight_estimate_matches_loaded_model(load_in_4bit, tiny_model):
    name = str(tiny_model(MULTIMODAL))
    model = load_base_model(name, None, torch.bfloat16, "cpu", load_in_4bit)
    estimate = MemoryEstimate.from_config(load_config(name, None), torch.bfloat16, load_in_4bit)
    actual_bytes = sum(parameter.nbytes for parameter in model.parameters())
    assert estimate.weight_bytes == pytest.approx(actual_bytes, rel=0.01)
