"""Tables as CSV, xlsx, LaTeX and Word files, in which users' text stays text."""

import io
import re
from collections.abc import Mapping, Sequence
from datetime import date

import pandas as pd

from pybridge.errors import InputError

_FORMULA = re.compile(r"^\s*(?:[=@]|[+-](?!\d+(?:\.\d+)?$).)")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_XLSX_ROWS = 1_048_575
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "×": r"$\times$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "−": "$-$", "\n": " "}
    | {"≤": r"$\leq$", "≥": r"$\geq$"}
)


def csv_file(table: pd.DataFrame) -> bytes:
    """UTF-8 that Excel recognises. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def defused(cell: object) -> object:
        return "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell

    texts = {name: column.map(defused) for name, column in table.items() if column.dtype.kind == "O"}
    safe = table.copy()
    for name, column in texts.items():
        safe[name] = column
    text = safe.rename(columns=defused).to_csv(index=False, lineterminator="\n")
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def xlsx_file(sheets: Mapping[str, pd.DataFrame]) -> bytes:
    import xlsxwriter

    content = io.BytesIO()
    options = {
        "in_memory": True,
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "default_date_format": "yyyy-mm-dd",
    }
    with xlsxwriter.Workbook(content, options) as book:
        for name, table in sheets.items():
            if len(table) > _XLSX_ROWS:
                raise InputError(f"{len(table):,} rows do not fit in a spreadsheet. Choose csv, sav or dta.")
            sheet = book.add_worksheet(name)
            for place, (title, column) in enumerate(table.items()):
                sheet.write_string(0, place, str(title), book.add_format({"bold": True}))
                for row, cell in enumerate(column.tolist(), start=1):
                    if pd.isna(cell):
                        continue
                    if isinstance(cell, date) or (isinstance(cell, int | float) and abs(cell) < 1e15):
                        sheet.write(row, place, cell)
                    else:  # write() would take "{=…}" for an array formula whatever the options say
                        sheet.write_string(row, place, str(cell))
            sheet.freeze_panes(1, 0)
            sheet.autofit()
    return content.getvalue()


def latex_file(header: Sequence[str], rows: Sequence[Sequence[str]], note: str) -> bytes:
    """A booktabs table. A row of one cell is a heading."""

    def line(cells: Sequence[str]) -> str:
        escaped = [cell.translate(_LATEX) for cell in cells]
        text = (
            rf"\multicolumn{{{len(header)}}}{{l}}{{\textit{{{escaped[0]}}}}}"
            if len(cells) == 1
            else " & ".join(escaped)
        )
        return "{}" * text.startswith("*") + text + r" \\"

    long_labels = any(len(cells[0]) > 40 for cells in rows)
    columns = (r"p{0.35\linewidth}" if long_labels else "l") + "r" * (len(header) - 1)
    lines = [
        r"% Needs \usepackage{booktabs}.",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        line(header),
        r"\midrule",
        *map(line, rows),
        r"\bottomrule",
        r"\end{tabular}",
        "",
        rf"{{\footnotesize {note.translate(_LATEX)}\par}}",
        "",
    ]
    return _CONTROL.sub("", "\n".join(lines)).encode()


def word_file(header: Sequence[str], rows: Sequence[Sequence[str]], note: str) -> bytes:
    import docx
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.shared import Cm, Pt

    document = docx.Document()
    document.styles["Normal"].font.size = Pt(9)
    table = document.add_table(0, len(header), style="Light List")
    table.autofit = False
    for place, column in enumerate(table.columns):
        column.width = Cm(11 / (len(header) - 1) if place else 5)
    for texts in (header, *rows):
        cells = table.add_row().cells
        if len(texts) == 1:
            cells[0].merge(cells[-1])
        for place, text in enumerate(texts):
            paragraph = cells[place].paragraphs[0]
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if place else WD_ALIGN_PARAGRAPH.LEFT
            run = paragraph.add_run(_CONTROL.sub("", text))
            run.bold, run.italic = texts is header, len(texts) == 1
    document.add_paragraph(_CONTROL.sub("", note))
    content = io.BytesIO()
    document.save(content)
    return content.getvalue()
