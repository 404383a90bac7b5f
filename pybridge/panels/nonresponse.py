"""Why a wave was missed, in the groups of AAPOR's Standard Definitions."""

from enum import IntEnum

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.columns import Column, distinct
from pybridge.panels.codes import listed_codes
from pybridge.panels.grids import fill, translate
from pybridge.panels.panel_data import PanelData
from pybridge.panels.status import Status, missed
from pybridge.slips import TIMING_SLIPS


class Nonresponse(IntEnum):
    #: The wave was not missed.
    NONE = 0
    REFUSAL = 1
    BREAK_OFF = 2
    NONCONTACT = 3
    OTHER = 4
    UNKNOWN_ELIGIBILITY = 5
    #: Missed, and the files do not say why.
    UNSPECIFIED = 6


def kinds_of_misses(data: PanelData, status: Ints) -> tuple[Ints, tuple[Nonresponse, ...]]:
    """Give the kind of each miss as person × wave, and the kinds that the recipe and the files tell apart."""
    misses = missed(status)
    codes = data.recipe.status.kinds
    told_apart = tuple(Nonresponse[kind.upper()] for kind, listed in codes.groups.items() if listed)
    kinds = np.where(misses, Nonresponse.UNSPECIFIED, Nonresponse.NONE).astype(np.int8)
    reference = codes.column or data.recipe.status.column
    if not told_apart or (data.recipe.optional_columns and not data.locate(reference)):
        return kinds, ()

    def numbers(column: Column) -> Floats:
        cells = column.raw
        assigned = listed_codes(column.variable, distinct(cells).tolist(), codes.groups, "status.kinds")
        return translate(cells, {code: Nonresponse[kind.upper()] for code, kind in assigned.items()})

    stated = fill(data, data.require(reference or ["status.column"], "status.kinds.column"), numbers)
    known = misses & ~np.isnan(stated)
    kinds[known] = stated[known]
    withdrew = misses & ~known & (status == Status.EXITED)
    # Whoever withdraws after an answer has refused. In a wave without other reasons, that alone would tell nothing.
    has_reasons = np.array([gives_reasons(of_wave) for of_wave in np.where(withdrew, Nonresponse.NONE, kinds).T])
    kinds[withdrew & has_reasons & known.any()] = Nonresponse.REFUSAL
    # Codes that no miss has tell nothing apart, and would make the cooperation rate 100%.
    return kinds, told_apart if known.any() or not misses.any() else ()


def gives_reasons(kinds: Ints) -> bool:
    """Whether the files say why one wave was missed, in more than stray cases. `kinds` is that wave's column."""
    misses = kinds[kinds != Nonresponse.NONE]
    return not len(misses) or float(np.mean(misses != Nonresponse.UNSPECIFIED)) > TIMING_SLIPS
