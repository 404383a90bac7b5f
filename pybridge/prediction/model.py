"""Saved models: JSON with coefficients and a card. No pickle and no microdata, and loading one runs no code."""

from __future__ import annotations

import hashlib
import json
from functools import cache
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, FiniteFloat

from pybridge.archive import Upload
from pybridge.columns import show
from pybridge.errors import InputError
from pybridge.options import Options, current_format
from pybridge.panels import Panel
from pybridge.panels.status import answered

MAX_MODEL_BYTES = 50_000_000
#: A panel's totals identify it only if it is this large.
_DISTINCTIVE_SIZE = 100
#: What a panel from a data frame is called unless it is given a name.
_UNNAMED = "panel"


class PanelFit(Options):
    """The coefficients fitted on one panel, and a description of that panel."""

    panel: str
    credit: str = ""
    people: int
    #: Wave -> respondents, by which the panel is recognised.
    responded: dict[str, int]
    outcomes_left_out: list[str] = []
    exit_after: int | None = None
    #: The end of its last fieldwork, as an ISO date.
    ended: str | None = None
    #: Mean AUROC of this panel's own backtest, and of the other panels' coefficients on it with no training there.
    auroc: float | None = None
    auroc_unseen: float | None = None
    #: The latter at the first predicted wave alone, which is what a new panel can expect.
    auroc_unseen_first: float | None = None
    coefficients: dict[str, FiniteFloat]

    def is_of(self, panel: Panel) -> bool:
        """Whether this was fitted on the panel. Its name tells, or its first waves' totals if it was renamed."""
        words = panel.name.casefold().replace("_", " ").replace("-", " ")
        if self.panel != _UNNAMED and f" {self.panel.casefold()} " in f" {words} ":
            return True
        first_totals = answered(panel.status[:, :2]).sum(axis=0).tolist()
        same_first_wave = self.responded.get(show(panel.waves[0])) == first_totals[0]
        same_two_waves = tuple(first_totals) in pairwise(self.responded.values())
        return first_totals[0] >= _DISTINCTIVE_SIZE and (same_first_wave or same_two_waves)

    def is_same_study(self, other: PanelFit) -> bool:
        """Whether two fits have one credit, and so come from one study and may share people."""
        return self is other or (bool(self.credit) and self.credit == other.credit)

    def describe(self) -> str:
        waves = list(self.responded)
        facts = [f"{self.people:,} people, waves {waves[0]} to {waves[-1]}, {len(self.coefficients)} coefficients"]
        if self.exit_after:
            facts.append(f"exit after {self.exit_after} misses in a row")
        if self.outcomes_left_out:
            facts.append(f"without the outcomes of {', '.join(self.outcomes_left_out)}")
        if self.auroc:
            facts.append(f"own backtest AUROC {self.auroc:.3f}")
        if self.auroc_unseen:
            facts.append(f"AUROC {self.auroc_unseen:.3f} from the other panels alone")
        return f"{self.panel}: {'; '.join(facts)}. {self.credit}".strip()


class SavedModel(Options):
    """The coefficients that were learned on some panels, from which another panel's model can start."""

    format: Annotated[int, AfterValidator(current_format)] = 1
    pybridge: str
    #: One fit for each panel. The file format fixes this field's name.
    lessons: list[PanelFit] = Field(min_length=1)

    def card(self) -> list[str]:
        """One paragraph for each panel that the model learned from."""
        return [fit.describe() for fit in self.lessons]

    def to_json(self) -> bytes:
        content = self.model_dump()
        return json.dumps(content | {"sha256": _digest(content)}, indent=1, ensure_ascii=False).encode() + b"\n"

    @classmethod
    def from_json(cls, content: bytes, name: str) -> SavedModel:
        try:
            values = json.loads(content)
            stated = values.pop("sha256")
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise InputError(f"{name} is not a pybridge model, or is incomplete. Ask for the file again.") from None
        model = cls.parse(values, name)
        if stated != _digest(values):
            raise InputError(f"{name} was changed or damaged after it was saved. Ask for the file again.")
        return model


def load_model(source: str | Path | Upload | None) -> SavedModel | None:
    """The model in a file; the shipped one for None; and nothing for "none"."""
    if source is None:
        return _shipped_model()
    if isinstance(source, Upload):
        return SavedModel.from_json(source.content, source.name)
    if str(source) == "none":
        return None
    file = Path(source).expanduser()
    if not file.is_file() or file.stat().st_size > MAX_MODEL_BYTES:
        raise InputError(f"There is no model file {source} (of up to {MAX_MODEL_BYTES // 10**6} MB). Check the path.")
    return SavedModel.from_json(file.read_bytes(), file.name)


def check_may_be_replaced(file: Path) -> None:
    """A new model may take the place of an earlier one, and of nothing else."""
    try:
        if file.exists():
            load_model(file.absolute())
    except (InputError, OSError):
        raise InputError(
            f"{file} exists and is no pybridge model, so it is left as it is. Give the model another file name."
        ) from None


@cache
def _shipped_model() -> SavedModel:
    return SavedModel.from_json(files(__package__).joinpath("pretrained.json").read_bytes(), "The shipped model")


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
