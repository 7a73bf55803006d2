"""Many prompts through a model at once, reading the tokens they share only once."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AttentionInterface

ATTENTION_NAME = "hima_token_tree"
# Enough rows for fast matrix products, few enough that activations stay small.
PASS_TOKENS = 384
ROOT = -1


class TokenTree:
    """A trie of tokens with each one's keys and values. A token attends to its ancestors alone."""

    def __init__(self, decoder: Any) -> None:
        self._decoder = decoder
        self._children: dict[tuple[int, int], int] = {}
        self._tokens: list[int] = []
        self._parents: list[int] = []
        self._positions: list[int] = []
        self._hidden: list[torch.Tensor] = []
        self._memory: dict[int, torch.Tensor] = {}

    def __len__(self) -> int:
        return len(self._tokens)

    def add(self, tokens: Sequence[int], after: int = ROOT) -> int:
        """Insert a path and return the node of its last token."""
        node = after
        for token in tokens:
            child = self._children.setdefault((node, token), len(self))
            if child == len(self):
                self._positions.append(0 if node == ROOT else self._positions[node] + 1)
                self._tokens.append(token)
                self._parents.append(node)
            node = child
        return node

    def hidden_states(self, nodes: Sequence[int]) -> torch.Tensor:
        """Run the model over every token not yet read, and return the final states of `nodes`."""
        while len(self._hidden) < len(self):
            waiting = len(self) - len(self._hidden)
            passes = -(-waiting // PASS_TOKENS)
            self._read(slice(len(self._hidden), len(self._hidden) + -(-waiting // passes)))
        return torch.stack([self._hidden[node] for node in nodes])

    def rewind(self, size: int) -> None:
        """Forget all but the first `size` tokens."""
        self._children = {edge: node for edge, node in self._children.items() if node < size}
        del self._tokens[size:], self._parents[size:], self._positions[size:], self._hidden[size:]
        self._memory = {layer: memory[:size].clone() for layer, memory in self._memory.items()}

    def _read(self, span: slice) -> None:
        device = self._decoder.device
        visible = self._ancestry(span).to(device)
        needed = visible.any(dim=0).nonzero().flatten()
        bias = torch.where(visible[:, needed], 0.0, -torch.inf).to(self._decoder.dtype)

        def attend(layer: int, query: torch.Tensor, fresh: torch.Tensor, scale: float) -> torch.Tensor:
            keys, values = self._remember(layer, span, fresh).index_select(0, needed).permute(1, 2, 0, 3).unsqueeze(1)
            return torch.nn.functional.scaled_dot_product_attention(
                query, keys, values, attn_mask=bias, scale=scale, enable_gqa=True
            )

        output = self._decoder(
            input_ids=torch.tensor([self._tokens[span]], device=device),
            position_ids=torch.tensor([self._positions[span]], device=device),
            use_cache=False,
            attend=attend,
        )
        self._hidden.extend(output.last_hidden_state[0])

    def _ancestry(self, span: slice) -> torch.Tensor:
        """One row per token of `span`, true at the token and at its ancestors."""
        visible = torch.zeros(span.stop - span.start, span.stop, dtype=torch.bool)
        for row, node in enumerate(range(span.start, span.stop)):
            path = [node]
            parent = self._parents[node]
            if parent >= span.start:
                visible[row] = visible[parent - span.start]
            else:
                while parent != ROOT:
                    path.append(parent)
                    parent = self._parents[parent]
            visible[row, path] = True
        return visible

    def _remember(self, layer: int, span: slice, fresh: torch.Tensor) -> torch.Tensor:
        memory = self._memory.get(layer, fresh[:0])
        if len(memory) < span.stop:
            # Spare room, so that writing a token at a time does not copy everything each step.
            grown = fresh.new_empty(len(self) + PASS_TOKENS, *fresh.shape[1:])
            grown[: span.start] = memory[: span.start]
            memory = self._memory[layer] = grown
        memory[span] = fresh
        return memory


def _tree_attention(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, _mask: None, **options: Any
) -> tuple[torch.Tensor, None]:
    by_token = torch.cat([key, value]).permute(2, 0, 1, 3)
    return options["attend"](module.layer_idx, query, by_token, options["scaling"]).transpose(1, 2), None


AttentionInterface.register(ATTENTION_NAME, _tree_attention)
