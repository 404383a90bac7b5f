"""Small files for the tests of reading."""

import numpy as np
import pandas as pd
import pyreadstat

from pybridge import read_archive
from pybridge.archive import Upload

NAN = np.nan
WRITERS = {
    "f.sav": pyreadstat.write_sav,
    "F.ZSAV": lambda frame, path: pyreadstat.write_sav(frame.rename(columns=str.upper), path, compress=True),
    "f.por": pyreadstat.write_por,
    "f.dta": pyreadstat.write_dta,
    "old.dta": lambda frame, path: frame.to_stata(
        path, version=114, write_index=False, value_labels={"mood": {3: "very good"}}
    ),
    "f.parquet": pd.DataFrame.to_parquet,
    "f.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "title.xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=3, startcol=1),
    "f.csv": lambda frame, path: frame.to_csv(path, index=False),
    "german.csv": lambda frame, path: frame.to_csv(
        path, index=False, sep=";", decimal=",", lineterminator="\r\n", na_rep="k.A."
    ),
    "unicode.txt": lambda frame, path: frame.to_csv(path, index=False, sep="\t", encoding="utf-16", na_rep="."),
    "titled.csv": lambda frame, path: path.write_text(
        "Panel, 2020\n\n" + frame.to_csv(index=False).replace("\n", "\n,,\n"), "utf-8-sig"
    ),
    "codes.csv": lambda frame, path: frame.fillna(-99).to_csv(path, index=False, quoting=1),
}


def labelled(tmp_path, values, labels, **options):
    pyreadstat.write_sav(
        pd.DataFrame({"v": np.array(values, dtype=float)}),
        tmp_path / "f.sav",
        variable_value_labels={"v": labels},
        **options,
    )
    return read_archive(tmp_path / "f.sav")


def saved(folder, name, frame):
    WRITERS[name](frame, folder / name)
    return folder / name


def csv_data(separator=";", reading=None, **columns):
    """A CSV file with these columns of text or numbers, beside a row number."""
    frame = pd.DataFrame(columns).rename_axis("row").reset_index()
    return read_archive(Upload("f.csv", frame.to_csv(index=False, sep=separator).encode()), **(reading or {}))
