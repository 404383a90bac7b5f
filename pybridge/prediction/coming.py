"""The recommended model's risks for the coming wave, with what lies behind them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from pybridge.archive import Upload
from pybridge.arrays import Floats, Ints, Mask
from pybridge.errors import InputError, spell
from pybridge.features.decisions import Decision
from pybridge.panels import Panel
from pybridge.panels.status import Status
from pybridge.prediction.columns import choice_note, usable_columns
from pybridge.prediction.contributions import ModelVariable, contributions, spreads, what_carries_the_model
from pybridge.prediction.model import SavedModel, load_model
from pybridge.prediction.pretraining import starting_notes, starting_point, transferable_features
from pybridge.prediction.updating import WavePrediction, predictions
from pybridge.prediction.windows import outcome_waves
from pybridge.progress import Progress

#: Below this AUROC, the user is told that the order of a list means little.
_HARDLY_BETTER_THAN_CHANCE = 0.6


@dataclass(frozen=True, eq=False)
class WaveRisks:
    """The members before a past wave, their risks from the earlier waves alone, and what they then did."""

    #: Positions in the panel's ids.
    people: Ints
    risk: Floats
    answered_last: Mask
    asked: Mask
    missed: Mask

    @classmethod
    def of(cls, prediction: WavePrediction) -> WaveRisks:
        known = prediction.known
        return cls(known.people, prediction.risk, known.answered_last, known.asked, known.missed)


@dataclass(frozen=True, eq=False)
class ComingWave:
    """The members' risks for the coming wave, and what the model rests on."""

    #: Today's members, as positions in the panel's ids.
    people: Ints
    risk: Floats
    answered_last: Mask
    predictors: tuple[ModelVariable, ...]
    #: Member × predictor, on the log-odds scale.
    contributions: Floats
    #: The risks and outcomes of each earlier wave, by its position.
    past: Mapping[int, WaveRisks]
    #: The position of each odd or unfinished wave, with the share of the panel that it did not reach.
    shocks: Mapping[int, float]
    #: Whether the model cannot tell the members apart, so that their order is random.
    by_lot: bool
    #: Which variables carry the model, in sentences.
    basis: tuple[str, ...]
    #: Sentences on the columns left out, and on the starting model.
    notes: tuple[str, ...]
    decisions: tuple[Decision, ...]


#: A fit lasts as long as its panel.
_FITS: WeakKeyDictionary[Panel, dict[object, ComingWave]] = WeakKeyDictionary()
_PAST_RISKS: WeakKeyDictionary[Panel, dict[int, WaveRisks]] = WeakKeyDictionary()


def coming_wave(
    panel: Panel,
    model: str | Path | Upload | None = None,
    *,
    last_wave_open: bool = False,
    progress: Progress | None = None,
) -> ComingWave:
    """Each member's risk of missing the wave after the panel's last. The same request on a panel is fitted only once.

    With `last_wave_open`, that wave is no outcome, and those who have not answered it may yet do so.
    """
    starting_model = load_model(model)
    fits = _FITS.setdefault(panel, {})
    key = (starting_model and starting_model.model_dump_json(), last_wave_open)
    if key not in fits:
        fits[key] = _fit(panel, starting_model, last_wave_open, progress)
    return fits[key]


def past_risks(panel: Panel, last: int, progress: Progress) -> dict[int, WaveRisks]:
    """Give each past wave's risks from the shipped model, at least up to this position. The panel may have ended."""
    past = _PAST_RISKS.setdefault(panel, {})
    if last and last not in past:
        columns = usable_columns(panel)
        prior = starting_point(load_model(None), transferable_features(panel, columns), [panel])
        for prediction in predictions(panel, columns, prior, last):
            past[prediction.wave] = WaveRisks.of(prediction)
            progress(prediction.wave, last)
    return past


def _fit(panel: Panel, model: SavedModel | None, last_wave_open: bool, progress: Progress | None) -> ComingWave:
    coming = len(panel.waves)
    outcomes = outcome_waves(panel)
    if not panel.members(coming).any():
        raise InputError(f"Everybody has left {panel.name}. Check the exit rule and the status codes.")
    if outcomes and not (panel.status[:, outcomes] == Status.NOT_RESPONDED).any():
        raise InputError(
            f"Nobody in {panel.name} ever missed a wave. If a column says who responded, "
            f"name it with {spell('panel.responded')}.",
            option="panel.responded",
        )
    columns = usable_columns(panel)
    features = transferable_features(panel, columns)
    prior = starting_point(model, features, [panel])
    model_notes = starting_notes(model, panel, features, looks_back=False)
    if not outcomes:
        if not model or not prior:
            raise InputError(
                f"{panel.name} has only one wave and no model to start from. Name one with {spell('score.model')}.",
                option="score.model",
            )
        model_notes.append(
            f"{panel.name} has no outcome of its own yet, so these risks are the starting model's, and their level is "
            f"that of other panels. {_record_on_unseen_panels(model, bool(panel.missed.any()))}"
        )

    past = {}
    for prediction in predictions(panel, columns, prior, coming, last_wave_open):
        if prediction.wave in outcomes:
            past[prediction.wave] = WaveRisks.of(prediction)
        if progress:
            progress(prediction.wave, coming)

    predictors, parts = contributions(prediction, panel, columns)
    carriers = what_carries_the_model(spreads(prediction, predictors, parts))
    return ComingWave(
        people=prediction.known.people,
        risk=prediction.risk,
        answered_last=prediction.known.answered_last,
        predictors=predictors,
        contributions=parts,
        past=past,
        shocks=prediction.shocks,
        by_lot=bool(np.ptp(prediction.risk) == 0),
        basis=(*carriers, *(choice_note(columns) if outcomes else [])),
        notes=(*(columns.notes if outcomes else []), *model_notes),
        decisions=tuple(columns.decisions),
    )


def _record_on_unseen_panels(model: SavedModel, anybody_missed: bool) -> str:
    after_one = [fit.auroc_unseen_first for fit in model.lessons if fit.auroc_unseen_first]
    overall = [fit.auroc_unseen for fit in model.lessons if fit.auroc_unseen]
    if not (after_one and overall):
        return "It has not been tested on a panel it had not seen."
    first = np.median(after_one)
    is_weak = first < _HARDLY_BETTER_THAN_CHANCE and not anybody_missed
    verdict = ", so the order of this list is little better than a lot" if is_weak else ""
    return (
        f"On panels it had not seen, its median AUROC was {np.median(overall):.2f} over all waves, and {first:.2f} "
        f"after one wave, where 0.5 is chance{verdict}."
    )
