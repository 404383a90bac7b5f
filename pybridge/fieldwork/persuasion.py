"""What an evaluation hands on to the next contact list. It is saved as JSON, and holds no person's data."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field, FiniteFloat

from pybridge.arrays import Floats, Ints
from pybridge.errors import InputError, listing
from pybridge.fieldwork.uplift import RISK, Moderator, Uplift
from pybridge.options import Options, current_format
from pybridge.panels import Panel
from pybridge.panels.grids import Measure, carried_forward
from pybridge.weighting import variables

FILE_NAME = "evaluation.json"
MOST_BYTES = 5_000_000
#: The share won over that stands in for an estimate which is not above zero.
_HOPED_SHARE = 0.1
#: The name under which having missed the last wave is a variable.
MISSED_LAST = "(missed last)"


class Arm(Options):
    cost: FiniteFloat
    #: In points of response, with its interval.
    effect: FiniteFloat
    conf_low: FiniteFloat
    conf_high: FiniteFloat
    uplift: Uplift


class Persuasion(Options):
    format: Annotated[int, AfterValidator(current_format)] = 1
    arms: dict[str, Arm] = Field(min_length=1)
    #: The label of each variable that the arms' models may use.
    labels: dict[str, str] = {}

    @classmethod
    def from_json(cls, content: bytes, name: str) -> Persuasion:
        try:
            values = json.loads(content) if len(content) <= MOST_BYTES else None
        except (ValueError, RecursionError):
            values = None
        if not isinstance(values, dict) or "arms" not in values:
            raise InputError(
                f"{name} is not an evaluation. Give the file {FILE_NAME} that evaluate saved.",
                option="score.evaluation",
            )
        return cls.parse(values, name)

    def to_json(self) -> bytes:
        return self.model_dump_json(indent=1).encode() + b"\n"

    def account(self, arm: str) -> str:
        """In a sentence, what a contact list assumes of an arm."""
        uplift = self.arms[arm].uplift
        if self.arms[arm].conf_high < 0:
            return f"“{arm}” clearly lowered response, so a contact list gives it to nobody."
        if not uplift.terms:
            cause = (
                "The experiment is too small to show" if uplift.support is None else "Held-out data does not support"
            )
            return (
                f"{cause} differences between people in the effect of “{arm}”, so a contact list assumes one common "
                "effect."
            )
        terms = uplift.terms
        leading = [term for term in terms if abs(term.coefficient) >= abs(terms[0].coefficient) / 3][:3]
        names = dict.fromkeys(condition.variable for term in leading for condition in term.conditions)
        labels = listing(f"“{self.labels.get(name, name)}”" for name in names)
        return (
            f"The effect of “{arm}” seems to differ between people, most by {labels} (z = {uplift.support:.1f} in "
            "held-out folds). A contact list uses the differences, shrunk to what those folds bore out."
        )

    def priorities(self, arms: Iterable[str], gain: Floats, risk: Floats) -> Floats:
        """Person × arm: the `gain` by which a budget is spent.

        An arm that clearly did harm gets nobody. If no arm is expected to add anyone but one still may, the best of
        them goes to the highest risks, as it would have without an evaluation.
        """
        evaluated = [self.arms[arm] for arm in arms]
        may_work = np.array([arm.conf_high >= 0 for arm in evaluated])
        priorities = np.where(may_work, gain, 0)
        if may_work.any() and not any(arm.effect > 0 for arm in evaluated):
            best = np.argmax(np.where(may_work, [arm.effect for arm in evaluated], -np.inf))
            hoped = gain[:, best] - risk * gain[:, best].sum() / risk.sum() + risk * _HOPED_SHARE
            priorities = np.outer(hoped, np.arange(len(evaluated)) == best)
        return priorities

    def gains(self, panel: Panel, arms: Iterable[str], people: Ints, risk: Floats) -> Floats:
        """Person × arm: what each arm adds to the chance of answering the coming wave."""
        uplifts = [self.arms[arm].uplift for arm in arms]
        names = {name for uplift in uplifts for name in uplift.variables} - {RISK, MISSED_LAST}
        background = variables.background(panel) if names else {}
        measures = {name: background[name] for name in names if name in background}
        try:
            measures |= variables.named(panel, sorted(names - set(measures)))
        except InputError as error:
            raise InputError(
                f"The evaluation rests on {listing(sorted(names))}, and {panel.name} cannot give them all: {error}",
                option="score.evaluation",
            ) from None
        known = moderators(panel, measures, people, np.full(len(people), len(panel.waves)))
        return np.column_stack([uplift.gain(risk, known) for uplift in uplifts])


def moderators(panel: Panel, measures: Mapping[str, Measure], people: Ints, waves: Ints) -> dict[str, Moderator]:
    """Each variable as last known before each person's wave, so that nothing an arm could change enters."""

    def before(grid: Floats) -> Floats:
        return np.where(waves > 0, carried_forward(grid)[people, waves - 1], np.nan)

    known = {name: Moderator(found.label, before(found.grid), found.categories) for name, found in measures.items()}
    missed = np.where(panel.answered, 0, np.where(panel.missed, 1, np.nan))
    return known | {MISSED_LAST: Moderator("missed the last wave", before(missed))}
