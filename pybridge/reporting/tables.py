"""Tables as CSV, xlsx, LaTeX and Word files, in which users' text stays text."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date

import pandas as pd

from pybridge.columns import show
from pybridge.errors import InputError
from pybridge.text import NOT_XML

_FORMULA = re.compile(r"^\s*(?:[=@]|[+-](?!\d+(?:\.\d+)?$).)", re.DOTALL)
_CSV_ROWS_AT_ONCE = 20_000
_XLSX_ROWS = 1_048_575
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "×": r"$\times$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "−": "$-$", "\n": " "}
    | {"≤": r"$\leq$", "≥": r"$\geq$"}
)


def csv_file(table: pd.DataFrame) -> bytes:
    return b"".join(csv_pieces(table))


def csv_pieces(table: pd.DataFrame) -> Iterator[bytes]:
    """Write UTF-8 that Excel recognises, some rows at a time. Text is quoted, so no line break splits a row."""
    import pyarrow as pa
    import pyarrow.csv

    names = [_defused(str(name)) for name in table.columns]
    header = io.StringIO()
    csv.writer(header).writerow(names)
    is_ascii = header.getvalue().isascii()
    columns = []
    for _, column in table.items():
        if column.dtype.kind in "fiu":
            columns.append(pa.array(column, from_pandas=True))
            continue
        positions, values = pd.factorize(column)
        texts = [_defused(value) if isinstance(value, str) else show(value) for value in values]
        is_ascii &= all(text.isascii() for text in texts)
        columns.append(pa.array(texts, pa.string()).take(pa.array(positions, mask=positions < 0)))

    yield (header.getvalue().removesuffix("\r\n") + "\n").encode("ascii" if is_ascii else "utf-8-sig")
    for rows in pa.table(columns, names=names).to_batches(_CSV_ROWS_AT_ONCE):
        piece = io.BytesIO()
        pyarrow.csv.write_csv(rows, piece, pyarrow.csv.WriteOptions(include_header=False))
        yield piece.getvalue()


def _defused(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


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
    """Write a booktabs table. A row of one cell is a heading."""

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
    return NOT_XML.sub("", "\n".join(lines)).encode()


def word_file(header: Sequence[str], rows: Sequence[Sequence[str]], note: str, title: str = "") -> bytes:
    """Write a table for Word. A row of one cell is a heading, and each line of the note a paragraph."""
    from pybridge.reporting.document import Document, Paragraph, Table

    return Document("", "", [Table(title, header, rows), *map(Paragraph, note.splitlines())]).word()
