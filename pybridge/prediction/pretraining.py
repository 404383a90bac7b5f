"""From panels to a saved model, and from a saved model to a panel's starting point."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

import pybridge
from pybridge.archive.column import show
from pybridge.errors import InputError, listing
from pybridge.panels import Panel
from pybridge.panels.status import answered
from pybridge.prediction.features import CHANGES, DEMOGRAPHICS, Snapshot, snapshots
from pybridge.prediction.metrics import Ranking
from pybridge.prediction.model import Lesson, Model
from pybridge.prediction.recommended import (
    AFTER_A_MISS,
    LEVEL,
    Coefficients,
    coefficient_names,
    learn,
    learn_at_once,
    risk_of,
)
from pybridge.prediction.windows import outcome_waves

#: A coefficient that rests on fewer people than this could tell of them, and is not saved.
FEWEST_PEOPLE = 20
#: A birth cohort, with ages under 6 years apart in standard deviation, says nothing of other ages.
_NARROW_AGES = 6 / 20


def train(panels: Sequence[Panel]) -> Model:
    seen = {panel: snapshots(panel, True, len(panel.waves) - 1) for panel in panels}
    lessons = [_lesson(panel, waves) for panel, waves in seen.items()]
    for place, panel in enumerate(panels if len(panels) > 1 else []):
        others = carried_over([each.coefficients for each in lessons[:place] + lessons[place + 1 :]], seen[panel][1])
        spans = {"auroc_unseen": outcome_waves(panel), "auroc_unseen_first": outcome_waves(panel)[:1]}
        record = {name: _mean_auroc(seen[panel], dict.fromkeys(waves, others)) for name, waves in spans.items()}
        lessons[place] = lessons[place].model_copy(update=record)
    return Model(pybridge=pybridge.__version__, lessons=lessons)


def starting_point(
    model: Model | None, panel: Panel, known: Snapshot, others: Sequence[Panel] = ()
) -> tuple[dict[str, float], list[str]]:
    """The model's pooled coefficients less what it learned from this panel or `others`, and what to tell the user."""
    lessons = model.lessons if model else []
    usable = [lesson for lesson in lessons if not any(map(lesson.is_of, (panel, *others)))]
    notes = []
    if len(usable) < len(lessons):
        own = listing(lesson.panel for lesson in lessons if lesson not in usable)
        notes.append(f"For {panel.name}, what the starting model learned from {own} is left out: it is the same panel.")
    if not usable:
        return {}, notes
    prior = carried_over([lesson.coefficients for lesson in usable], known)
    notes.append(
        f"For {panel.name}, 'recommended' starts from a model of {listing(lesson.panel for lesson in usable)}."
    )
    ended = max(lesson.ended or "" for lesson in usable)
    if older := [wave for wave in panel.waves[1:] if wave in panel.dates and panel.dates[wave][0].isoformat() <= ended]:
        notes.append(
            f"That model is younger than {panel.name}'s waves up to {older[-1]}, "
            "so it could not have been used at the time."
        )
    lacking = prior.keys() - set(coefficient_names(known.features))
    if variables := sorted({name.removeprefix("covariate:").split()[0].split("=")[0] for name in lacking}):
        short = dict.fromkeys(
            name.split("_")[0] if name.startswith(("household_", "items_")) and name != "household_size" else name
            for name in variables
        )
        notes.append(
            f"{panel.name} lacks some of that model's predictors, which count as average: {listing(short, 10)}."
        )
    return prior, notes


def carried_over(learned: Sequence[Coefficients], known: Snapshot) -> dict[str, float]:
    """What coefficients from elsewhere imply for a panel: each one's mean, so that no large panel drowns the others.

    Response history means the same everywhere. Who responds differs between countries and modes, so that counts only
    as far as all agree on it, and then by half.
    """
    local = set(coefficient_names([each for each in known.features if each.block in (DEMOGRAPHICS, CHANGES)])) - {LEVEL}
    values: dict[str, list[float]] = {}
    for name, value in (item for each in learned for item in each.items()):
        values.setdefault(name, []).append(value)
    return {
        name: float(np.clip(0, min(found), max(found))) / 2 if name in local else fmean(found)
        for name, found in values.items()
    }


def _lesson(panel: Panel, seen: Mapping[int, Snapshot]) -> Lesson:
    waves = outcome_waves(panel)
    if not any(seen[wave].missed.any() for wave in waves):
        raise InputError(
            f"{panel.name} has no nonresponse to learn from. It needs two waves or more, "
            "and a status column if all have rows."
        )
    features, outcomes = seen[waves[0]].features, [seen[wave] for wave in waves]
    learned, lifelong = learn({}, features, outcomes), learn_at_once(outcomes)
    people = np.zeros((2, len(features)), dtype=int)
    for wave in waves:
        for row, rows in enumerate((seen[wave].asked, seen[wave].asked & ~seen[wave].answered_last)):
            people[row] = np.maximum(people[row], np.count_nonzero(seen[wave].x[rows], axis=0))
    if "age" in panel.demographics and seen[waves[0]].columns(["age"]).std() < _NARROW_AGES:
        people[:, [feature.variable == "Age" for feature in features]] = 0
    supported = [LEVEL] + [
        feature.name + end
        for end, counts in zip(("", AFTER_A_MISS), people, strict=True)
        for feature, count in zip(features, counts, strict=True)
        if count >= FEWEST_PEOPLE
    ]
    return Lesson(
        panel=panel.name,
        credit=panel.recipe.credit,
        people=len(panel.ids),
        responded=dict(zip(map(show, panel.waves), answered(panel.status).sum(axis=0).tolist(), strict=True)),
        outcomes_left_out=list(panel.recipe.skip_outcomes),
        exit_after=panel.recipe.exit_after,
        ended=max((end.isoformat() for _, end in panel.dates.values()), default=None),
        auroc=_mean_auroc(seen, dict(zip(waves[1:], learned[1:], strict=False))),
        coefficients={name: round(lifelong[name], 5) for name in supported},
    )


def _mean_auroc(seen: Mapping[int, Snapshot], models: Mapping[int, Coefficients]) -> float | None:
    values = []
    for wave, coefficients in models.items():
        known = seen[wave]
        risk = risk_of(coefficients, known.features, known.x, known.answered_last)
        values.append(Ranking.of(risk[known.asked], known.missed[known.asked]).auroc)
    return round(float(np.nanmean(values)), 3) if np.isfinite(values).any() else None
