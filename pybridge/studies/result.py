"""What all results have in common."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self, get_args

import pandas as pd

from pybridge.archive import Dataset
from pybridge.archive.origin import path_of
from pybridge.archive.writing import labelled_file
from pybridge.errors import listing
from pybridge.features.decisions import Decision, decision_table, panel_decisions, reading_decisions
from pybridge.output import DEFAULT_FORMATS, Content, commit, is_among, known_formats, pieces, saving_to, stage
from pybridge.output import Format as Format
from pybridge.panels import Panel
from pybridge.reporting.display import as_text, header_and_rows
from pybridge.reporting.tables import csv_pieces, word_file, xlsx_file
from pybridge.studies.record import Record, earlier_files, tag_for, with_digest
from pybridge.studies.study import Study

if TYPE_CHECKING:
    from pybridge.reporting.report import Section
    from pybridge.reporting.style import Chart


class Result:
    """What an analysis gives: tables, charts and sentences, which can be printed and saved.

    Each subclass names its tables and its charts, the main one of each first.
    """

    title: ClassVar[str]
    #: The main table.
    table: pd.DataFrame
    study: Study
    notes: tuple[str, ...]
    #: The data that the result came from.
    inputs: list[Dataset]

    def tables(self) -> dict[str, pd.DataFrame]:
        """Give each table under the name of its file."""
        raise NotImplementedError

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        """Give a function that draws each chart, under the name of its file."""
        raise NotImplementedError

    def summary(self) -> pd.DataFrame:
        """Give a few columns to read on a screen, with no person in them."""
        raise NotImplementedError

    def plot(self) -> "Chart":
        """Draw the main chart."""
        return next(iter(self.charts().values()))()

    @property
    def warnings(self) -> list[str]:
        """What casts doubt on the whole result, such as a group that stopped at once. It comes before all else."""
        return []

    @property
    def other_notes(self) -> list[str]:
        """The notes that are not among the warnings."""
        warnings = set(self.warnings)
        return [note for note in self.notes if note not in warnings]

    @property
    def findings(self) -> list[str]:
        """What was found, in a few sentences that every interface shows before the tables."""
        return []

    def with_notes(self, notes: Sequence[str]) -> Self:
        """Give the same result with these notes after its own."""
        longer = tuple(dict.fromkeys([*self.notes, *notes]))
        return replace(self, notes=longer) if notes else self  # type: ignore[type-var]  # each result is a dataclass

    def decided(self) -> Iterable[Decision]:
        """List what this analysis decided for its user. `decisions` adds how the files were read."""
        return ()

    @cached_property
    def decisions(self) -> pd.DataFrame:
        """Every automatic choice behind the result: its column, the decision, the reason and the overruling option."""
        return decision_table([*self.decided(), *self._decided_on_opening()])

    def _decided_on_opening(self) -> Iterable[Decision]:
        return reading_decisions(self.inputs)

    def overview(self) -> dict[str, object]:
        """Give a few figures on the whole result, such as the number of people. R's `glance` shows them."""
        return {"rows": len(self.table)}

    def prose(self) -> list[str]:
        """Say what was found and how, for a report."""
        return self.findings

    def sections(self) -> list["Section"]:
        """Give the parts of its report."""
        from pybridge.reporting.report import Section

        charts = [chart() for chart in self.charts().values()]
        notes = [f"Data: {listing(data.name for data in self.inputs)}.", *self.other_notes]
        return [Section(self.heading, self.prose(), self.summary(), charts, notes, self.warnings)]

    def more_files(self, formats: set[str]) -> dict[str, bytes]:
        """Make any files beyond the tables and charts, by name."""
        return {}

    @property
    def simulated(self) -> bool:
        return any(data.simulated for data in self.inputs)

    @property
    def heading(self) -> str:
        return self.title + " (simulated data)" * self.simulated

    @property
    def input_paths(self) -> list[Path]:
        data_files = [path for data in self.inputs for file in data.files if (path := path_of(file))]
        return data_files + self.study.named_files

    def __repr__(self) -> str:
        table = as_text(self.summary())
        parts = [self.heading, *self.warnings, "\n".join(self.findings), table, "\n".join(self.other_notes)]
        return "\n\n".join(filter(None, parts))

    def files(self, formats: Iterable[str] = DEFAULT_FORMATS, tag: str = "") -> dict[str, bytes]:
        """Make each file, by name. The CSV tables, the study and, last, the run's record are always among them."""
        return {name: b"".join(pieces(content)) for name, content in self._recorded(known_formats(formats), tag)}

    def save(self, folder: str | os.PathLike[str], formats: Iterable[str] = DEFAULT_FORMATS) -> list[Path]:
        """Write the tables and charts, `rerun.toml` to repeat the analysis, and `run.json` with hashes and versions.

        The formats are csv, xlsx, docx, tex, sav and dta for tables, svg, png and pdf for charts, and html for a
        report. An earlier result of the same kind is replaced in every format that it had, so that no stale file is
        left. Any other file in the way is kept under a new name. Gives the paths written.
        """
        folder = Path(folder).expanduser()
        wanted = known_formats(formats)
        with saving_to(folder):
            tag = tag_for(folder, next(iter(self.tables())))
            earlier = earlier_files(folder / f"run{tag}.json")
            wanted |= {path.suffix[1:] for path in earlier} & set(get_args(Format))
            inputs = self.input_paths
            written = stage(folder, self._recorded(wanted, tag, folder), inputs)
            commit(folder, outdated=[path for path in earlier if not is_among(path, inputs)])
        return written

    def _recorded(self, formats: set[str], tag: str, folder: Path | None = None) -> Iterator[tuple[str, Content]]:
        """Yield each file, and last the record of them all. Each must be read before the next is asked for."""
        digests: dict[str, str] = {}
        for name, content in self._contents(formats, tag, folder).items():
            yield name, with_digest(name, content, digests)
        record = Record.of(next(iter(self.tables())), self.inputs, self.notes, digests)
        yield f"run{tag}.json", record.model_dump_json(indent=2).encode()

    def _contents(self, formats: set[str], tag: str, folder: Path | None) -> dict[str, Content]:
        from pybridge.reporting.images import IMAGE_FORMATS, image_files

        # The charts are begun first and written last, since another core may render them meanwhile.
        charts = image_files(self.charts(), sorted(formats)) if formats & set(IMAGE_FORMATS) else {}
        tables = self.tables() | {f"decisions{tag}": self.decisions}
        analysis = next(iter(tables))
        files: dict[str, Content] = {f"{name}.csv": csv_pieces(table) for name, table in tables.items()}
        if "xlsx" in formats:
            files[f"{analysis}.xlsx"] = xlsx_file(tables)
        files |= self.more_files(formats)
        if "docx" in formats and not any(name.endswith(".docx") for name in files):
            header, rows = header_and_rows(self.summary())
            files[f"{analysis}.docx"] = word_file(
                header, rows, "\n".join([*self.warnings, *self.prose()]), self.heading
            )
        if "html" in formats and "report.html" not in files:
            from pybridge.reporting.report import html_report

            files[f"report{tag}.html"] = html_report(self.sections())
        study = self.study.saved_in(folder) if folder else self.study
        return files | charts | {f"rerun{tag}.toml": study.to_toml().encode()}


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

    @property
    def warnings(self) -> list[str]:
        return list(self.panel.warnings())

    def _decided_on_opening(self) -> Iterable[Decision]:
        return [*panel_decisions(self.panel), *reading_decisions(self.inputs)]

    def labelled_files(
        self, name: str, table: pd.DataFrame, labels: Mapping[str, str], formats: set[str]
    ) -> dict[str, bytes]:
        """Write a table of people as SPSS and Stata files, for merging with the panel's own."""
        title = f"{'Simulated: ' * self.simulated}pybridge {name}"
        column_labels = {column: labels.get(column, "") for column in table.columns}
        return {
            f"{name}.{suffix}": labelled_file(table, f".{suffix}", title, column_labels, {})
            for suffix in formats & {"sav", "dta"}
        }
