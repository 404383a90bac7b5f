"""A data frame as the bytes of a labelled SPSS or Stata file."""

import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat

from pybridge.errors import InputError

#: Version 14 is format 118. pyreadstat's default is format 119, which only Stata/MP opens.
_write_stata = partial(pyreadstat.write_dta, version=14)


def labelled_file(
    frame: pd.DataFrame, suffix: str, title: str, labels: Mapping[str, str], value_labels: Mapping[str, dict[Any, str]]
) -> bytes:
    options: dict[str, Any] = {
        "file_label": title[:60],
        "column_labels": [labels.get(name, "")[:80] for name in frame.columns],
        "variable_value_labels": {name: codes for name, codes in value_labels.items() if name in frame},
    }
    with tempfile.TemporaryDirectory() as private:  # pyreadstat writes to paths only
        path = Path(private, "data" + suffix)
        write = partial(pyreadstat.write_sav, row_compress=True) if suffix == ".sav" else _write_stata
        try:
            write(frame, path, **options)
        except pyreadstat.ReadstatError as error:
            raise InputError(
                f"The {suffix} file cannot be made ({error}). Free some space in {path.parent.parent}, or save as CSV."
            ) from None
        return path.read_bytes()
