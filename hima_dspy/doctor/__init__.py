"""Checks of a model or a server, made with invented text."""
