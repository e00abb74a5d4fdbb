"""W8A8 matrix multiplication against fp32."""

import pytest
import torch

from tests.helpers.devices import needs_int8
from tooltune.engines.embedded.fused_linear import FusedLinear, LinearWeights
from tooltune.model import int8_linear
from tooltune.model.int8_linear import Int8Linear

CPU = torch.device("cpu")
pytestmark = needs_int8


@pytest.fixture(autouse=True)
def seed_torch():
    torch.manual_seed(0)


def compute_max_row_error(actual, expected):
    return ((actual - expected).norm(dim=1) / expected.norm(dim=1)).max()


@pytest.mark.parametrize("has_dot_product", {False, int8_linear.has_int8_dot_product()})
@pytest.mark.parametrize(("token_count", "input_size"), [(1, 576), (37, 96), (300, 25)])
def test_product_is_close_to_fp32(token_count, input_size, has_dot_product, monkeypatch):
    monkeypatch.setattr(int8_linear, "has_int8_dot_product", lambda: has_dot_product)
    weight, bias = torch.randn(500, input_size).bfloat16(), torch.randn(500)
    inputs = torch.randn(token_count, input_size)
    expected = inputs @ weight.float().T + bias
    assert compute_max_row_error(Int8Linear(weight, bias)(inputs), expected) < 0.025


def test_outlier_channel_does_not_erase_other_channels():
    weight, inputs = torch.randn(64, 576), torch.randn(8, 576)
    inputs[:, 5], weight[:, 5] = 100, 0.01
    # Without the rotation, the error is about 0.23.
    assert compute_max_row_error(Int8Linear(weight, None)(inputs), inputs @ weight.T) < 0.1


def test_token_is_quantized_independently_of_its_batch():
    linear, inputs = Int8Linear(torch.randn(32, 64), None), torch.randn(3, 64)
    inputs[1], inputs[2] = 0, 1e6 * inputs[2]
    outputs = linear(inputs)
    assert compute_max_row_error(outputs[:1], linear(inputs[:1])) < 1e-3
    assert not outputs[1].any()


@pytest.mark.parametrize("tuned", [False, True])
def test_merged_adapter_is_applied_only_if_tuned(tuned):
    weights, down, up = torch.randn(2, 48, 64), torch.randn(4, 64), 0.3 * torch.randn(48, 4)
    layers = [LinearWeights(weights[0], None, None), LinearWeights(weights[1], None, (down, up))]
    inputs = torch.randn(5, 64)
    expected = inputs @ torch.cat([weights[0], weights[1] + tuned * up @ down]).T
    assert (
        compute_max_row_error(FusedLinear(layers, torch.int8, CPU)(inputs, tuned), expected) < 0.025
    )
