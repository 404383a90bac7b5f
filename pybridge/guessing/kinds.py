"""What sort of thing a column holds, judged from its values and its labels. Its name plays no part."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pybridge.columns import Variable
from pybridge.declarations.reading import Kind
from pybridge.guessing.guess import Guess
from pybridge.guessing.identifiers import named_like_id
from pybridge.guessing.tally import Tally

MOST_CATEGORIES = 100
_WORDED_SHARE = 0.75
_FEWEST_IDS = 11


def kind_of(variable: Variable, tally: Tally) -> Guess[Kind]:
    """Decide whether a column holds numbers, categories, dates, ids or free text."""
    if variable.kind:
        return Guess(variable.kind, "stored as such", "file")
    if tally.values.dtype.kind == "M":
        return Guess("date", "dates")
    labels = {code: variable.label_of(code) for code in variable.value_labels}
    if is_worded(labels, tally):
        return Guess("categorical", "most values carry worded labels")
    if as_identifier := identifier_kind(variable, tally):
        return as_identifier
    if tally.values.dtype != object:
        return Guess("numeric", "numbers, few of them labelled with words" if labels else "numbers without labels")
    if _usual_values(tally) <= min(MOST_CATEGORIES, max(tally.rows / 2, 5)):
        return Guess("categorical", "a few texts that recur")
    return Guess("text", "many different texts")


def is_worded(labels: Mapping[Any, str], tally: Tally) -> bool:
    """Whether three quarters of the values carry words, slips aside. A scale labelled only at its ends does not."""
    words = [code for code, label in labels.items() if not label.lstrip("+-").isdecimal()]
    if not words or len(tally) > len(words) / _WORDED_SHARE + tally.slips:
        return False
    has_words = tally.is_among(words)
    worded = int(has_words.sum())
    # Beside a lone 0 "none", the few other values are the amounts that the column is about.
    if worded > 1 and tally.counts[~has_words].sum() <= tally.slips:
        return True
    return worded > 0 and worded >= _WORDED_SHARE * (worded + _usual_values(tally.where(~has_words)))


def _usual_values(tally: Tally) -> int:
    """How many values are left when the rarest, with as many rows as may be slips, are set aside."""
    slipped = np.sort(tally.counts).cumsum().searchsorted(tally.slips, side="right")
    return max(len(tally) - int(slipped), min(len(tally), 1))


def identifier_kind(variable: Variable, tally: Tally) -> Guess[Kind] | None:
    """Decide the kind of a column whose values could be ids, or give None.

    A label counts only where the values allow.
    """
    if len(tally) < _FEWEST_IDS:
        return None
    is_text = tally.values.dtype == object
    if not is_text and tally.counts[tally.values != np.floor(tally.values)].sum() > tally.slips:
        return None
    if _are_text_keys(tally) if is_text else _are_serial_numbers(tally):
        return Guess("identifier", "its values look like keys that were handed out")
    if not named_like_id(Variable("", variable.label)) or _usual_values(tally) < _FEWEST_IDS:
        return None
    if _usual_values(tally) > min(MOST_CATEGORIES, tally.rows / 10):
        return Guess("identifier", "the label suggests an id, and few rows share a value", "wording")
    if is_text:
        return None
    return Guess("categorical", "the label suggests an id, but many rows share each value", "wording")


def _are_text_keys(tally: Tally) -> bool:
    """Whether texts look like keys: many of them, without spaces, and either distinct or all digits."""

    def rows_with(is_odd: list[bool]) -> int:
        return int(tally.counts[is_odd].sum())

    are_many = _usual_values(tally) > min(MOST_CATEGORIES, tally.rows / 2)
    if not are_many or rows_with([" " in text for text in tally.values]) > tally.slips:
        return False
    are_distinct = tally.rows - len(tally) <= tally.slips
    return are_distinct or rows_with([not text.isdecimal() for text in tally.values]) <= tally.slips


def _are_serial_numbers(tally: Tally) -> bool:
    """Whether whole numbers fill their range more evenly than measurements could.

    Of a range of r numbers, n measurements are expected to hit at most r(1 - exp(-n/r)), which leaves both ties and
    gaps. Ids of rows have hardly any ties, and ids of small groups hardly any gaps.
    """
    if len(tally) <= MOST_CATEGORIES and tally.rows - len(tally) > tally.slips:
        return False
    inner = tally.where((tally.bottom <= tally.values) & (tally.values <= tally.top))
    span = tally.top - tally.bottom + 1
    if not np.isfinite(span):
        return False
    expected_distinct = -span * np.expm1(-inner.rows / span)
    ties, expected_ties = inner.rows - len(inner), inner.rows - expected_distinct
    gaps, expected_gaps = span - len(inner), span - expected_distinct
    lacks_ties = ties <= 3 * tally.slips and expected_ties >= 10 + 3 * ties
    lacks_gaps = expected_gaps >= 8 + 5 * max(gaps, 0)
    uneven_rows = np.abs(inner.counts - np.median(inner.counts)).sum()
    are_even = gaps <= span / 10 and uneven_rows <= inner.rows / 25  # as with a row for each person and wave
    return bool(lacks_ties or (len(inner) > MOST_CATEGORIES and (lacks_gaps or are_even)))
