"""A treatment's categories that too few people hold to be named."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pybridge.arrays import Ints, Mask
from pybridge.columns import Column
from pybridge.disclosure import SMALLEST_GROUP
from pybridge.errors import InputError, spell
from pybridge.features.decisions import Decision
from pybridge.features.groups import RARE, rare_levels


@dataclass(frozen=True, eq=False)
class RareCategories:
    codes: list[Any]
    #: The rows to leave out: none if the categories are large enough together, and else all of theirs.
    lost: Mask
    decision: Decision


def rare_categories(treatment: Column, usable: Mask, persons: Ints | None) -> RareCategories | None:
    """Find a treatment's rare categories in the `usable` rows. `persons` numbers each row's person, if any recur."""
    persons = np.arange(len(usable)) if persons is None else persons
    is_rare = rare_levels(treatment, usable, persons)
    if not is_rare.any():
        return None
    positions = treatment.positions()
    holds_one = usable & is_rare[positions]
    is_pooled = len(np.unique(persons[holds_one])) >= SMALLEST_GROUP
    if len(np.unique(positions[usable & ~holds_one])) + is_pooled < 2:
        raise InputError(
            f"{treatment.name} has no two categories with {SMALLEST_GROUP} people each, and smaller ones are not "
            f"shown. Merge its categories with {spell('effects.variables')}, or choose another treatment.",
            option="effects.treatments",
        )
    done = f"rare categories pooled as “{RARE}”" if is_pooled else "rows of rare categories left out"
    reason = f"each has under {SMALLEST_GROUP} people, and could point to one"
    decision = Decision(treatment.name, done, reason, "effects.variables")
    return RareCategories(treatment.levels[is_rare].tolist(), holds_one & (not is_pooled), decision)
