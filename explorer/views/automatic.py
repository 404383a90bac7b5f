"""What an analysis chose for the fields that were left on "Automatic"."""

from collections.abc import Iterable

import pandas as pd

from pybridge.columns import show
from pybridge.studies.bias import Bias
from pybridge.studies.effects import Effects
from pybridge.studies.monitor import Monitor
from pybridge.studies.release import Release
from pybridge.studies.representativeness import Representativeness
from pybridge.studies.result import PanelResult, Result
from pybridge.studies.weights import Weights
from pybridge.wording import amount, series
from views.draft import Draft
from views.messages import literal
from views.workspace import tab


def say_what_was_chosen(draft: Draft, result: Result | None) -> None:
    """Say below each automatic field what the result chose, or its rule if there is no result yet."""
    draft.chosen = {option: f"Chosen: {text}" for option, text in _chosen(result).items()} if result else {}
    for option, place in tab().places.items():
        if place.below and place.rule:
            place.below.caption(literal(draft.chosen.get(option, place.rule)))


def _chosen(result: Result) -> dict[str, str]:
    if isinstance(result, Effects):
        return _of_effects(result)
    if isinstance(result, Weights):
        return _of_weights(result)
    if isinstance(result, Bias):
        return _of_weights(result.weights) | {"bias.variables": _listed(result.table["variable"])}
    if isinstance(result, Release):
        return _of_weights(result.weights) | {
            "release.variables": _listed(result.bias.table["variable"]),
            "release.indicator_variables": _listed(result.representativeness.partials["variable"]),
        }
    if isinstance(result, Representativeness):
        return {"representativeness.variables": _listed(result.partials["variable"])}
    demographics = _listed(result.panel.demographics) if isinstance(result, PanelResult) else "none"
    chosen = dict.fromkeys(("score.variables", "monitor.by", "evaluate.variables"), demographics)
    return chosen | ({"monitor.day": f"day {show(result.final['day'].iloc[0])}"} if isinstance(result, Monitor) else {})


def _of_effects(fit: Effects) -> dict[str, str]:
    design = fit.design
    references = {f"effects.references.{each.name}": each.categories[0] for each in design.factors if each.categories}
    sampling = {f"effects.{role}": design.sampled_by.get(role, "none") for role in ("weights", "cluster", "strata")}
    return references | sampling | {"effects.event": design.outcome_label}


def _of_weights(weights: Weights) -> dict[str, str]:
    last = weights.waves.iloc[-1]
    wave = show(weights.waves["wave"].iloc[-1])
    cap = "no cap" if pd.isna(last["cap"]) or last["cap"] == float("inf") else amount(last["cap"])
    recipe = weights.panel.recipe
    return {
        "weights.wave": wave,
        "weights.trim": f"{cap} at wave {wave}",
        "weights.cluster": next(iter([*recipe.cluster, *recipe.household]), "the person"),
        "weights.strata": next(iter(recipe.strata), "the cohorts"),
    }


def _listed(names: Iterable[str]) -> str:
    return series(dict.fromkeys(names), 5) or "none"
