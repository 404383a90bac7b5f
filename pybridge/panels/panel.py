"""Who was invited to which wave, who answered, and what was known about them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pybridge.archive import Dataset
from pybridge.archive.column import show
from pybridge.arrays import Array, Floats, Ints, Mask
from pybridge.panels.cross_section import cross_section
from pybridge.panels.grids import Measure, measure
from pybridge.panels.recipe import Recipe
from pybridge.panels.sheets import Sheets
from pybridge.panels.status import Status, answered, invited
from pybridge.panels.waves import Period


@dataclass(frozen=True, eq=False, repr=False)
class Panel:
    name: str
    sheets: Sheets
    #: Person × wave.
    status: Ints
    #: Person × wave: out of the panel once this wave is over.
    leaving: Mask
    #: The positions of the waves whose outcome is left out.
    skipped: set[int]
    dates: Mapping[Any, Period]
    demographics: Mapping[str, Measure]
    covariates: Mapping[str, Measure]
    paradata: Mapping[str, Measure]
    #: Person × wave: the share of the recipe's items left unanswered.
    item_nonresponse: Floats | None
    #: Person × wave: a number for each household.
    household: Floats | None
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<Panel {self.name}: {len(self.ids):,} people, {len(self.waves)} waves>"

    @property
    def recipe(self) -> Recipe:
        return self.sheets.recipe

    @property
    def ids(self) -> Array:
        return self.sheets.ids

    @property
    def waves(self) -> list[Any]:
        return self.sheets.waves

    @property
    def files(self) -> list[Dataset]:
        return self.sheets.files

    @property
    def simulated(self) -> bool:
        return any(data.simulated for data in self.files)

    def position(self, wave: object) -> int:
        return self.sheets.position(wave, "wave")

    def members(self, wave: int) -> Mask:
        """Those in the panel before the wave at this position. It may be the coming one, after the last."""
        if wave == 0:
            return np.zeros(len(self.ids), dtype=bool)
        return np.asarray((self.status[:, wave - 1] != Status.NOT_RECRUITED) & ~self.leaving[:, wave - 1])

    def measure(self, name: str) -> Measure:
        """A common demographic, or any column of the files."""
        return self.demographics.get(name) or measure(self.sheets, [name], "a variable")

    @property
    def table(self) -> pd.DataFrame:
        """Invited, responded and exited by wave, to check against the field report."""
        counts = {status.name.lower(): (self.status == status).sum(axis=0) for status in Status}
        asked, answers = invited(self.status).sum(axis=0), answered(self.status).sum(axis=0)
        return pd.DataFrame(
            {
                "wave": self.waves,
                "start": [self.dates.get(wave, (None, None))[0] for wave in self.waves],
                "end": [self.dates.get(wave, (None, None))[1] for wave in self.waves],
                "invited": asked,
                "responded": answers,
                "of_which_partial": counts["partial"],
                "not_responded": counts["not_responded"],
                "not_invited": counts["not_invited"],
                "exited": counts["exited"] + counts["ineligible"],
                "response_rate": answers / asked,
            }
        )

    def cross_section(self, wave: object) -> Dataset:
        """What was known of a wave's respondents, with `dropout`: 1 if they missed the next wave."""
        data = cross_section(self.sheets, self.status, self.leaving, self.position(wave), self.skipped)
        return Dataset(
            f"{self.name} at wave {show(wave)}", data, files=[file for part in self.files for file in part.files]
        )
