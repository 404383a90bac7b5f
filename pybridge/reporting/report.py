"""The report on one result or several, as one HTML file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

import pybridge
from pybridge.reporting.display import header_and_rows
from pybridge.reporting.document import Block, Bullets, Caution, Document, Figure, Heading, Paragraph, Table
from pybridge.reporting.style import Chart


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    paragraphs: Sequence[str]
    table: pd.DataFrame
    charts: Sequence[Chart]
    notes: Sequence[str]
    warnings: Sequence[str] = ()

    def blocks(self) -> Iterator[Block]:
        """Yield the blocks: the main chart first and the others last. Each chart has its title inside it."""
        figures = [Figure("", chart) for chart in self.charts]
        yield from map(Caution, self.warnings)
        yield from figures[:1]
        yield from map(Paragraph, self.paragraphs)
        yield Table("", *header_and_rows(self.table))
        yield Bullets(self.notes)
        yield from figures[1:]


def html_report(sections: Sequence[Section], title: str = "") -> bytes:
    blocks: list[Block] = []
    for section in sections:
        if len(sections) > 1:
            blocks.append(Heading(section.title))
        blocks += section.blocks()
    title = title or ("Report" if len(sections) > 1 else sections[0].title)
    return Document(title, f"Made with pybridge {pybridge.__version__}", blocks).html()
