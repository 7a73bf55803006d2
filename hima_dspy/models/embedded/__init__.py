"""A model run in this process."""
