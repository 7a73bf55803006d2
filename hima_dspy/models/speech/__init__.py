"""The models that hear: voice activity, Whisper and DAM."""
