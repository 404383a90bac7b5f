"""What an evaluation passes on to the next contact list. It is saved as JSON, and holds no person's data."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field, FiniteFloat

from pybridge.archive import Upload
from pybridge.arrays import Floats, Ints, Mask
from pybridge.errors import InputError, listing
from pybridge.features.known import last_known
from pybridge.features.named import named
from pybridge.fieldwork.uplift import RISK, Moderator, UpliftModel
from pybridge.options import Options, current_format
from pybridge.panels import Panel
from pybridge.panels.grids import Measure

FILE_NAME = "evaluation.json"
_MOST_BYTES = 5_000_000
#: The share won over that stands in for an estimate which is not above zero.
_HOPED_SHARE = 0.1
#: The name under which having missed the last wave is a variable.
MISSED_LAST = "(missed last)"

_HARMFUL = "A contact list gives nobody {}, which clearly lowered response."
_COMMON = "differences between people in the effect of {}, so a contact list assumes one common effect."
_TOO_SMALL = f"The experiment is too small to show {_COMMON}"
_UNSUPPORTED = f"Held-out data does not support {_COMMON}"


class EvaluatedArm(Options):
    cost: FiniteFloat
    #: The effect in points of response, which the next two fields give an interval for.
    effect: FiniteFloat
    conf_low: FiniteFloat
    conf_high: FiniteFloat
    uplift: UpliftModel


class EvaluatedArms(Options):
    format: Annotated[int, AfterValidator(current_format)] = 1
    arms: dict[str, EvaluatedArm] = Field(min_length=1)
    #: The label of each variable that the arms' models may use.
    labels: dict[str, str] = {}

    @classmethod
    def load(cls, source: Path | Upload) -> EvaluatedArms:
        """Read an evaluation from its file, or from the folder in which it was saved."""
        if isinstance(source, Upload):
            return cls.from_json(source.content, source.name)
        file = source / FILE_NAME if source.is_dir() else source
        if not file.is_file():
            raise InputError(f"There is no file {file}. Saving an evaluation writes it.", option="score.evaluation")
        with file.open("rb") as stream:
            return cls.from_json(stream.read(_MOST_BYTES + 1), file.name)

    @classmethod
    def from_json(cls, content: bytes, name: str) -> EvaluatedArms:
        try:
            values = json.loads(content) if len(content) <= _MOST_BYTES else None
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

    def assumptions(self, titles: Mapping[str, str]) -> list[str]:
        """Say what a contact list assumes of the arms in `titles`. Arms that are alike share a sentence."""
        alike: dict[str, list[str]] = {}
        differing = []
        for arm, title in titles.items():
            uplift = self.arms[arm].uplift
            if self.arms[arm].conf_high < 0:
                alike.setdefault(_HARMFUL, []).append(title)
            elif uplift.terms:
                differing.append(self._differences(arm, title))
            else:
                alike.setdefault(_TOO_SMALL if uplift.support is None else _UNSUPPORTED, []).append(title)
        return [*(sentence.format(" or ".join(names)) for sentence, names in alike.items()), *differing]

    def _differences(self, arm: str, title: str) -> str:
        uplift = self.arms[arm].uplift
        terms = uplift.terms
        leading = [term for term in terms if abs(term.coefficient) >= abs(terms[0].coefficient) / 3][:3]
        names = dict.fromkeys(condition.variable for term in leading for condition in term.conditions)
        labels = listing(f"“{self.labels.get(name, name)}”" for name in names)
        return (
            f"The effect of {title} seems to differ between people, most by {labels} (z = {uplift.support:.1f} in "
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
            estimated_share = gain[:, best].sum() / risk.sum()
            hoped = gain[:, best] + risk * (_HOPED_SHARE - estimated_share)
            priorities = np.outer(hoped, np.arange(len(evaluated)) == best)
        return priorities

    def gains(self, panel: Panel, arms: Iterable[str], people: Ints, risk: Floats, missed: Mask) -> Floats:
        """Person × arm: what each arm adds to the chance of answering the coming wave."""
        uplifts = [self.arms[arm].uplift for arm in arms]
        names = {name for uplift in uplifts for name in uplift.variables} - {RISK, MISSED_LAST}
        try:
            measures = named(panel, sorted(names))
        except InputError as error:
            raise InputError(
                f"The evaluation rests on {listing(sorted(names))}, and {panel.name} cannot give them all: {error}",
                option="score.evaluation",
            ) from None
        known = moderators(panel, measures, missed, people, np.full(len(people), len(panel.waves)))
        return np.column_stack([uplift.gain(risk, known) for uplift in uplifts])


def moderators(
    panel: Panel, measures: Mapping[str, Measure], missed: Mask, people: Ints, waves: Ints
) -> dict[str, Moderator]:
    """Each variable as last known before each person's wave, so that nothing an arm could change enters.

    `missed` is person × wave, without the misses that are not held against people, such as those of an open wave.
    """

    def before(grid: Floats) -> Floats:
        return np.where(waves > 0, last_known(grid, people, waves - 1), np.nan)

    known = {name: Moderator(found.label, before(found.grid), found.categories) for name, found in measures.items()}
    outcome = np.select([panel.answered, missed], [0, 1], np.nan)
    return known | {MISSED_LAST: Moderator("missed the last wave", before(outcome))}
