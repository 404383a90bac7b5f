"""Whether a column is named like an id."""

import re

from pybridge.columns import Variable

_ID_NAME = re.compile(
    r"(^|[_.])([phc]|hh|case|resp|user|pers|int|person|respondent|household)?id($|[_.]|\d)|^(persnr|hhnr|lfdn|idno)$",
    re.IGNORECASE,
)
_ID_LABEL = re.compile(
    r"(?<!party )\bid\b|identifier|identifikat|(personen|haushalts|befragten|fall|interviewer)-?\s?nummer"
    r"|(case|serial|respondent|interviewer) number",
    re.IGNORECASE,
)


def named_like_id(variable: Variable) -> bool:
    return bool(_ID_NAME.search(variable.name) or _ID_LABEL.search(variable.label))
