"""The former home of two guesses."""

from pybridge.guessing.conventions import house_codes
from pybridge.guessing.reasons import is_reason

__all__ = ["house_codes", "is_reason"]
