"""What the R package calls. Only plain vectors and lists cross, and a refusal comes back as a value."""

from typing import Any

import numpy as np
import pandas as pd

import pybridge
from pybridge.archive import Dataset, Variable
from pybridge.archive.frames import Arrays
from pybridge.archive.missing import house_codes
from pybridge.errors import InputError


def call(function: str, data: Any, options: dict[str, Any]) -> dict[str, Any]:
    try:
        given = {key: value for key, value in options.items() if value is not None}
        if function == "effects":
            result = pybridge.estimate_effects(_data(data), **given)
        elif function == "study":
            function, result = next(iter(pybridge.run_study(data).items()))
        else:
            given |= {"sources": [_panel(**source) for source in given["sources"]]} if "sources" in given else {}
            result = getattr(pybridge, function)(_panel(**data), **given)
        return {
            "kind": function,
            "tables": {name: _columns(table) for name, table in result.tables().items()},
            "notes": list(result.notes),
            "simulated": result.simulated,
        }
    except InputError as error:
        return {"error": str(error)}


def _panel(data: Any, options: dict[str, Any]) -> Any:
    return pybridge.load_panel(_data(data), **(options or {}))


def _data(data: Any) -> Any:
    """A path, or the columns of an R data frame with their haven attributes."""
    if isinstance(data, str):
        return data
    source = Arrays([_column(**column) for column in data])
    labelled = [source.variable(name).value_labels for name in source.names]
    source.house_codes = house_codes(labelled) or None
    return Dataset("the data frame", source)


def _column(
    name: str, values: Any, type: str, label: str, codes: list[Any], labels: list[str], missing: list[list[Any]]
) -> tuple[Variable, Any]:
    cells = (
        np.array([text.strip() or None for text in values], dtype=object)
        if type == "text"
        else np.array(values, dtype=float)
    )
    variable = Variable(
        name,
        label,
        dict(zip(codes, labels, strict=True)),
        tuple((low, high) for low, high in missing),
        clock=("1970-01-01", "s") if type == "date" else None,
        kind="categorical" if type == "factor" else None,
    )
    return variable, cells


def _columns(table: pd.DataFrame) -> dict[str, Any]:
    def vector(column: pd.Series) -> Any:
        if column.dtype.kind in "fiub":
            return column.to_numpy(dtype=bool if column.dtype.kind == "b" else float)
        return column.fillna("").astype(str).to_numpy(dtype=str)

    return {str(name): vector(column) for name, column in table.items()}
