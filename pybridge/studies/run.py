"""Running a study file."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from pybridge.archive import Dataset, as_dataset
from pybridge.errors import InputError, listing
from pybridge.panels import Panel, build_panel
from pybridge.prediction.runner import Runner
from pybridge.studies.record import changes
from pybridge.studies.result import Result
from pybridge.studies.study import ANALYSES, Study, read_study


def run_study(study: Study | str | os.PathLike[str], runner: Runner | None = None) -> dict[str, Result]:
    """Run every analysis that a study describes. The results are keyed by the study's tables: effects, backtest, …"""
    if isinstance(study, Study):
        return _run(study, runner or Runner())
    path = Path(study).expanduser()
    return {
        name: replace(result, notes=(*result.notes, *changes(path, result.inputs)))
        for name, result in _run(read_study(path), runner or Runner()).items()
    }


def _run(study: Study, runner: Runner) -> dict[str, Any]:
    if not any(getattr(study, table) for table in ANALYSES):
        raise InputError(f"The study describes no analysis. Add one of {listing(f'[{name}]' for name in ANALYSES)}.")
    results: dict[str, Result] = {}
    panel = build_panel(study.panel) if study.panel else None
    if study.effects:
        from pybridge.studies.effects import run_effects

        only_effects = Study(data=study.data, reading=study.reading, effects=study.effects, compare=study.compare)
        section = {"panel": study.panel, "at_wave": study.at_wave} if study.at_wave else {}
        results["effects"] = run_effects(effects_data(study, panel), only_effects.model_copy(update=section))
    if panel and study.backtest:
        from pybridge.studies.backtest import run_backtest

        results["backtest"] = run_backtest(panel, list(map(build_panel, study.sources)), study.backtest, runner)
    for table in ("score", "weights", "representativeness"):
        if options := getattr(study, table):
            from pybridge.studies import fieldwork

            results[table] = getattr(fieldwork, table)(panel, **options.given())
    return results


def effects_data(study: Study, panel: Panel | None = None) -> Dataset:
    if study.panel and study.at_wave:
        return as_dataset((panel or build_panel(study.panel)).cross_section(study.at_wave), study.reading)
    if not study.data:
        raise InputError('The study does not say where its data is. Add data = "…" at its top, or a panel and at_wave.')
    return as_dataset(study.data, study.reading)
