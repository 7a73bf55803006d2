"""Recordings to turns, and the participant's voice to cues. Only `files` is imported for text."""
