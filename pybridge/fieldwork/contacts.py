"""The coming wave's risks with their reasons, and whom to contact."""

import numpy as np
import pandas as pd

from pybridge.arrays import Array, Floats, Ints
from pybridge.effects.regression import expit, regress
from pybridge.errors import InputError
from pybridge.fieldwork import baseline
from pybridge.fieldwork.indicators import Profile
from pybridge.fieldwork.options import ScoreOptions
from pybridge.panels import Panel, Status
from pybridge.panels.status import answered, invited
from pybridge.prediction.features import HISTORY, HOUSEHOLD, ITEMS, Snapshot, snapshots
from pybridge.prediction.model import load_model
from pybridge.prediction.pretraining import starting_point
from pybridge.prediction.recommended import Coefficients, contributions, learn, risk_of
from pybridge.prediction.windows import outcome_waves

#: On the log-odds scale: a smaller push is not worth naming.
_NOTABLE = 0.1
_BATCHES = 20


def risk_list(panel: Panel, options: ScoreOptions) -> tuple[pd.DataFrame, list[str]]:
    seen = snapshots(panel, True, len(panel.waves))
    coming, model = seen[len(panel.waves)], load_model(options.model)
    prior, notes = starting_point(model, panel, coming)
    waves = outcome_waves(panel)
    if waves and not any(seen[wave].missed.any() for wave in waves):
        raise InputError(
            f"Nobody in {panel.name} ever missed a wave. If a column says who responded, "
            "name it with --responded (responded=)."
        )
    if not len(coming.people) or not (waves or prior):
        raise InputError(
            f"{panel.name} has no active members, or only one wave and no model to start from. "
            "Check the exit rule and the model."
        )
    if model and not waves:
        record = "; ".join(
            f"{lesson.auroc_unseen:.2f} on {lesson.panel}" for lesson in model.lessons if lesson.auroc_unseen
        )
        first = "; ".join(
            f"{lesson.auroc_unseen_first:.2f} on {lesson.panel}"
            for lesson in model.lessons
            if lesson.auroc_unseen_first
        )
        notes.append(
            f"{panel.name} has no outcome of its own yet, so these risks are the starting model's, "
            "and their level is that of other panels. "
            + (
                f"On panels it had not seen, its AUROC after one wave was {first}, and over all waves {record}."
                if record
                else "It has not been tested on a panel it had not seen."
            )
        )
    coefficients = learn(prior, seen, waves)[-1]
    risk = risk_of(coefficients, coming.features, coming.x, coming.answered_last)
    random = np.random.default_rng(options.seed)
    lots = random.random(len(risk))  # ties are drawn, so that low ids are not favoured
    order = np.lexsort((lots, -risk))
    table = pd.DataFrame(
        {
            "id": panel.ids[coming.people],
            "risk": risk,
            "rank": np.argsort(order) + 1,
            "reasons": _reasons(panel, coming, coefficients),
        }
    )
    if options.budget:
        recent = np.asarray(answered(panel.status[coming.people, -(options.answered_within or 3) :]).any(axis=1))
        allowed = recent | (options.answered_within is None)
        count = min(round(options.budget / (1 - options.holdout)), int(allowed.sum()))
        if options.strategy == "risk":
            chosen = order[allowed[order]][:count]
        else:
            chosen = _most_balancing(panel, options, coming.people, risk, np.where(allowed, lots, np.inf), count)
        held = random.permutation(chosen)[: max(count - options.budget, round(count * options.holdout))]
        action = np.full(len(risk), "", dtype=object)
        action[chosen], action[held] = "contact", "hold out"
        table["action"] = action
        notes.append(
            f"{count - len(held):,} people to contact, of whom {risk[action == 'contact'].sum():,.0f} are "
            "expected to miss the wave if nothing "
            f"is done, out of {risk.sum():,.0f} in all. A risk does not say whom a contact will persuade"
            + (
                f": compare them afterwards with the {len(held):,} held out at random."
                if len(held)
                else "; a hold-out group would."
            )
        )
        if silent := int(np.sum(~recent[action == "contact"])):
            notes.append(
                f"{silent:,} of them answered none of the last three waves. To spend the budget on others, "
                "set answered_within."
            )
    return table.iloc[order].reset_index(drop=True), notes


