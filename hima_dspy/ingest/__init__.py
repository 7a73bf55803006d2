"""Files to turns to question-and-answer units."""
