"""What sort of thing a column holds, judged from its values and its labels."""

from collections.abc import Mapping
from typing import Any

from pybridge.arrays import Array
from pybridge.columns import Variable
from pybridge.declarations.reading import Kind
from pybridge.guessing.guess import Guess
from pybridge.guessing.identifiers import identifier_kind

MOST_TEXT_CATEGORIES = 100
_WORDED_SHARE = 0.75


def kind_of(variable: Variable, levels: Array, filled: int) -> Guess[Kind]:
    """`levels` are the distinct values among `filled` cells."""
    if variable.kind:
        return Guess(variable.kind, "stored as such", "file")
    if levels.dtype.kind == "M":
        return Guess("date", "dates")
    labels = {code: variable.label_of(code) for code in variable.value_labels}
    if is_worded(labels, levels):
        return Guess("categorical", "most values carry worded labels")
    if as_identifier := identifier_kind(variable, levels, filled):
        return as_identifier
    if levels.dtype != object:
        return Guess("numeric", "numbers, few of them labelled with words" if labels else "numbers without labels")
    if len(levels) <= min(MOST_TEXT_CATEGORIES, max(filled / 2, 5)):
        return Guess("categorical", "a few texts that recur")
    return Guess("text", "many different texts")


def is_worded(labels: Mapping[Any, str], levels: Array) -> bool:
    """Whether three quarters of the values carry words. A scale labelled only at its ends does not."""
    if not 0 < _WORDED_SHARE * len(levels) <= len(labels):
        return False
    worded = sum(code in labels and not labels[code].lstrip("+-").isdecimal() for code in levels.tolist())
    return worded >= _WORDED_SHARE * len(levels)