def _most_balancing(panel: Panel, options: ScoreOptions, members: Ints, risk: Floats, lots: Floats, count: int) -> Ints:
    """Those whose answer is most in doubt and most lacking. Batch by batch, as if a contact halved the risk.

    `lots` break ties, and are infinite for those who may not be contacted.
    """
    people = baseline.eligible(panel, len(panel.waves) - 1)
    people[members] = True
    rows = np.searchsorted(np.flatnonzero(people), members)
    x, weights = Profile.of(panel, options.variables).dummies(people), baseline.design_weights(panel, people)[people]
    weights, expected, chosen = weights / weights.mean(), np.zeros(len(x)), np.zeros(len(risk), dtype=bool)
    for target in np.linspace(0, count, _BATCHES + 1)[1:].round().astype(int):
        expected[rows] = 1 - risk / (1 + chosen)
        propensity = expit(regress(x, expected, weights, logit=True).index)
        gain = (weights * (weights @ propensity / len(x) - propensity))[rows] * risk
        chosen[np.lexsort((lots, -gain, chosen | np.isinf(lots)))[: target - chosen.sum()]] = True
    return np.flatnonzero(chosen)


def _reasons(panel: Panel, coming: Snapshot, coefficients: Coefficients) -> list[str]:
    """Up to three variables that raise a person's risk above that of others who did as they did last time."""
    parts = contributions(coefficients, coming.features, coming.x, coming.answered_last)
    pushes = pd.DataFrame(parts.T).groupby([feature.variable for feature in coming.features], sort=False).sum().T
    pushes -= pushes.groupby(coming.answered_last).transform("mean")
    pushes.loc[~coming.answered_last, HISTORY] = np.inf
    blocks = {feature.variable: feature.block for feature in coming.features}
    words = np.column_stack([_words(panel, coming, str(variable), blocks[str(variable)]) for variable in pushes])
    strongest = np.argsort(-pushes.to_numpy(), axis=1, kind="stable")[:, :3]
    named = np.where(
        np.take_along_axis(pushes.to_numpy(), strongest, axis=1) > _NOTABLE,
        np.take_along_axis(words, strongest, axis=1),
        "",
    )
    return ["; ".join(filter(None, row)) for row in named]


def _words(panel: Panel, coming: Snapshot, variable: str, block: str) -> Array:
    if block == HISTORY:
        status = panel.status[coming.people]
        missed = status == Status.NOT_RESPONDED
        since_answer = ~np.logical_or.accumulate(answered(status)[:, ::-1], axis=1)[:, ::-1]
        facts = zip(
            (missed & since_answer).sum(axis=1),
            missed.sum(axis=1),
            invited(status).sum(axis=1),
            (status == Status.PARTIAL).any(axis=1),
            strict=True,
        )
        return np.array([_history_words(*fact) for fact in facts], dtype=object)
    if block in (HOUSEHOLD, ITEMS):
        return np.full(
            len(coming.people),
            "the household's response so far" if block == HOUSEHOLD else "the questions left unanswered",
            dtype=object,
        )
    found = next(
        each
        for each in (*panel.demographics.values(), *panel.covariates.values(), *panel.paradata.values())
        if each.label == variable
    )
    places, values = pd.factorize(baseline.latest(found.grid, len(panel.waves) - 1)[coming.people])
    texts = [found.categories[int(value)] if found.categories else f"{value:.6g}" for value in values]
    return np.array([f"{variable}: {text}" for text in (*texts, "unknown")], dtype=object)[places]


def _history_words(run: int, misses: int, invitations: int, partial: bool) -> str:
    if run:
        return (
            "has never answered"
            if run == invitations
            else "missed the last wave"
            if run == 1
            else f"missed the last {run} waves"
        )
    if misses:
        return f"missed {misses} of {invitations} waves"
    return "answered only in part before" if partial else "is new to the panel"
