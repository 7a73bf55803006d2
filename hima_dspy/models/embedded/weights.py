"""Load a checkpoint one tensor at a time, so that it never sits in memory at full precision."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from transformers import AutoConfig, AutoModel

from hima_dspy.core.errors import ModelError, UsageError
from hima_dspy.models.embedded.attention import ATTENTION_NAME, has_bfloat16_units
from hima_dspy.models.embedded.converted import ConvertedWeights
from hima_dspy.models.embedded.floats import FloatLinear
from hima_dspy.models.embedded.int8 import Int8Linear

logger = logging.getLogger(__name__)

# Dense decoders with plain attention; the tests compare each with stock transformers.
ARCHITECTURES = ("llama", "mistral", "qwen2", "qwen3", "smollm3")
# Keys, values and activations, beside the weights.
GPU_WORKING_BYTES = 2 * 2**30


@dataclass(frozen=True)
class Placement:
    device: str
    precision: str


@dataclass(frozen=True)
class Weights:
    decoder: Any
    output_rows: torch.Tensor
    """The output layer unquantised, for the few rows that answer a closed question."""
    output_layer: torch.nn.Module
    context_length: int
    attention_dtype: torch.dtype


def choose_placement(folder: Path, device: str, precision: str = "auto") -> Placement:
    """Unless told otherwise, a GPU runs the weights in 16 bits, and a CPU runs them in int8."""
    if precision == "int8" and device not in ("auto", "cpu"):
        raise UsageError("int8 runs on the CPU only. Leave out --device or --precision.")
    usual = _usual_placement(folder, "cpu" if precision == "int8" else device)
    return usual if precision == "auto" else Placement(usual.device, precision)


def _usual_placement(folder: Path, device: str) -> Placement:
    if device == "cpu":
        return Placement("cpu", "int8")
    needed = sum(file.stat().st_size for file in folder.glob("*.safetensors")) + GPU_WORKING_BYTES
    if device in ("auto", "cuda") and torch.cuda.is_available():
        if device == "cuda" or torch.cuda.mem_get_info()[0] >= needed:
            return Placement("cuda", "bfloat16" if torch.cuda.is_bf16_supported() else "float16")
        logger.warning("The GPU has under %.0f GB free, so the model runs on the CPU.", needed / 2**30)
    if device in ("auto", "mps") and torch.backends.mps.is_available():
        if device == "mps" or torch.mps.recommended_max_memory() >= needed:
            return Placement("mps", "float16")
        logger.warning("The GPU has under %.0f GB, so the model runs on the CPU.", needed / 2**30)
    if device != "auto":
        raise ModelError(f"PyTorch finds no {device} device. Use --device cpu, or install a build that supports it.")
    return Placement("cpu", "int8")


def load_weights(folder: Path, placement: Placement, store: Path | None = None) -> Weights:
    """`store` is a folder that keeps this checkpoint's int8 weights between runs."""
    config = AutoConfig.from_pretrained(folder)
    if config.model_type not in ARCHITECTURES or getattr(config, "quantization_config", None):
        raise ModelError(
            f"This {config.model_type} checkpoint cannot run embedded, which needs unquantised "
            f"{', '.join(ARCHITECTURES)} weights. Serve it, and pass --model hosted_vllm/NAME."
        )
    is_int8 = placement.precision == "int8"
    dtype = torch.float32 if is_int8 else getattr(torch, placement.precision)
    checkpoint, converted = _Checkpoint(folder), ConvertedWeights(store)
    with torch.device("meta"):
        decoder = AutoModel.from_config(config, attn_implementation=ATTENTION_NAME, dtype=dtype)

    def linear(name: str, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.nn.Module:
        if is_int8:
            return Int8Linear(converted.parts(name, weight), bias)
        return FloatLinear(weight, bias, placement.device, dtype)

    embeddings = checkpoint.read("model.embed_tokens.weight")
    for name, module in list(decoder.named_modules()):
        if isinstance(module, torch.nn.Embedding):
            decoder.set_submodule(name, _Lookup(embeddings, placement.device, dtype))
            continue
        own = {key: checkpoint.read(f"model.{name}.{key}") for key, _ in module.named_parameters(recurse=False)}
        if isinstance(module, torch.nn.Linear):
            decoder.set_submodule(name, linear(name, **own))
        elif own:
            module.load_state_dict(
                {key: tensor.to(placement.device, dtype, copy=True) for key, tensor in own.items()}, assign=True
            )
    # Its frequencies are computed, not stored, so it is built again off the meta device.
    decoder.rotary_emb = type(decoder.rotary_emb)(config).to(placement.device)

    output_rows = embeddings if config.tie_word_embeddings else checkpoint.read("lm_head.weight")
    # Within its window, sliding attention is plain attention.
    context_length = min(config.max_position_embeddings, getattr(config, "sliding_window", None) or 2**31)
    attention = torch.bfloat16 if is_int8 and has_bfloat16_units() else dtype
    return Weights(decoder.eval(), output_rows, linear("output", output_rows), context_length, attention)


class _Checkpoint:
    def __init__(self, folder: Path) -> None:
        self._files: dict[str, Path] = {}
        for file in sorted(folder.glob("*.safetensors")):
            with safe_open(file, "pt") as tensors:
                self._files.update(dict.fromkeys(tensors.keys(), file))

    def read(self, name: str) -> torch.Tensor:
        if name not in self._files:
            raise ModelError(f"The model's safetensors files lack {name}. Download the model again.")
        # Opened anew each time, so that pages already converted are unmapped.
        with safe_open(self._files[name], "pt") as tensors:
            tensor: torch.Tensor = tensors.get_tensor(name)
        return tensor


class _Lookup(torch.nn.Module):
    """An embedding table left as stored; only the rows in use are converted."""

    def __init__(self, table: torch.Tensor, device: str, dtype: torch.dtype) -> None:
        super().__init__()
        self._table, self._device, self._dtype = table, device, dtype

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self._table[tokens.cpu()].to(self._device, self._dtype)
