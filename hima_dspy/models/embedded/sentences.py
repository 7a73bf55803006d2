"""Sentence embeddings, as sentence-transformers computes them: the mean over tokens, at unit length."""

import threading
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel, AutoTokenizer
from transformers.utils import logging as transformers_logging

from hima_dspy.core.errors import ModelError
from hima_dspy.models.embedded.checkpoint import find_checkpoint

BATCH_SIZE = 32
# What all-mpnet-base-v2 was built for. Sentences are far shorter, and `document` splits what is longer.
MAX_TOKENS = 384
# For the special tokens, and for a word that is cut in two and then takes more.
_SPARE_TOKENS = 16


class SentenceEmbedder:
    def __init__(self, name: str) -> None:
        folder = find_checkpoint(name)
        # The tokenizer keeps its padding and truncation as state, so threads must take turns.
        self._lock = threading.Lock()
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
            with self._lock:
                inputs = self._tokenizer(
                    texts, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt"
                )
            summed = (self._model(**inputs).last_hidden_state * inputs["attention_mask"].unsqueeze(-1)).sum(1)
            vectors[batch] = torch.nn.functional.normalize(summed).numpy()
        return vectors

    def document(self, text: str) -> NDArray[np.float32]:
        """A text of any length: the mean of its equal parts, each short enough to be read whole."""
        with self._lock:
            spans = self._tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
        count = -(-len(spans) // (MAX_TOKENS - _SPARE_TOKENS))
        cuts = [0, *(spans[part * len(spans) // count][0] for part in range(1, count)), len(text)]
        mean = self([text[start:end] for start, end in pairwise(cuts)]).mean(0)
        return np.asarray(mean / np.linalg.norm(mean), np.float32)
