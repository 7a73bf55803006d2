"""Who spoke, and who is the participant: from labels where a transcript has them, and from the words where not."""
