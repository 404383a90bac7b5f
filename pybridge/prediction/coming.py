"""The recommended model's risks for the coming wave, with what lies behind them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.errors import InputError
from pybridge.panels import Panel
from pybridge.panels.grids import Measure
from pybridge.prediction.features import snapshots, walk
from pybridge.prediction.model import load_model
from pybridge.prediction.pretraining import starting_point
from pybridge.prediction.recommended import Belief, contributions, risk_of


@dataclass(frozen=True, eq=False)
class Predictor:
    label: str
    block: str
    measure: Measure | None


@dataclass(frozen=True, eq=False)
class WaveRisks:
    people: Ints
    risk: Floats
    answered_last: Mask
    asked: Mask
    missed: Mask


@dataclass(frozen=True, eq=False)
class ComingWave:
    people: Ints
    risk: Floats
    answered_last: Mask
    predictors: tuple[Predictor, ...]
    contributions: Floats
    past: Mapping[int, WaveRisks]
    shocks: Mapping[int, float]
    by_lot: bool
    notes: tuple[str, ...]


_FITS: WeakKeyDictionary[Panel, dict[object, ComingWave]] = WeakKeyDictionary()


def coming_wave(
    panel: Panel,
    model: str | None = None,
    *,
    last_wave_open: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> ComingWave:
    saved = load_model(model)
    fits = _FITS.setdefault(panel, {})
    key = (saved and saved.to_json(), last_wave_open)
    if key in fits:
        return fits[key]
    last = len(panel.waves)
    first = snapshots(panel, True, 1)[1]
    prior, notes = starting_point(saved, panel, first)
    if last == 1 and not prior:
        raise InputError(f"{panel.name} has only one wave and no model to start from. Name one with --model.")
    belief, past = Belief.starting_from(prior, first.features), {}
    for wave, known in walk(panel, True, last):
        risk = risk_of(belief.coefficients, known.features, known.x, known.answered_last)
        if wave < last and wave not in panel.skipped:
            past[wave] = WaveRisks(known.people, risk, known.answered_last, known.asked, known.missed)
            if not (last_wave_open and wave == last - 1):
                belief = belief.after(known)
        if progress:
            progress(wave, last)
    parts = contributions(belief.coefficients, known.features, known.x, known.answered_last)
    topics = list(dict.fromkeys((each.variable, each.block) for each in known.features))
    summed = np.column_stack(
        [parts[:, [(each.variable, each.block) == topic for each in known.features]].sum(axis=1) for topic in topics]
    )
    measures = {each.label: each for each in {**panel.demographics, **panel.covariates, **panel.paradata}.values()}
    predictors = tuple(Predictor(label, block, measures.get(label)) for label, block in topics)
    by_lot = len(np.unique(risk)) == 1
    fits[key] = ComingWave(known.people, risk, known.answered_last, predictors, summed, past, {}, by_lot, tuple(notes))
    return fits[key]
