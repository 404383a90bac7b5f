"""From a recipe and its files to a Panel."""

from dataclasses import replace
from itertools import compress

import numpy as np

from pybridge.archive import Data, Dataset
from pybridge.arrays import Floats, Ints
from pybridge.errors import InputError, listing, spell
from pybridge.guessing.status_words import named_like_status
from pybridge.panels import checks, covariates, fieldwork_dates, invitations, sudden_losses
from pybridge.panels.codes import completed, with_plain_kinds
from pybridge.panels.cohorts import cohorts_of, late_cohorts
from pybridge.panels.demographics import harmonise
from pybridge.panels.gathering import gather
from pybridge.panels.grids import columns_of
from pybridge.panels.nonresponse import kinds_of_misses
from pybridge.panels.notes import Notes
from pybridge.panels.panel import Panel
from pybridge.panels.panel_data import PanelData
from pybridge.panels.recipe import Recipe
from pybridge.panels.sources import open_files
from pybridge.panels.status import Status, answered, invited, missed, recorded
from pybridge.wording import counted


def build_panel(recipe: Recipe, source: Data | list[Dataset] | None = None, notes: Notes | None = None) -> Panel:
    """Build the panel that a recipe describes.

    `source` stands in for the recipe's path. Codes and cohorts that are read off the files go into the panel's recipe.
    """
    notes = notes or Notes()
    main, more = open_files(recipe, source, notes)
    if not recipe.status.column and not recipe.answers and all("responded" in file for file in main):
        recipe = recipe.but(status=recipe.status.but(column="responded"))
        notes.add("The column 'responded' says who responded.")
    data = gather(recipe, main, more, notes)
    data.preload(recipe.references)
    dated = fieldwork_dates.periods(data, notes)
    data = replace(data, waves=fieldwork_dates.in_order(data, dated, notes))
    data = _with_status_codes(data, notes)
    data, stated = _fielded_waves(data, recorded(data, notes), notes)
    data = _with_late_cohorts(data, stated, notes)
    dated = {wave: dated[wave] for wave in data.waves if wave in dated}

    settled = invitations.infer_invitations(data, stated, dated, notes)
    status = settled.status
    checks.check_is_panel(data, status)
    data = _with_participation(data, status)
    data = covariates.with_future_as_meant(data, notes)
    answers = answered(status)
    misses = missed(status)
    joined = (status == Status.NOT_RECRUITED).sum(axis=1)
    nonresponse, kinds = kinds_of_misses(data, status)
    demographics = harmonise(data, dated, invited(status), notes)
    covariates.references_of(data, recipe.items, "items")  # refuses an absent item now, though items are read later
    notes.add(*fieldwork_dates.absent_columns(data, dated), *fieldwork_dates.overlaps(data.waves, dated))
    checks.never_asked(data, joined, notes)
    notes.add(*checks.late_entries(status, data.waves))

    skipped = {data.position(wave, "skip_outcomes") for wave in recipe.skip_outcomes}
    closed = slice(0, len(data.waves) - recipe.open_wave)
    losses = sudden_losses.find_losses(data, answers[:, closed], misses[:, closed], skipped)
    if settled.rotation:
        losses = sudden_losses.staggered_start(data, settled.rotation, answers[:, closed], joined) + losses
    warnings = list({loss.offer.sentence: loss.offer for loss in losses}.values())
    name = recipe.name or "panel"
    if any(file.simulated for file in main) and "simulated" not in name.lower():
        name += " (simulated)"
    panel = Panel(
        name=name,
        data=data,
        status=status,
        leaving=settled.leaving,
        nonresponse=nonresponse,
        nonresponse_kinds=kinds,
        rotation=settled.rotation.waves if settled.rotation else None,
        rests=tuple(settled.rotation.rests) if settled.rotation else (),
        planned_end=settled.planned_end,
        rotation_end=settled.rotation_end,
        cohorts=cohorts_of(data, joined),
        skipped=skipped,
        dates=dated,
        demographics=demographics,
        covariates=covariates.read(data, recipe.covariates, "covariates"),
        paradata=covariates.read(data, recipe.paradata, "paradata"),
        household=covariates.group_numbers(data, recipe.household, "household"),
        cluster=covariates.group_numbers(data, recipe.cluster, "cluster"),
        strata=covariates.group_numbers(data, recipe.strata, "strata"),
        weight=covariates.design_weights(data),
        days_to_answer=fieldwork_dates.days_to_answer(data, dated),
        sudden_losses=tuple(losses),
        notes=(*(offer.sentence for offer in warnings), *notes.sentences),
        offers=(*warnings, *notes.offers),
    )
    return _without_open_wave(panel) if recipe.open_wave else panel


