"""Saved models: JSON with coefficients and a card. No pickle and no microdata, and loading one runs no code."""

from __future__ import annotations

import hashlib
import json
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, FiniteFloat

from pybridge.archive.column import show
from pybridge.errors import InputError
from pybridge.options import Options, current_format
from pybridge.panels import Panel
from pybridge.panels.status import answered

MAX_MODEL_BYTES = 50_000_000
#: A panel's totals identify it only if it is this large.
_DISTINCTIVE_SIZE = 100


class Lesson(Options):
    """What one panel taught."""

    panel: str
    credit: str = ""
    people: int
    #: Wave -> respondents, by which the panel is recognised.
    responded: dict[str, int]
    outcomes_left_out: list[str] = []
    exit_after: int | None = None
    #: The end of its last fieldwork, as an ISO date.
    ended: str | None = None
    #: Mean AUROC of this panel's own backtest, and of the other panels' lessons on it with no training there.
    auroc: float | None = None
    auroc_unseen: float | None = None
    #: The latter at the first predicted wave alone, which is what a new panel can expect.
    auroc_unseen_first: float | None = None
    coefficients: dict[str, FiniteFloat]

    def is_of(self, panel: Panel) -> bool:
        """By name, or by the first waves' totals, which also finds a copy that was renamed or cut short."""
        counts, own = answered(panel.status[:, :2]).sum(axis=0).tolist(), list(self.responded.values())
        same_wave = self.responded.get(show(panel.waves[0])) == counts[0]
        same_start = len(counts) == 2 and any(own[place : place + 2] == counts for place in range(len(own)))
        words = panel.name.casefold().replace("_", " ").replace("-", " ")
        return f" {self.panel.casefold()} " in f" {words} " or (
            counts[0] >= _DISTINCTIVE_SIZE and (same_wave or same_start)
        )


class Model(Options):
    format: Annotated[int, AfterValidator(current_format)] = 1
    pybridge: str
    lessons: list[Lesson] = Field(min_length=1)

    def card(self) -> list[str]:
        """One paragraph for each panel that the model learned from."""
        paragraphs = []
        for lesson in self.lessons:
            waves = list(lesson.responded)
            facts = [
                f"{lesson.panel}: {lesson.people:,} people, waves {waves[0]} to {waves[-1]}, "
                f"{len(lesson.coefficients)} coefficients"
            ]
            facts += [f"exit after {lesson.exit_after} misses in a row"] if lesson.exit_after else []
            facts += (
                [f"without the outcomes of {', '.join(lesson.outcomes_left_out)}"] if lesson.outcomes_left_out else []
            )
            facts += [f"own backtest AUROC {lesson.auroc:.3f}"] if lesson.auroc else []
            facts += [f"AUROC {lesson.auroc_unseen:.3f} from the other panels alone"] if lesson.auroc_unseen else []
            paragraphs.append(f"{'; '.join(facts)}. {lesson.credit}".strip())
        return paragraphs

    def to_json(self) -> bytes:
        content = self.model_dump()
        return json.dumps(content | {"sha256": _digest(content)}, indent=1, ensure_ascii=False).encode() + b"\n"

    @classmethod
    def from_json(cls, content: bytes, name: str) -> Model:
        try:
            values = json.loads(content)
            stated = values.pop("sha256")
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise InputError(f"{name} is not a pybridge model, or is incomplete. Ask for the file again.") from None
        model = cls.parse(values, name)
        if stated != _digest(values):
            raise InputError(f"{name} was changed or damaged after it was saved. Ask for the file again.")
        return model


def load_model(path: str | None) -> Model | None:
    """The model in a file; the shipped one for None; and nothing for "none"."""
    if path == "none":
        return None
    if path is None:
        return Model.from_json(files(__package__).joinpath("pretrained.json").read_bytes(), "The shipped model")
    file = Path(path).expanduser()
    if not file.is_file() or file.stat().st_size > MAX_MODEL_BYTES:
        raise InputError(
            f"There is no model file {path} (of up to {MAX_MODEL_BYTES // 10**6} MB). `pybridge train` writes one."
        )
    return Model.from_json(file.read_bytes(), file.name)


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
