"""Moved to the features."""

from pybridge.features.variables import Earlier, Variables, rows_with

__all__ = ["Earlier", "Variables", "rows_with"]
