"""Numbers, and the lack of one, as people and spreadsheets spell them."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pybridge.arrays import Array, Floats, Ints, Mask
from pybridge.errors import InputError
from pybridge.guessing.reasons import is_reason
from pybridge.slips import RECODING_SLIPS

_EMPTY = {"", ".", "na", "nan", "n/a", "#n/a", "#nv", "#null!", "null", "<na>", "-"}
_EMPTY |= {"0000-00-00", "0000-00-00 00:00:00"}  # how Unipark writes that there is no date
_TRUTH = {"true": 1, "false": 0, "wahr": 1, "falsch": 0}
#: Stata's .a, failed calculations, and REDCap's missing data codes
_MARK = re.compile(r"\.[a-z]|#[A-Z/0]+[!?]|[+-]?[Ii]nf(inity)?|NI|UNK|NASK|ASKU|NAVU?|MSK|INV")
#: Decimal mark -> the marks that may set off thousands beside it
_THOUSANDS = {".": "[, '’\u202f]", ",": "[. '’\u202f]"}
_PLAIN_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,14})")
_MAY_BE_NUMBER = re.compile(r"[-+\u2212.,€$£% ]*[0-9]|(true|false|wahr|falsch)$", re.IGNORECASE)
_MONTH_YEAR = re.compile(r"(0?[1-9]|1[0-2])\.(19|20)\d\d")
_CHOICES = re.compile(r"\d\d?(, ?[1-9]\d?)+")


@dataclass(frozen=True)
class Numerals:
    """Some texts, read as numbers."""

    #: For each decimal mark, each text's value under it. It is NaN where the text is no number.
    under: dict[str, Floats]

    @property
    def numeric(self) -> Mask:
        """Which texts are numbers under either mark."""
        return np.asarray(~np.isnan(self.either))

    @property
    def either(self) -> Floats:
        """Each text's value under whichever mark fits it; meaningless where `is_ambiguous`."""
        return np.asarray(np.fmin(self.under["."], self.under[","]))

    @property
    def is_ambiguous(self) -> Mask:
        """Which texts, like 1.234, have one value under each mark."""
        return np.asarray(np.abs(self.under["."] - self.under[","]) > 0)

    @property
    def marks_shown(self) -> list[str]:
        """The marks without which some text would be no number."""
        return [mark for mark, other in (".,", ",.") if (self.numeric & np.isnan(self.under[other])).any()]


def read_numerals(texts: Array) -> Numerals:
    values = np.array([float(text) if _PLAIN_INTEGER.fullmatch(text) else np.nan for text in texts], dtype=float)
    under = {mark: values.copy() for mark in _THOUSANDS}
    others = [place for place in np.flatnonzero(np.isnan(values)) if _MAY_BE_NUMBER.match(texts[place])]
    if others:
        spelled = pa.array(texts[others], pa.large_string())
        bare = _without_unit(pc.replace_substring(spelled, "\u2212", "-"))
        divisor = np.where(np.asarray(pc.ends_with(spelled, "%")), 100, 1)
        truths = np.array([_TRUTH.get(text.lower(), np.nan) for text in texts[others]], dtype=float)
        for mark in _THOUSANDS:
            under[mark][others] = np.fmin(_values(bare, mark) / divisor, truths)
    return Numerals(under)


def parse_number(text: str, whole: bool = False) -> float:
    """Read one number as a user types it: 16.500.000, 16,500,000 or 0,2. With `whole`, 16.500 is 16500."""
    readings = read_numerals(np.array([text.replace("\u00a0", " ").strip()], dtype=object)).under.values()
    numbers = {float(reading[0]) for reading in readings if not np.isnan(reading[0])}
    if whole and len(numbers) == 2:
        return max(numbers, key=abs)
    if len(numbers) == 2:
        low, high = sorted(numbers, key=abs)
        raise InputError(f"'{text}' could mean {low:.4f} or {high:.0f}. Type one of these.")
    if not numbers or (whole and not min(numbers).is_integer()):
        raise InputError(f"'{text}' is not a {'whole ' * whole}number.")
    return numbers.pop()


def is_empty(text: str) -> bool:
    return text.lower() in _EMPTY


def is_mark(text: str) -> bool:
    """Whether a text among numbers says why there is no number."""
    return not text[-1:].isdigit() and not is_empty(text) and bool(_MARK.fullmatch(text) or is_reason(text))


def are_digit_codes(numerals: Array, counts: Ints) -> bool:
    """Whether numerals are no quantities: zero-padded or very long ids, months such as 01.2020, or multiple choices."""
    slips = RECODING_SLIPS * counts.sum()
    widths = np.array([len(text) if text.isdecimal() else 0 for text in numerals])
    is_padded = (widths > 1) & np.array([text.startswith("0") for text in numerals])
    if widths.max() > 15 and counts[widths > 15].sum() > slips:
        return True
    if is_padded.any():
        width = widths[is_padded].max()
        is_typed_by_hand = width == 2 and counts[widths == 1].sum() > slips  # a month given as 3 and as 03
        is_fixed_width = width > 2 and counts[widths != width].sum() <= slips
        if is_fixed_width or (counts[is_padded].sum() > slips and not is_typed_by_hand):
            return True
    return all(map(_MONTH_YEAR.fullmatch, numerals)) or _are_choices(numerals)


def _are_choices(numerals: Array) -> bool:
    """Whether 1,3 lists the options 1 and 3: lists ascend, end in different options, and these also occur alone."""
    with_comma = [text for text in numerals if "," in text]
    if not with_comma or not all(map(_CHOICES.fullmatch, with_comma)):
        return False
    lists = [[int(option) for option in text.split(",")] for text in with_comma]
    if any(options != sorted(set(options)) for options in lists):
        return False
    last_options = {options[-1] for options in lists}
    leading_options = {options[0] for options in lists} | {int(text) for text in numerals if text.isdecimal()}
    are_halves = last_options == {5}
    return not are_halves and len(last_options & leading_options) >= len(last_options) / 2


def _values(texts: pa.Array, mark: str) -> Floats:
    whole = rf"(\d+|[1-9]\d{{0,2}}({_THOUSANDS[mark]}\d{{3}})+)"
    number = rf"^[+-]?({whole}(\{mark}\d*)?|\{mark}\d+)([eE][+-]?\d\d?|[eE]-\d{{3}})?$"
    fits = np.asarray(pc.match_substring_regex(texts, number), dtype=bool)
    digits = pc.replace_substring_regex(texts.filter(fits), _THOUSANDS[mark], "")
    values = np.full(len(texts), np.nan)
    values[fits] = pc.replace_substring(digits, mark, ".").cast(pa.float64())
    return values


def _without_unit(texts: pa.Array) -> pa.Array:
    """Strip the unit that a spreadsheet saves with 12,50 € or 12%.

    Only one unit is taken off, so that two never mix.
    """
    unit = next((unit for unit in "€$£%" if pc.any(pc.match_substring(texts, unit)).as_py()), None)
    return pc.replace_substring_regex(texts, rf"^(-?)[{unit}] ?| ?[{unit}]$", r"\1") if unit else texts
