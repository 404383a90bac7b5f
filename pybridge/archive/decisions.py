"""Stored cells -> a Column: missing codes blanked, dates converted, kind decided."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pybridge.archive import dates
from pybridge.archive.column import Column, Variable, blank, distinct
from pybridge.archive.kinds import kind_of
from pybridge.archive.missing import missing_codes
from pybridge.archive.reading import Code, Kind
from pybridge.arrays import Array
from pybridge.errors import InputError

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
    if user_missing is None:
        missing = missing_codes(variable, codes, house)
    else:
        missing = {code: variable.label_of(code) for code in variable.matching(user_missing, codes.tolist())}
    if variable.clock:
        missing = dict.fromkeys(codes[dates.impossible(codes, variable.clock)].tolist(), "impossible date") | missing

    values, levels = raw, codes
    if missing:
        values = np.where(pd.Index(raw).isin(list(missing)), blank(raw, 1), raw)
        levels = codes[~pd.Index(codes).isin(list(missing))]
    if variable.clock:
        values = dates.from_counts(values, variable.clock)
        levels = distinct(values)
    elif levels.dtype == object and kind in (None, "date") and len(readings := dates.readings(levels)) == 1:
        values = np.append(readings[0], np.datetime64("NaT"))[pd.Index(levels).get_indexer(pd.Index(values))]
        levels = distinct(values)
    elif kind == "numeric" and levels.dtype == object:
        numbers = pd.to_numeric(pd.Series(values), errors="coerce").to_numpy(dtype=float)
        values, levels = numbers, distinct(numbers)
        missing |= dict.fromkeys(set(raw[np.isnan(numbers)]) - {None, *missing}, "not a number")
    if kind == "date" and levels.dtype.kind != "M":
        raise InputError(f"Column {variable.name} cannot be read as dates in one way only. Write them as 2024-12-31.")
    filled = len(values) - int(np.count_nonzero(np.isnan(values) if values.dtype == float else pd.isna(values)))
    kind = kind or kind_of(variable, levels, filled)
    continuous = kind == "numeric" and len(levels) > _MOST_KEPT_LEVELS
    return Column(variable, values, raw, missing, kind, None if continuous else levels)
