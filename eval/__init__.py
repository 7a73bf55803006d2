"""Cases and definitions for measuring the harness, as data."""
