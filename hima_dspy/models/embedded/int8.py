"""Linear layers with int8 weights and per-token int8 activations, for CPUs."""

from functools import cache

import torch

LEVELS = 127
# oneDNN's fast kernels take unsigned activations, so zero is moved to the middle of the range.
ZERO_POINT = 128
SLICE_ROWS = 256


def quantise_rows(matrix: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Return whole numbers in [-127, 127], still as floats, and one scale per row."""
    largest = torch.maximum(matrix.amax(dim=-1, keepdim=True), -matrix.amin(dim=-1, keepdim=True))
    scale = largest.clamp_min_(1e-12) / LEVELS
    return (matrix / scale).round_(), scale


def _pack(weight: torch.Tensor) -> torch.Tensor:
    packed: torch.Tensor = torch.ops.onednn.qlinear_prepack(weight, None)
    return packed


def _packed_product(rows: torch.Tensor, packed: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
    unsigned = rows.add_(ZERO_POINT).to(torch.uint8)
    weight_zero_points = torch.zeros(len(scale), dtype=torch.long)
    product: torch.Tensor = torch.ops.onednn.qlinear_pointwise(
        unsigned, 1.0, ZERO_POINT, packed, scale, weight_zero_points, None, 1.0, 0, torch.float32, "none", [], ""
    )
    return product


@cache
def has_exact_int8_kernel() -> bool:
    """Try oneDNN at full range: some builds lack it, and CPUs without VNNI saturate silently."""
    width = 256
    weight = torch.full((64, width), LEVELS, dtype=torch.int8)
    try:
        product = _packed_product(torch.full((32, width), float(LEVELS)), _pack(weight), torch.ones(64))
    except (AttributeError, RuntimeError):
        return False
    return bool((product == LEVELS * LEVELS * width).all())


class Int8Linear(torch.nn.Module):
    """Each token is scaled alone, so its result does not depend on the rest of the batch."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None = None) -> None:
        super().__init__()
        whole = torch.empty(weight.shape, dtype=torch.int8)
        self._scale = torch.empty(len(weight))
        # In slices, so that a large layer never exists whole in float32.
        for start in range(0, len(weight), SLICE_ROWS):
            rows = slice(start, start + SLICE_ROWS)
            whole[rows], scale = quantise_rows(weight[rows].float())
            self._scale[rows] = scale.flatten()
        self._is_packed = has_exact_int8_kernel()
        self._weight = _pack(whole) if self._is_packed else whole
        self._bias = None if bias is None else bias.to(torch.float32, copy=True)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows, row_scale = quantise_rows(inputs.reshape(-1, inputs.shape[-1]))
        if self._is_packed:
            product = _packed_product(rows, self._weight, self._scale)
        else:
            product = (
                torch.cat([rows @ part.float().T for part in torch.split(self._weight, SLICE_ROWS)], dim=1)
                * self._scale
            )
        product.mul_(row_scale)
        if self._bias is not None:
            product.add_(self._bias)
        return product.reshape(*inputs.shape[:-1], -1)
