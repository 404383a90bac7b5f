"""A report with numbered tables and figures, as one HTML file and as a Word file. Users' text stays text in both."""

import base64
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import jinja2

from pybridge.reporting.images import spec_of
from pybridge.reporting.renderer import rendering
from pybridge.text import NOT_XML

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart

_WORD = re.compile(r"[^\W\d]{2}")
_TEXT_WIDTH_CM = 17
_CELL_MARGINS_CM = 0.6
_CHARACTER_CM = 0.15
_NARROWEST_TEXT_CM = 2.5
_TEXT_HEIGHT_CM = 21
#: Charts are rendered at twice their size, and shown at 110 of their own pixels an inch.
_PIXELS_A_CM = 2 * 110 / 2.54


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


class Caution(Paragraph):
    """It casts doubt on what follows."""


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    #: A table or figure without a caption has no number either.
    caption: str
    header: Sequence[str]
    #: A row of one cell is a heading.
    rows: Sequence[Sequence[str]]
    #: How many columns at the left are set as text, whatever they hold.
    text_columns: int = 1

    @cached_property
    def columns(self) -> list[tuple[str, ...]]:
        """The table's columns, each with its title first."""
        return list(zip(self.header, *(row for row in self.rows if len(row) == len(self.header)), strict=True))

    @cached_property
    def is_text(self) -> list[bool]:
        """Text is set to the left, and numbers to the right."""
        are_words = [all(_WORD.search(cell) for cell in cells if cell) for _, *cells in self.columns]
        return [place < self.text_columns or words for place, words in enumerate(are_words)]


@dataclass(frozen=True, eq=False)
class Figure:
    caption: str
    chart: "Chart"

    @cached_property
    def _spec(self) -> dict[str, Any]:
        return spec_of(self.chart)

    def image(self, suffix: str) -> bytes:
        return rendering(self._spec, [suffix])()[suffix]

    @property
    def address(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.image("svg")).decode()


Block = Heading | Paragraph | Bullets | Table | Figure


@dataclass(frozen=True, eq=False)
class Document:
    title: str
    subtitle: str
    blocks: Sequence[Block]

    def html(self) -> bytes:
        """It holds no script and asks nothing of the network."""
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        template = environment.from_string(files(__package__).joinpath("document.html").read_text(encoding="utf-8"))
        return template.render(document=self, blocks=list(self._numbered())).encode(errors="replace")

    def word(self) -> bytes:
        import docx
        from docx.shared import Cm, Pt

        file = docx.Document()
        page = file.sections[0]
        page.page_width = Cm(21)
        page.page_height = Cm(29.7)
        page.left_margin = page.right_margin = Cm((21 - _TEXT_WIDTH_CM) / 2)
        file.styles["Normal"].font.name = "Arial"
        file.styles["Normal"].font.size = Pt(10)
        file.core_properties.title = _clean(self.title)[:255]
        file.core_properties.author = file.core_properties.comments = ""
        if self.title:
            file.add_heading(_clean(self.title), 0)
            file.add_paragraph(_clean(self.subtitle), "Subtitle")
        for kind, number, block in self._numbered():
            match block:
                case Heading(text):
                    file.add_heading(f"{number}. {_clean(text)}", 1)
                case Paragraph(text):
                    file.add_paragraph(_clean(text))
                case Bullets(items):
                    for item in items:
                        file.add_paragraph(_clean(item), "List Bullet")
                case Table(caption):
                    _add_caption(file, f"{kind} {number}", caption)
                    _add_table(file, block)
                case Figure(caption):
                    _add_caption(file, f"{kind} {number}", caption)
                    _add_figure(file, block)
        content = io.BytesIO()
        file.save(content)
        return content.getvalue()

    def _numbered(self) -> Iterator[tuple[str, int, Block]]:
        """Give each block with its kind, and its number among those of its kind."""
        counts: Counter[str] = Counter()
        for block in self.blocks:
            kind = type(block).__name__
            counts[kind] += 1
            yield kind, counts[kind], block


def _clean(text: str) -> str:
    return NOT_XML.sub("", text)


def _add_caption(file: Any, number: str, caption: str) -> None:
    if caption:
        file.add_paragraph(f"{number}. {_clean(caption)}", "Caption").paragraph_format.keep_with_next = True


def _add_table(file: Any, table: Table) -> None:
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn
    from docx.shared import Cm, Pt

    grid = file.add_table(0, len(table.header), style="Light Shading")
    grid.autofit = False
    grid._tbl.tblPr.find(qn("w:tblLook")).attrib.update({qn("w:noHBand"): "1", qn("w:val"): "0620"})  # no stripes
    for column, width in zip(grid.columns, _widths(table), strict=True):
        column.width = Cm(width)
    for texts in (table.header, *table.rows):
        cells = grid.add_row().cells
        is_heading = len(texts) < len(cells)
        if is_heading:
            cells[0].merge(cells[-1])
        for cell, text, is_text in zip(cells, texts, table.is_text, strict=False):
            paragraph = cell.paragraphs[0]
            paragraph.alignment = WD_ALIGN_PARAGRAPH.LEFT if is_text else WD_ALIGN_PARAGRAPH.RIGHT
            run = paragraph.add_run(_clean(text))
            run.font.size = Pt(8)
            run.bold = texts is table.header
            run.italic = is_heading
    grid.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # repeats on each page; python-docx lacks it
    file.add_paragraph()


def _widths(table: Table) -> list[float]:
    """Give widths in centimetres that break no number and no word of a title. Columns of text share what is left."""
    needed = [
        _CELL_MARGINS_CM + _CHARACTER_CM * max(len(text) for text in ("", *title.split(), *cells))
        for title, *cells in table.columns
    ]
    left = _TEXT_WIDTH_CM - sum(width for width, is_text in zip(needed, table.is_text, strict=True) if not is_text)
    for_text = max(left / max(sum(table.is_text), 1), _NARROWEST_TEXT_CM)
    widths = [min(width, for_text) if is_text else width for width, is_text in zip(needed, table.is_text, strict=True)]
    return [width * _TEXT_WIDTH_CM / sum(widths) for width in widths]


def _add_figure(file: Any, figure: Figure) -> None:
    from docx.image.image import Image
    from docx.shared import Cm

    picture = figure.image("png")
    size = Image.from_blob(picture)
    width = min(size.px_width / _PIXELS_A_CM, _TEXT_WIDTH_CM, _TEXT_HEIGHT_CM * size.px_width / size.px_height)
    file.add_picture(io.BytesIO(picture), width=Cm(width))
