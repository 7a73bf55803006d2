"""Who said what, where the transcript does not say."""
