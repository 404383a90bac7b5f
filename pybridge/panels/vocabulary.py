"""Kept until the weights have switched to `guessing.demographics`."""

from pybridge.guessing.demographics import _CALLED

BACKGROUND = {concept: called.pattern for concept, called in _CALLED.items() if concept != "birth_year"}
