"""Linear layers with unquantised weights."""

import torch

from hima_dspy.models.embedded.attention import has_bfloat16_units


class FloatLinear:
    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None, device: str, dtype: torch.dtype) -> None:
        self._weight = weight.to(device, dtype)
        self._bias = None if bias is None else bias.to(device, dtype, copy=True)
        is_native = dtype == torch.float32 or (dtype == torch.bfloat16 and has_bfloat16_units())
        has_onednn = hasattr(torch.ops.mkldnn, "_reorder_linear_weight")
        # Otherwise oneDNN rearranges the weights at every product.
        if device == "cpu" and is_native and has_onednn and torch.cpu.get_capabilities().get("avx2"):
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight)

    def __call__(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.apply(inputs)

    def prepare(self, inputs: torch.Tensor) -> torch.Tensor:
        return inputs

    def apply(self, inputs: torch.Tensor) -> torch.Tensor:
        if not self._weight.is_mkldnn:
            return torch.nn.functional.linear(inputs, self._weight, self._bias)
        product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(inputs, self._weight, self._bias, "none", [], "")
        return product
