"""Whether a code at the edge of a scale, such as 98, 9 or 0, is a missing code or an answer."""

import re
from collections.abc import Mapping
from itertools import pairwise, takewhile

import numpy as np

from pybridge.arrays import Floats
from pybridge.columns import show
from pybridge.declarations.reading import Kind
from pybridge.guessing import reasons
from pybridge.guessing.conventions import LOWEST_HIGH_CODE, Conventions
from pybridge.guessing.guess import Guess
from pybridge.guessing.kinds import is_worded
from pybridge.guessing.tally import Tally

#: The shapes of labelled codes: 7, 8, 9; 90 to 99, 990 to 999 and so on; 55, 66, 777, 888.
_SHAPE = re.compile(r"[789]|9+\d|([5-8])\1+|9+\.9+")
#: The shapes of unlabelled codes, which omit likely amounts: 66, 77, 88, 96 to 99, 555, 991 to 999, 99.99 and so on.
_UNLABELLED_SHAPE = re.compile(r"9[6-9]|99+[1-9]|555+|66+|77+|88+|99+\.9+")
#: A number of any shape is a code if it is this many times as large as a whole scale.
_TIMES_THE_SCALE = 100
_MOST_CODES = 12
#: A longer label, such as "I do not know whether I own any shares", says more than that there is no answer.
_MOST_WORDS = 6

_FAR = Guess(True, "they are labelled and lie far above the scale")
_PAST_THE_END = Guess(True, "they are labelled and lie past the scale's labelled end")
_ABOVE_NUMBERS = Guess(True, "they look like codes, and are labelled while the numbers below them are not")
_FAR_UNLABELLED = Guess(True, "they look like codes and lie far above the other values")
_USED_ELSEWHERE = Guess(True, "many rows hold them, and the file uses them as missing codes in other columns")
_FILE_CODE = Guess(True, "most columns of the file label them as missing")
_WORDED = Guess(True, "they lie at the edge of the scale and their labels say that there is no answer", "wording")
_IN_MANY_COLUMNS = Guess(True, "they lie apart above short scales in many columns of the file")
_UNCLEAR = Guess(False, "they have no label, though they lie apart from the other values as missing codes do")


def judge_labelled(
    labels: Mapping[float, str], tally: Tally, conventions: Conventions, kind: Kind | None
) -> dict[float, Guess[bool]]:
    """Judge the labelled codes of 0 and above. `tally` lacks the codes that were found missing already."""
    labels = {code: label for code, label in labels.items() if code >= 0}
    if not labels or not len(tally):
        return {}
    # A label shows a point of the scale even if nobody chose it.
    points = np.union1d(tally.without_slips(labels).values, list(labels))
    far = _far_above(labels, points)
    verdicts = {code: _FILE_CODE for code in far if code in conventions.file_codes}
    verdicts |= dict.fromkeys(_worded_as_missing(labels, points, far), _WORDED)

    # Among categories, 97 "no party" is one more category. On a scale it would be taken for the number 97.
    answers = tally.without([*far, *verdicts])
    if kind == "numeric" or (kind is None and not is_worded(labels, answers)):
        top_codes = _top_codes(labels, points)
        verdicts |= dict.fromkeys(_above_bare_numbers(labels, points, top_codes), _ABOVE_NUMBERS)
        verdicts |= dict.fromkeys(_past_the_end(labels, points, top_codes), _PAST_THE_END)
        verdicts |= dict.fromkeys(far, _FAR)
    return verdicts


def _far_above(labels: Mapping[float, str], points: Floats) -> list[float]:
    """The labelled codes such as 97 and 98 that are at least twice as large as every answer."""
    is_disposition = any(map(reasons.is_fieldwork_outcome, labels.values()))
    far: list[float] = []
    passed = []
    for code, below in _from_the_top(points):
        label = labels.get(code, "")
        shape = _SHAPE if label else _UNLABELLED_SHAPE
        # Among fieldwork outcomes, 2112 "refusal" is a value like the others.
        if not shape.fullmatch(show(code)) and (is_disposition or not reasons.is_reason(label)):
            break
        if label and not reasons.is_amount(code, label):
            passed.append(code)
        # 1 "left" and 9 "right" frame a scale, even if nobody chose 5 to 8.
        is_upper_end = code < 10 and points[0] in labels and below not in labels
        if code >= 2 * below and not is_upper_end:
            far = list(passed)
    return far


