"""Stored cells -> a Column: missing codes blanked, dates converted, kind decided."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pybridge.archive import dates
from pybridge.archive.column import Column, Variable, blank, distinct, positions_in
from pybridge.archive.kinds import kind_of
from pybridge.archive.missing import missing_codes
from pybridge.arrays import Array
from pybridge.declarations.reading import Kind
from pybridge.errors import InputError
from pybridge.options import Code

_MOST_KEPT_LEVELS = 10_000


def decide(
    variable: Variable,
    raw: Array,
    house: Mapping[float, str] | None = None,
    kind: Kind | None = None,
    user_missing: Sequence[Code] | None = None,
) -> Column:
    """`kind` and `user_missing` are the user's overrides."""
    codes = distinct(raw, variable)
    missing = _missing(variable, codes, house, user_missing)
    values, levels = raw, codes
    if missing:
        blanked = np.array(list(missing), dtype=codes.dtype)
        values = np.where(positions_in(blanked, raw) < 0, raw, blank(raw, 1))
        levels = codes[positions_in(blanked, codes) < 0]
    if (converted := _converted(variable, levels, kind)) is not None:
        missing |= dict.fromkeys(levels[pd.isna(converted)].tolist(), "not a number")
        values = np.append(converted, blank(converted, 1))[positions_in(levels, values)]
        levels = distinct(converted)
    if kind == "date" and levels.dtype.kind != "M":
        raise InputError(f"Column {variable.name} cannot be read as dates in one way only. Write them as 2024-12-31.")
    kind = kind or kind_of(variable, levels, filled=int(np.count_nonzero(pd.notna(values))))
    continuous = kind == "numeric" and len(levels) > _MOST_KEPT_LEVELS
    return Column(variable, values, raw, missing, kind, None if continuous else levels)


def _missing(
    variable: Variable, codes: Array, house: Mapping[float, str] | None, user_missing: Sequence[Code] | None
) -> dict[Any, str]:
    if user_missing is None:
        missing = missing_codes(variable, codes, house)
    else:
        missing = {code: variable.label_of(code) for code in variable.matching(user_missing, codes.tolist())}
    if variable.clock:
        return dict.fromkeys(codes[dates.impossible(codes, variable.clock)].tolist(), "impossible date") | missing
    return missing


def _converted(variable: Variable, levels: Array, kind: Kind | None) -> Array | None:
    """The levels as dates or numbers, where they are stored as something else."""
    if variable.clock:
        return dates.from_counts(levels, variable.clock)
    if levels.dtype != object:
        return None
    if kind == "numeric":
        numbers = np.asarray(pd.to_numeric(levels, errors="coerce"), dtype=float)
        if len(numbers) and np.isnan(numbers).all():
            raise InputError(f"Column {variable.name} holds only words, so it cannot be numeric. Recode it to numbers.")
        return numbers
    readings = dates.readings(levels) if kind in (None, "date") else []
    return readings[0] if len(readings) == 1 else None
