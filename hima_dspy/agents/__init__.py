"""The roles, and the program that composes them."""
