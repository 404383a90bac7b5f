"""Parquet files, a column at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pandas as pd
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from pybridge.archive.frames import typed
from pybridge.archive.origin import Origin
from pybridge.archive.source import Source, check_shape, incomplete, numbered_apart
from pybridge.arrays import Array
from pybridge.cells import Cells
from pybridge.columns import Variable
from pybridge.errors import InputError, listing


class Parquet(Source):
    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self.file_codes = {}
        with self._opened() as file:
            schema, self.rows = file.schema_arrow, file.metadata.num_rows
            self.names = [name for name in schema.names if not name.startswith("__index_level_")]
            if shared := numbered_apart(self.names)[1]:
                raise InputError(f"More than one column is named {listing(shared)}. Give each column its own name.")
            check_shape(origin.name, self.rows, len(self.names))
            self._variables = {name: _variable(file, schema.field(name)) for name in self.names}

    def variable(self, name: str) -> Variable:
        return self._variables[name]

    def cells(self, names: Sequence[str]) -> Iterator[Array | Cells]:
        with self._opened() as file:
            for name in names:
                yield _column(file, name)[1]

    @contextmanager
    def _opened(self) -> Iterator[ParquetFile]:
        try:
            with self._origin.open() as stream:
                yield ParquetFile(stream)
        except (pa.ArrowException, OSError):
            raise incomplete(self._origin.name) from None


def _variable(file: ParquetFile, field: pa.Field) -> Variable:
    if pa.types.is_dictionary(field.type):  # a factor keeps the order of its levels among its values
        return _column(file, field.name)[0]
    return Variable(field.name, single_precision=pa.types.is_float32(field.type))


def _column(file: ParquetFile, name: str) -> tuple[Variable, Array | Cells]:
    whole_numbers = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}  # as floats, long ids would be rounded
    return typed(Variable(name), file.read([name]).column(0).to_pandas(types_mapper=whole_numbers.get))
