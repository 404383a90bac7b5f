"""From a path, an upload or a data frame to a Dataset."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from pybridge.archive.dataset import Dataset
from pybridge.archive.frames import Arrays, from_frame
from pybridge.archive.origin import SUFFIXES, Origin, Upload, name_of, origins_with_remarks, path_of
from pybridge.archive.source import Source
from pybridge.archive.stack import Stack
from pybridge.archive.statfiles import StatFile
from pybridge.archive.textfiles import read_csv, read_spreadsheet
from pybridge.arrays import Array
from pybridge.cells import Cells
from pybridge.columns import Variable
from pybridge.declarations.reading import Kind, Reading
from pybridge.errors import InputError, listing
from pybridge.guessing.conventions import file_codes
from pybridge.guessing.copies import is_result_table
from pybridge.options import Code, without_none

Location = str | os.PathLike[str] | Upload
Data = Location | pd.DataFrame | Dataset

_FORMAT_NAMES = {"sav": "an SPSS file (.sav)", "por": "an SPSS portable file (.por)", "dta": "a Stata file (.dta)"}
_FORMAT_NAMES |= {"parquet": "a Parquet file (.parquet)", "xlsx": "a spreadsheet (.xlsx) or a zip file (.zip)"}
_FORMAT_OF_SUFFIX = {".zsav": "sav", ".xls": "xlsx", ".xlsm": "xlsx", ".ods": "xlsx"}
_FORMAT_OF_SUFFIX |= dict.fromkeys((".csv", ".tsv", ".txt", ".tab", ".dat"), "csv")


def read_archive(
    path: Location,
    *,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    day_first: bool | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    kinds: Mapping[str, Kind] | None = None,
    missing: Mapping[str, Code | Sequence[Code]] | None = None,
) -> Dataset:
    """Open an SPSS, Stata, CSV, Parquet or xlsx file, or a folder or zip of such files stacked.

    Only the metadata is read now. Each column is read, and its missing codes are judged, when it is first needed.

    Parameters
    ----------
    path
        The file, folder or zip.
    encoding
        The file's text encoding, if it states a wrong one.
    decimal
        The decimal mark of numbers that are stored as text, if it is ambiguous.
    day_first
        Whether 01/02/2020 is 1 February, in columns where it could also be 2 January.
    header
        Whether a CSV file or a sheet has a row of names. Without one, the columns are column_1, column_2 and so on.
    sheet
        The sheet of a spreadsheet.
    kinds
        For some columns, the kind in place of the one inferred.
    missing
        For some columns, all missing codes in place of those inferred: numbers, ranges such as "90..99", or labels.

    Returns
    -------
    Dataset
        Its `frame` holds the values with NaN where missing, and `describe()` says what was decided and why.

    Examples
    --------
    >>> import pybridge
    >>> data = pybridge.read_archive(pybridge.example("recruitment"))
    >>> data.describe(["age"])["kind"].tolist()
    ['numeric']
    """
    options: dict[str, Any] = {
        "encoding": encoding,
        "decimal": decimal,
        "sheet": sheet,
        "kinds": kinds,
        "missing": missing,
    }
    options |= {"day_first": day_first, "header": header}
    return as_dataset(path, Reading.parse(without_none(options), table="reading"))


def as_dataset(data: Data, reading: Reading | None = None) -> Dataset:
    """Open a path, an upload or a data frame. A Dataset is only read again if `reading` changes something."""
    reading = reading or Reading()
    if isinstance(data, Dataset):
        dataset = data.reread(reading) if reading.given() else data
    elif isinstance(data, pd.DataFrame):
        dataset = Dataset("the data frame", from_frame(data), reading)
    else:
        parts = read_files(data, reading)
        if len(parts) == 1:
            dataset = parts[0]
        else:
            dataset = Dataset(name_of(_location(data)), Stack(parts), reading, [part.files[0] for part in parts])
            dataset.path = None if isinstance(data, Upload) else str(Path(data).expanduser().resolve())
    for name in (*reading.kinds, *reading.missing):
        dataset.find(name)
    return dataset


def from_columns(name: str, columns: Sequence[tuple[Variable, Array | Cells]]) -> Dataset:
    """Make a Dataset of columns in memory.

    Unlabelled numbers can be missing codes only if some label gives a reason.
    """
    source = Arrays(columns)
    source.file_codes = file_codes(variable.value_labels for variable, _ in columns) or None
    return Dataset(name, source)


def read_files(location: Location, reading: Reading, wanted: Callable[[str], bool] = lambda _: True) -> list[Dataset]:
    """One Dataset for each data file at `location` whose name is wanted."""
    files, remarks = origins_with_remarks(_location(location))
    parts = [
        _remembered(file, reading.model_dump_json()).afresh() if path_of(file) else _open(file, reading)
        for file in files
        if wanted(file.name)
    ]
    results = [part for part in parts if is_result_table(part.names)]
    if 0 < len(results) < len(parts):
        parts = [part for part in parts if part not in results]
        remarks.append(
            f"Left out as results of pybridge, judging by their columns: {listing(part.name for part in results)}."
        )
    stems = Counter(Path(part.name).stem.casefold() for part in parts)
    if repeated := [stem for stem, count in stems.items() if count > 1]:
        raise InputError(
            f"Several folders in {name_of(_location(location))} hold a file named {listing(repeated)}. Open one of "
            "them, or give each file a name of its own, with its wave's number."
        )
    for part in parts:
        part.remarks += remarks
    return parts


def _location(data: Any) -> Path | Upload:
    if not isinstance(data, str | os.PathLike | Upload):
        raise InputError(f"Expected a file's path or a pandas DataFrame, not {type(data).__name__}.")
    return data if isinstance(data, Upload) else Path(data)


@lru_cache(maxsize=4)
def _remembered(origin: Origin, reading: str) -> Dataset:
    """Open a file on disk, or recall it if it is unchanged. Uploads are never kept, as they belong to one visitor."""
    return _open(origin, Reading.model_validate_json(reading))


def _open(origin: Origin, reading: Reading) -> Dataset:
    file_format = _format_of(origin)
    source: Source
    if file_format == "csv":
        source = read_csv(origin, reading)
    elif file_format == "xlsx":
        source = read_spreadsheet(origin, reading)
    elif file_format == "parquet":
        from pybridge.archive.parquet import Parquet

        source = Parquet(origin)
    else:
        source = StatFile(origin, file_format, reading.encoding)
    dataset = Dataset(origin.name, source, reading, [origin])
    dataset.path = str(path) if (path := path_of(origin)) else None
    return dataset


def _format_of(origin: Origin) -> str:
    """Give the format that the file's suffix promises, or refuse the file if its first bytes show another."""
    if not origin.size:
        raise InputError(f"{origin.name} is empty (0 bytes). Download or copy it again.")
    with origin.open() as stream:
        start = stream.read(600)
    signatures = {
        "sav": start.startswith((b"$FL2", b"$FL3")),
        "dta": start.startswith(b"<stata_dta>") or (102 <= start[0] <= 115 and start[1:3] in (b"\1\1", b"\2\1")),
        "por": b"SPSSPORT" in start.replace(b"\r", b"").replace(b"\n", b""),
        "parquet": start.startswith(b"PAR1"),
        "xlsx": start.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")),
    }
    actual = next((name for name, found in signatures.items() if found), "csv")
    suffix = Path(origin.name).suffix.lower()
    promised = _FORMAT_OF_SUFFIX.get(suffix, suffix[1:])
    if actual == promised:
        return actual
    if actual != "csv":
        raise InputError(f"{origin.name} is misnamed: it is really {_FORMAT_NAMES[actual]}. Rename it.")
    if promised in _FORMAT_NAMES:
        raise InputError(
            f"{origin.name} is not {_FORMAT_NAMES[promised]}: it is text, a web page or damaged. "
            "Download it again, or rename it to .csv if it is a text table."
        )
    raise InputError(f"{origin.name} is not in a format that pybridge reads. Save it as {', '.join(SUFFIXES)}.")
