"""Whether people or households have several rows in a table that nobody declared a panel."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pybridge.arrays import Ints
from pybridge.columns import Column, Variable
from pybridge.guessing.guess import Guess
from pybridge.guessing.roles import may_be_person_id
from pybridge.slips import FEWEST_FOR_A_PATTERN

_PERSON_OR_HOUSEHOLD = re.compile(
    r"\b(p|pers|person|resp|respondent|case|user|panel|panelist|subject|participant|pub|h|hh|household|fam|family)?"
    r"[ _.-]?(id|idp|nr|no|number|identifier)\b|\b(personen|haushalts|befragten)[ -]?(id|nummer)\b|^(lfdn|idno)$",
    re.IGNORECASE,
)
#: Other ids with larger groups than this, such as interviewers', are not taken for people's.
_LARGEST_GROUP = 8
#: Any other column is an id only if it has no ties within a wave where chance would have given it this many.
_EXPECTED_TIES = 30


@dataclass(frozen=True)
class RepeatedUnit:
    """The id that several rows of a table share."""

    name: str
    #: How many people the rows hold, if a wave shows that they are people.
    people: int | None
    #: The person's id, which `name` is unless people are nested in households; and the wave, if there is one.
    person: str
    wave: str | None = None


def named_like_person(variable: Variable) -> bool:
    """Whether the name or label is that of a person's or a household's id."""
    return any(_PERSON_OR_HOUSEHOLD.fullmatch(text.strip()) for text in (variable.name, variable.label))


def may_identify(variable: Variable) -> bool:
    return named_like_person(variable) or may_be_person_id(variable)


def repeated_unit(columns: Iterable[Column], times: Sequence[Column], rows: Ints) -> Guess[RepeatedUnit] | None:
    """Among `columns`, the id by which the `rows` belong together: the household's, or else the person's."""
    waves = {
        time.name: time.positions()[rows] for time in times if 1 < len(time.levels) <= len(rows) / FEWEST_FOR_A_PATTERN
    }
    units: list[tuple[Guess[RepeatedUnit], Ints]] = []
    for column in columns:
        if not _could_be_id(column):
            continue
        ids = column.positions()[rows]
        sizes = np.bincount(ids[ids >= 0], minlength=1)
        count = int(np.count_nonzero(sizes))
        if count < FEWEST_FOR_A_PATTERN or sizes.max() < 2 or sizes.sum() < len(rows) / 2:
            continue
        pairs = np.sum(sizes * (sizes - 1) / 2)
        named = named_like_person(column.variable) or (
            may_identify(column.variable) and column.kind == "identifier" and sizes.sum() <= _LARGEST_GROUP * count
        )
        for name, wave in waves.items():
            expected_ties = pairs * np.sum((np.bincount(wave + 1) / len(wave)) ** 2)
            if (named or expected_ties >= _EXPECTED_TIES) and _once_a_wave(ids, wave):
                reason = f"each of its values occurs at most once for each {name}, as people do in a long file"
                units.append((Guess(RepeatedUnit(column.name, count, column.name, name), reason), ids))
                break
        else:
            if named:
                reason = "it is named like the id of a person or household, and rows share its values"
                units.append((Guess(RepeatedUnit(column.name, None, column.name), reason, "wording"), ids))
    return _widest(units) if units else None


def _could_be_id(column: Column) -> bool:
    if column.kind == "date" or (column.is_number and np.any(np.modf(column.cells.table)[0] > 0)):
        return False
    return len(column.levels) >= FEWEST_FOR_A_PATTERN


def _once_a_wave(ids: Ints, wave: Ints) -> bool:
    pairs = (ids * (wave.max() + 2) + wave + 1)[ids >= 0]
    return len(np.unique(pairs)) == len(pairs)


def _widest(units: list[tuple[Guess[RepeatedUnit], Ints]]) -> Guess[RepeatedUnit]:
    """Choose the person's id, or that of the households in which the people are nested."""
    units = sorted(units, key=lambda unit: (unit[0].value.people is None, -len(np.unique(unit[1]))))
    person, person_ids = units[0]
    people = len(np.unique(person_ids))
    for guess, ids in units[:0:-1]:
        if len(np.unique(ids)) < people == len(np.unique(person_ids * (ids.max() + 2) + ids + 1)):
            return Guess(replace(person.value, name=guess.value.name), guess.reason, guess.evidence)
    return person
