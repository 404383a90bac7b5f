"""Tables between R and Python. Only plain vectors and lists cross."""

from typing import Any

import numpy as np
import pandas as pd

from pybridge.archive import Dataset, Variable, from_columns
from pybridge.archive.frames import typed
from pybridge.columns import plain


def as_frame(columns: list[dict[str, Any]]) -> pd.DataFrame:
    """The values of an R data frame, whose columns `transferable_column` in the R package has taken apart."""
    names = [column["name"] for column in columns]
    return pd.DataFrame(dict(enumerate(map(_values, columns)))).set_axis(names, axis="columns")


def as_labelled(columns: list[dict[str, Any]]) -> Dataset:
    """An R data frame with haven's labels and user-missing values."""
    return from_columns("the data frame", [typed(_variable(column), pd.Series(_values(column))) for column in columns])


def _variable(column: dict[str, Any]) -> Variable:
    value_labels = dict(zip(column["codes"], column["labels"], strict=True))
    return Variable(column["name"], column["label"], value_labels, tuple(map(tuple, column["missing"])))


def _values(column: dict[str, Any]) -> Any:
    numbers = np.array(column["values"], dtype=float)
    numbers[np.isnan(numbers)] = np.nan  # R's NA is a signalling NaN, on which numpy would warn
    if column["type"] == "number":
        return numbers
    if column["type"] == "date":
        return pd.to_datetime(np.round(numbers), unit="s", errors="coerce")
    # The other types come as their levels, and each row's place among them, counted from 1.
    places = np.nan_to_num(numbers).astype(int) - 1
    if column["type"] == "factor":
        return pd.Categorical.from_codes(places, pd.Index([plain(level) for level in column["levels"]]))
    if column["type"] == "integer64":
        return pd.array([int(level) for level in column["levels"]], dtype="Int64").take(places, allow_fill=True)
    return np.array([*column["levels"], None], dtype=object)[places]


def as_vectors(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's columns, as `as_data_frame` in the R package puts them together."""
    return [{"name": str(name)} | _vector(column) for name, column in table.items()]


def _vector(column: pd.Series) -> dict[str, Any]:
    if column.dtype == object:
        column = column.infer_objects()
    if column.dtype.kind in "fiub":
        return {"values": column.to_numpy(dtype=float, na_value=np.nan), "logical": column.dtype.kind == "b"}
    places, levels = pd.factorize(column.astype(str).where(column.notna()))
    return {"values": np.where(places < 0, np.nan, places + 1.0), "levels": list(levels)}
