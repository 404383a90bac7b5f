"""A wave's respondents, sorted into the categories that have known totals."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.columns import Variable, show
from pybridge.disclosure import SMALLEST_GROUP
from pybridge.errors import InputError, listing
from pybridge.features.groups import RARE
from pybridge.guessing.reasons import is_reason
from pybridge.panels.grids import Measure
from pybridge.weighting.totals import Totals

#: It stands between the variables of a crossed margin, and between their categories.
CROSSED = "*"
_NUMBER = r"-?\d+(?:\.\d+)?"
#: Ranges as statistical offices print them.
_SPELLINGS = (
    (re.compile(rf"({_NUMBER}) *(?:-|–|to) *({_NUMBER})"), r"\1..\2"),
    (re.compile(rf"({_NUMBER}) *\+"), r"\1.."),
)
_OPTION = "weights.totals"


@dataclass(frozen=True, eq=False)
class Margin:
    """The known totals of one variable or crossing, with the category that each respondent falls in."""

    totals: Totals
    #: The names of its one variable, or of those that it crosses.
    variables: list[str]
    label: str
    #: The categories that have a total.
    names: list[str]
    #: (respondents,) Each one's position in `names`. One past the last stands for those whom no total counts.
    places: Ints
    #: The labels, such as "Refused", that were taken to need no total.
    exempt: list[str]

    @classmethod
    def of(cls, totals: Totals, measures: Mapping[str, Measure], values: Sequence[Floats], wave: object) -> "Margin":
        """Sort the respondents into the totals' categories.

        `values` has their last known values of each of the `measures`.
        """
        subject = f"The totals for {totals.variable}"
        respondents = f"respondents of wave {show(wave)}"
        keys = list(totals.amounts)
        parts = [key.split(CROSSED) if len(measures) > 1 else [key] for key in keys]
        if malformed := [key for key, own in zip(keys, parts, strict=True) if len(own) != len(measures)]:
            raise InputError(
                f"{subject} name {listing(malformed)}. Give a category of each variable, with {CROSSED} between them.",
                option=_OPTION,
            )
        sides = [
            _MarginVariable.of(measure, own_values, own_keys, subject, wave)
            for measure, own_values, own_keys in zip(measures.values(), values, zip(*parts, strict=True), strict=True)
        ]

        places = np.full(len(values[0]), len(keys))
        for place, own in enumerate(parts):
            members = np.logical_and.reduce([side.members[part] for side, part in zip(sides, own, strict=True)])
            if not members.any():
                raise InputError(
                    f"{subject} name {keys[place]}, in which no {respondents} fall. Join it with another category.",
                    option=_OPTION,
                )
            if (earlier := places[members].min()) < len(keys):
                raise InputError(
                    f"{subject} overlap in {keys[earlier]} and {keys[place]}. "
                    "A range includes both of its ends; cover each once.",
                    option=_OPTION,
                )
            places[members] = place
        uncovered = (places == len(keys)) & np.logical_and.reduce([side.is_counted for side in sides])
        if uncovered.any():
            cell = CROSSED.join(side.key_of(int(uncovered.argmax())) for side in sides)
            raise InputError(f"{subject} leave out {cell}, where {respondents} fall. Cover each once.", option=_OPTION)

        names = [", ".join(side.names[part] for side, part in zip(sides, own, strict=True)) for own in parts]
        label = " × ".join(measure.label for measure in measures.values())
        return cls(totals, list(measures), label, names, places, [each for side in sides for each in side.exempt])

    @property
    def shares(self) -> Floats:
        return np.asarray(np.array(list(self.totals.amounts.values())) / self.totals.sum)

    def sums(self, weights: Floats) -> Floats:
        """Add up the weights of each category with a total, and then of everybody else."""
        return np.bincount(self.places, weights, len(self.names) + 1)


@dataclass(frozen=True, eq=False)
class _MarginVariable:
    """One variable of a margin, with the labels, codes or ranges by which the totals name its categories."""

    #: Key -> the respondents whom it covers.
    members: dict[str, Mask]
    #: Key -> how it is shown.
    names: dict[str, str]
    exempt: list[str]

    @classmethod
    def of(cls, measure: Measure, values: Floats, keys: Sequence[str], subject: str, wave: object) -> "_MarginVariable":
        distinct, holders = np.unique(values[~np.isnan(values)], return_counts=True)
        labels = {level: _label(measure, level) for level in distinct.tolist()}
        # A rare text may be somebody's own words.
        shown = {level: labels[level] for level in distinct[holders >= SMALLEST_GROUP * measure.is_text].tolist()}
        levels = {key: _named_by(key, measure, labels) for key in keys}
        if empty := [key for key, own in levels.items() if not own]:
            known = f"Its categories are {listing(shown.values(), 20)}" if measure.categories and shown else ""
            raise InputError(
                f"{subject} name {listing(empty)}, in which no respondent of wave {show(wave)} falls. "
                f"{known or 'Use values, or ranges such as ..29, 30..64 and 65..'}; a range of codes joins several.",
                option=_OPTION,
            )
        covered = {level for own in levels.values() for level in own}
        others = [level for level in labels if level not in covered]
        if uncovered := [level for level in others if not is_reason(labels[level])]:
            what = (
                listing(dict.fromkeys(shown.get(level, RARE) for level in uncovered))
                if measure.categories
                else _gap(list(levels), uncovered[0])
            )
            raise InputError(
                f"{subject} leave out {what}, where respondents of wave {show(wave)} fall. Cover each once.",
                option=_OPTION,
            )
        names = {
            key: labels[own[0]] if measure.categories and len(own) == 1 else _in_words(key.strip())
            for key, own in levels.items()
        }
        return cls({key: np.isin(values, own) for key, own in levels.items()}, names, [labels[each] for each in others])

    @property
    def is_counted(self) -> Mask:
        return np.asarray(np.logical_or.reduce(list(self.members.values())))

    def key_of(self, respondent: int) -> str:
        return next(key for key, members in self.members.items() if members[respondent])


def _label(measure: Measure, level: float) -> str:
    if measure.categories:
        return measure.categories[int(level)]
    return measure.variable.label_of(level) if measure.variable else show(level)


def _named_by(key: str, measure: Measure, labels: dict[float, str]) -> list[float]:
    """Find the levels that a label names, or else a code or a range of codes."""
    if by_label := [level for level, label in labels.items() if label.casefold() == key.strip().casefold()]:
        return by_label
    if measure.categories and measure.codes is None:
        return []
    level_of = {measure.codes[int(level)] if measure.codes is not None else level: level for level in labels}
    return [level_of[code] for code in Variable("").matching([_as_range(key)], level_of)]


def _as_range(key: str) -> str:
    for spelling, standard in _SPELLINGS:
        if found := spelling.fullmatch(key.strip()):
            return found.expand(standard)
    return key.strip()


def _in_words(key: str) -> str:
    low, is_range, high = _as_range(key).partition("..")
    if not is_range:
        return key
    return f"{low} to {high}" if low and high else f"{low} and over" if low else f"up to {high}"


def _gap(keys: list[str], value: float) -> str:
    """Say where an uncovered value lies, by the ends of the ranges around it and not by the value itself."""
    ranges = [_as_range(key) for key in keys]
    ends = [float(end) for key in ranges for end in key.split("..") if re.fullmatch(_NUMBER, end)]
    below = max((end for end in ends if end < value), default=None)
    above = min((end for end in ends if end > value), default=None)
    if below is None or above is None:
        return f"the values below {show(above)}" if below is None else f"the values above {show(below)}"
    return f"the values between {show(below)} and {show(above)}"
