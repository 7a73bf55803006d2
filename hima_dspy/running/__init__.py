"""The one loop that runs a program over interviews, and the record of its model calls."""
