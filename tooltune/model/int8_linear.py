"""Matrix multiplication with int8 weights and dynamically quantized int8 activations (W8A8).

Weights have one scale per output channel, and activations one per token. A few input channels of a
language model are far larger than the rest and would set those scales, so both sides are first
multiplied by an orthogonal Hadamard matrix, in blocks, which spreads the outliers and leaves the
product unchanged. No calibration data is needed.
"""

import functools
import math

import torch

_MAX_BLOCK_SIZE = 64
_INT8_MAX = 127
_ZERO_POINT = 128
# Weights are converted in chunks that fit in the processor's cache.
CHUNK_ELEMENTS = 2**17


class Int8Linear:
    """A linear layer on a CPU, through oneDNN, with fp32 inputs and outputs.

    Args:
        weight: The weights, `[output, input]`, in any floating-point dtype.
        bias: The bias, if any.
        update: Matrices `[input, rank]` and `[rank, output]`, whose product is added to `weight`.
    """

    def __init__(
        self,
        weight: torch.Tensor,
        bias: torch.Tensor | None,
        update: tuple[torch.Tensor, torch.Tensor] | None = None,
    ) -> None:
        self._block_size = math.gcd(weight.shape[1], _MAX_BLOCK_SIZE)
        self._rotation = _get_rotation(self._block_size)
        # Without VNNI, the x86 kernels add pairs of products in 16 bits, which 8 bits can saturate.
        weight_max = _INT8_MAX if has_int8_dot_product() else _INT8_MAX // 2
        values, scales = torch.empty_like(weight, dtype=torch.int8), torch.empty(len(weight), 1)
        row_count = max(1, CHUNK_ELEMENTS // weight.shape[1])
        for rows in (slice(start, start + row_count) for start in range(0, len(weight), row_count)):
            chunk = weight[rows].float()
            if update:
                chunk = chunk.addmm(update[1].T[rows], update[0].T)
            rotated, maximums = self._rotate_rows(chunk)
            scales[rows] = maximums / weight_max
            values[rows] = rotated.div_(scales[rows]).round_()
        packed = torch.ops.onednn.qlinear_prepack(values, None)
        zero_points = torch.zeros(len(weight), dtype=torch.long)
        self._arguments: tuple[object, ...] = (
            *(1 / _INT8_MAX, _ZERO_POINT, packed, scales.flatten(), zero_points),
            *(None, 1.0, 0, torch.float32, "none", [], ""),
        )
        self._multiply = torch.ops.onednn.qlinear_pointwise.default
        self._bias = None if bias is None else bias.float()

    def __call__(self, inputs: torch.Tensor) -> torch.Tensor:
        """Map `inputs` from `[token, input]` to `[token, output]`."""
        rotated, maximums = self._rotate_rows(inputs)
        # The cast to int8 is vectorized, unlike that to uint8. Flipping the sign bit adds 128.
        signed = rotated.mul_(maximums.reciprocal().mul_(_INT8_MAX)).round_().char()
        unsigned = signed.view(torch.uint8).bitwise_xor_(_ZERO_POINT)
        output: torch.Tensor = self._multiply(unsigned, *self._arguments).mul_(maximums)
        return output if self._bias is None else output.add_(self._bias)

    def _rotate_rows(self, rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return `rows` rotated, and each row's largest magnitude, which is positive."""
        rotated = rows.reshape(-1, self._block_size).mm(self._rotation).view_as(rows)
        # Unlike `abs`, this allocates no second copy of the rows.
        maximums = rotated.amin(1, keepdim=True).neg_().maximum(rotated.amax(1, keepdim=True))
        return rotated, maximums.clamp_min_(1e-20)


def has_int8_kernels(device: torch.device) -> bool:
    """Return whether `Int8Linear` can run on `device`: an x86 CPU with AVX2 or AVX-512."""
    return device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def has_int8_dot_product() -> bool:
    """Return whether this CPU has x86 instructions that accumulate int8 products in 32 bits."""
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_vnni") or capabilities.get("avx_vnni"))


@functools.cache
def _get_rotation(size: int) -> torch.Tensor:
    """Return the orthogonal Hadamard matrix whose `size` is a power of two."""
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), _get_rotation(size // 2)) / 2**0.5
