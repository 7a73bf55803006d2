"""The behaviour suite: invented interviews that a trained rater would get right."""
