"""What one visitor has opened and chosen. It lives in their session's memory, and nowhere else."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import streamlit as st

from pybridge.archive import Dataset, Upload
from pybridge.errors import InputError
from pybridge.panels import Panel
from pybridge.studies.result import Result

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


@dataclass
class Session:
    location: Path | Upload | None = None
    data: Dataset | None = None
    panels: dict[str, Panel] = field(default_factory=dict)
    #: Topic -> option -> choice. A study's topics have the study's keys, so a loaded study's other options carry over.
    choices: dict[str, dict[str, Any]] = field(default_factory=dict)
    #: Topic -> (what it was computed from, the result). One that no longer fits the choices is never shown.
    results: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    #: Part of every widget's key; raising it makes the widgets start from `choices` again.
    generation: int = 0
    pages: dict[str, Any] = field(default_factory=dict)

    def topic(self, name: str) -> dict[str, Any]:
        return self.choices.setdefault(name, {})

    def replace(self, **topics: dict[str, Any]) -> None:
        self.choices |= topics
        self.results = {topic: kept for topic, kept in self.results.items() if topic not in topics}
        self.generation += 1

    def open(self, location: Path | Upload, data: Dataset) -> None:
        self.location, self.data = location, data
        self.replace(effects={}, section={}, mapping={}, compare={}, codebook={}, check={})

    def add(self, panel: Panel) -> None:
        self.panels[panel.name] = panel
        self.replace(
            panel=self.topic("panel") | {"target": panel.name},
            backtest=self.topic("backtest"),
            score={},
            weights={},
            representativeness={},
        )

    @property
    def current_results(self) -> list[Result]:
        return [result for _, result in self.results.values() if isinstance(result, Result)]


def session() -> Session:
    state: Session = st.session_state.setdefault("pybridge", Session())
    return state


def allowed_folder() -> Path | None:
    folder = os.environ.get("PYBRIDGE_FOLDER")
    return Path(folder).resolve() if folder else None


def permitted(text: str) -> Path:
    """A path that this visitor may open: any on a private explorer, else only those in the operator's folder."""
    path, folder = Path(text.strip().strip("\"'")).expanduser(), allowed_folder()
    if folder is None:
        if st.get_option("server.address") not in _LOOPBACK:
            raise InputError(
                "This explorer is open to a network, so it takes uploads only. "
                "Its operator can name a folder with --folder."
            )
        return path.resolve()
    path = (folder / path).resolve()
    if not path.is_relative_to(folder) or not all(inner.resolve().is_relative_to(folder) for inner in path.rglob("*")):
        raise InputError(
            "This explorer opens files from its data folder only. Give a path within it, or upload the file."
        )
    return path
