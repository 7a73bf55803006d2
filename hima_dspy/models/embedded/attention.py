"""Attention under a mask of our own."""

import torch

# Beyond this many keys, the whole matrix of scores would take too much memory.
MOST_KEYS_AT_ONCE = 4096


def has_bfloat16_units() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def attention(query: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    """Heads by tokens by channels, with several query heads to a key head. The arithmetic is as precise as `keys`."""
    if keys.dtype == query.dtype or keys.shape[1] > MOST_KEYS_AT_ONCE:
        return torch.nn.functional.scaled_dot_product_attention(
            query.to(keys.dtype)[None], keys[None], values[None], attn_mask=bias, enable_gqa=True
        )[0].to(query.dtype)
    # PyTorch's fused kernel leaves a CPU's bfloat16 units idle; its plain products use them.
    grouped = (query * query.shape[-1] ** -0.5).to(keys.dtype).reshape(len(keys), -1, query.shape[-1])
    scores = (grouped @ keys.mT).view(-1, *bias.shape).add_(bias)
    attended: torch.Tensor = scores.softmax(-1).view(len(keys), -1, keys.shape[1]) @ values
    return attended.view(query.shape).to(query.dtype)
