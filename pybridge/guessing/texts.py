"""What a column of text holds: numbers, or words. The same rules serve a CSV file and a string variable."""

import re
from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Array, Floats, Ints, Mask
from pybridge.cells import Cells
from pybridge.columns import ReadingGuess, Variable
from pybridge.declarations.reading import Kind
from pybridge.disclosure import SMALLEST_GROUP
from pybridge.errors import InputError, spell
from pybridge.guessing import negative_codes
from pybridge.guessing.conventions import Conventions
from pybridge.guessing.kinds import MOST_CATEGORIES, identifier_kind
from pybridge.guessing.numerals import Numerals, are_digit_codes, is_empty, is_mark, read_numerals
from pybridge.guessing.tally import Tally
from pybridge.slips import RECODING_SLIPS

#: Up to this share of other text, a column of numbers stays one.
_MOST_STRAYS = 0.1
_MOST_ANSWER_OPTIONS = 12
_ACCOUNTANTS_NEGATIVE = re.compile(r"\(\d[\d.,]*\)|\d[\d.,]*-")


@dataclass(frozen=True)
class TextReading:
    """What became of a column's distinct texts."""

    #: (texts,) Each text's number, and NaN where it has none; None if the column stays text.
    numbers: Floats | None = None
    #: (texts,) What stands in place of a number, such as "refused"; None for the other texts.
    marks: Array | None = None
    decisions: tuple[ReadingGuess, ...] = ()
    doubt: InputError | None = None


def read_texts(
    variable: Variable, texts: Array, counts: Ints, conventions: Conventions, kind: Kind | None
) -> TextReading:
    """Read a column of text as numbers, if that is what it holds.

    `texts` are distinct and not empty, each on `counts` rows. `kind` is the one that the user gave the column.
    """
    if not len(texts):
        return TextReading(np.empty(0))
    if kind == "numeric":
        signed = [f"-{text.strip('()-')}" if _ACCOUNTANTS_NEGATIVE.fullmatch(text) else text for text in texts]
        texts = np.array(signed, dtype=object)
    numerals = read_numerals(texts)
    numeric = numerals.numeric
    if not numeric.any():
        if kind == "numeric" and not all(map(is_mark, texts)):
            raise InputError(
                f"Column {variable.name} holds only words, so it cannot be numeric. "
                f"Give it as categorical in {spell('reading.kinds')}.",
                option="reading.kinds",
            )
        if kind != "numeric":
            return TextReading()
    elif kind != "numeric" and are_digit_codes(texts[numeric], counts[numeric]):
        return TextReading()

    marks = np.full(len(texts), None, dtype=object)
    marks[~numeric] = [text if is_mark(text) else None for text in texts[~numeric]]
    strays = ~numeric & ~marks.astype(bool)
    decisions: tuple[ReadingGuess, ...] = ()
    if kind != "numeric":
        is_all_digits = numeric.all() and not any(text.isalpha() for text in texts)
        if not conventions.may_hide_codes and not is_all_digits:
            return TextReading()
        if strays.any():
            kept_as_text = TextReading() if kind else _kept_as_text(variable, texts, counts, numerals, strays)
            if kept_as_text:
                return kept_as_text
            reason = "nearly all other cells are numbers"
            decisions = (ReadingGuess("Cells of other text count as missing", reason, "kinds"),)
    marks[strays] = "not a number"  # people's own words stay out of every report

    numbers = _numbers(texts, counts, numerals, conventions)
    if numbers is None:
        decision = ReadingGuess("Numbers are kept as text", "their mark may set off decimals or thousands", "decimal")
        return TextReading(decisions=(decision,), doubt=_unclear_mark(variable, texts[numerals.is_ambiguous][0]))
    return TextReading(numbers, marks if marks.any() else None, decisions)


