"""Whether a negative number is a missing code, a point of a scale, or an amount."""

import re
from collections.abc import Collection, Mapping

import numpy as np

from pybridge.arrays import Floats, Mask
from pybridge.guessing.conventions import Conventions
from pybridge.guessing.guess import Guess
from pybridge.guessing.high_codes import beyond_any_scale
from pybridge.guessing.reasons import is_amount, is_plain_reason, is_reason, negates
from pybridge.guessing.tally import Tally

#: The shapes of negative codes: -1 to -9, -11, -88, -111, -89, -97, -998 and so on.
CODE_SHAPE = re.compile(r"-(([1-9])\2*|9+[0-8]|[6-8][6-9])")
#: This many of the lowest answers show how widely the values of a thin tail are spaced.
_ROWS_IN_A_TAIL = 20
#: A run of this many missing codes never has counts that fall as smoothly as those of a distribution's tail.
_LONG_RUN = 4

_LABELLED = Guess(True, "they are labelled negative codes outside the scale")
_APART = Guess(True, "they are negative, look like codes and stand apart from the answers")
_USED_ELSEWHERE = Guess(True, "they are negative, and the file uses such numbers as missing codes")
_UNCLEAR = Guess(False, "they adjoin the other values, and nothing in the file shows that they are missing codes")


def judge_labelled(labels: Mapping[float, str], codes: Floats) -> dict[float, Guess[bool]]:
    """Judge the labelled negative codes. Each is missing, unless it is on the scale or its label is an amount."""
    bottom = _bottom_of_scale(labels, codes)
    return {code: _LABELLED for code, label in labels.items() if code < bottom and not is_amount(code, label)}


def _bottom_of_scale(labels: Mapping[float, str], codes: Floats) -> float:
    """The lowest point of a labelled scale that reaches below zero; 0 if it does not."""
    answers = {code for code, label in labels.items() if not is_reason(label)}
    top = max(answers, default=0)
    bottom = -top if _is_mirrored(labels, codes, top) else 0

    def continues_scale(code: float) -> bool:
        if code not in labels:
            return code in codes and (0 in labels or 0 in codes)
        follows_unlabelled_point = code + 1 < 0 and code + 1 not in labels
        return code in answers and (0 in labels or follows_unlabelled_point)

    while continues_scale(bottom - 1):
        bottom -= 1
    return bottom


def _is_mirrored(labels: Mapping[float, str], codes: Floats, top: float) -> bool:
    """Whether the scale runs from -top to top. Codes from -8 to -1 below categories from 1 to 8 only look so."""
    if top <= 0 or -top not in labels:
        return False
    inner_labels = [label for code, label in labels.items() if -top < code < 0]
    if any(map(is_plain_reason, inner_labels)):
        return False
    if is_reason(labels[-top]):  # as "trifft nicht zu" is, unless a whole scale runs from it to "trifft zu"
        points = {*labels, *codes.tolist()}
        is_whole = 0 in points or all((code in labels) == (-code in labels) and -code in points for code in points)
        if not is_whole or not negates(labels[-top], labels[top]):
            return False
    has_inner_points = top <= 1 or bool(inner_labels) or bool(np.any((-top < codes) & (codes < 0)))
    if 0 in labels or 0 in codes:
        return has_inner_points
    # Without a midpoint, only a short scale, or one with bare points, is likelier than a list of codes.
    return has_inner_points and -top - 1 not in labels and (top <= 3 or not inner_labels)


def judge_unlabelled(
    labels: Mapping[float, str], tally: Tally, found: Collection[float], conventions: Conventions
) -> dict[float, Guess[bool]]:
    """Judge the unlabelled negative numbers. One is missing if it stands clearly apart, or is a code in other columns.

    `tally` lacks the codes that were `found` missing already.
    """
    if not len(tally) or tally.values[0] >= 0:
        return {}
    negatives = tally.values[tally.values < 0]
    lowest_labelled_answer = min((code for code in labels if code < 0 and code in negatives), default=0)
    whole = negatives[(negatives < lowest_labelled_answer) & (negatives == np.floor(negatives))].tolist()
    suspects = [code for code in whole if code in conventions.file_codes or CODE_SHAPE.fullmatch(str(int(code)))]
    suspects = sorted({*suspects, *(code for code in beyond_any_scale(tally) if code in whole)})
    if not suspects:
        return {}
    others = tally.without(suspects)
    answers = others.where(others.values >= 0)
    if others.rows - answers.rows > min(tally.slips, tally.rows - others.rows):
        return _among_negative_values(suspects, tally, conventions)
    if len(answers) < 2:
        return _beside_one_answer(suspects, conventions)
    if _keep_the_step(suspects, answers) and not all(map(conventions.is_code, suspects)):
        return {}

    near = [code for code in suspects if code > -10]
    if _are_points_of_a_scale(near, tally, answers, conventions):
        return _among_negative_values(suspects, tally, conventions)
    adjoining = _adjoining(near, tally, answers)
    if not adjoining:
        return dict.fromkeys(suspects, _APART)
    is_short = len(adjoining) < _LONG_RUN
    is_a_tail = _thin_out(adjoining, tally)
    # The tail of a distribution and a few codes look alike, so then each of them must be a code elsewhere.
    is_used = is_short and all(map(conventions.is_code, adjoining)) if is_a_tail else conventions.is_code(adjoining[0])
    if is_used or min(adjoining) - 1 in found:
        return dict.fromkeys(suspects, _APART) | dict.fromkeys(adjoining, _USED_ELSEWHERE)
    unclear = dict.fromkeys(adjoining if is_short or not is_a_tail else (), _UNCLEAR)
    apart = _among_negative_values(suspects, tally, conventions) if is_a_tail else dict.fromkeys(suspects, _APART)
    return apart | unclear


