"""Turns what the user wrote in Python into what a broker stores."""
