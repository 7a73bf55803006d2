"""Trained heads that answer the roles from one read of each exchange."""
