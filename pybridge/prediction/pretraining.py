"""From panels to a saved model, and from a saved model to a panel's starting point."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import get_args

import numpy as np

import pybridge
from pybridge.arrays import Floats
from pybridge.columns import show
from pybridge.errors import InputError, listing, spell
from pybridge.features.groups import FEWEST_TO_ESTIMATE
from pybridge.numerics.regression import Prior, fit_logit
from pybridge.panels import Panel
from pybridge.panels.recipe import Concept
from pybridge.panels.status import Status
from pybridge.prediction.columns import PredictorColumns, usable_columns
from pybridge.prediction.features import CHANGES, COVARIATES, DEMOGRAPHICS, Feature, Snapshot
from pybridge.prediction.metrics import Ranking
from pybridge.prediction.model import PanelFit, SavedModel, load_model
from pybridge.prediction.recommended import Coefficients, ModelTerm, common_variances, design, risk_of, terms_of
from pybridge.prediction.recommended_features import YOUTH, KnownSoFar
from pybridge.prediction.shocks import passing_shocks
from pybridge.prediction.updating import predictions
from pybridge.prediction.windows import outcome_waves

#: Larger panels are thinned; more rows would not move a hundred coefficients.
_MOST_ROWS = 500_000


def train(panels: Sequence[Panel]) -> SavedModel:
    """Fit a model on each panel, and test the others' on it. Only listed columns are used, as only they carry over."""
    columns = [usable_columns(panel).only_listed() for panel in panels]
    fits = [_panel_fit(panel, own) for panel, own in zip(panels, columns, strict=True)]
    for place, panel in enumerate(panels):
        if others := [fit.coefficients for fit in fits if not fit.is_same_study(fits[place])]:
            aurocs = [
                _auroc(risk_of(carried_over(others, known.features), known), known)
                for known in _training_waves(panel, columns[place])
            ]
            unseen = {"auroc_unseen": _mean(aurocs), "auroc_unseen_first": _mean(aurocs[:1])}
            fits[place] = fits[place].model_copy(update=unseen)
    return SavedModel(pybridge=pybridge.__version__, lessons=fits)


def transferable_features(panel: Panel, columns: PredictorColumns) -> list[Feature]:
    """List the features to which another panel's coefficients can be applied."""
    so_far = KnownSoFar(panel, columns.only_listed())
    so_far.advance()
    return so_far.snapshot(so_far.history([]), columns.listed).features


def starting_point(
    model: SavedModel | None, features: Sequence[Feature], tested_panels: Sequence[Panel]
) -> dict[str, float]:
    """The model's pooled coefficients, less what it learned from the panels that it is to be tested with."""
    return carried_over([fit.coefficients for fit in _unseen(model, tested_panels)], features)


def starting_notes(model: SavedModel | None, panel: Panel, features: Sequence[Feature], looks_back: bool) -> list[str]:
    """One note on a starting model that is the user's own, or not used whole, or younger than the panel.

    The last matters only to a backtest, which `looks_back`.
    """
    if model is None:
        return []
    is_shipped = model is load_model(None)
    fits = _unseen(model, [panel])
    sentences = []
    if fits and not is_shipped:
        sentences.append(f"For {panel.name}, the starting model is that of {listing((fit.panel for fit in fits), 10)}.")
    if left_out := [fit.panel for fit in model.lessons if fit not in fits]:
        sentences.append(
            f"The starting model leaves out what it learned from {listing(left_out)}, which is this panel."
        )
    ended = max((fit.ended or "" for fit in fits), default="")
    older = [wave for wave in panel.waves[1:] if wave in panel.dates and panel.dates[wave][0].isoformat() <= ended]
    if looks_back and older:
        sentences.append(
            f"The starting model is younger than {panel.name}'s waves up to {older[-1]}, so it could not have been "
            "used at the time."
        )
    unused = {name for fit in fits for name in fit.coefficients} - {term.name for term in terms_of(features)}
    # The shipped model is nearly all response history, which no panel lacks.
    if not is_shipped and (lacking := _variables_of(unused, features)):
        sentences.append(
            f"The recipe lacks some of that model's predictors, which count as average: {listing(lacking, 10)}."
        )
    return [" ".join(sentences)] if sentences else []


def _unseen(model: SavedModel | None, panels: Sequence[Panel]) -> list[PanelFit]:
    """The model's fits on other studies than those of `panels`."""
    fits = model.lessons if model else []
    seen = [fit for fit in fits if any(map(fit.is_of, panels))]
    return [fit for fit in fits if not any(map(fit.is_same_study, seen))]


def carried_over(learned: Sequence[Coefficients], features: Sequence[Feature]) -> dict[str, float]:
    """What coefficients from elsewhere imply for a panel: each one's mean, so that no large panel drowns the others.

    Response history means the same everywhere. Who responds differs between countries and modes, so that counts only
    as far as all agree on it, and then by half.
    """
    local = {term.name for term in terms_of(features) if term.feature and term.feature.block in (DEMOGRAPHICS, CHANGES)}
    unfit = _terms_of_other_ages(features)
    values: dict[str, list[float]] = {}
    for coefficients in learned:
        for name, value in coefficients.items():
            values.setdefault(name, []).append(value)
    return {
        name: float(np.clip(0, min(each), max(each))) / 2 if name in local else fmean(each)
        for name, each in values.items()
        if name not in unfit
    }


def _variables_of(coefficient_names: Iterable[str], present: Sequence[Feature]) -> list[str]:
    """Name the variables behind some coefficients, less those that the panel has in another shape."""
    variables = set()
    for name in (name for name in coefficient_names if not name.startswith(YOUTH)):
        stem = name.removeprefix("covariate:").split()[0].split("=")[0]
        if name.startswith("covariate:") or stem in get_args(Concept):
            variables.add(stem)
        elif stem.startswith(("household_", "items_")):
            variables.add(stem.split("_")[0])
    return sorted(variables - {feature.column for feature in present})


