"""SOEP gives the result of its fieldwork in two digits, in one, or in some years not at all."""

import numpy as np
import pandas as pd
import pytest

import pybridge


def test_each_year_takes_its_reasons_from_the_column_that_has_them(tmp_path):
    long = pd.DataFrame([(pid, year) for pid in range(1, 501) for year in range(2020, 2024)], columns=["pid", "syear"])
    refused = (long["syear"] > 2020) & (long["pid"] % 5 == long["syear"] % 5)
    unreachable = (long["syear"] > 2020) & (long["pid"] % 50 == (long["syear"] + 1) % 5)
    long.assign(hid=long["pid"], netto=np.where(refused | unreachable, 40, 10)).to_stata(tmp_path / "ppathl.dta")
    long["perg"] = np.select([long["syear"] > 2021, refused, unreachable], [-8, 3, 8], 1)
    long["pergz"] = np.select([long["syear"] < 2023, refused, unreachable], [-8, 32, 22 + long["pid"] // 250 * 3], 10)
    long.to_stata(tmp_path / "pbrutto.dta")

    table = pybridge.response_rates(pybridge.load_panel(tmp_path, recipe="soep")).table.set_index("wave")
    for year in (2021, 2023):
        assert table.loc[year, ["ref1", "con1"]].tolist() == pytest.approx([0.2, 0.98])
    assert table.loc[2022, ["ref1", "con1", "coop1"]].isna().all()
