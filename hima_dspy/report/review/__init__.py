"""Raters accept or overrule scores in a local page."""
