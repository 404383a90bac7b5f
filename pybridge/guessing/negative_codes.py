"""Whether a negative number is a missing code, a point of a scale, or an amount."""

import re
from collections.abc import Container, Mapping

import numpy as np

from pybridge.arrays import Floats
from pybridge.columns import show
from pybridge.guessing.conventions import Conventions
from pybridge.guessing.guess import Guess
from pybridge.guessing.reasons import is_amount, is_plain_reason, is_reason, negates

#: -1 to -9, -11, -88, -111, -97, -998
SHAPE = re.compile(r"-(([1-9])\2*|9+[0-8])")
_MOST_CODES = 20

_LABELLED = Guess(True, "they are labelled negative codes outside the scale")
_APART = Guess(True, "they are negative, look like codes and stand apart from the answers")
_USED_ELSEWHERE = Guess(True, "they are negative, and the file uses such numbers as missing codes")
_BESIDE_CODES = Guess(True, "they are negative, and the column holds other such numbers that are missing codes")
_UNCLEAR = Guess(False, "they adjoin the other values, and nothing in the file shows that they are missing codes")


def labelled(labels: Mapping[float, str], codes: Floats) -> dict[float, Guess[bool]]:
    """Every labelled negative code is missing, unless it is on the scale or its label is an amount."""
    if min(labels, default=0) >= 0:
        return {}
    bottom = _bottom_of_scale(labels, codes)
    return {code: _LABELLED for code, label in labels.items() if code < bottom and not is_amount(code, label)}


def _bottom_of_scale(labels: Mapping[float, str], codes: Floats) -> float:
    """The lowest point of a labelled scale that reaches below zero; 0 if it does not."""
    answers = {code for code, label in labels.items() if not is_reason(label)}
    top = max(answers, default=0)
    bottom = -top if _is_mirrored(labels, codes, top) else 0

    def continues_scale(code: float) -> bool:
        if code not in labels:
            return code in codes
        follows_unlabelled_point = code + 1 < 0 and code + 1 not in labels
        return code in answers and (0 in labels or follows_unlabelled_point)

    while continues_scale(bottom - 1):
        bottom -= 1
    return bottom


def _is_mirrored(labels: Mapping[float, str], codes: Floats, top: float) -> bool:
    """Whether the scale runs from -top to top. Codes from -8 to -1 below categories from 1 to 8 only look so."""
    if top <= 0 or -top not in labels:
        return False
    # "trifft nicht zu" is a reason, unless it is the far end of a scale that runs to "trifft zu".
    if is_reason(labels[-top]) and not negates(labels[-top], labels[top]):
        return False
    inner_labels = [label for code, label in labels.items() if -top < code < 0]
    if any(map(is_plain_reason, inner_labels)):
        return False
    has_inner_points = top <= 1 or bool(inner_labels) or bool(np.any((-top < codes) & (codes < 0)))
    if 0 in labels or 0 in codes:
        return has_inner_points
    # Without a midpoint, only a short scale, or one with bare points, is likelier than a list of codes.
    return has_inner_points and -top - 1 not in labels and (top <= 3 or not inner_labels)


def unlabelled(labels: Mapping[float, str], codes: Floats, conventions: Conventions) -> dict[float, Guess[bool]]:
    """`codes` are the column's distinct numbers, ascending, less those already found missing."""
    if not len(codes) or codes[0] >= 0:
        return {}
    house = conventions.house_codes
    answers = codes[codes >= 0]
    negatives = codes[codes < 0]
    if len(negatives) > _MOST_CODES:
        return dict.fromkeys(_far_below(codes), _APART)
    lowest_labelled_answer = min((code for code in labels if code in negatives), default=0)
    suspects = negatives[negatives < lowest_labelled_answer].tolist()
    if not suspects:
        return {}
    if len(answers) < 2:
        return _beside_one_answer(suspects, conventions)
    if not house and _is_regular(suspects, answers):
        return {}

    if not all(_looks_like_code(code, house) for code in suspects):
        return dict.fromkeys(_far_below(codes), _APART)

    near = [code for code in suspects if code > -10]
    far = dict.fromkeys((code for code in suspects if code <= -10), _APART)
    return far | _near_zero(near, answers, conventions)


def _near_zero(negatives: list[float], answers: Floats, conventions: Conventions) -> dict[float, Guess[bool]]:
    """Which of -9 to -1 are codes. Those that run on from zero, as in -2, -1, 0, 1, 2, may be points of a scale."""
    depth = _depth_below_zero(negatives)
    adjoining = [code for code in negatives if code >= -depth]
    detached = dict.fromkeys((code for code in negatives if code < -depth), _APART)
    top = answers[-1]
    if top == depth > 1:
        return detached
    if not adjoining or answers[0] != 0 or answers[1] > 1:
        return detached | dict.fromkeys(adjoining, _APART)

    if all(code in conventions.house_codes for code in adjoining) or -1 in conventions.plain_codes():
        return detached | dict.fromkeys(adjoining, _USED_ELSEWHERE)
    if _scatters_around_zero(negatives, answers):
        return {}
    if top == depth:
        return detached
    if detached:
        return detached | dict.fromkeys(adjoining, _BESIDE_CODES)
    return dict.fromkeys(adjoining, _UNCLEAR)


def _looks_like_code(code: float, house: Container[float]) -> bool:
    return code in house or bool(SHAPE.fullmatch(show(code)))


def _depth_below_zero(negatives: list[float]) -> int:
    """How many of -1, -2, -3, ... occur without a gap."""
    depth = 0
    while -(depth + 1) in negatives:
        depth += 1
    return depth


def _is_regular(negatives: list[float], answers: Floats) -> bool:
    """Whether the negative numbers keep to the answers' own step, as in -5, 0, 5, 10, 20 or in -3, -1, 1, 3."""
    if len(answers) > 1000 or answers[-1] > 2**53 or np.any(answers % 1):
        return False
    step = np.gcd.reduce(np.diff(answers).astype(np.int64))
    return bool(step > 1 and all((answers[0] - code) % step == 0 and code >= -answers[-1] for code in negatives))


def _scatters_around_zero(negatives: list[float], answers: Floats) -> bool:
    """Whether the values reach about as far on both sides of zero and lie about as densely, as changes do."""
    reach_below = -negatives[0]
    reach_above = answers[-1]
    density_below = len(negatives) / reach_below
    density_above = min(1, (len(answers) - 1) / reach_above)
    is_balanced = reach_below / 2 <= reach_above <= 2 * reach_below + 1 and reach_above > 1
    return bool(is_balanced and density_below >= 0.8 * density_above)


def _far_below(codes: Floats) -> list[float]:
    """Among real negative values, codes such as -999 that lie over twice as far from zero as any value."""
    far = 0
    while far < len(codes) - 1 and codes[far] <= -77 and SHAPE.fullmatch(show(codes[far])):
        far += 1
    reach = max(-codes[far], codes[-1])
    return [code for code in codes[:far].tolist() if code < -2 * reach]


def _beside_one_answer(negatives: list[float], conventions: Conventions) -> dict[float, Guess[bool]]:
    """A question that few were asked has too few answers to show a scale."""
    if not all(_looks_like_code(code, conventions.house_codes) for code in negatives):
        return {}
    if negatives[-1] <= -11:
        return dict.fromkeys(negatives, _APART)
    is_used = all(code in conventions.house_codes or code in conventions.plain_codes() for code in negatives)
    return dict.fromkeys(negatives, _USED_ELSEWHERE) if is_used else {}
