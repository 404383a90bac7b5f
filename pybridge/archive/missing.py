"""Which codes of a column mean "no answer", and why.

Archives label such codes without declaring them, and the same -2 is "does not apply" in one column and a point of
a bipolar scale in the next. So each column is judged on its own labels and values.
"""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from pybridge.archive.column import Variable, show
from pybridge.arrays import Array

_REASON = re.compile(
    r"missing|non-?response|refus|declin\w+ to|don.?t know|do not know|no (answer|response|statement|data|information)"
    r"|not (appl|asked|answer|reached|invited|in (panel|universe|this|the)|available|ascertain|stated|interview|valid)"
    r"|does ?n.t apply|does not apply|inap|skip|filter|by design|ambiguous|implausible|invalid|inconsistent|error"
    r"|break-?off|broken off|incomplete|unreadable|uncodeable|restricted|prefer not|\d in [a-z]+\d"
    r"|keine? (angabe|antwort|aussage)|wei(ß|ss) (ich )?nicht|verweiger|trifft nicht zu|nicht zutreffend|fehlend"
    r"|nicht (valide|gestellt|enthalten|erhoben|erreicht|eingeladen|gefragt|befragt|lesbar|im panel|verf)|unplausib"
    r"|unzul|ungültig|abbruch|abgebrochen|unbekannt|entfällt|fehler"
    r"|ne sait pas|sans réponse|sans objet|no sabe|no contesta|weet niet|geen antwoord|non risponde"
    r"|^\W*(\d+\W+)?(unknown|n\W?a|dk|iap|nap|k\W?\s?a|tnz|w\W?n)\W*$",
    re.IGNORECASE,
)
_AMOUNT = re.compile(
    r"\b(or|and|oder|und) (less|more|below|lower|weniger|mehr|darunter)|loss|verlust|debt|schuld", re.I
)
_NEGATION = re.compile(r"\b(nicht|not)\b|\W", re.IGNORECASE)
_NEGATIVE_CODE = re.compile(r"-(([1-9])\2*|9+[0-8])")  # -1 … -9, -11, -88, -111, -97, -998
_POSITIVE_CODE = re.compile(r"9*[5-9]|8+|7+|6+")  # 8, 9, 77, 88, 98, 997


@lru_cache(maxsize=100_000)
def is_reason(label: str) -> bool:
    """Whether a label reads as a reason for having no answer."""
    return bool(_REASON.search(label))


def house_codes(label_sets: Iterable[Mapping[Any, str]]) -> dict[float, str]:
    """The negative codes that a file labels as missing anywhere."""
    return {
        code: label
        for labels in label_sets
        for code, label in labels.items()
        if not isinstance(code, str) and code < 0 and is_reason(label)
    }


def missing_codes(variable: Variable, codes: Array, house: Mapping[float, str] | None) -> dict[Any, str]:
    """Missing code -> reason, among the sorted distinct `codes`.

    `house` is None for data that users prepared themselves, where an unlabelled number is never a code.
    """
    found = {
        code: variable.label_of(code) if variable.value_labels.get(code) else "declared missing"
        for low, high in variable.declared_missing
        if isinstance(low, str) == (codes.dtype == object)
        for code in codes[(codes >= low) & (codes <= high)].tolist()
    }
    if codes.dtype == object:
        return found | _in_text(variable, codes)
    if codes.dtype.kind != "f" or not len(codes):
        return found
    if variable.value_labels:
        found |= {code: variable.label_of(code) for code in _labelled(variable, codes) if code in codes}
    if house is not None and codes[0] < 0:
        rest = codes[~np.isin(codes, list(found))]
        found |= {code: house.get(code, "unlabelled negative code") for code in _unlabelled(variable, rest, house)}
    return found


def _in_text(variable: Variable, codes: Array) -> dict[Any, str]:
    """Archives write their codes into text columns too: "-22", or "-9. Refused"."""
    return {
        code: variable.label_of(code)
        for code in codes
        if code.startswith("-") and (_NEGATIVE_CODE.fullmatch(code) or is_reason(variable.label_of(code)))
    }


def _labelled(variable: Variable, codes: Array) -> list[float]:
    labels = {code: label for code, label in variable.value_labels.items() if label and not isinstance(code, str)}
    reasons = {code for code, label in labels.items() if is_reason(label)}
    answers = labels.keys() - reasons
    top = max(answers, default=0)
    # "trifft nicht zu" is a reason, unless it is the far end of a scale that runs to "trifft zu".
    mirrored = top > 0 and -top in labels and (-top in answers or _negates(variable, -top, top))
    bottom = -top if mirrored else 0
    while bottom - 1 not in reasons and _continues_scale(bottom - 1, labels, codes):
        bottom -= 1

    def is_amount(code: float) -> bool:
        return code not in reasons and bool(_AMOUNT.search(labels[code]) or variable.label_of(code) == show(code))

    negative = [code for code in labels if code < bottom and not is_amount(code)]
    # A positive reason counts only as a 98 or 999 that stands clear of the answers: 2 "refused" may be an outcome.
    high = {code for code in reasons if code > 0 and _POSITIVE_CODE.fullmatch(show(code))}
    if not high:
        return negative
    highest = max(top, codes[~np.isin(codes, list(high))].max(initial=0))
    return negative + [code for code in high if code > 90 or min(high) > highest + 1]


def _continues_scale(code: float, labels: Mapping[float, str], codes: Array) -> bool:
    if code in labels:
        return 0 in labels or (code + 1 < 0 and code + 1 not in labels)
    return code in codes


def _negates(variable: Variable, low: float, high: float) -> bool:
    return _NEGATION.sub("", variable.label_of(low)).casefold() == _NEGATION.sub("", variable.label_of(high)).casefold()


def _unlabelled(variable: Variable, codes: Array, house: Mapping[float, str]) -> list[float]:
    """Negative numbers are codes if all of them look like codes and they form no scale with the rest."""
    others = codes[codes >= 0]
    negative = [code for code in codes[codes < 0].tolist() if not variable.value_labels.get(code)]
    if len(others) < (1 if variable.clock else 2) or not negative:
        return []
    if not house and len(np.unique(np.diff(codes))) == 1:
        return []
    depth = 0
    while -depth - 1 in codes[codes < 0]:
        depth += 1
    if all(-step in house for step in range(1, depth + 1)):
        on_scale = others[0] == 0 and others[-1] <= 2 * depth + 1
    else:
        on_scale = others[0] == 0 or others[-1] == depth
    suspects = [code for code in negative if not on_scale or code < -depth]
    return suspects if all(code in house or _NEGATIVE_CODE.fullmatch(show(code)) for code in suspects) else []
