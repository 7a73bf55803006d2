"""Speed, measured beside its baselines in one run."""