def _from_the_top(points: Floats) -> list[tuple[float, float]]:
    """Pair each of the highest points, in descending order, with the point below it. The lowest two stay answers."""
    highest = points[1:][-_MOST_CODES:].tolist()
    return [(code, below) for below, code in pairwise(highest)][::-1]


def _top_codes(labels: Mapping[float, str], points: Floats) -> list[float]:
    """List the highest points in descending order, for as long as they carry labels that give no amount."""

    def has_words(code: float) -> bool:
        label = labels.get(code, "")
        return bool(label) and not reasons.is_amount(code, label)

    return list(takewhile(has_words, (code for code, _ in _from_the_top(points))))


def _above_bare_numbers(labels: Mapping[float, str], points: Floats, top_codes: list[float]) -> list[float]:
    """Find codes such as 98 and 99 above ages that reach 90.

    They are not far from the rest, but only they have labels.
    """
    nines = [code for code in top_codes if code > 90 and _SHAPE.fullmatch(show(code))]
    if not nines:
        return []
    stands_apart = nines[-1] - 1 not in points
    is_upper_end = points[0] in labels and len(top_codes) == 1
    return [code for code in nines if reasons.is_reason(labels[code]) or (stands_apart and not is_upper_end)]


def _past_the_end(labels: Mapping[float, str], points: Floats, top_codes: list[float]) -> list[float]:
    """Find the labelled codes above the end of a scale that is labelled only at its ends, as in 1 "low" to 7 "high"."""
    if len(top_codes) < 2 or points[0] not in labels or points[1] in labels:
        return []
    end = top_codes[-1]
    below = (end - 1, end - 2)
    has_bare_points = any(point in points for point in below) and not any(point in labels for point in below)
    if not has_bare_points or reasons.is_plain_reason(labels[end]):
        return []
    return [code for code in top_codes[:-1] if not re.search(r"\d", labels[code])]  # "more than 7" extends the scale


def _worded_as_missing(labels: Mapping[float, str], points: Floats, far: list[float]) -> list[float]:
    """The codes whose labels give a reason. The nearer a code is to the answers, the plainer its label must be."""
    candidates = {
        code: label
        for code, label in labels.items()
        if reasons.is_plain_reason(label) or reasons.is_does_not_apply(label)
    }
    if not candidates:
        return []
    answers = points[~np.isin(points, [*candidates, *far])]
    highest = answers.max(initial=0)
    follows_a_gap = highest + 1 not in candidates
    is_disposition = any(map(reasons.is_fieldwork_outcome, labels.values()))

    def is_missing(code: float, label: str) -> bool:
        has_shape = bool(_SHAPE.fullmatch(show(code)))
        if has_shape and code > 90:
            return True
        if has_shape and code > highest and follows_a_gap:
            return reasons.opens_with_reason(label) or not reasons.is_nonanswer(label)
        is_at_edge = len(answers) >= 2 and (code > highest or code == 0 < answers[0])
        if not is_at_edge or not reasons.opens_with_reason(label) or len(label.split()) > _MOST_WORDS:
            return False
        return reasons.is_dont_know(label) or not is_disposition  # where "refused" is what the column is about

    missing = [code for code, label in candidates.items() if is_missing(code, label)]
    # Once the missing codes have begun, as at 8 "don't know", the reasons above them belong to them.
    first = min((code for code in missing if code > highest), default=np.inf)
    return [code for code in candidates if code in missing or (code > first and not is_disposition)]


def judge_unlabelled(labels: Mapping[float, str], tally: Tally, conventions: Conventions) -> dict[float, Guess[bool]]:
    """Judge the high numbers without a label, such as 98 and 99 above a scale from 1 to 5, or 999 above ages."""
    if not len(tally) or tally.values[-1] < 7:
        return {}
    far = [code for code in beyond_any_scale(tally) if code > 0]
    verdicts = _shaped_like_codes(tally.without(far), conventions, bool(labels)) | dict.fromkeys(far, _FAR_UNLABELLED)
    verdicts = {code: verdict for code, verdict in verdicts.items() if code not in labels}
    # A lone 9 above 1 to 5 may be a code, or a large household. Many columns do not have such a gap by chance.
    for digit in digits_apart(labels, tally.without(list(verdicts))):
        verdicts[digit] = _IN_MANY_COLUMNS if conventions.is_digit_code(digit) else _UNCLEAR
    return verdicts


