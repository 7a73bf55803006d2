"""Erasing one participant from all that hima-dspy wrote."""