def _kept_as_text(
    variable: Variable, texts: Array, counts: Ints, numerals: Numerals, strays: Mask
) -> TextReading | None:
    """How to read numbers with other text among them; None if the other text is just a few slips."""
    if all(map(_ACCOUNTANTS_NEGATIVE.fullmatch, texts[strays])):
        as_numbers = {variable.name: "numeric"}
        message = (
            f"Column {variable.name} holds numbers, some of them in brackets or followed by a minus sign. "
            f"To read those as negative, use {spell('reading.kinds', as_numbers)}."
        )
        decision = ReadingGuess("Numbers are kept as text", "some are in brackets or followed by a minus sign", "kinds")
        return TextReading(decisions=(decision,), doubt=InputError(message, option="reading.kinds", value=as_numbers))
    quantities = numerals.numeric & np.array([not negative_codes.CODE_SHAPE.fullmatch(text) for text in texts])
    rows_with_numbers = int(counts[quantities].sum())
    rows_with_strays = int(counts[strays].sum())
    # "5 or more" above 0 to 4 is an answer option, and "A17" among ids is an id.
    slips = int(RECODING_SLIPS * counts.sum())
    is_option = strays & (counts >= SMALLEST_GROUP)
    is_option &= (counts > slips) | np.array([any(map(str.isdigit, text)) for text in texts])
    are_options = is_option.any() and np.sort(counts)[:-_MOST_ANSWER_OPTIONS].sum() <= slips
    numbers = Tally.of(Cells(np.where(quantities, numerals.either, np.nan), np.empty(0, np.intp), counts))
    if are_options or rows_with_strays >= rows_with_numbers or identifier_kind(variable, numbers):
        return TextReading()
    if rows_with_strays <= _MOST_STRAYS * rows_with_numbers:
        return None
    return TextReading(decisions=(ReadingGuess("Numbers are kept as text", "many cells hold other text", "kinds"),))


def _numbers(texts: Array, counts: Ints, numerals: Numerals, conventions: Conventions) -> Floats | None:
    """Read each text under the decimal mark that fits. Gives None if nothing tells whether 1.234 is over 1,000."""
    is_ambiguous = texts[numerals.is_ambiguous]
    if not len(is_ambiguous):
        return numerals.either
    # A mark shows in the cells that are no numbers without it. If both do, one may be a few slips.
    rows_without = {mark: counts[np.isnan(values) & numerals.numeric].sum() for mark, values in numerals.under.items()}
    fitting = [mark for mark, rows in rows_without.items() if not rows]
    fitting = fitting or [mark for mark, rows in rows_without.items() if rows <= RECODING_SLIPS * counts.sum()]
    mark = fitting[0] if len(fitting) == 1 else conventions.named_decimal_mark
    if len(fitting) == 2:
        mark = mark or conventions.decimal_mark() or _likely_mark(texts, is_ambiguous, conventions)
    return np.where(numerals.is_ambiguous, numerals.under[mark], numerals.either) if mark else None


def _likely_mark(texts: Array, is_ambiguous: Array, conventions: Conventions) -> str | None:
    written = "." if "." in is_ambiguous[0] else ","
    if written == conventions.usual_decimal_mark:
        return written
    # Whoever writes 950 without decimals would not write 2.500 for two and a half.
    has_bare_integers = any(text.isdecimal() and text != "0" for text in texts)
    if has_bare_integers and any(text.endswith("0") for text in is_ambiguous):
        return "," if written == "." else "."
    return None


def _unclear_mark(variable: Variable, example: str) -> InputError:
    return InputError(
        f"Column {variable.name} holds numbers such as {re.sub(r'[0-9]', '9', example)}, where the mark may set off "
        f"decimals or thousands. Name the decimal mark with {spell('reading.decimal')}.",
        option="reading.decimal",
    )


def decimal_marks_shown(texts: Array, counts: Ints) -> list[str]:
    """The decimal marks that a column of nothing but numbers leaves no doubt about."""
    numerals = read_numerals(texts)
    others = texts[~numerals.numeric]
    if not numerals.numeric.any() or are_digit_codes(texts[numerals.numeric], counts[numerals.numeric]):
        return []
    return numerals.marks_shown if all(is_empty(text) or is_mark(text) for text in others) else []


def usual_spellings(variable: Variable, texts: Array, counts: Ints) -> Array:
    """Replace each text by the commonest spelling that differs from it only in letter case or a final full stop."""
    slips = RECODING_SLIPS * counts.sum()
    if len(texts) > MOST_CATEGORIES + slips or variable.value_labels:
        return texts

    def word(text: str) -> str:
        may_be_key = len(text) == 1 or (text.isalnum() and not text.isalpha())  # a7 and A7 may be two people
        return text if may_be_key else text.casefold().removesuffix(".")

    usual = {word(text): text for _, text in sorted(zip(counts.tolist(), texts, strict=True))}
    return np.array([usual[word(text)] for text in texts], dtype=object)
