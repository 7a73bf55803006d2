from dataclasses import asdict
from pathlib import Path

import pytest
import torch
from transformers import WhisperForConditionalGeneration

from hima_dspy import ModelError
from hima_dspy.models.speech import files
from hima_dspy.models.speech.files import find_whisper
from hima_dspy.models.speech.lazy import SpeechModels
from hima_dspy.models.speech.recogniser import load_whisper, says_the_same
from tests.ingest.audio.support import dialogue
from tests.support.files import write


@pytest.fixture(scope="module")
def tiny():
    return load_whisper(find_whisper("openai/whisper-tiny"))


@torch.no_grad()
def test_safetensors_give_the_logits_that_transformers_does(tiny):
    mel, tokens = torch.randn(1, 80, 3000, generator=torch.manual_seed(0)), torch.tensor([[50258, 50259, 50359]])
    theirs = WhisperForConditionalGeneration.from_pretrained(find_whisper("tiny"))
    assert torch.allclose(tiny(mel, tokens), theirs(mel, decoder_input_ids=tokens).logits, atol=1e-3)
    assert tiny.alignment_heads.indices().T.tolist() == theirs.generation_config.alignment_heads


def test_whispers_own_checkpoint_is_found_and_heard_with(tiny, monkeypatch):
    Path("whisper").mkdir()
    torch.save({"dims": asdict(tiny.dims), "model_state_dict": tiny.state_dict()}, "whisper/tiny.pt")
    monkeypatch.setenv("XDG_CACHE_HOME", ".")
    assert {find_whisper(name) for name in ("tiny", "whisper", "whisper/tiny.pt")} == {Path("whisper/tiny.pt")}
    threads = torch.get_num_threads()
    heard = SpeechModels("tiny", None).recognise(dialogue()[0].samples)
    assert ("sleeping" in [word.text for word in heard.words], heard.english > 0.5) == (True, True)
    assert torch.get_num_threads() == threads


@pytest.mark.parametrize(
    ("prompted", "is_taken"),
    [
        ("How do you sleep these days? Badly, I wake at four on most nights.", True),
        ("Good morning. How do you sleep these days? Badly, I wake at four on most nights.", False),
        ("How do you sleep these days?", False),
    ],
)
def test_a_prompt_may_add_punctuation_but_not_its_own_words(prompted, is_taken):
    assert says_the_same("how do you sleep these days badly i wake at four on most nights", prompted) == is_taken


@pytest.mark.parametrize("name", ["tinny", "absent.pt", "broken.pt", "empty", "a/b/c"])
def test_a_wrong_model_names_the_option(name):
    write("broken.pt", b"junk"), Path("empty").mkdir()
    with pytest.raises(ModelError, match="--whisper-model"):
        SpeechModels(name, None).recognise(dialogue()[0].samples)


def test_a_failed_download_names_the_option_and_is_tried_once(monkeypatch):
    def refuse(name, local_files_only, **_):
        asked.extend([] if local_files_only else [name])
        raise OSError

    asked, models = [], SpeechModels("turbo", None)
    monkeypatch.setenv("XDG_CACHE_HOME", ".")
    monkeypatch.setattr(files, "snapshot_download", refuse)
    for _ in range(2):
        with pytest.raises(ModelError, match=r"Cannot download.*Pass --whisper-model"):
            models.whisper_build()
    assert asked == ["openai/whisper-large-v3-turbo"]
