"""Whether a column is a weight, a stratum or a sampling unit. A name only raises the question; the values answer it."""

import re

import numpy as np

from pybridge.columns import Column, Variable
from pybridge.guessing.guess import Guess
from pybridge.slips import TIMING_SLIPS

_HINTS_AT_WEIGHT = re.compile(r"wt|wgt|wght|weight|gewicht|hrf|bleib|hochrechnung", re.IGNORECASE)
_CALLED_WEIGHT = re.compile(
    r"(wt|wgt|wght|weights?|weighting|gewicht|gewichtung|hrf|hochrechnungsfaktor)(?![a-z])", re.IGNORECASE
)
_CALLED_SURVEY_WEIGHT = re.compile(
    r"(design|sampl\w*|base|survey|panel|longitudinal|sectional|expansion)[ _.]?(wt|wgt|weight|gewicht)", re.IGNORECASE
)
_CALLED_STRATUM = re.compile(r"(?<![a-z])(v|var|sdmv)?stra(t|ta|tum)(?![a-z])", re.IGNORECASE)
_CALLED_UNIT = re.compile(r"(?<![a-z])(v|var|sdmv)?psu(?![a-z])|sampling (unit|error|point)", re.IGNORECASE)
_CALLED_COHORT = re.compile(r"(\w*_)?(cohort|kohorte|p?sample|samptype|stichprobe|refresh[a-z]*)", re.IGNORECASE)
_CALLED_PERSON = re.compile(
    r"^(p|person|pers|resp|case|first)?_?(id|nr)(_g)?$|idp?$|(person|panelist|case|respondent) id|personennummer",
    re.IGNORECASE,
)
#: Likeliest first.
_CALLED_WAVE = (
    r"wave|welle|round|(\w+_)?event_name",
    r"s?year|jahr|survey.?year",
    r"week|month|period|time|date|datum",
)

#: Weights that are scaled to the sample average 1; a subsample's come close to it.
_SCALED_MEAN = (0.8, 1.25)
#: Weights that add up to a population vary more than people's own weight does, at birth or later.
_LEAST_VARIATION = 0.35


def design_role(column: Column) -> Guess[str] | None:
    """Whether the column is a "weight", a "stratum" or a "sampling unit", if its wording and its values agree."""
    wording = f"{column.name} {column.variable.label}"
    if _HINTS_AT_WEIGHT.search(wording) and (behaviour := _behaves_like_weight(column, wording)):
        return Guess("weight", f"it is named like a weight and {behaviour}")
    for role, called in (("stratum", _CALLED_STRATUM), ("sampling unit", _CALLED_UNIT)):
        if called.search(wording) and _sorts_everyone_into_groups(column):
            return Guess(role, f"it is named like a {role} and gives every row a group")
    return None


def named_like_cohort(name: str) -> bool:
    return bool(_CALLED_COHORT.fullmatch(name))


def named_like_wave(variable: Variable) -> int:
    """Rank a name as that of a wave: 1 for "wave", more for "year" or "date", and 0 if it is no such name."""
    for rank, words in enumerate(_CALLED_WAVE, start=1):
        if re.fullmatch(words, variable.name, re.IGNORECASE):
            return rank
    return len(_CALLED_WAVE) + 1 if re.match(r"(survey )?(wave|year)\b(?! of)", variable.label, re.IGNORECASE) else 0


def may_be_person_id(variable: Variable) -> bool:
    """Whether it is worth checking that its values tell people apart."""
    return bool(_CALLED_PERSON.search(variable.name) or _CALLED_PERSON.search(variable.label))


def may_be_design(variable: Variable) -> bool:
    """Whether `design_role` could find anything, which spares reading the other columns."""
    wording = f"{variable.name} {variable.label}"
    return any(pattern.search(wording) for pattern in (_HINTS_AT_WEIGHT, _CALLED_STRATUM, _CALLED_UNIT))


def _behaves_like_weight(column: Column, wording: str) -> str | None:
    """Say in a clause why the values look like survey weights, or give None if they do not."""
    if not column.is_number or not len(column.levels) or column.levels[0] < 0 or column.levels[-1] <= 0:
        return None
    if column.levels.tolist() == [1]:
        return "is 1 throughout"
    if column.kind == "categorical" or column.levels.tolist() == [0, 1]:
        return None
    values = column.values
    positive = values[values > 0]
    has_fractions = bool(np.any(column.levels % 1))
    if has_fractions and _SCALED_MEAN[0] <= positive.mean() <= _SCALED_MEAN[1]:
        return "its values average about 1"
    if _CALLED_SURVEY_WEIGHT.search(wording):
        return "none of its values is negative"
    varies_widely = positive.std() > _LEAST_VARIATION * positive.mean()
    if _CALLED_WEIGHT.search(wording) and varies_widely and (has_fractions or positive.mean() > 1000):
        return "its values vary as widely as weights do"
    return None


def _sorts_everyone_into_groups(column: Column) -> bool:
    whole_numbers = not column.is_number or not np.any(column.levels % 1)
    # A long file may give the design only in the rows of respondents, or of the first wave.
    has_no_answer_codes = column.present.mean() >= 1 - TIMING_SLIPS or column.kind != "categorical"
    return bool(whole_numbers and has_no_answer_codes and len(column.levels))
