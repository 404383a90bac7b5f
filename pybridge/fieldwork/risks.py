"""The coming wave's risks, ranked and explained."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pybridge.declarations.score import ScoreOptions
from pybridge.errors import InputError
from pybridge.fieldwork.contacts import plan
from pybridge.fieldwork.reasons import reasons
from pybridge.panels import Panel
from pybridge.prediction.features import Snapshot, snapshots
from pybridge.prediction.metrics import GRID, Ranking
from pybridge.prediction.model import Model, load_model
from pybridge.prediction.pretraining import starting_point
from pybridge.prediction.recommended import learn, risk_of
from pybridge.prediction.windows import outcome_waves


def risk_list(panel: Panel, options: ScoreOptions) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The list, the gains curves of the latest wave that could be predicted, and notes."""
    seen = snapshots(panel, True, len(panel.waves))
    coming, model, waves = seen[len(panel.waves)], load_model(options.model), outcome_waves(panel)
    if not len(coming.people):
        raise InputError(f"Everybody has left {panel.name}. Check the exit rule and the status codes.")
    if waves and not any(seen[wave].missed.any() for wave in waves):
        raise InputError(
            f"Nobody in {panel.name} ever missed a wave. If a column says who responded, "
            "name it with --responded (responded=)."
        )
    prior, notes = starting_point(model, panel, coming)
    if not waves:
        if not model or not prior:
            raise InputError(f"{panel.name} has only one wave and no model to start from. Name one with --model.")
        notes.append(
            f"{panel.name} has no outcome of its own yet, so these risks are the starting model's, and their level is "
            f"that of other panels. {_record(model)}"
        )
    *earlier, coefficients = learn(prior, coming.features, (seen[wave] for wave in waves))
    tested = list(zip(waves, earlier, strict=True))[0 if prior else 1 :]
    gains = _gains(panel, seen, tested)
    risk = risk_of(coefficients, coming.features, coming.x, coming.answered_last)
    random = np.random.default_rng(options.seed)
    order = np.lexsort((random.random(len(risk)), -risk))  # ties are drawn, so that low ids are not favoured
    members = coming.people[order]
    table = pd.DataFrame(
        {
            "id": panel.ids[members],
            "risk": risk[order],
            "rank": np.arange(len(risk)) + 1,
            "reasons": np.array(reasons(panel, coming, coefficients), dtype=object)[order],
        }
    )
    if options.budget:
        table["action"], remarks = plan(panel, options, members, risk[order], random)
        return table, gains, notes + remarks
    return table, gains, [*notes, "Nobody is chosen for contact without a budget: --budget (budget=)."]


def _gains(panel: Panel, seen: Mapping[int, Snapshot], tested: list[tuple[int, dict[str, float]]]) -> pd.DataFrame:
    for wave, coefficients in reversed(tested):
        known = seen[wave]
        risks = {
            "recommended": risk_of(coefficients, known.features, known.x, known.answered_last),
            "missed-last": ~known.answered_last * 1.0,
        }
        rankings = {name: Ranking.of(risk[known.asked], known.missed[known.asked]) for name, risk in risks.items()}
        if rankings["recommended"].has_both:
            curve = {"wave": panel.waves[wave], "curve": "gains", "x": GRID}
            return pd.concat(
                pd.DataFrame({"learner": name, **curve, "y": ranking.gains(GRID)}) for name, ranking in rankings.items()
            ).reset_index(drop=True)
    return pd.DataFrame()


def _record(model: Model) -> str:
    tested = [lesson for lesson in model.lessons if lesson.auroc_unseen and lesson.auroc_unseen_first]
    if not tested:
        return "It has not been tested on a panel it had not seen."
    first = ", ".join(f"{lesson.auroc_unseen_first:.2f} on {lesson.panel}" for lesson in tested)
    overall = ", ".join(f"{lesson.auroc_unseen:.2f}" for lesson in tested)
    return f"On panels it had not seen, its AUROC after one wave was {first}; over all waves, {overall}."
