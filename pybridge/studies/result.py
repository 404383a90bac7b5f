"""What all results have in common."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, get_args

import pandas as pd

from pybridge.archive import Dataset
from pybridge.archive.origin import path_of
from pybridge.archive.writing import labelled_file
from pybridge.errors import listing
from pybridge.output import DEFAULT_FORMATS, known_formats
from pybridge.output import Format as Format
from pybridge.panels import Panel
from pybridge.reporting.tables import csv_file, xlsx_file
from pybridge.studies.record import Record, earlier_files, replace_result, tag_for
from pybridge.studies.study import Study

if TYPE_CHECKING:
    from pybridge.reporting.report import Section
    from pybridge.reporting.style import Chart


class Result:
    """Subclasses name their tables and charts, the main one of each first."""

    title: ClassVar[str]
    #: The main table.
    table: pd.DataFrame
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

    def plot(self) -> "Chart":
        """The main chart."""
        return next(iter(self.charts().values()))()

    @property
    def findings(self) -> list[str]:
        """What was found, in a few sentences that every interface shows first."""
        return []

    def prose(self) -> list[str]:
        """What was found and how, for a report."""
        return self.findings

    def section(self) -> "Section":
        from pybridge.reporting.report import Section

        charts = [chart() for chart in self.charts().values()]
        notes = [f"Data: {listing(data.name for data in self.inputs)}.", *self.notes]
        return Section(self.title + " (simulated data)" * self.simulated, self.prose(), self.summary(), charts, notes)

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

    def files(self, formats: Iterable[str] = DEFAULT_FORMATS, tag: str = "") -> dict[str, bytes]:
        """File name -> content. CSV tables, the study and, last, the record of the run are always among them."""
        from pybridge.reporting.images import IMAGE_FORMATS, image_files

        wanted, tables = known_formats(formats), self.tables()
        analysis = next(iter(tables))
        files = {f"{name}.csv": csv_file(table) for name, table in tables.items()}
        if "xlsx" in wanted:
            files[f"{analysis}.xlsx"] = xlsx_file(tables)
        files |= self.more_files(wanted)
        if "html" in wanted:
            from pybridge.reporting.report import html_report

            files[f"report{tag}.html"] = html_report([self.section()])
        if wanted & set(IMAGE_FORMATS):
            files |= image_files(self.charts(), sorted(wanted))
        files[f"rerun{tag}.toml"] = self.study.to_toml().encode()
        record = Record.of(analysis, self.inputs, self.notes, files)
        return files | {f"run{tag}.json": record.model_dump_json(indent=2).encode()}

    def save(self, folder: str | os.PathLike[str], formats: Iterable[str] = DEFAULT_FORMATS) -> list[Path]:
        """Write tables, charts, `rerun.toml` to repeat the analysis, and `run.json` with hashes and versions.

        An earlier result of the same kind is replaced in every format that it had, so that no stale file is left.
        """
        folder = Path(folder).expanduser()
        tag = tag_for(folder, next(iter(self.tables())))
        earlier = earlier_files(folder / f"run{tag}.json")
        wanted = known_formats(formats) | ({path.suffix[1:] for path in earlier} & set(get_args(Format)))
        return replace_result(folder, self.files(wanted, tag), earlier, self.input_paths)


@dataclass(frozen=True, eq=False, repr=False)
class PanelResult(Result):
    """A result that comes from one panel."""

    table: pd.DataFrame
    notes: tuple[str, ...]
    panel: Panel
    study: Study

    @property
    def inputs(self) -> list[Dataset]:  # type: ignore[override]
        return self.panel.files

    def labelled_files(
        self, name: str, table: pd.DataFrame, labels: Mapping[str, str], formats: set[str]
    ) -> dict[str, bytes]:
        """A table of people as SPSS and Stata files, for merging with the panel's own."""
        title = f"{'Simulated: ' * self.simulated}pybridge {name}"
        column_labels = {column: labels.get(column, "") for column in table.columns}
        return {
            f"{name}.{suffix}": labelled_file(table, f".{suffix}", title, column_labels, {})
            for suffix in formats & {"sav", "dta"}
        }
