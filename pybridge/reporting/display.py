"""Tables for people to read: one set of titles, units and roundings for the screen, Word and the report."""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from pybridge.columns import show
from pybridge.wording import MINUS, amount, capitalised, fixed, p_text
from pybridge.wording import figures as figures

_TITLES = {
    "std_error": "SE",
    "conf_low": "CI low",
    "conf_high": "CI high",
    "p_value": "p",
    "p_adjusted": "Adj. p",
    "ame": "AME",
    "chi2": "χ²",
    "f": "F",
    "df": "df",
    "denominator_df": "Denominator df",
    "trend_chi2": "Trend χ²",
    "trend_f": "Trend F",
    "trend_p_value": "Trend p",
    "cv": "CV",
    "n": "n",
    "auroc": "AUROC",
    "auroc_respondents": "AUROC, last wave's respondents",
    "auroc_loss": "AUROC lost",
    "vs_own": "Less own model",
    "r_indicator": "R-indicator",
    "r_adjusted": "Bias-adjusted",
    "r_low": "CI low",
    "r_high": "CI high",
    "hdm_estimate": "hdm estimate",
    "hdm_std_error": "hdm SE",
    "our_std_error": "Our SE",
    "own_estimate": "Your estimate",
    "own_std_error": "Your SE",
    "odds_low": "CI low",
    "odds_high": "CI high",
    "ame_low": "CI low",
    "ame_high": "CI high",
    "ame_std_error": "SE",
}
_AAPOR_RATE = re.compile(r"(rr|coop|ref|con)\d(_weighted)?")
#: Columns whose numbers name something and are no amounts.
_LABELS = ("id", "wave", "year", "code", "cohort", "group", "category", "household", "cluster", "stratum")
#: Columns that are in the unit of a row's estimate, and so share its decimals.
_WITH_ESTIMATE = ("estimate", "effect", "unadjusted", "unweighted", "weighted", "std_error", "conf_low", "conf_high")
POINTS = "points"
_UNIT_DECIMALS = {POINTS: 1, "%": 1, "odds ratio": 2, "people": 0}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def with_units(table: pd.DataFrame, **units: str) -> pd.DataFrame:
    """Mark the table with the unit of each named column, which then stands in its title and decides its rounding.

    A summary that is to be read calls this, and rounds nothing itself. An empty unit names none.
    """
    marked = table.copy(deep=False)
    marked.attrs["units"] = _units(table) | units
    return marked


def _units(table: pd.DataFrame) -> dict[str, str]:
    return dict(table.attrs.get("units", {}))


def column_title(name: str) -> str:
    if _AAPOR_RATE.fullmatch(name):
        return name.upper().replace("_WEIGHTED", ", weighted")
    return _TITLES.get(name) or capitalised(name).replace("_", " ")


def header_and_rows(table: pd.DataFrame) -> tuple[list[str], list[tuple[str, ...]]]:
    """Give a table's header and rows, with its numbers rounded for reading."""
    return _header(table, column_title), list(zip(*_cells(table), strict=True))


def as_text(table: pd.DataFrame) -> str:
    """Set a table for a terminal. Columns have the saved file's names, and numbers can be copied into a program."""
    columns = []
    for title, cells, dtype in zip(_header(table, str), _cells(table), table.dtypes, strict=True):
        is_number = dtype.kind in "fiu"
        if is_number:
            cells = [cell.replace(",", "").replace(MINUS, "-") for cell in cells]
        texts = [_CONTROL.sub(" ", text) for text in (title, *cells)]
        width = max(map(len, texts))
        columns.append([text.rjust(width) if is_number else text.ljust(width) for text in texts])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _header(table: pd.DataFrame, title_of: Callable[[str], str]) -> list[str]:
    """Title each column with its unit, unless the title is the unit or the estimate before it has named it."""
    units = _units(table)
    header, before = [], ""
    for name in map(str, table.columns):
        unit = units.get(name, "")
        is_repeat = unit == before and name.endswith(("std_error", "low", "high"))
        is_named = not is_repeat and unit not in ("", column_title(name).lower())
        header.append(title_of(name) + f" ({unit})" * is_named)
        before = unit
    return header


def _cells(table: pd.DataFrame) -> list[list[str]]:
    """Format each column's cells. An estimate, its error and its interval have the same decimals within a row."""
    units = _units(table)
    errors = _errors(table)
    columns = []
    for name, column in table.items():
        decimals = _UNIT_DECIMALS.get(units.get(str(name), ""))
        if errors is not None and name in _WITH_ESTIMATE and column.dtype.kind == "f":
            rows = zip(column.astype(float), errors, strict=True)
            columns.append([figures([value], error, 3 if decimals is None else decimals)[0] for value, error in rows])
        else:
            columns.append(list(map(cell_format(column, decimals), column)))
    return columns


def _errors(table: pd.DataFrame) -> "pd.Series[float] | None":
    """Give each row's standard error, or else a quarter of its interval. It decides the row's decimals."""
    if "std_error" in table and table["std_error"].dtype.kind == "f":
        return table["std_error"].astype(float)
    if "conf_low" in table and "conf_high" in table and table["conf_low"].dtype.kind == "f":
        return (table["conf_high"] - table["conf_low"]).astype(float) / 4
    return None


def cell_format(column: pd.Series, decimals: int | None = None) -> Callable[[Any], str]:
    """Choose one format for all cells of a column, so that their digits line up."""
    name = str(column.name)
    if column.dtype.kind == "b":
        return lambda cell: "" if pd.isna(cell) else "yes" if cell else "no"
    if column.dtype.kind not in "fiu" or name in _LABELS:
        return lambda cell: "" if pd.isna(cell) else show(cell)
    if name.endswith(("p_value", "p_adjusted")):
        return lambda cell: "" if pd.isna(cell) else p_text(cell)
    return partial(_number, decimals=_usual_decimals(column) if decimals is None else decimals)


def _usual_decimals(column: pd.Series) -> int:
    sizes = column.astype(float).replace([math.inf, -math.inf], math.nan).dropna().abs()
    if not (sizes % 1).any() or sizes.min() >= 100:
        return 0
    return 1 if str(column.name).endswith("percent") or sizes.min() >= 10 else 3


def _number(value: Any, decimals: int) -> str:
    """Format a number so that decimals neither trail a large one nor hide a small one. Rounding noise is 0."""
    if pd.isna(value):
        return ""
    if decimals and 1e-12 < abs(value) < 10**-decimals / 2:
        return amount(value, 2)
    return fixed(value, 0 if abs(value) >= 10_000 else decimals)
