"""Sources whose columns already have types: data frames, and columns that pybridge assembled."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pybridge.archive.source import Source, numbered_apart
from pybridge.arrays import Array
from pybridge.cells import Cells
from pybridge.columns import Variable, as_text, blank

LARGEST_EXACT_INTEGER = 2**53


class Arrays(Source):
    """Columns that are held in memory."""

    def __init__(self, columns: Sequence[tuple[Variable, Array | Cells]]) -> None:
        self.names, self.shared_names = numbered_apart([variable.name for variable, _ in columns])
        self._columns = {
            name: (variable if variable.name == name else replace(variable, name=name), cells)
            for name, (variable, cells) in zip(self.names, columns, strict=True)
        }
        self.rows = len(columns[0][1]) if columns else 0

    def variable(self, name: str) -> Variable:
        return self._columns[name][0]

    def cells(self, names: Sequence[str]) -> Iterator[Array | Cells]:
        return (self._columns[name][1] for name in names)


def from_frame(frame: pd.DataFrame, variables: Mapping[str, Variable] | None = None) -> Arrays:
    """Take the columns of a data frame. `variables` adds the metadata that a data frame cannot hold."""
    known = variables or {}
    described = [known.get(name) or Variable(name) for name in map(str, frame.columns.tolist())]
    if (frame.dtypes == np.float64).all():  # making a Series of each column would take longer than reading it
        return Arrays(list(zip(described, frame.to_numpy().T, strict=True)))
    return Arrays([typed(variable, series) for variable, (_, series) in zip(described, frame.items(), strict=True)])


def typed(variable: Variable, series: pd.Series) -> tuple[Variable, Array | Cells]:
    """A pandas column as a Source's cells, with what its type says of it."""
    dtype = series.dtype
    if dtype == np.float64 or (isinstance(dtype, np.dtype) and dtype.kind in "iu" and dtype.itemsize <= 4):
        return variable, series.to_numpy()
    if isinstance(dtype, pd.CategoricalDtype):
        return _factor(variable, series.array)
    if dtype.kind == "O":
        content = pd.api.types.infer_dtype(series, skipna=True)
        if content in ("date", "datetime"):
            return typed(variable, pd.to_datetime(series, errors="coerce", utc=True))
        if content == "integer":
            return typed(variable, series.astype("Int64"))
        if content not in ("floating", "mixed-integer-float", "boolean", "decimal", "empty"):
            positions, texts = pd.factorize(series if content == "string" else as_text(series.to_numpy()))
            return variable, np.array([*(text.strip() or None for text in texts), None], dtype=object)[positions]
    if dtype.kind == "M":
        return variable, series.dt.tz_localize(None).to_numpy().astype("datetime64[s]")
    if dtype.kind == "m":
        series = series.dt.total_seconds()
    numbers = series.to_numpy(dtype=float, na_value=np.nan)
    if dtype.kind in "iu" and (np.abs(numbers) >= LARGEST_EXACT_INTEGER).any():
        return replace(variable, kind="identifier"), as_text(series.astype(object).to_numpy())
    return (replace(variable, single_precision=True) if dtype == np.float32 else variable), numbers


def _factor(variable: Variable, factor: Any) -> tuple[Variable, Cells]:
    """Take a pandas Categorical as labelled codes. Its levels keep their order through the labels."""
    categories = factor.categories
    is_small_integer = categories.dtype.kind == "i" and np.abs(categories.to_numpy()).max(initial=0) < 2**31
    levels = categories.to_numpy() if is_small_integer else np.asarray(typed(variable, pd.Series(categories))[1])
    levels = levels.astype(float) if levels.dtype.kind in "iu" else levels
    labels = dict(zip(levels.tolist(), map(str, categories.tolist()), strict=True))
    cells = Cells.indexed(np.concatenate([blank(levels, 1), levels]), factor.codes + 1)  # an empty cell's code is -1
    return replace(variable, value_labels=labels, kind="categorical"), cells
