"""Figures, intervals and tests. A person with several interviews counts once in all that is resampled."""
