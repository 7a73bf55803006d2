"""From frozen traces and labels to calibrated scores. Nothing here calls a model or changes a trace."""
