"""Whether a column's values name people or households, as opposed to measuring something."""

import re

import numpy as np

from pybridge.arrays import Array
from pybridge.columns import Variable
from pybridge.declarations.reading import Kind
from pybridge.guessing.guess import Guess

_ID_NAME = re.compile(
    r"(^|[_.])([phc]|hh|case|resp|user|pers|int|person|respondent|household)?id($|[_.]|\d)|^(persnr|hhnr|lfdn|idno)$",
    re.IGNORECASE,
)
_ID_LABEL = re.compile(
    r"(?<!party )\bid\b|identifier|identifikat|(personen|haushalts|befragten|fall|interviewer)-?\s?nummer"
    r"|(case|serial|respondent|interviewer) number",
    re.IGNORECASE,
)
_FEWEST_IDS = 11
#: So few values, each on so many rows, are groups such as parties or regions.
_MOST_GROUPS = 100
_FEWEST_ROWS_IN_A_GROUP = 10


def named_like_id(variable: Variable) -> bool:
    return bool(_ID_NAME.search(variable.name) or _ID_LABEL.search(variable.label))


def identifier_kind(variable: Variable, levels: Array, filled: int) -> Guess[Kind] | None:
    """The kind of a column whose values could be ids. Its name counts only where the values allow it."""
    if len(levels) < _FEWEST_IDS:
        return None
    is_text = levels.dtype == object
    if not is_text and np.any(levels != np.floor(levels)):
        return None
    if _are_keys(levels, filled) if is_text else _were_handed_out(levels, filled):
        return Guess("identifier", "its values look like keys that were handed out")
    if not named_like_id(variable):
        return None
    if len(levels) > _MOST_GROUPS or filled < _FEWEST_ROWS_IN_A_GROUP * len(levels):
        return Guess("identifier", "the name or label suggests an id, and few rows share a value", "wording")
    if is_text:
        return None
    return Guess("categorical", "the name or label suggests an id, but many rows share each value", "wording")


def _are_keys(texts: Array, filled: int) -> bool:
    are_many = len(texts) > min(_MOST_GROUPS, filled / 2)
    if not are_many or any(" " in text for text in texts):
        return False
    return len(texts) == filled or all(text.isdecimal() for text in texts)


def _were_handed_out(numbers: Array, filled: int) -> bool:
    """n measurements spread over a range r have about n² / 2r ties. With ten expected and none seen, these are ids."""
    return bool(len(numbers) == filled and filled**2 > 20 * (numbers[-1] - numbers[0]))
