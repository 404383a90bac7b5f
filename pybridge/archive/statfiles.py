"""SPSS and Stata files through pyreadstat, with its faults kept from users."""

import struct
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, BinaryIO

import numpy as np
import pyreadstat

from pybridge.archive.column import Variable
from pybridge.archive.dates import clock_of
from pybridge.archive.missing import house_codes
from pybridge.archive.origin import Origin
from pybridge.archive.source import Source, check_shape, incomplete
from pybridge.arrays import Array
from pybridge.errors import InputError

# pyreadstat holds a Python object for each cell while it reads.
_CELLS_PER_READ = 20_000_000


class StatFile(Source):
    def __init__(self, origin: Origin, file_format: str, encoding: str | None) -> None:
        self._origin, self._format, self._encoding = origin, file_format, encoding
        with origin.open() as stream:
            rows = _stated_rows(stream) if file_format == "sav" else None
            if file_format == "dta" and not _stata_is_whole(stream, origin.size):
                raise incomplete(self._origin.name)
        check_shape(origin.name, rows or 0, 0)
        # Reading an SPSS file's last row yields the metadata and proves that the file is whole.
        data, self._meta = self._read(row_offset=rows - 1) if rows else self._read(metadataonly=True)
        self.names = list(self._meta.column_names)
        if not self.names or (rows and not data[self.names[0]]):
            raise incomplete(self._origin.name)
        self.rows = rows or self._meta.number_rows or len(self._read(usecols=self.names[:1])[0][self.names[0]])
        self.title = self._meta.file_label or ""
        check_shape(origin.name, self.rows, len(self.names))

    @cached_property
    def house_codes(self) -> dict[float, str]:  # type: ignore[override]
        return house_codes(self._meta.value_labels.values())

    def variable(self, name: str) -> Variable:
        meta = self._meta
        labels = meta.variable_value_labels.get(name, {})
        if self._format == "dta":  # the only text keys are the letters of .a to .z
            labels = {f".{code}" if isinstance(code, str) else code: label for code, label in labels.items()}
        return Variable(
            name,
            meta.column_names_to_labels.get(name) or "",
            labels,
            declared_missing=tuple((ends["lo"], ends["hi"]) for ends in meta.missing_ranges.get(name, ())),
            clock=None if self._is_text(name) else clock_of(meta.original_variable_types.get(name) or ""),
            single_precision=meta.readstat_variable_types[name] == "float",
        )

    def cells(self, names: Sequence[str]) -> Iterator[Array]:
        for name, cells in self._columns(names):
            if self._is_text(name):
                yield np.array([(cell or "").strip() or None for cell in cells], dtype=object)
            else:
                yield np.array(cells, dtype=float)

    def marks(self, names: Sequence[str]) -> dict[str, dict[int, Any]]:
        if self._format != "dta":
            return {}
        # Under user_missing pyreadstat invents numbers for a plain ".", so only the letters are taken from this read.
        numeric = [name for name in names if not self._is_text(name)]
        return {
            name: {row: f".{cell}" for row, cell in enumerate(cells) if isinstance(cell, str)}
            for name, cells in self._columns(numeric, user_missing=True)
            if str in set(map(type, cells))
        }

    def _columns(self, names: Sequence[str], **options: Any) -> Iterator[tuple[str, list[Any]]]:
        step = max(1, _CELLS_PER_READ // max(self.rows, 1))
        for start in range(0, len(names), step):
            batch = list(names[start : start + step])
            data, _ = self._read(usecols=batch, **options)
            for name in batch:
                if len(data.get(name, ())) != self.rows:
                    raise incomplete(self._origin.name)
                yield name, data.pop(name, [])

    def _is_text(self, name: str) -> bool:
        return bool(self._meta.readstat_variable_types[name] == "string")

    def _read(self, **options: Any) -> tuple[Any, Any]:
        if self._format == "sav":
            options["user_missing"] = True  # keeps the codes, so that each keeps its reason
        if self._format != "por":
            options["encoding"] = self._encoding
        try:
            with self._origin.open() as stream:
                read = getattr(pyreadstat, f"read_{self._format}")
                data, meta = read(stream, disable_datetime_conversion=True, output_format="dict", **options)
        except (UnicodeError, pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            if isinstance(error, UnicodeError) or "encoding" in str(error) or "character set" in str(error):
                raise InputError(
                    f"The text in {self._origin.name} is not in the encoding "
                    f"{self._encoding or 'that the file states'}. "
                    'Name the right one: --encoding cp1252 (in Python, encoding="cp1252") fits most Western files.'
                ) from None
            raise incomplete(self._origin.name) from None
        return data, meta


def _stated_rows(stream: BinaryIO) -> int | None:
    """The case count in an SPSS header, which a writer may leave open."""
    header = stream.read(84).ljust(84, b"\0")
    order = "<" if header[64] else ">"  # the layout code is a small number
    (rows,) = struct.unpack(f"{order}i", header[80:])
    return rows if rows > 0 else None


def _stata_is_whole(stream: BinaryIO, size: int) -> bool:
    """pyreadstat takes a file cut inside its value labels, which come last, for one without labels."""
    version, byte_order, _, _ = stream.read(4)
    if version == ord("<"):
        stream.seek(max(size - 512, 0))
        return b"</stata_dta>" in stream.read()
    if version < 113:  # Stata 7 and before
        return True

    def read(fields: str) -> tuple[Any, ...]:
        layout = struct.Struct((">" if byte_order == 1 else "<") + fields)
        return layout.unpack(stream.read(layout.size))

    try:
        columns, rows = read("HI99x")
        width = sum({251: 1, 252: 2, 253: 4, 254: 4, 255: 8}.get(code, code) for code in read(f"{columns}B"))
        stream.seek(columns * (33 + 2 + (12 if version == 113 else 49) + 33 + 81) + 2, 1)
        while (field := read("BI")) != (0, 0):
            stream.seek(field[1], 1)
        stream.seek(rows * width, 1)
        while stream.tell() < size:
            stream.seek(read("I36x")[0], 1)
    except struct.error:
        return False
    return stream.tell() == size
