"""Prompt variants, as data."""
