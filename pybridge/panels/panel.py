"""Who was invited to which wave, who answered, and what was known about them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pybridge.archive import Dataset
from pybridge.arrays import Array, Floats, Ints, Mask
from pybridge.columns import Variable, show
from pybridge.errors import InputError
from pybridge.guessing.waves import Period
from pybridge.panels import covariates, status
from pybridge.panels.catalogue import PanelColumn, list_columns, read_columns
from pybridge.panels.cohorts import Cohort
from pybridge.panels.grids import Measure, measure
from pybridge.panels.nonresponse import Nonresponse
from pybridge.panels.notes import Offer
from pybridge.panels.panel_data import PanelData
from pybridge.panels.recipe import Recipe
from pybridge.panels.status import Status
from pybridge.panels.sudden_losses import SuddenLoss
from pybridge.panels.wave_table import WaveTable

#: The fields that hold an array of person × wave, or None.
_GRIDS = ("status", "leaving", "nonresponse", "household", "cluster", "strata", "weight", "days_to_answer")


@dataclass(frozen=True, eq=False, repr=False)
class Panel:
    """Each person's status at each wave. A grid is an array of person × wave, in the order of `ids` and `waves`."""

    name: str
    data: PanelData
    #: A grid of `Status`.
    status: Ints
    #: A grid: out of the panel once this wave is over.
    leaving: Mask
    #: A grid of `Nonresponse`, and the kinds that the files tell apart.
    nonresponse: Ints
    nonresponse_kinds: tuple[Nonresponse, ...]
    #: How many waves a rotating panel keeps a person.
    rotation: int | None
    #: The waves of that stay, counted from 1, at which nobody is invited.
    rests: tuple[int, ...]
    #: For each person, the position of the last wave that the design plans for them; infinite if there is none.
    planned_end: Floats
    #: The last wave that the rotation alone plans. It applies to those who answer after their group was dropped.
    rotation_end: Floats
    cohorts: list[Cohort]
    #: The positions of the waves whose outcome is left out.
    skipped: set[int]
    dates: Mapping[Any, Period]
    demographics: Mapping[str, Measure]
    covariates: Mapping[str, Measure]
    paradata: Mapping[str, Measure]
    #: Grids with a number for each household, cluster and stratum, and with the design weight.
    household: Floats | None
    cluster: Floats | None
    strata: Floats | None
    weight: Floats | None
    #: A grid: the days from a wave's start to the person's answer.
    days_to_answer: Floats | None
    #: Losses that may be design. Their warnings also open `notes`.
    sudden_losses: tuple[SuddenLoss, ...]
    #: What was inferred from the files, and the changes to the recipe that some of these notes propose.
    notes: tuple[str, ...]
    offers: tuple[Offer, ...]
    #: If the last wave is still in the field, this panel ends before it, and this is the panel that includes it.
    with_open_wave: Panel | None = None

    def __repr__(self) -> str:
        return f"<Panel {self.name}: {len(self.ids):,} people, {len(self.waves)} waves>"

    @property
    def recipe(self) -> Recipe:
        return self.data.recipe

    @property
    def ids(self) -> Array:
        return self.data.ids

    @property
    def waves(self) -> list[Any]:
        return self.data.waves

    @property
    def files(self) -> list[Dataset]:
        return self.data.files

    @property
    def simulated(self) -> bool:
        return any(file.simulated for file in self.files)

    @cached_property
    def answered(self) -> Mask:
        return status.answered(self.status)

    @cached_property
    def invited(self) -> Mask:
        return status.invited(self.status)

    @cached_property
    def missed(self) -> Mask:
        """A grid: nonresponse, and the wave at which a person leaves who had answered their last invitation."""
        return status.missed(self.status)

    @property
    def at_risk(self) -> Mask:
        """A grid: the people for whom a wave has an outcome."""
        return self.answered | self.missed

    @property
    def eligible(self) -> Mask:
        """A grid: the people for whom a wave's respondents stand, who are the invited and the leavers."""
        return np.asarray(self.invited | (self.status == Status.EXITED))

    @property
    def censored(self) -> Mask:
        """A grid: the people who were not asked, for a reason that is no dropout."""
        return np.asarray(~self.eligible & (self.status != Status.NOT_RECRUITED))

    @cached_property
    def joined(self) -> Ints:
        """For each person, the position of their first invitation; the number of waves if they had none."""
        return np.asarray((self.status == Status.NOT_RECRUITED).sum(axis=1))

    @cached_property
    def item_nonresponse(self) -> Floats | None:
        """A grid: the share of the recipe's items left unanswered."""
        return covariates.item_nonresponse(self.data)

    @cached_property
    def columns(self) -> dict[str, PanelColumn]:
        """Every column but the id, the wave, the status and those that tell of the future. Reads no values."""
        return list_columns(self.data)

    @cached_property
    def cache(self) -> dict[Any, Any]:
        """What analyses have worked out about this panel, so that the next starts at once."""
        return {}

    def read(self, names: Iterable[str] | None = None, dates: bool = False) -> Iterator[tuple[str, Measure]]:
        """Yield columns one after another, by default all that have no role in the recipe.

        Ids, free text and columns whose coding changes between waves are passed over. So are dates,
        unless `dates` asks for them as days.
        """
        wanted = [name for name, column in self.columns.items() if not column.role] if names is None else list(names)
        return read_columns(self.data, wanted, dates)

    def measure(self, name: str) -> Measure:
        """A common demographic, or any column of the files."""
        return self.demographics.get(name) or measure(self.data, [name], "a variable")

    def position(self, wave: object) -> int:
        return self.data.position(wave, "wave")

    def members(self, wave: int) -> Mask:
        """Say who was in the panel before the wave at this position. It may be the coming one, after the last."""
        if wave == 0:
            return np.zeros(len(self.ids), dtype=bool)
        return np.asarray((self.status[:, wave - 1] != Status.NOT_RECRUITED) & ~self.leaving[:, wave - 1])

    def planned(self, wave: int, known_at: int | None = None) -> Mask:
        """Those whom the design neither rests nor has let go at this position, which may lie past the last wave.

        That somebody of a dropped group was kept on is known only from their answers up to `known_at`, by default the
        wave before.
        """
        known = self.answered[:, : (wave - 1 if known_at is None else known_at) + 1]
        kept_on = (known & (np.arange(known.shape[1]) > self.planned_end[:, None])).any(axis=1)
        end = np.where(kept_on, self.rotation_end, self.planned_end)
        tenure = wave - self.rotation_end + (self.rotation or 0)
        return np.asarray((wave <= end) & ~np.isin(tenure, self.rests))

    def warnings(self, waves: Iterable[int] | None = None) -> list[str]:
        """What a result has to say first if it counts misses at these positions, by default at any."""
        touched = set(range(len(self.waves)) if waves is None else waves)
        return list(dict.fromkeys(loss.offer.sentence for loss in self.sudden_losses if loss.wave in touched))

    def up_to(self, wave: int) -> Panel:
        """Cut the panel off after the wave at this position."""
        kept = slice(0, wave + 1)
        waves = self.waves[kept]
        grids = {name: grid[:, kept] for name in _GRIDS if (grid := getattr(self, name)) is not None}
        has_joined = self.joined <= wave

        def cut(measures: Mapping[str, Measure]) -> dict[str, Measure]:
            return {name: replace(found, grid=found.grid[:, kept]) for name, found in measures.items()}

        return replace(
            self,
            data=replace(self.data, waves=waves),
            cohorts=[replace(one, members=one.members & has_joined) for one in self.cohorts if one.first_wave <= wave],
            skipped={position for position in self.skipped if position <= wave},
            dates={name: period for name, period in self.dates.items() if name in waves},
            demographics=cut(self.demographics),
            covariates=cut(self.covariates),
            paradata=cut(self.paradata),
            sudden_losses=tuple(loss for loss in self.sudden_losses if loss.wave <= wave),
            with_open_wave=None,
            **grids,
        )

    @property
    def table(self) -> pd.DataFrame:
        """Invited, responded and exited by wave, to check against the field report."""
        counts = {one: (self.status == one).sum(axis=0) for one in Status}
        invited = self.invited.sum(axis=0)
        responded = self.answered.sum(axis=0)
        table = pd.DataFrame(
            {
                "wave": self.waves,
                "start": [self.dates.get(wave, (None, None))[0] for wave in self.waves],
                "end": [self.dates.get(wave, (None, None))[1] for wave in self.waves],
                "invited": invited,
                "responded": responded,
                "of_which_partial": counts[Status.PARTIAL],
                "not_responded": counts[Status.NOT_RESPONDED],
                "not_invited": counts[Status.NOT_INVITED],
                "exited": (self.status >= Status.EXITED).sum(axis=0),
                "of_which_by_design": counts[Status.OUT_BY_DESIGN],
                "response_rate": responded / invited,
            }
        )
        return table if counts[Status.OUT_BY_DESIGN].any() else table.drop(columns="of_which_by_design")

    def with_design(self, cluster: str | None, strata: str | None) -> Panel:
        """The same panel with the sampling units and strata that an analysis names, in place of the recipe's."""
        named = {role: name for role, name in (("cluster", cluster), ("strata", strata)) if name}
        if not named:
            return self
        grids: dict[str, Any] = {role: self.measure(name).grid for role, name in named.items()}
        recipe = self.recipe.but(**{role: [name] for role, name in named.items()})
        return replace(self, data=replace(self.data, recipe=recipe), **grids)

    def cross_section(self, wave: object) -> Dataset:
        """What was known of a wave's respondents, with `dropout`: 1 if they missed the next wave or left the panel."""
        source = CrossSection(self, self.position(wave))
        origins = [origin for file in self.files for origin in file.files]
        return Dataset(f"{self.name} at wave {show(wave)}", source, files=origins)


class CrossSection(WaveTable):
    """A wave's respondents who were asked again, with their outcome at the next wave."""

    def __init__(self, panel: Panel, position: int) -> None:
        following = position + 1
        if following == len(panel.waves) or following in panel.skipped:
            raise InputError(
                f"The wave after {panel.waves[position]} has no outcome in this panel. Choose an earlier wave.",
                option="effects.at_wave",
            )
        people = np.flatnonzero(panel.answered[:, position] & panel.at_risk[:, following] & ~panel.leaving[:, position])
        ids = panel.ids[people]
        missed = panel.missed[people].astype(float)
        own_columns = [
            (Variable("id", "Person id", kind="identifier"), ids if ids.dtype == object else ids.astype(float)),
            (
                Variable("dropout", f"Missed wave {panel.waves[following]}", {0: "responded", 1: "missed"}),
                missed[:, following],
            ),
            (Variable("waves_missed", "Earlier waves missed", kind="numeric"), missed[:, :following].sum(axis=1)),
        ]
        super().__init__(panel.data, position, people, own_columns)
        self.panel = panel
        self.warnings = panel.warnings([following])
        self.notes = [*(note for note in panel.notes if note not in panel.warnings()), *self.notes]
