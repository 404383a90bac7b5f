"""Sources whose columns already have types: data frames, Parquet, and columns that pybridge assembled."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pybridge.archive.column import Variable, as_text, blank
from pybridge.archive.origin import Origin
from pybridge.archive.source import Source, check_shape
from pybridge.arrays import Array
from pybridge.errors import InputError, listing

LARGEST_EXACT_INTEGER = 2**53


class Arrays(Source):
    def __init__(self, columns: Sequence[tuple[Variable, Array]]) -> None:
        self._columns = {variable.name: (variable, cells) for variable, cells in columns}
        self.names = unique_names([variable.name for variable, _ in columns])
        self.rows = len(columns[0][1]) if columns else 0

    def variable(self, name: str) -> Variable:
        return self._columns[name][0]

    def cells(self, names: Sequence[str]) -> Iterator[Array]:
        return (self._columns[name][1] for name in names)


def from_frame(frame: pd.DataFrame, variables: Mapping[str, Variable] | None = None) -> Arrays:
    """`variables` adds the metadata that a data frame cannot hold."""
    known = variables or {}
    return Arrays([_typed(known.get(str(name)) or Variable(str(name)), series) for name, series in frame.items()])


class Parquet(Source):
    def __init__(self, origin: Origin) -> None:
        import pyarrow
        import pyarrow.parquet

        self._origin = origin
        self.house_codes = {}
        try:
            with origin.open() as stream:
                file = pyarrow.parquet.ParquetFile(stream)
                self._schema, self.rows = file.schema_arrow, file.metadata.num_rows
        except (pyarrow.ArrowException, OSError):
            raise InputError(
                f"{origin.name} is incomplete (truncated) or damaged. Download or copy it again."
            ) from None
        self.names = unique_names([name for name in self._schema.names if not name.startswith("__index_level_")])
        check_shape(origin.name, self.rows, len(self.names))

    def variable(self, name: str) -> Variable:
        return Variable(name, single_precision=self._schema.field(name).type == "float")

    def cells(self, names: Sequence[str]) -> Iterator[Array]:
        import pyarrow.parquet

        with self._origin.open() as stream:
            file = pyarrow.parquet.ParquetFile(stream)
            for name in names:
                series = file.read([name]).column(0).to_pandas(types_mapper={pyarrow.int64(): pd.Int64Dtype()}.get)
                yield _typed(Variable(name), series)[1]


def unique_names(names: list[str]) -> list[str]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"More than one column is named {listing(repeated)}. Give each column its own name.")
    return names


def _typed(variable: Variable, series: pd.Series) -> tuple[Variable, Array]:
    dtype = series.dtype
    if dtype == np.float64:
        return variable, series.to_numpy()
    if isinstance(dtype, pd.CategoricalDtype):
        levels = _typed(variable, pd.Series(dtype.categories))[1]
        labels = {level: str(name) for level, name in zip(levels.tolist(), dtype.categories, strict=True)}
        cells = np.append(levels, blank(levels, 1))[series.array.codes]
        return replace(variable, value_labels=labels, kind="categorical"), cells
    if dtype.kind == "O":
        content = pd.api.types.infer_dtype(series, skipna=True)
        if content in ("date", "datetime"):
            return _typed(variable, pd.to_datetime(series, errors="coerce", utc=True))
        if content == "integer":
            return _typed(variable, series.astype("Int64"))
        if content not in ("floating", "mixed-integer-float", "boolean", "decimal", "empty"):
            positions, texts = pd.factorize(series if content == "string" else as_text(series.to_numpy()))
            return variable, np.array([*(text.strip() or None for text in texts), None], dtype=object)[positions]
    if dtype.kind == "M":
        return variable, series.dt.tz_localize(None).to_numpy().astype("datetime64[s]")
    if dtype.kind == "m":
        series = series.dt.total_seconds()
    numbers = series.to_numpy(dtype=float) if dtype.kind in "iub" and isinstance(dtype, np.dtype) else None
    if numbers is None:
        numbers = series.to_numpy(dtype=float, na_value=np.nan)
    if dtype.kind in "iu" and (np.abs(numbers) >= LARGEST_EXACT_INTEGER).any():
        return replace(variable, kind="identifier"), as_text(series.astype(object).to_numpy())
    return (replace(variable, single_precision=True) if dtype == np.float32 else variable), numbers
