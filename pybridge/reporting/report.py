"""One self-contained HTML file. It holds no script and asks nothing of the network."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

import jinja2
import pandas as pd

import pybridge
from pybridge.archive.column import show
from pybridge.reporting.effect_text import number
from pybridge.reporting.images import images
from pybridge.reporting.style import Chart


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    paragraphs: Sequence[str]
    table: pd.DataFrame
    charts: Sequence[Chart]
    notes: Sequence[str]


def html_report(sections: Sequence[Section]) -> bytes:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["cell"] = lambda cell: number(cell) if isinstance(cell, float) else show(cell)
    environment.filters["image"] = lambda chart: (
        "data:image/svg+xml;base64," + base64.b64encode(images(chart, ["svg"])["svg"]).decode()
    )
    template = environment.from_string(files(__package__).joinpath("report.html").read_text(encoding="utf-8"))
    return template.render(sections=sections, version=pybridge.__version__).encode()
