"""What all results have in common."""

import json
import os
import platform
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, get_args

import pandas as pd

import pybridge
from pybridge.archive import Dataset
from pybridge.archive.origin import path_of
from pybridge.errors import InputError, nearest
from pybridge.output import write_files
from pybridge.reporting.tables import csv_file, xlsx_file
from pybridge.studies.study import Study

if TYPE_CHECKING:
    from pybridge.reporting.report import Section
    from pybridge.reporting.style import Chart

Format = Literal["csv", "xlsx", "tex", "docx", "sav", "dta", "svg", "png", "pdf", "html"]
DEFAULT_FORMATS: tuple[Format, ...] = ("csv", "svg", "png")
_LIBRARIES = ("numpy", "scipy", "pandas", "pyreadstat", "numba", "scikit-learn", "lightgbm")


class Result:
    """Subclasses name their tables and charts, the main one of each first."""

    title: ClassVar[str]
    study: Study
    notes: tuple[str, ...]
    #: The data that the result came from.
    inputs: list[Dataset]

    def tables(self) -> dict[str, pd.DataFrame]:
        raise NotImplementedError

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        raise NotImplementedError

    def summary(self) -> pd.DataFrame:
        """A few columns to read on a screen, with no person in them."""
        raise NotImplementedError

    def prose(self) -> list[str]:
        """What was found and how, for a report."""
        return []

    def section(self) -> "Section":
        from pybridge.reporting.report import Section

        charts = [chart() for chart in self.charts().values()]
        return Section(
            self.title + " (simulated data)" * self.simulated, self.prose(), self.summary(), charts, self.notes
        )

    def more_files(self, formats: set[str]) -> dict[str, bytes]:
        return {}

    @property
    def simulated(self) -> bool:
        return any(data.simulated for data in self.inputs)

    @property
    def input_paths(self) -> list[Path]:
        return [path for data in self.inputs for file in data.files if (path := path_of(file))]

    def __repr__(self) -> str:
        return "\n".join(
            [self.summary().to_string(index=False, float_format="{:.4g}".format, na_rep=""), "", *self.notes]
        )

    def files(self, formats: Iterable[str] = DEFAULT_FORMATS) -> dict[str, bytes]:
        """File name -> content. CSV tables, the study and the record of the run are always among them."""
        from pybridge.reporting.images import IMAGE_FORMATS, image_files

        wanted = {formats} if isinstance(formats, str) else set(formats)
        if unknown := wanted - set(get_args(Format)):
            raise InputError(f"There is no format '{min(unknown)}'. {nearest(min(unknown), get_args(Format))}")
        tables = self.tables()
        files = {f"{name}.csv": csv_file(table) for name, table in tables.items()}
        if "xlsx" in wanted:
            files[f"{next(iter(tables))}.xlsx"] = xlsx_file(tables)
        if wanted & set(IMAGE_FORMATS):
            for name, chart in self.charts().items():
                files |= image_files(name, chart(), wanted)
        if "html" in wanted:
            from pybridge.reporting.report import html_report

            files["report.html"] = html_report([self.section()])
        record = {
            "simulated": self.simulated,
            "sha256": {name: digest for data in self.inputs for name, digest in data.fingerprint().items()},
            "versions": {"pybridge": pybridge.__version__, "python": platform.python_version()}
            | {name: version(name) for name in _LIBRARIES},
            "notes": self.notes,
        }
        files |= {"rerun.toml": self.study.to_toml().encode(), "run.json": json.dumps(record, indent=2).encode()}
        return files | self.more_files(wanted)

    def save(self, folder: str | os.PathLike[str], formats: Iterable[str] = DEFAULT_FORMATS) -> list[Path]:
        """Write tables, charts, `rerun.toml` to repeat the analysis, and `run.json` with hashes and versions."""
        return write_files(Path(folder).expanduser(), self.files(formats), self.input_paths)
