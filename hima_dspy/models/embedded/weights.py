"""Load a checkpoint one tensor at a time, so that it never sits in memory at full precision."""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
import xxhash
from safetensors import safe_open
from transformers import AutoConfig

from hima_dspy.core.errors import ModelError
from hima_dspy.models.embedded.attention import has_bfloat16_units
from hima_dspy.models.embedded.converted import ConvertedWeights
from hima_dspy.models.embedded.decoder import Decoder, Layer, Linear, Norm
from hima_dspy.models.embedded.floats import FloatLinear
from hima_dspy.models.embedded.int8 import Int8Linear
from hima_dspy.models.embedded.placement import Placement

# Dense decoders with plain attention; the tests compare each with stock transformers.
ARCHITECTURES = ("llama", "mistral", "qwen2", "qwen3", "smollm3")


@dataclass(frozen=True)
class Weights:
    decoder: Decoder
    output_rows: torch.Tensor
    """The output layer unquantised, for the few rows that answer a closed question."""
    output_layer: Linear
    context_length: int
    attention_dtype: torch.dtype
    signature: str
    """The same for these weights under any name, folder or precision, and another after any fine-tuning."""


def load_weights(folder: Path, placement: Placement, store: Path | None = None) -> Weights:
    """`store` is a folder that keeps this checkpoint's int8 weights between runs."""
    config = AutoConfig.from_pretrained(folder)
    is_quantised = getattr(config, "quantization_config", None)
    if config.model_type not in ARCHITECTURES or is_quantised or config.hidden_act not in ("silu", "swish"):
        raise ModelError(
            f"This {config.model_type} checkpoint cannot run embedded, which needs unquantised "
            f"{', '.join(ARCHITECTURES)} weights with SiLU activations. Serve it, and pass --model hosted_vllm/NAME."
        )
    parts = _Parts(folder, config, placement, store)
    embeddings = parts.read("model.embed_tokens.weight")
    layers = [parts.layer(number) for number in range(config.num_hidden_layers)]
    decoder = Decoder(embeddings, layers, parts.norm("model.norm"), *_rotation(config))
    output = "model.embed_tokens" if config.tie_word_embeddings else "lm_head"
    # Within its window, sliding attention is plain attention.
    context_length = min(config.max_position_embeddings, getattr(config, "sliding_window", None) or 2**31)
    attention = torch.bfloat16 if placement.precision == "int8" and has_bfloat16_units() else decoder.dtype
    output_rows = parts.read(f"{output}.weight")
    return Weights(decoder, output_rows, parts.linear(output), context_length, attention, parts.signature())


def _rotation(config: Any) -> tuple[torch.Tensor, float]:
    """The frequencies of the rotary positions, and their scale."""
    if (kind := config.rope_parameters["rope_type"]) == "default":
        size = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        return 1 / config.rope_parameters["rope_theta"] ** (torch.arange(0, size, 2) / size), 1.0
    if kind == "longrope":
        raise ModelError("This checkpoint's positions (longrope) cannot run embedded. Serve it instead.")
    from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

    frequencies, scale = ROPE_INIT_FUNCTIONS[kind](config)
    return frequencies, scale


class _Parts:
    """A checkpoint's tensors as layers, on their device and in their precision."""

    def __init__(self, folder: Path, config: Any, placement: Placement, store: Path | None) -> None:
        self._config, self._device = config, placement.device
        self._converted = ConvertedWeights(store) if placement.precision == "int8" else None
        self._dtype = torch.float32 if self._converted else getattr(torch, placement.precision)
        self._files: dict[str, Path] = {}
        for file in sorted(folder.glob("*.safetensors")):
            with safe_open(file, "pt") as tensors:
                self._files.update(dict.fromkeys(tensors.keys(), file))

    def layer(self, number: int) -> Layer:
        name, config = f"model.layers.{number}", self._config
        norms_heads = config.model_type == "qwen3"
        return Layer(
            attention_norm=self.norm(f"{name}.input_layernorm"),
            query=self.linear(f"{name}.self_attn.q_proj"),
            key=self.linear(f"{name}.self_attn.k_proj"),
            value=self.linear(f"{name}.self_attn.v_proj"),
            output=self.linear(f"{name}.self_attn.o_proj"),
            query_norm=self.norm(f"{name}.self_attn.q_norm") if norms_heads else None,
            key_norm=self.norm(f"{name}.self_attn.k_norm") if norms_heads else None,
            # In spite of its name, that list has a 1 for each layer that does rotate.
            rotates=config.model_type != "smollm3" or bool(config.no_rope_layers[number]),
            mlp_norm=self.norm(f"{name}.post_attention_layernorm"),
            gate=self.linear(f"{name}.mlp.gate_proj"),
            up=self.linear(f"{name}.mlp.up_proj"),
            down=self.linear(f"{name}.mlp.down_proj"),
        )

    def signature(self) -> str:
        """Of the first row of every layer's every tensor, which is enough to tell and quick to read."""
        digest = xxhash.xxh3_64()
        for file, names in groupby(sorted(self._files), self._files.__getitem__):
            with safe_open(file, "pt") as tensors:
                for name in (name for name in names if name.startswith("model.layers.")):
                    digest.update(tensors.get_slice(name)[:1].to(torch.bfloat16).float().numpy().tobytes())
        return digest.hexdigest()

    def norm(self, name: str) -> Norm:
        return Norm(self.read(f"{name}.weight").to(self._device, self._dtype, copy=True), self._config.rms_norm_eps)

    def linear(self, name: str) -> Linear:
        weight = self.read(f"{name}.weight")
        bias = self.read(f"{name}.bias") if f"{name}.bias" in self._files else None
        if self._converted:
            return Int8Linear(self._converted.parts(name, weight), bias)
        return FloatLinear(weight, bias, self._device, self._dtype)

    def read(self, name: str) -> torch.Tensor:
        if name not in self._files:
            raise ModelError(f"The model's safetensors files lack {name}. Download the model again.")
        # Opened anew each time, so that pages already converted are unmapped.
        with safe_open(self._files[name], "pt") as tensors:
            tensor: torch.Tensor = tensors.get_tensor(name)
        return tensor
