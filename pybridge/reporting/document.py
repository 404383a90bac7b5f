"""A report with numbered tables and figures, as one HTML file and as a Word file. Users' text stays text in both."""

import base64
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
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
_CELL_MARGINS_CM = 0.45
#: Wide enough for the fonts that stand in for Arial. Titles are bold.
_CHARACTER_CM = 0.17
_TITLE_CHARACTER_CM = 0.2
_NARROWEST_TEXT_CM = 3
_TEXT_HEIGHT_CM = 21
_ROWS_KEPT_ON_ONE_PAGE = 12
#: Charts are rendered at twice their size, and shown at 110 of their own pixels an inch.
_PIXELS_A_CM = 2 * 110 / 2.54


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


class Caution(Paragraph):
    """A paragraph that casts doubt on what follows."""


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
        """Whether each column is text, which is set to the left. Numbers are set to the right."""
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
        """Write one HTML file, which holds no script and asks nothing of the network."""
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
                    for part in _fitting_parts(block):
                        _add_table(file, part)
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
            paragraph.paragraph_format.keep_with_next = len(table.rows) <= _ROWS_KEPT_ON_ONE_PAGE
            run = paragraph.add_run(_clean(text))
            run.font.size = Pt(8)
            run.bold = texts is table.header
            run.italic = is_heading
    grid.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # repeats on each page; python-docx lacks it
    file.add_paragraph()


def _fitting_parts(table: Table) -> Iterator[Table]:
    """Split a table that is too wide for the page into several, each of which repeats the columns at the left."""
    least = _least_widths(table)
    repeated = list(range(min(max(table.text_columns, 1), len(least) - 1)))
    room = _TEXT_WIDTH_CM - sum(least[place] for place in repeated)
    parts: list[list[int]] = [[]]
    for place in range(len(repeated), len(least)):
        if parts[-1] and sum(least[each] for each in (*parts[-1], place)) > room:
            parts.append([])
        parts[-1].append(place)
    if len(parts) == 1:
        yield table
        return
    for own in parts:
        shown = [*repeated, *own]
        rows = [[row[place] for place in shown] if len(row) == len(least) else row for row in table.rows]
        yield replace(table, header=[table.header[place] for place in shown], rows=rows)


def _unbroken_widths(table: Table) -> list[float]:
    """Give the centimetres that each column needs if no cell wraps, and its title only between words."""
    return [
        _CELL_MARGINS_CM
        + max(_TITLE_CHARACTER_CM * max(map(len, ["", *title.split()])), _CHARACTER_CM * max(map(len, ["", *cells])))
        for title, *cells in table.columns
    ]


def _least_widths(table: Table) -> list[float]:
    """Give the centimetres that each column needs at least. Text may wrap, but a number may not."""
    pairs = zip(_unbroken_widths(table), table.is_text, strict=True)
    return [min(width, _NARROWEST_TEXT_CM) if is_text else width for width, is_text in pairs]


def _widths(table: Table) -> list[float]:
    """Give each column its centimetres. Those that wrap share what the others leave of the page's width."""
    least = _least_widths(table)
    wanted = [unbroken - width for unbroken, width in zip(_unbroken_widths(table), least, strict=True)]
    granted = min(max(_TEXT_WIDTH_CM - sum(least), 0) / sum(wanted), 1) if any(wanted) else 0
    widths = [width + granted * more for width, more in zip(least, wanted, strict=True)]
    return [width * _TEXT_WIDTH_CM / sum(widths) for width in widths]


def _add_figure(file: Any, figure: Figure) -> None:
    from docx.image.image import Image
    from docx.shared import Cm

    picture = figure.image("png")
    size = Image.from_blob(picture)
    width = min(size.px_width / _PIXELS_A_CM, _TEXT_WIDTH_CM, _TEXT_HEIGHT_CM * size.px_width / size.px_height)
    file.add_picture(io.BytesIO(picture), width=Cm(width))
