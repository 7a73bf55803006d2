import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

from hima_dspy.models.embedded.sentences import MAX_TOKENS, SentenceEmbedder


def test_a_long_text_is_read_to_its_end(tmp_path):
    words = Tokenizer(models.WordLevel({"[PAD]": 0, "fine": 1, "low": 2}, "[PAD]"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(tokenizer_object=words, pad_token="[PAD]").save_pretrained(tmp_path)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    BertModel(BertConfig(vocab_size=3, **sizes)).save_pretrained(tmp_path)
    embedder, opening = SentenceEmbedder(str(tmp_path)), "fine " * MAX_TOKENS
    happy, sad = (opening + ending * MAX_TOKENS for ending in ("fine ", "low "))
    cut_happy, cut_sad = embedder([happy, sad])
    assert cut_happy == pytest.approx(cut_sad)
    assert embedder.document(happy) @ embedder.document(sad) < 0.95
    assert embedder.document("fine low") == pytest.approx(embedder(["fine low"])[0], abs=1e-6)
