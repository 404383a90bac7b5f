"""What sort of thing a column holds, judged from its metadata and its values."""

import re

import numpy as np

from pybridge.archive.column import Variable
from pybridge.arrays import Array
from pybridge.declarations.reading import Kind

MOST_TEXT_CATEGORIES = 100

_ID_NAME = re.compile(
    r"(^|[_.])([phc]|hh|case|resp|user|pers|int|person|respondent|household)?id($|[_.]|\d)|^(persnr|hhnr|lfdn|idno)$",
    re.IGNORECASE,
)
_ID_LABEL = re.compile(
    r"(?<!party )\bid\b|identifier|identifikat|(personen|haushalts|befragten|fall|interviewer)-?\s?nummer"
    r"|(case|serial|respondent|interviewer) number",
    re.IGNORECASE,
)


def kind_of(variable: Variable, levels: Array, filled: int) -> Kind:
    """`levels` are the distinct values among `filled` cells."""
    if variable.kind:
        return variable.kind
    if levels.dtype.kind == "M":
        return "date"
    if _is_labelled(variable, levels):
        return "categorical"
    if len(levels) > 10 and _is_identifier(variable, levels, filled):
        return "identifier"
    if levels.dtype != object:
        return "numeric"
    return "categorical" if len(levels) <= min(MOST_TEXT_CATEGORIES, max(filled / 2, 5)) else "text"


def named_like_id(variable: Variable) -> bool:
    return bool(_ID_NAME.search(variable.name) or _ID_LABEL.search(variable.label))


def _is_labelled(variable: Variable, levels: Array) -> bool:
    """Three quarters of the values carry words. A scale labelled only at its ends does not."""
    if not 0 < 0.75 * len(levels) <= len(variable.value_labels):
        return False
    worded = sum(
        code in variable.value_labels and not variable.label_of(code).lstrip("+-").isdecimal()
        for code in levels.tolist()
    )
    return worded >= 0.75 * len(levels)


def _is_identifier(variable: Variable, levels: Array, filled: int) -> bool:
    if levels.dtype == object:
        coded = len(levels) > min(MOST_TEXT_CATEGORIES, filled / 2) and not any(" " in text for text in levels)
        return named_like_id(variable) or (
            coded and (len(levels) == filled or all(text.isdecimal() for text in levels))
        )
    if np.any(levels != np.floor(levels)):
        return False
    if named_like_id(variable):
        return True
    # Measurements packed this densely would have had ten ties or more; numbers that were handed out have none.
    return bool(len(levels) == filled and filled**2 > 20 * (levels[-1] - levels[0]))
