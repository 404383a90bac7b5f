"""What one visitor has opened and chosen. It lives in their session's memory, and nowhere else."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import streamlit as st

from pybridge.archive import Dataset, Upload
from pybridge.archive.origin import Origin, origins
from pybridge.panels import Panel
from pybridge.studies.result import Result
from views.jobs import Job

FIELDWORK = ("score", "weights", "representativeness")
#: Topic -> the results that a change to its choices puts out of date, besides its own.
_FOLLOWERS = {
    "section": ("effects", "diagnostics", "check"),
    "effects": ("diagnostics", "check"),
    "target": ("backtest", *FIELDWORK),
    "training": ("backtest",),
}


@dataclass
class Session:
    location: Path | Upload | None = None
    data: Dataset | None = None
    panels: dict[str, Panel] = field(default_factory=dict)
    #: Every file opened so far by its name, which is all that a study knows of an upload.
    opened: dict[str, Path | Upload] = field(default_factory=dict)
    #: Path -> its files as they were when read.
    stamps: dict[Path, list[Origin]] = field(default_factory=dict)
    #: Topic -> option -> choice. The topic of an analysis holds the keys of its table in a study.
    choices: dict[str, dict[str, Any]] = field(default_factory=dict)
    jobs: dict[str, Job] = field(default_factory=dict)
    #: The results that fit the current choices, for the report and the study.
    results: dict[str, Result] = field(default_factory=dict)
    #: Slow work that is to start without a click.
    requested: set[str] = field(default_factory=set)
    #: Part of every widget's key; raising it empties the uploaders and discards what the browser remembers.
    generation: int = 0
    pages: dict[str, Any] = field(default_factory=dict)

    def topic(self, name: str) -> dict[str, Any]:
        return self.choices.setdefault(name, {})

    def forget(self, topic: str) -> None:
        for name in (topic, *_FOLLOWERS.get(topic, ())):
            self.results.pop(name, None)
            if job := self.jobs.pop(name, None):
                job.cancel()

    def replace(self, **topics: dict[str, Any]) -> None:
        self.choices |= topics
        self.generation += 1
        for topic in topics:
            self.forget(topic)

    def open(self, location: Path | Upload, data: Dataset) -> None:
        self.location, self.data = location, data
        self.opened |= {location.name: location, data.name: location}
        self.watch(location)
        self.replace(effects={}, section={}, mapping={}, compare={}, codebook={})

    def add(self, panel: Panel) -> None:
        """Make it the target. A panel that replaces one of its name keeps that one's choices."""
        self.panels[panel.name] = panel
        if Path(panel.recipe.path).is_absolute():
            self.watch(Path(panel.recipe.path))
        if self.topic("target").get("panel") != panel.name:
            self.leave_target()
        if self.topic("section").get("panel") == panel.name:
            self.forget("section")
        self.replace(target={"panel": panel.name})

    def leave_target(self) -> None:
        """Drop the choices that name one panel's waves and columns."""
        self.topic("backtest").pop("subgroups", None)
        self.replace(**{topic: {} for topic in FIELDWORK})

    def watch(self, location: Path | Upload) -> None:
        if isinstance(location, Path):
            self.stamps.setdefault(location, origins(location))


def session() -> Session:
    state: Session = st.session_state.setdefault("pybridge", Session())
    return state
