"""An openai-whisper model from its own checkpoint or from Hugging Face safetensors."""

import json
import re
from pathlib import Path
from typing import Any

import torch
import whisper
from safetensors import safe_open
from whisper.model import ModelDimensions, Whisper

from hima_dspy.core.errors import ModelError
from hima_dspy.models.speech.whisper_files import REMEDY, weight_files

_RENAMED = {
    r"^model\.": "",
    r"\.layers\.": ".blocks.",
    r"\.fc1\.": ".mlp.0.",
    r"\.fc2\.": ".mlp.2.",
    r"\.final_layer_norm\.": ".mlp_ln.",
    r"attn_layer_norm\.": "attn_ln.",
    r"\.self_attn": ".attn",
    r"\.encoder_attn": ".cross_attn",
    r"\.q_proj\.": ".query.",
    r"\.k_proj\.": ".key.",
    r"\.v_proj\.": ".value.",
    r"\.out_proj\.": ".out.",
    r"\.embed_tokens\.": ".token_embedding.",
    r"\.embed_positions\.weight": ".positional_embedding",
    r"^encoder\.layer_norm\.": "encoder.ln_post.",
    r"^decoder\.layer_norm\.": "decoder.ln.",
}
_DIMENSIONS = {
    "n_mels": "num_mel_bins",
    "n_audio_ctx": "max_source_positions",
    "n_audio_state": "d_model",
    "n_audio_head": "encoder_attention_heads",
    "n_audio_layer": "encoder_layers",
    "n_vocab": "vocab_size",
    "n_text_ctx": "max_target_positions",
    "n_text_state": "d_model",
    "n_text_head": "decoder_attention_heads",
    "n_text_layer": "decoder_layers",
}
# A copy of the token embedding.
_TIED = "proj_out.weight"


def load_whisper(path: Path) -> Any:
    try:
        return (_from_safetensors(path) if path.is_dir() else _from_checkpoint(path)).eval()
    except Exception as error:  # PyTorch, pickle and safetensors each have errors of their own.
        raise ModelError(f"{path} is damaged or not a Whisper model ({type(error).__name__}). {REMEDY}") from None


def _from_checkpoint(path: Path) -> Any:
    # Given a file, it downloads nothing and loads weights only. It knows the aligning heads by name alone.
    model = whisper.load_model(str(path.absolute()), device="cpu")
    if heads := whisper._ALIGNMENT_HEADS.get(path.stem):
        model.set_alignment_heads(heads)
    return model


def _from_safetensors(folder: Path) -> Any:
    config = json.loads((folder / "config.json").read_bytes())
    model = Whisper(ModelDimensions(**{ours: config[theirs] for ours, theirs in _DIMENSIONS.items()}))
    unfilled = model.state_dict()
    for file in weight_files(folder):
        with safe_open(file, "pt") as stored:
            for name in set(stored.keys()) - {_TIED}:
                unfilled.pop(_renamed(name)).copy_(stored.get_tensor(name))
    if unfilled:
        raise KeyError(next(iter(unfilled)))
    settings = folder / "generation_config.json"
    heads = json.loads(settings.read_bytes()).get("alignment_heads") if settings.is_file() else None
    # A distilled model may still list the heads of the deeper one that it came from.
    if heads and all(layer < model.dims.n_text_layer for layer, _ in heads):
        chosen = torch.zeros(model.dims.n_text_layer, model.dims.n_text_head, dtype=torch.bool)
        chosen[tuple(torch.tensor(heads).T)] = True
        model.register_buffer("alignment_heads", chosen.to_sparse(), persistent=False)
    return model


def _renamed(name: str) -> str:
    for theirs, ours in _RENAMED.items():
        name = re.sub(theirs, ours, name)
    return name