def _shaped_like_codes(tally: Tally, conventions: Conventions, has_labels: bool) -> dict[float, Guess[bool]]:
    """Judge numbers such as 99 and 888.

    They are missing if they lie over twice as high as the answers reach, or if many rows hold them and other columns
    use them as codes.
    """
    if tally.values[-1] < LOWEST_HIGH_CODE:
        return {}
    high = tally.where(tally.values >= LOWEST_HIGH_CODE)
    # In a column of amounts, only the highest values and the most frequent ones can turn out to be codes.
    is_prominent = high.counts >= np.sort(high.counts)[-_MOST_CODES:][0] + (len(high) > _MOST_CODES)
    is_prominent[-_MOST_CODES:] = True
    suspects = [code for code in high.values[is_prominent].tolist() if _UNLABELLED_SHAPE.fullmatch(show(code))]
    if not suspects:
        return {}
    answers = tally.without(suspects)
    if len(answers) < 2 or answers.values[-1] <= 0:
        return {}
    top = answers.top if answers.top > 0 else answers.values[-1]
    tail = answers.where(answers.values > top)
    reach = top
    for value in tail.values.tolist():  # a long tail goes on without a leap, and a slip lies by itself
        reach = value if value <= 2 * reach else reach

    # Where a column has labels, a number without one is a code only if the file's labels call it so.
    is_code = conventions.file_codes.__contains__ if has_labels else conventions.is_code
    verdicts = {}
    for code in suspects:
        if code > 2 * reach or (code > 2 * top and tally.is_heap(code, tail)):
            verdicts[code] = _FAR_UNLABELLED
        elif tally.is_heap(code, tail if code > top + 1 else answers) and is_code(code):
            verdicts[code] = _USED_ELSEWHERE
    may_be_years = verdicts.keys() == {96, 97, 98, 99} and answers.bottom == 0  # 1996 to 2000 and on, in two digits
    return dict.fromkeys(verdicts, _UNCLEAR) if may_be_years and not conventions.is_code(99) else verdicts


def beyond_any_scale(tally: Tally) -> list[float]:
    """The few frequent numbers, of whatever shape or sign, that are a hundred times as large as a whole scale."""
    if max(-tally.values[0], tally.values[-1]) < 2 * _TIMES_THE_SCALE:
        return []
    common = tally.values[tally.is_common & (tally.values == np.floor(tally.values))]
    scale = common[(common >= 0) & (common < _TIMES_THE_SCALE)]
    if len(scale) < 3 or np.any(np.diff(scale) != 1):
        return []
    far = common[np.abs(common) >= _TIMES_THE_SCALE * scale[-1]].tolist()
    is_all_else_on_the_scale = tally.without(far).top <= 2 * scale[-1]
    return list(far) if is_all_else_on_the_scale and len(far) <= _MOST_CODES else []


def digits_apart(labels: Mapping[float, str], tally: Tally) -> list[float]:
    """Find an unlabelled 7, 8 or 9 above a scale that has no gaps and ends at 5 or lower."""
    digits = [code for code in (7.0, 8.0, 9.0) if tally.rows_of(code) and code not in labels]
    if not digits:
        return []
    answers = tally.without(digits)
    answers = answers.where(answers.values >= 0)
    if not answers.bottom < answers.top <= 5:
        return []
    on_the_scale = [answers.rows_of(point) for point in range(6)]
    has_no_gap = all(on_the_scale[int(answers.bottom) : int(answers.top) + 1])
    off_the_scale = answers.rows - sum(on_the_scale)
    stand_out = off_the_scale <= tally.slips and 2 * off_the_scale < sum(map(tally.rows_of, digits))
    return digits if has_no_gap and stand_out else []
