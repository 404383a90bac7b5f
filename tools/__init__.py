"""Writes what follows from the declarations. Run `python -m tools.generate`."""
