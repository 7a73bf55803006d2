"""One file for each command, or close family.

`--help` and hima.toml load every file here, so each imports DSPy, MLflow, SciPy and the like only inside a function.
"""
