"""The one error that users see, and the phrases its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A refusal: the message names the cause and the remedy."""


def listing(items: Iterable[object], most: int = 6) -> str:
    """Join the first few items and count the rest."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence offering the known names closest to a mistyped one."""
    spelled = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(name.casefold(), spelled, n=3, cutoff=0.5)
    if close:
        return f"Did you mean {listing(spelled[match] for match in close)}?"
    return f"Choose from {listing(spelled.values(), 10)}."
