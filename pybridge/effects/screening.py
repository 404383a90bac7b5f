"""Moved to the features."""

LEAKS = "gives the outcome away"
