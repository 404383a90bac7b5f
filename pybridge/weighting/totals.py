"""Totals that are known from elsewhere, such as a census: as given, or from a file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pybridge.archive import Dataset
from pybridge.columns import show
from pybridge.errors import InputError, listing, spell
from pybridge.panels import Panel

#: Counts may disagree by this share of their sum, and shares may miss 1 by this much, as rounding makes them.
_ROUNDED_COUNTS = 1e-4
_ROUNDED_SHARES = 0.0101
_AMOUNTS = {"total": 1, "share": 1, "percent": 0.01}
_FILE = "weights.totals_file"


@dataclass(frozen=True)
class Totals:
    """The totals of one variable, or of several that are crossed."""

    variable: str
    #: A category's label or code, or a range -> its count or share.
    amounts: Mapping[str, float]
    stated_as_shares: bool = False

    @property
    def sum(self) -> float:
        return sum(self.amounts.values())

    @property
    def are_shares(self) -> bool:
        return self.stated_as_shares or all(amount < 1 for amount in self.amounts.values())


def totals_by_wave(
    panel: Panel, waves: list[int], given: Mapping[str, Mapping[str, float]], file: Dataset | None
) -> dict[int, list[Totals]]:
    """Give the checked totals of each of these waves. Those that name no wave hold for all."""
    for_all = {name: Totals(name, amounts) for name, amounts in given.items()}
    from_file = _read(file, panel) if file else {}
    if twice := {name for totals in from_file.values() for name in totals} & set(for_all):
        raise InputError(
            f"{listing(sorted(twice))} has totals under both {spell('weights.totals')} and {spell(_FILE)}. Keep one.",
            option="weights.totals",
        )
    by_wave = {wave: for_all | from_file.get(None, {}) | from_file.get(wave, {}) for wave in waves}
    if file and (lacking := [show(panel.waves[wave]) for wave, totals in by_wave.items() if not totals]):
        raise InputError(
            f"{file.name} has no totals for wave {listing(lacking)}. Add them, or add rows with an empty wave, which "
            "hold for every wave that has none of its own.",
            option=_FILE,
        )
    for wave, totals in by_wave.items():
        _check(list(totals.values()), f" for wave {show(panel.waves[wave])}" if wave in from_file else "")
    return {wave: list(totals.values()) for wave, totals in by_wave.items()}


def population(totals: list[Totals]) -> float | None:
    """Give what the weights are to add up to, or None if only shares are given."""
    return next((each.sum for each in totals if not each.are_shares), None)


def _check(totals: list[Totals], where: str) -> None:
    for each in totals:
        if not each.amounts or not np.isfinite(each.sum):
            raise InputError(f"Give a number for each category of {each.variable}.", option="weights.totals")
        if each.are_shares and abs(each.sum - 1) > _ROUNDED_SHARES:
            raise InputError(
                f"The shares of {each.variable}{where} add up to {each.sum:.2%}. Make them add up to 100%.",
                option="weights.totals",
            )
    counts = [each for each in totals if not each.are_shares]
    if any(abs(each.sum / counts[0].sum - 1) > _ROUNDED_COUNTS for each in counts):
        sums = listing(f"{each.sum:,.10g} for {each.variable}" for each in counts)
        raise InputError(
            f"The totals{where} contradict each other: they add up to {sums}. Make each variable's add up to the same "
            "number, or give some as shares that add up to 1.",
            option="weights.totals",
        )


def _read(file: Dataset, panel: Panel) -> dict[int | None, dict[str, Totals]]:
    """Give each variable's totals under the position of their wave, or under None if they hold for all."""
    amount_columns = [name for name in _AMOUNTS if name in file]
    if "variable" not in file or "category" not in file or not amount_columns:
        raise InputError(
            f"{file.name} must have the columns variable, category, and total, share or percent. It may have wave.",
            option=_FILE,
        )
    # The cells as stored: a total of 999 or a category 99 is no missing code here.
    names = [name for name in ("wave", "variable", "category", *amount_columns) if name in file]
    table = pd.DataFrame({name: file.column(name).raw for name in names}).dropna(how="all")
    waves = {show(wave).casefold(): position for position, wave in enumerate(panel.waves)}

    amounts: dict[tuple[int | None, str, bool], dict[str, float]] = {}
    for position, row in table.iterrows():
        place = f"Line {int(str(position)) + 2} of {file.name}"
        filled = [name for name in amount_columns if pd.notna(row[name])]
        if len(filled) != 1 or pd.isna(row["variable"]) or pd.isna(row["category"]) or not _is_positive(row[filled[0]]):
            raise InputError(f"{place} needs a variable, a category and one positive number.", option=_FILE)
        wave = show(row["wave"]).strip().casefold() if pd.notna(row.get("wave")) else None
        if wave is not None and wave not in waves:
            continue  # a census series may be longer than the panel
        own = amounts.setdefault((waves.get(wave or ""), show(row["variable"]).strip(), filled[0] != "total"), {})
        category = show(row["category"]).strip()
        if category in own:
            raise InputError(f"{place} repeats the category {category}. Keep one.", option=_FILE)
        own[category] = float(row[filled[0]]) * _AMOUNTS[filled[0]]

    by_wave: dict[int | None, dict[str, Totals]] = {}
    for (wave_position, variable, as_shares), own in amounts.items():
        if variable in by_wave.setdefault(wave_position, {}):
            raise InputError(f"{file.name} mixes totals and shares for {variable}. Use one kind.", option=_FILE)
        # A spreadsheet stores 49% as 0.49, which is already a share although its column is called percent.
        if as_shares and "percent" in amount_columns and abs(100 * sum(own.values()) - 1) <= _ROUNDED_SHARES:
            own = {category: 100 * share for category, share in own.items()}
        by_wave[wave_position][variable] = Totals(variable, own, as_shares)
    return by_wave


def _is_positive(cell: Any) -> bool:
    return isinstance(cell, int | float) and 0 < cell < np.inf