def _training_waves(panel: Panel, columns: PredictorColumns) -> list[Snapshot]:
    """The members before each wave that has an outcome to learn from, which an odd wave has not."""
    shocks = passing_shocks(panel.answered, panel.status == Status.NOT_RESPONDED)
    wanted = set(outcome_waves(panel)) - shocks.keys()
    so_far = KnownSoFar(panel, columns)
    snapshots = []
    for wave in range(1, len(panel.waves)):
        so_far.advance()
        if wave in wanted:
            snapshots.append(so_far.snapshot(so_far.history([odd for odd in shocks if odd < wave]), columns.listed))
    return snapshots


def _panel_fit(panel: Panel, columns: PredictorColumns) -> PanelFit:
    waves = _training_waves(panel, columns)
    if not any(known.missed.any() for known in waves):
        raise InputError(
            f"{panel.name} has no nonresponse to learn from. It needs two waves or more. If a column says who "
            f"responded, name it with {spell('panel.responded')}.",
            option="panel.responded",
        )
    terms = [term for term in terms_of(waves[0].features) if not _singles_out_a_few(term, waves)]
    supported = _supported_terms(waves)
    own_aurocs = [
        _auroc(prediction.risk, prediction.known)
        for prediction in predictions(panel, columns, {}, len(panel.waves) - 1)
        if prediction.wave in outcome_waves(panel)[1:]
    ]
    return PanelFit(
        panel=panel.name,
        credit=panel.recipe.credit,
        people=len(panel.ids),
        responded=dict(zip(map(show, panel.waves), panel.answered.sum(axis=0).tolist(), strict=True)),
        outcomes_left_out=list(panel.recipe.skip_outcomes),
        exit_after=panel.recipe.exit_after,
        ended=max((end.isoformat() for _, end in panel.dates.values()), default=None),
        auroc=_mean(own_aurocs),
        coefficients={
            name: round(value, 5) for name, value in _fit_over_all_waves(waves, terms).items() if name in supported
        },
    )


def _fit_over_all_waves(waves: Sequence[Snapshot], terms: Sequence[ModelTerm]) -> dict[str, float]:
    """One set of coefficients for a panel's whole life, which suits another panel of any age."""
    step = 1 + sum(int(known.asked.sum()) for known in waves) // _MOST_ROWS
    rows = [known.asked & (np.arange(len(known.asked)) % step == 0) for known in waves]
    x = np.vstack([design(terms, known, own) for known, own in zip(waves, rows, strict=True)])
    missed = np.concatenate([known.missed[own] for known, own in zip(waves, rows, strict=True)])
    wave_dummies = np.repeat(np.eye(len(waves)), [own.sum() for own in rows], axis=0)
    # The waves' levels are nearly free here; else an ageing cohort's slow decline would pass for an effect of age.
    prior = Prior.ridge(1 / np.append(common_variances(terms), np.ones(len(waves))))
    fit = fit_logit(np.hstack([x, wave_dummies]), missed * 1.0, np.ones(len(x)), prior=prior, tolerance=1e-3)
    return {term.name: float(value) for term, value in zip(terms, fit.coefficients, strict=False)}


def _singles_out_a_few(term: ModelTerm, waves: Sequence[Snapshot]) -> bool:
    """Whether a trait is shared by all but a few, as sex is in a study of mothers. Its coefficient tells of those few.

    It is left out of the fit, and not only out of the file, since it would take a part of the level with it.
    """
    if term.feature is None or term.feature.block not in (DEMOGRAPHICS, COVARIATES):
        return False
    most_exceptions = 0
    is_shared = False
    for known in waves:
        rows = known.asked & ~known.answered_last if term.after_a_miss else known.asked
        values = known.columns([term.feature.name], rows)
        if len(values) >= FEWEST_TO_ESTIMATE:
            usual = np.median(values)
            is_shared |= bool(usual)
            most_exceptions = max(most_exceptions, int(np.count_nonzero(values != usual)))
        if most_exceptions >= FEWEST_TO_ESTIMATE:
            return False
    return is_shared and most_exceptions > 0


def _supported_terms(waves: Sequence[Snapshot]) -> set[str]:
    """The names of the coefficients that may be saved. One that rests on a few people could tell of them."""
    features = waves[0].features
    supported = {ModelTerm(None).name}
    for known in waves:
        for after_a_miss, rows in ((False, known.asked), (True, known.asked & ~known.answered_last)):
            enough = np.count_nonzero(known.x[rows], axis=0) >= FEWEST_TO_ESTIMATE
            supported |= {ModelTerm(features[place], after_a_miss).name for place in np.flatnonzero(enough)}
    return supported - _terms_of_other_ages(features)


def _terms_of_other_ages(features: Sequence[Feature]) -> set[str]:
    """In a birth cohort, name the coefficients of adult age, which pass neither from it nor to it.

    Among adults the young miss most, but among teenagers it is the older ones, who are leaving home.
    """
    if all(feature.name != YOUTH for feature in features):
        return set()
    ages = [each for each in features if each.name.split()[0] == "age" and each.name != YOUTH]
    return {term.name for term in terms_of(ages) if term.feature}


def _auroc(risk: Floats, known: Snapshot) -> float:
    return Ranking.of(risk[known.asked], known.missed[known.asked]).auroc


def _mean(aurocs: Sequence[float]) -> float | None:
    return round(float(np.nanmean(aurocs)), 3) if np.isfinite(aurocs).any() else None
