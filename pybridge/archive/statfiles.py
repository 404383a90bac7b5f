"""SPSS and Stata files through pyreadstat, with its faults kept from users."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd
import pyreadstat

from pybridge.archive.clocks import clock_of
from pybridge.archive.file_layouts import spss_rows, stata_is_whole
from pybridge.archive.origin import Origin
from pybridge.archive.source import Batch, Source, UnreadableError, check_shape, incomplete
from pybridge.cells import Cells
from pybridge.columns import Variable
from pybridge.errors import InputError, spell
from pybridge.guessing.conventions import file_codes

if TYPE_CHECKING:
    from pybridge.archive.large_files import LargeFile

#: pyreadstat holds a Python object for each cell while it reads.
_CELLS_PER_READ = 10_000_000
#: In a smaller file, loading the fast reader takes longer than it saves.
LARGE_FILE_CELLS = 3_000_000
#: The fast reader needs as long to start on a column as pyreadstat needs for this many of its rows.
_ROWS_TO_BREAK_EVEN = 1_000
#: An SPSS file up to this size is checked for being whole when it is opened.
_MOST_BYTES_TO_PROVE = 20_000_000
#: The encoding in which every byte is a character, so that text can be had as bytes.
_BYTES = "latin1"


class StatFile(Source):
    """An SPSS or Stata file."""

    def __init__(self, origin: Origin, file_format: str, encoding: str | None) -> None:
        self._origin = origin
        self._format = file_format
        self._encoding = encoding
        #: Judging one column may call for the others, which are then not read a second time.
        self._in_use: WeakValueDictionary[str, Cells] = WeakValueDictionary()
        with origin.open() as stream:
            rows = spss_rows(stream) if file_format == "sav" else None
            if file_format == "dta" and not stata_is_whole(stream, origin.size):
                raise incomplete(origin.name)
        check_shape(origin.name, rows or 0, 0)
        # Reading an SPSS file's last row proves that it is whole. A large one shows that when its cells are read.
        last_row = rows - 1 if rows and origin.size < _MOST_BYTES_TO_PROVE else None
        how = {"metadataonly": True} if last_row is None else {"row_offset": last_row}
        data, self._meta, self._labels_are_bytes = self._read(**how)
        stored_names = self._meta.column_names
        if not stored_names or not all(stored_names) or (last_row is not None and not data[stored_names[0]]):
            raise incomplete(origin.name)
        self._stored_names = {self._label(name): name for name in stored_names}
        self.names = list(self._stored_names)
        self.rows = rows or self._meta.number_rows or len(self._read(usecols=stored_names[:1])[0][stored_names[0]])
        self.title = self._label(self._meta.file_label or "")
        check_shape(origin.name, self.rows, len(self.names))
        if self._labels_are_bytes:
            self.remarks = [
                f"Some text in {origin.name} is read as Windows-1252, because it is not in the encoding that the file "
                f"states. If labels look wrong, use {spell('reading.encoding')}."
            ]

    @cached_property
    def file_codes(self) -> dict[float, str]:  # type: ignore[override]
        return file_codes(map(self._value_labels, self._stored_names.values()))

    def variable(self, name: str) -> Variable:
        meta = self._meta
        stored = self._stored_names[name]
        return Variable(
            name,
            self._label(meta.column_names_to_labels.get(stored) or ""),
            self._value_labels(stored),
            declared_missing=tuple((ends["lo"], ends["hi"]) for ends in meta.missing_ranges.get(stored, ())),
            clock=None if self._is_text(name) else clock_of(meta.original_variable_types.get(stored) or ""),
            single_precision=meta.readstat_variable_types[stored] == "float",
        )

    def _value_labels(self, stored_name: str) -> dict[Any, str]:
        labels: dict[Any, str] = self._meta.variable_value_labels.get(stored_name, {})
        if self._labels_are_bytes:
            labels = {
                self._label(code) if isinstance(code, str) else code: self._label(label)
                for code, label in labels.items()
            }
        if self._format == "dta":  # the only text keys are the letters of .a to .z
            labels = {f".{code}" if isinstance(code, str) else code: label for code, label in labels.items()}
        return labels

    def cells(self, names: Sequence[str]) -> Iterator[Cells]:
        in_use = {name: cells for name in names if (cells := self._in_use.get(name)) is not None}
        unread = [name for name in names if name not in in_use]
        fast = self._for_large_file(unread)
        fast_cells = self._remembered(self._fast_batches(list(fast)))
        slow = [name for name in unread if name not in fast and not self._is_long_string(name)]
        slow_cells = self._remembered(self._slow_batches(slow))
        for name in names:
            if name in in_use:
                yield in_use[name]
            elif self._is_long_string(name):
                yield _texts(self._long_strings(name), are_bytes=False)
            else:
                yield next(fast_cells if name in fast else slow_cells)

    def _remembered(self, batches: Iterable[Batch]) -> Iterator[Cells]:
        for batch in batches:
            self._in_use.update(batch)
            batch.reverse()
            while batch:
                yield batch.pop()[1]

    def _fast_batches(self, names: list[str]) -> Iterator[Batch]:
        done = 0
        try:
            for batch in self._large_file.numbers(names) if self._large_file else ():
                done += len(batch)
                yield batch
        except UnreadableError:
            self._large_file = None
        yield from self._slow_batches(names[done:])

    def _slow_batches(self, names: list[str]) -> Iterator[Batch]:
        for lists, are_bytes in self._lists(names):
            yield [
                (name, _texts(cells, are_bytes) if self._is_text(name) else Cells.of(np.array(cells, dtype=float)))
                for name, cells in lists
            ]

    def marks(self, names: Sequence[str]) -> Iterator[tuple[str, Cells]]:
        if self._format != "dta":
            return
        fast = self._for_large_file(names)
        try:
            yield from list(self._large_file.marks(list(fast))) if fast and self._large_file else ()
        except UnreadableError:
            fast = {}
        # Under user_missing pyreadstat invents numbers for a plain ".", so only the letters are taken from this read.
        slow = [name for name in names if name not in fast and not self._is_text(name)]
        for name, cells in (column for lists, _ in self._lists(slow, user_missing=True) for column in lists):
            if str in set(map(type, cells)):
                yield (
                    name,
                    Cells.of(np.array([f".{cell}" if isinstance(cell, str) else None for cell in cells], object)),
                )

    @cached_property
    def _large_file(self) -> "LargeFile | None":
        from pybridge.archive.large_files import LargeFile

        try:
            user_missing = set(map(self._label, self._meta.missing_ranges))
            return LargeFile(self._origin, self.rows, len(self.names), user_missing)
        except UnreadableError:
            return None

    def _for_large_file(self, names: Sequence[str]) -> dict[str, None]:
        """Pick the columns that the fast reader gets, in order."""
        is_large = max(self.rows - _ROWS_TO_BREAK_EVEN, 0) * len(self.names) >= LARGE_FILE_CELLS
        if not is_large or self._format == "por" or not names or len(set(names)) < len(names) or not self._large_file:
            return {}
        return dict.fromkeys(name for name in names if name in self._large_file.numeric and not self._is_text(name))

    def _lists(self, names: Sequence[str], **options: Any) -> Iterator[tuple[list[tuple[str, list[Any]]], bool]]:
        """Read some columns at a time with pyreadstat.

        Yields their names and cells, and whether their text is undecoded.
        """
        step = max(1, _CELLS_PER_READ // max(self.rows, 1))
        for start in range(0, len(names), step):
            batch = names[start : start + step]
            data, _, are_bytes = self._read(usecols=list({self._stored_names[name] for name in batch}), **options)
            lists = [(name, data.get(self._stored_names[name], [])) for name in batch]
            if any(len(cells) != self.rows for _, cells in lists):
                raise incomplete(self._origin.name)
            yield lists, are_bytes

    def _is_text(self, name: str) -> bool:
        return bool(self._meta.readstat_variable_types[self._stored_names[name]] == "string")

    def _is_long_string(self, name: str) -> bool:
        """Whether a column is one of Stata's strLs, which have no width of their own."""
        return (
            self._format == "dta"
            and self._is_text(name)
            and not self._meta.variable_storage_width[self._stored_names[name]]
        )

    def _long_strings(self, name: str) -> list[str]:
        """Read a strL with pandas, since pyreadstat fails on any that is not UTF-8, be it binary or from Stata 13."""
        options: dict[str, Any] = {"convert_dates": False, "convert_categoricals": False, "chunksize": 50_000}
        try:
            with self._origin.open() as stream, pd.read_stata(stream, columns=[name], **options) as chunks:
                return [text for chunk in chunks for text in chunk[name]]
        except (ValueError, KeyError, struct.error):
            raise incomplete(self._origin.name) from None

    def _label(self, text: str) -> str:
        return _decoded(text) if self._labels_are_bytes else text

    def _read(self, **options: Any) -> tuple[Any, Any, bool]:
        """The data, the metadata, and whether their text is undecoded.

        Files that were merged from others may mix encodings. Each text is then decoded alone.
        """
        for encoding in [self._encoding] if self._encoding else [None, _BYTES]:
            try:
                data, meta = self._pyreadstat(encoding, options)
            except (UnicodeError, pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
                if not (isinstance(error, UnicodeError) or "encoding" in str(error) or "character set" in str(error)):
                    raise incomplete(self._origin.name) from None
            else:
                return data, meta, encoding != self._encoding
        raise InputError(
            f"The text in {self._origin.name} is not in the encoding {self._encoding or 'that the file states'}. "
            f"Name the right one with {spell('reading.encoding')}, or name none.",
            option="reading.encoding",
        )

    def _pyreadstat(self, encoding: str | None, options: dict[str, Any]) -> Any:
        if self._format == "sav":
            options = options | {"user_missing": True}  # keeps the codes, so that each keeps its reason
        if self._format != "por":
            options = options | {"encoding": encoding}
        read = getattr(pyreadstat, f"read_{self._format}")
        with self._origin.open() as stream:
            return read(stream, disable_datetime_conversion=True, output_format="dict", **options)


def _texts(cells: list[Any], are_bytes: bool) -> Cells:
    positions, texts = pd.factorize(np.array(cells, dtype=object))
    tidy = [(_decoded(text) if are_bytes else text).strip() or None for text in texts]
    return Cells.of(np.array([*tidy, None], dtype=object)[positions])


@lru_cache(maxsize=10_000)
def _decoded(undecoded: str) -> str:
    content = undecoded.encode(_BYTES, errors="replace")
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace")