def _adjoining(near: list[float], tally: Tally, answers: Tally) -> list[float]:
    """Find the numbers from -9 to -1 that continue the answers, as in -2, -1, 0, 1, 2, or lie in their thin tail."""

    def holds(value: float, beside: float) -> bool:
        return tally.rows_of(value) > tally.slips or 3 * tally.rows_of(value) >= tally.rows_of(beside)

    tail = min(_ROWS_IN_A_TAIL, answers.rows // 10)
    widest_gap = min(2 * (answers.after_lowest(tail) - answers.values[0]), 10)
    lowest = float(answers.values[0])
    adjoining: list[float] = []
    for code in reversed(near):
        runs_on = code >= lowest - 2 if adjoining else code == -1 and holds(0, code) and holds(1, code)
        is_heap = tally.rows_of(code) > tally.slips and tally.is_heap(code, tally.where(tally.values == lowest))
        in_the_tail = widest_gap > 0 and lowest - code <= widest_gap + 1 and not is_heap
        if not runs_on and not in_the_tail:
            break
        adjoining.append(code)
        lowest = code
    return adjoining


def _thin_out(adjoining: list[float], tally: Tally) -> bool:
    """Whether the rows grow fewer step by step from zero downwards, but for chance, and without a cliff."""
    rows = np.array([tally.rows_of(value) for value in (0, *adjoining)])
    noise = 3 * np.sqrt(rows[:-1] + rows[1:])
    is_cliff = rows[1] < rows[0] / 10 and rows[0] > tally.slips
    return bool(np.all(np.diff(rows) <= noise)) and not is_cliff


def _are_points_of_a_scale(near: list[float], tally: Tally, answers: Tally, conventions: Conventions) -> bool:
    """Whether the values run about as far below zero as above it, as those of a change or a bipolar scale do."""
    depth = 0
    while -(depth + 1) in near:
        depth += 1
    reach_below = -tally.where(tally.values >= -depth).bottom
    reach_above = answers.top
    if depth < 2 or not 0 < reach_below / 2 <= reach_above <= 2 * reach_below + 1 or not tally.rows_of(1):
        return False
    run = [float(-step) for step in range(1, depth + 1)]
    is_symmetric = reach_below == reach_above > 1
    has_midpoint = tally.rows_of(0) > tally.slips
    is_bell_shaped = _thin_out(run, tally) and 3 * tally.rows_of(-1) >= tally.rows_of(1)
    if has_midpoint and (is_symmetric or (is_bell_shaped and tally.rows_of(2) > 0)):
        return True
    # -2 and -1 may as well be two codes beside yes and no, or beside a scale from 0 to 3.
    return (is_symmetric or (has_midpoint and reach_above > 1)) and not all(map(conventions.is_code, run))


def _among_negative_values(suspects: list[float], tally: Tally, conventions: Conventions) -> dict[float, Guess[bool]]:
    """Judge codes in a column with real negative values. A code lies twice as far out as they do, or is a lone heap."""
    values = tally.where(~tally.is_among(suspects) | _run_on_from_zero(tally.values))
    reach = max(-values.bottom, values.top)
    sizes = np.abs(values.values)
    reach = sizes.max(initial=reach, where=sizes <= 2 * reach)  # the tail counts, and a slip beyond it does not
    outside = values.where(values.values < values.bottom)
    verdicts = {}
    for code in (code for code in suspects if not values.rows_of(code)):
        is_beyond = code < values.bottom - 1
        may_be_an_outlier = tally.rows_of(code) <= tally.slips and code > -77
        if (code < -2 * reach and not may_be_an_outlier) or (is_beyond and tally.is_heap(code, outside)):
            verdicts[code] = _APART
        elif (code < -2 * reach or tally.is_heap(code, values)) and conventions.is_code(code):
            verdicts[code] = _USED_ELSEWHERE
    return verdicts


def _run_on_from_zero(values: Floats) -> Mask:
    """Mark those of the ascending values that are -1, -2, -3 and so on without a gap."""
    steps_from_zero = np.arange(len(values)) - values.searchsorted(0)
    return np.asarray((values < 0) & (values == steps_from_zero))


def _keep_the_step(negatives: list[float], answers: Tally) -> bool:
    """Whether the negative numbers keep to the answers' own step, as in -5, 0, 5, 10, 20 or in -3, -1, 1, 3."""
    points = answers.values[answers.is_common]
    if len(points) < 2 or points[-1] > 2**53 or np.any(points % 1):
        return False
    step = np.gcd.reduce(np.diff(points).astype(np.int64))
    if step < 2 or answers.counts[(answers.values - points[0]) % step != 0].sum() > answers.slips:
        return False
    return all((points[0] - code) % step == 0 and code >= -points[-1] for code in negatives)


def _beside_one_answer(negatives: list[float], conventions: Conventions) -> dict[float, Guess[bool]]:
    """Judge codes in a question that has too few answers to show a scale."""
    if negatives[-1] <= -11:
        return dict.fromkeys(negatives, _APART)
    return dict.fromkeys(negatives, _USED_ELSEWHERE) if all(map(conventions.is_code, negatives)) else {}
