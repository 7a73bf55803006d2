"""Running methods over a labelled data set, measuring them, and tracking the results."""
