"""Which codes of a column mean "no answer", and why.

Archives label such codes without declaring them, and a text export has no labels at all. The same -2 is "does not
apply" in one column and a point of a scale in the next. So each column is judged on where its codes lie.
"""

from typing import Any

from pybridge.arrays import Array
from pybridge.columns import Variable, show
from pybridge.declarations.reading import Kind
from pybridge.guessing import high_codes, negative_codes
from pybridge.guessing.conventions import Conventions
from pybridge.guessing.guess import Guess
from pybridge.guessing.reasons import is_reason
from pybridge.guessing.tally import Tally

#: Whether each code is missing. A code is listed as not missing only if a reader might have expected otherwise.
Verdicts = dict[Any, Guess[bool]]

_DECLARED = Guess(True, "the file declares them missing", "file")
_CODE_IN_TEXT = Guess(True, "they are negative codes among text")


def judge_codes(variable: Variable, tally: Tally, conventions: Conventions, kind: Kind | None = None) -> Verdicts:
    """Decide which of a column's codes are missing. `kind` is the one that the user gave the column."""
    codes = tally.values
    verdicts: Verdicts = dict.fromkeys(_declared(variable, codes), _DECLARED)
    if codes.dtype == object:
        if conventions.may_hide_codes:
            verdicts = dict.fromkeys(_codes_in_text(variable, codes), _CODE_IN_TEXT) | verdicts
        return verdicts
    if codes.dtype.kind != "f" or variable.kind == "identifier":
        return verdicts

    labels = _labels_of_numbers(variable)
    has_words = any(label != show(code) for code, label in labels.items())
    if not has_words and not conventions.may_hide_codes:
        return verdicts
    if min(labels, default=0) < 0:
        verdicts = negative_codes.judge_labelled(labels, tally.without_slips(labels).values) | verdicts
    verdicts = high_codes.judge_labelled(labels, tally.without(_missing(verdicts)), conventions, kind) | verdicts
    if conventions.may_hide_codes and kind != "identifier":
        if not variable.clock:
            verdicts |= high_codes.judge_unlabelled(labels, tally.without(_missing(verdicts)), conventions)
        found = _missing(verdicts)
        verdicts |= negative_codes.judge_unlabelled(labels, tally.without(found), found, conventions)
    return {float(code): verdicts[code] for code in sorted(verdicts) if tally.rows_of(code)}


def _labels_of_numbers(variable: Variable) -> dict[float, str]:
    """Collect the labels of numeric codes.

    If all start with their code, it is removed, lest "98 no idea" be an amount.
    """
    labels = {
        code: variable.label_of(code)
        for code, label in variable.value_labels.items()
        if label and not isinstance(code, str)
    }
    if len(labels) > 2 and all(label.startswith(f"{show(code)} ") for code, label in labels.items()):
        return {code: label.split(maxsplit=1)[1] for code, label in labels.items()}
    return labels


def _declared(variable: Variable, codes: Array) -> list[Any]:
    return [
        code
        for low, high in variable.declared_missing
        if isinstance(low, str) == (codes.dtype == object)
        for code in codes[(codes >= low) & (codes <= high)].tolist()
    ]


def _codes_in_text(variable: Variable, texts: Array) -> list[str]:
    """Find the missing codes that archives write into text columns, such as "-22" or "-9. Refused"."""
    return [
        text
        for text in texts
        if text.startswith("-") and (negative_codes.CODE_SHAPE.fullmatch(text) or is_reason(variable.label_of(text)))
    ]


def _missing(verdicts: Verdicts) -> list[Any]:
    return [code for code, verdict in verdicts.items() if verdict.value]
