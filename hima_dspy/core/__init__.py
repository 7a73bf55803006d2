"""Records and rules that need no model."""