def _with_status_codes(data: PanelData, notes: Notes) -> PanelData:
    """Complete the recipe's status codes from the labels, or offer a status column that the recipe does not use."""
    codes = data.recipe.status
    if codes.column:
        columns = columns_of(data.require(codes.column, "status.column"))
        codes = with_plain_kinds(completed(codes, columns, notes), columns, notes)
        return replace(data, recipe=data.recipe.but(status=codes))
    if not data.recipe.answers and (unused := next(filter(named_like_status, data.names), None)):
        notes.offer(
            f"Every row counts as a response. If {unused} says who responded, use {spell('panel.responded', unused)}.",
            "panel.status",
            {"column": unused},
        )
    return data


def _fielded_waves(data: PanelData, stated: Floats, notes: Notes) -> tuple[PanelData, Floats]:
    """Drop the waves that nobody answered, but for one that has just opened."""
    fielded = np.asarray(answered(stated).any(axis=0))
    if not fielded.any():
        raise InputError(
            f"Nobody responded in any wave. Check which codes mean a response in {spell('panel.responded')}.",
            option="panel.responded",
        )
    if data.recipe.open_wave:
        # A wave may have just opened, with invitations out and no answer in.
        after_last_answer = np.flatnonzero(fielded)[-1] + 1
        if after_last_answer == len(fielded) - 1 and invited(stated[:, -1]).any():
            fielded[-1] = True
        if fielded.sum() < 2:
            raise InputError(
                f"The only wave is still open, so nothing is known yet. Leave out {spell('panel.open_wave')}.",
                option="panel.open_wave",
                value=False,
            )
    if fielded.all():
        return data, stated
    notes.add(f"Left out, since nobody responded: wave {listing(compress(data.waves, ~fielded))}.")
    return replace(data, waves=list(compress(data.waves, fielded))), stated[:, fielded]


def _with_late_cohorts(data: PanelData, stated: Floats, notes: Notes) -> PanelData:
    late = late_cohorts(data, answered(stated), stated == Status.NOT_RESPONDED)
    if not late:
        return data
    for code, wave in late.first_wave.items():
        notes.add(f"Nobody with {late.column[0]} {code} answers before wave {wave}, so they join the panel there.")
    return replace(data, recipe=data.recipe.but(cohorts=late))


def _with_participation(data: PanelData, status: Ints) -> PanelData:
    """Record who answered and who stayed silent after a first answer, by which a wide file's columns are dated."""
    answers = np.ascontiguousarray(answered(status).T)
    had_answered = np.zeros(answers.shape, dtype=bool)
    had_answered[1:] = np.logical_or.accumulate(answers)[:-1]
    return replace(data, participation=(had_answered & answers, had_answered & ~answers))


def _without_open_wave(panel: Panel) -> Panel:
    """End the panel before the wave that is still in the field, and keep the whole as `with_open_wave`."""
    last = len(panel.waves) - 1
    note = (
        f"Wave {panel.waves[last]} is still in the field, with "
        f"{counted(panel.answered[:, last].sum(), 'answer')} so far. "
        "It counts as no outcome."
    )
    whole = replace(panel, notes=(*panel.notes, note))
    return replace(whole.up_to(last - 1), with_open_wave=replace(whole, skipped=panel.skipped | {last}))
