"""Runs experiments from this process, and follows them to their end."""
