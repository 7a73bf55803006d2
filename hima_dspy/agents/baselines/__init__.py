"""The methods that the paper compares against. They cite no evidence, so they serve `evaluate` alone."""
