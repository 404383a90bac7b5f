"""The columns of an assignment and its panel that may have had a part in drawing the arms."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints
from pybridge.declarations.evaluate import EvaluateOptions
from pybridge.errors import InputError, nearest
from pybridge.features import usable
from pybridge.features.decisions import LEFT_OUT, Decision
from pybridge.features.known import last_known, on_joining
from pybridge.features.named import background
from pybridge.fieldwork.assignment_design import AssignmentDesign, DesignColumn
from pybridge.fieldwork.assignments import Assignment
from pybridge.fieldwork.evaluation import could_answer, treated_arms, whole_trial
from pybridge.panels import Panel
from pybridge.slips import TIMING_SLIPS


def assignment_design(
    panel: Panel,
    assignment: Assignment,
    held_out: str,
    options: EvaluateOptions,
    drawn_by_score: bool,
    on_columns: list[Decision],
) -> AssignmentDesign:
    """The blocks and clusters that were named and, unless `score` drew the arms, those that the columns reveal.

    What the features decide about the panel's columns is added to `on_columns`.
    """
    rows = assignment.rows
    answered = panel.answered[rows["person"].to_numpy(), rows["wave"].to_numpy()]
    design = AssignmentDesign(
        whole_trial(rows, held_out),
        [assignment.title(arm) for arm in treated_arms(rows, held_out)],
        np.where(could_answer(panel, rows), answered, np.nan),
        rows["risk"].to_numpy(),
    )
    own = {
        name.casefold(): DesignColumn(name, assignment.others[name].to_numpy()) for name in assignment.others.columns
    }
    for name in options.exclude:
        _named(panel, rows, own, name, "evaluate.exclude")
    settled = {name.casefold() for name in (*options.exclude, *options.blocks, "stratum")}
    if "stratum" in own:
        design.blocks.append(own["stratum"].name)

    _use_sample_design(design, panel, rows, settled)
    for name in options.blocks:
        design.use_blocks(_named(panel, rows, own, name, "evaluate.blocks"))
    if "block" in own.keys() - settled:
        design.use_strata(own["block"])
    if not drawn_by_score:
        passed_over = {name.casefold() for name in (*options.exclude, *design.blocks, *design.clusters)}
        passed_over |= {"block", "risk"} & own.keys()
        columns = _candidates(panel, rows, own, options.arm, on_columns)
        design.examine(column for column in columns if column.name.casefold() not in passed_over)
    return design


def _use_sample_design(design: AssignmentDesign, panel: Panel, rows: pd.DataFrame, settled: set[str]) -> None:
    """The recipe's sampling units and strata, as they were on joining."""
    people = rows["person"].to_numpy()
    strata = None if panel.strata is None else on_joining(panel, panel.strata)[people]
    if panel.household is not None:
        design.clusters.append(panel.recipe.household[0])
    if panel.cluster is not None:
        units = on_joining(panel, panel.cluster)[people]
        if strata is not None:  # many files number the units anew in each stratum
            numbers = pd.MultiIndex.from_arrays([strata, units]).factorize()[0]
            units = np.where(np.isnan(units), np.nan, numbers)
        design.use_clusters(DesignColumn(panel.recipe.cluster[0], units))
    if strata is not None and panel.recipe.strata[0].casefold() not in settled - {"stratum"}:
        design.use_strata(DesignColumn(panel.recipe.strata[0], strata))


def _named(panel: Panel, rows: pd.DataFrame, own: dict[str, DesignColumn], name: str, option: str) -> DesignColumn:
    if name.casefold() in own:
        return own[name.casefold()]
    if name not in panel.demographics and not panel.data.locate([name]):
        known = [*(column.name for column in own.values()), *panel.columns]
        raise InputError(f"Neither the assignment nor the panel has {name}. {nearest(name, known)}", option=option)
    return DesignColumn(name, _as_before_assignment(panel, _AssignmentTimes.of(panel, rows), panel.measure(name).grid))


def _candidates(
    panel: Panel, rows: pd.DataFrame, own: dict[str, DesignColumn], arm_column: str | None, on_columns: list[Decision]
) -> Iterator[DesignColumn]:
    people, wave, _ = times = _AssignmentTimes.of(panel, rows)
    yield from own.values()
    yield DesignColumn("wave of joining", panel.joined[people], precedes_assignment=True)
    if rows["dated"].all() and wave.min() > 0:
        yield DesignColumn("response at the wave before", panel.answered[people, wave - 1], precedes_assignment=True)
    demographics = background(panel)
    for name, measure in _panel_columns(panel, on_columns):
        if name.casefold() != (arm_column or "").casefold():
            is_background = name in demographics or (name in panel.columns and bool(panel.columns[name].role))
            yield DesignColumn(name, _as_before_assignment(panel, times, measure.grid), is_background)


def _panel_columns(panel: Panel, decisions: list[Decision]) -> Iterator[usable.Named]:
    """The columns that may predict response, and those with too many groups for that, such as an area's id."""
    yield from usable.demographics(panel, decisions).items()
    yield from usable.listed(panel, decisions).items()
    yield from usable.unlisted(panel, decisions)
    names = [each.column for each in decisions if each.decision == LEFT_OUT]
    panel.data.preload(names)
    for name in names:
        with suppress(InputError):  # its codes change from wave to wave
            yield name, panel.measure(name)


class _AssignmentTimes(NamedTuple):
    """For each row of the assignment: the person, the experiment's wave, and the last wave before the arm was given."""

    people: Ints
    wave: Ints
    before: Ints

    @classmethod
    def of(cls, panel: Panel, rows: pd.DataFrame) -> _AssignmentTimes:
        """Date each row. An arm without a date may have been given as soon as the person joined."""
        people, wave = rows["person"].to_numpy(), rows["wave"].to_numpy()
        joined = np.minimum(panel.joined[people], wave)
        return cls(people, wave, np.where(rows["dated"], np.maximum(wave - 1, joined), joined))


def _as_before_assignment(panel: Panel, times: _AssignmentTimes, grid: Floats) -> Floats:
    """Each row's latest value before the arm can have been given.

    A column that is first filled at the experiment's wave counts if nonrespondents have it too, as they have a block.
    """
    before = last_known(grid, times.people, times.before)
    if not np.isnan(before).all():
        return before
    then = grid[times.people, times.wave].astype(float)
    is_lacking = np.isnan(then[~panel.answered[times.people, times.wave]])
    return np.asarray(then if is_lacking.sum() <= TIMING_SLIPS * len(is_lacking) else before)
