"""The columns of an assignment and its panel that may have had a part in drawing the lots."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from pybridge.arrays import Floats
from pybridge.declarations.evaluate import EvaluateOptions
from pybridge.errors import InputError, nearest
from pybridge.features.known import last_known, on_joining
from pybridge.features.named import background
from pybridge.features.usable import future_in
from pybridge.fieldwork.assignment_design import AssignmentDesign, DesignColumn
from pybridge.fieldwork.assignments import Assignment
from pybridge.fieldwork.evaluation import could_answer, treated_arms, whole_trial
from pybridge.panels import Panel, catalogue

#: A column that is new at an experiment's wave may belong to its design if this share of nonrespondents has a value.
_FILLED_FOR_ALL = 0.95


def assignment_design(
    panel: Panel, assignment: Assignment, held_out: str, options: EvaluateOptions, drawn_by_score: bool
) -> AssignmentDesign:
    """The blocks and clusters that were named and, unless `score` drew the lots, those that the columns reveal."""
    rows = assignment.rows
    answered = panel.answered[rows["person"].to_numpy(), rows["wave"].to_numpy()]
    design = AssignmentDesign(
        whole_trial(rows, held_out),
        [assignment.title(arm) for arm in treated_arms(rows, held_out)],
        np.where(could_answer(panel, rows), answered, np.nan),
        rows["risk"].to_numpy(),
    )
    own = {name.casefold(): DesignColumn(name, values.to_numpy()) for name, values in assignment.others.items()}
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
        columns = _candidates(panel, rows, own, options.arm)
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
    return DesignColumn(name, _as_at_the_lots(panel, rows, panel.measure(name).grid))


def _candidates(
    panel: Panel, rows: pd.DataFrame, own: dict[str, DesignColumn], arm_column: str | None
) -> Iterator[DesignColumn]:
    people, wave = rows["person"].to_numpy(), rows["wave"].to_numpy()
    yield from own.values()
    yield DesignColumn("wave of joining", panel.joined[people], precedes_lots=True)
    if rows["dated"].all() and wave.min() > 0:
        yield DesignColumn("response at the wave before", panel.answered[people, wave - 1], precedes_lots=True)
    demographics = background(panel)
    for name, measure in catalogue.groupings(panel.data, wave.max() + 1, most_groups=np.inf):
        if name.casefold() != (arm_column or "").casefold():
            described = panel.columns[name]
            is_background = bool(name in demographics or described.demographic or described.role)
            future = partial(future_in, panel, name, partial(np.asarray, measure.grid), is_demographic=False)
            yield DesignColumn(name, _as_at_the_lots(panel, rows, measure.grid), is_background, future)


def _as_at_the_lots(panel: Panel, rows: pd.DataFrame, grid: Floats) -> Floats:
    """Each row's latest value before the arm can have been given.

    A column that is first filled at the experiment's wave counts if nonrespondents have it too, as they have a block.
    """
    people, wave = rows["person"].to_numpy(), rows["wave"].to_numpy()
    joined = np.minimum(panel.joined[people], wave)
    before = last_known(grid, people, np.where(rows["dated"], np.maximum(wave - 1, joined), joined))
    if not np.isnan(before).all():
        return np.asarray(before)
    then = grid[people, wave]
    of_nonrespondents = then[~panel.answered[people, wave]]
    is_filled = np.isfinite(of_nonrespondents).sum() >= _FILLED_FOR_ALL * len(of_nonrespondents)
    return np.asarray(then if is_filled else before)
