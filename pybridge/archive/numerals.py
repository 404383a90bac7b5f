"""Numbers, and the lack of one, as people and spreadsheets spell them."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pybridge.archive.missing import is_reason
from pybridge.arrays import Array, Floats, Mask

_EMPTY = {"", ".", "na", "nan", "n/a", "#n/a", "#nv", "#null!", "null", "<na>", "-"}
_TRUTH = {"true": 1, "false": 0, "wahr": 1, "falsch": 0}
_MARK = re.compile(r"\.[a-z]|#[A-Z/0]+[!?]|[+-]?[Ii]nf(inity)?")  # Stata's .a, and failed calculations
_THOUSANDS = {".": "[, '’\u202f]", ",": "[. '’\u202f]"}
_PADDED_OR_LONG = r"0\d+|\d{16,}"
_MONTH_YEAR = r"(0?[1-9]|1[0-2])\.(19|20)\d\d"


@dataclass(frozen=True)
class Numerals:
    """A column's distinct texts, read as numbers."""

    #: Decimal mark -> each text's value under it, and NaN where it is no number.
    under: dict[str, Floats]
    #: Which texts are numbers under either mark.
    numeric: Mask
    #: Digits that are no quantities: ids that are zero-padded or too long for a float, and months such as 01.2020.
    are_codes: bool


def read_numerals(texts: Array) -> Numerals:
    spelled = pa.array(texts, pa.large_string())
    bare = _without_unit(pc.replace_substring(spelled, "\u2212", "-"))
    divisor = np.where(_matches(spelled, ".*%"), 100, 1)
    truths = np.array([_TRUTH.get(text.lower(), np.nan) for text in texts], dtype=float)
    under = {mark: np.fmin(_values(bare, mark) / divisor, truths) for mark in _THOUSANDS}
    numeric = ~np.isnan(np.fmin(*under.values()))
    are_codes = _matches(spelled, _PADDED_OR_LONG).any() or _matches(spelled, _MONTH_YEAR)[numeric].all()
    return Numerals(under, numeric, bool(are_codes and numeric.any()))


def is_empty(text: str) -> bool:
    return text.lower() in _EMPTY


def is_mark(text: str) -> bool:
    """Whether a text among numbers says why there is no number."""
    return not text[-1:].isdigit() and not is_empty(text) and bool(_MARK.fullmatch(text) or is_reason(text))


def _values(texts: pa.Array, mark: str) -> Floats:
    whole = rf"(\d+|[1-9]\d{{0,2}}({_THOUSANDS[mark]}\d{{3}})+)"
    fits = _matches(texts, rf"[+-]?({whole}(\{mark}\d*)?|\{mark}\d+)([eE][+-]?\d\d?|[eE]-\d{{3}})?")
    digits = pc.replace_substring_regex(texts.filter(fits), _THOUSANDS[mark], "")
    values = np.full(len(texts), np.nan)
    values[fits] = pc.replace_substring(digits, mark, ".").cast(pa.float64())
    return values


def _without_unit(texts: pa.Array) -> pa.Array:
    """A spreadsheet saves 12,50 € or 12% as it shows them. Only one unit is taken off, so that two never mix."""
    unit = next((unit for unit in "€$£%" if pc.any(pc.match_substring(texts, unit)).as_py()), None)
    return pc.replace_substring_regex(texts, rf"^(-?)[{unit}] ?| ?[{unit}]$", r"\1") if unit else texts


def _matches(texts: pa.Array, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(texts, f"^({pattern})$"), dtype=bool)
