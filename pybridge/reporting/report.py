"""One self-contained HTML file. It holds no script and asks nothing of the network."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

import jinja2
import pandas as pd

import pybridge
from pybridge.reporting.display import cell_format, column_title
from pybridge.reporting.images import images
from pybridge.reporting.style import Chart


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    paragraphs: Sequence[str]
    table: pd.DataFrame
    charts: Sequence[Chart]
    notes: Sequence[str]
    warnings: Sequence[str] = ()


def html_report(sections: Sequence[Section]) -> bytes:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"column_title": column_title, "column_classes": _classes, "rows": _rows, "image": _image}
    template = environment.from_string(files(__package__).joinpath("report.html").read_text(encoding="utf-8"))
    return template.render(sections=sections, version=pybridge.__version__).encode()


def _classes(table: pd.DataFrame) -> list[str]:
    return ["number" if dtype.kind in "fiu" else "text" for dtype in table.dtypes]


def _rows(table: pd.DataFrame) -> list[tuple[str, ...]]:
    return list(zip(*(map(cell_format(column), column) for _, column in table.items()), strict=True))


def _image(chart: Chart) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(images(chart, ["svg"])["svg"]).decode()
