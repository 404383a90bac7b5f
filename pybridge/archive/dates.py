"""The former home of a guess."""

from pybridge.guessing.dates import readings

__all__ = ["readings"]
