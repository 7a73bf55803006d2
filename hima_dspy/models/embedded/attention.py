"""Attention under a mask of our own, hooked into transformers' decoders."""

from typing import Any

import torch
from transformers import AttentionInterface

ATTENTION_NAME = "hima_token_tree"
# Beyond this many keys, the whole matrix of scores would take too much memory.
MOST_KEYS_AT_ONCE = 4096


def has_bfloat16_units() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def attention(
    query: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, bias: torch.Tensor, scale: float
) -> torch.Tensor:
    """`query` has a batch axis and the others do not. The arithmetic is in the precision of `keys`."""
    if keys.dtype == query.dtype or keys.shape[1] > MOST_KEYS_AT_ONCE:
        return torch.nn.functional.scaled_dot_product_attention(
            query.to(keys.dtype), keys[None], values[None], attn_mask=bias, scale=scale, enable_gqa=True
        ).to(query.dtype)
    # PyTorch's fused kernel leaves a CPU's bfloat16 units idle; its plain products use them.
    grouped = (query * scale).to(keys.dtype).reshape(len(keys), -1, query.shape[-1])
    scores = (grouped @ keys.mT).view(-1, *bias.shape).add_(bias)
    return (scores.softmax(-1).view(len(keys), -1, keys.shape[1]) @ values).view(query.shape).to(query.dtype)


def _hook(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, _mask: None, **options: Any
) -> tuple[torch.Tensor, None]:
    return options["attend"](module.layer_idx, query, torch.cat([key, value]), options["scaling"]).transpose(1, 2), None


AttentionInterface.register(ATTENTION_NAME, _hook)
