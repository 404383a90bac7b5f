"""A data frame as the bytes of a labelled SPSS or Stata file."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat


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
        if suffix == ".sav":
            pyreadstat.write_sav(frame, path, row_compress=True, **options)
        else:
            pyreadstat.write_dta(frame, path, **options)
        return path.read_bytes()
