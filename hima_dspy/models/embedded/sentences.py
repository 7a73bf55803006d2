"""Sentence embeddings, as sentence-transformers computes them: the mean over tokens, at unit length."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel, AutoTokenizer
from transformers.utils import logging as transformers_logging

from hima_dspy.core.errors import ModelError
from hima_dspy.models.embedded.checkpoint import find_checkpoint

BATCH_SIZE = 32
# What all-mpnet-base-v2 was built for. Callers pass single sentences, which are far shorter.
MAX_TOKENS = 384


class SentenceEmbedder:
    def __init__(self, name: str) -> None:
        folder = find_checkpoint(name)
        transformers_logging.disable_progress_bar()
        transformers_logging.set_verbosity_error()
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            self._model = AutoModel.from_pretrained(folder, dtype=torch.float32).eval()
        except Exception as error:  # transformers and safetensors each have errors of their own.
            raise ModelError(f"Cannot load {name} ({type(error).__name__}). Download it again.") from None

    @torch.inference_mode()
    def __call__(self, sentences: Sequence[str]) -> NDArray[np.float32]:
        vectors = np.zeros((len(sentences), self._model.config.hidden_size), np.float32)
        # Sentences of like length need little padding.
        order = sorted(range(len(sentences)), key=lambda index: len(sentences[index]))
        for first in range(0, len(order), BATCH_SIZE):
            batch = order[first : first + BATCH_SIZE]
            texts = [sentences[index] for index in batch]
            inputs = self._tokenizer(texts, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt")
            summed = (self._model(**inputs).last_hidden_state * inputs["attention_mask"].unsqueeze(-1)).sum(1)
            vectors[batch] = torch.nn.functional.normalize(summed).numpy()
        return vectors
