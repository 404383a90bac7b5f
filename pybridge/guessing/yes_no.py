"""Which code of a column says yes."""

import re

from pybridge.columns import Column, plain, show
from pybridge.guessing.guess import Guess

# The word may open a longer answer, as in "Yes, always", but "no answer" is no no.
_REST = r"\s*($|[,;:(.!]|- )"
_YES = re.compile(r"(yes|y|ja|j|true|wahr|oui|s[ií]|sim|tak)" + _REST, re.IGNORECASE)
_NO = re.compile(r"(no|n|nein|false|falsch|non|nee|nej|n[ãa]o|nie)" + _REST, re.IGNORECASE)
_NEGATION = re.compile(r"\b(not|no|non|nicht|kein|keine|never|did|does)\b|^(un|in|non)(?=\w{4})", re.IGNORECASE)


def says_yes(label: str) -> bool | None:
    """True for a label that is a yes, False for a no, and None for any other."""
    if _YES.match(label):
        return True
    return False if _NO.match(label) else None


def is_negation_of(label: str, other: str) -> bool:
    """Whether `label` is `other` with a negation, as "Incomplete" and "not complete" are of "Complete"."""
    affirmed = _NEGATION.sub("", label)
    return affirmed != label and _letters(affirmed) == _letters(other) != ""


def yes_code(column: Column) -> Guess[object] | None:
    """The code for yes in a column of two values, if the labels tell or the values are 0 and 1."""
    codes = column.levels.tolist()
    if len(codes) != 2:
        return None
    for code, other in (codes, codes[::-1]):
        label = column.variable.label_of(code)
        other_label = column.variable.label_of(other)
        if (says_yes(label) and not says_yes(other_label)) or is_negation_of(other_label, label):
            return Guess(code, f"{show(plain(code))} reads '{label}' and the other value '{other_label}'", "wording")
    if codes == [0, 1] and not column.variable.value_labels:
        return Guess(codes[1], "its values are 0 and 1")
    return None


def _letters(label: str) -> str:
    return re.sub(r"[\W_]", "", label).casefold()
