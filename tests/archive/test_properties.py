"""Neither the format of a table nor the names of its columns decide a result."""

import numpy as np
import pandas as pd
import pyreadstat
from hypothesis import given, settings
from hypothesis import strategies as st

from pybridge import estimate_effects, read_archive
from pybridge.archive import Upload, as_dataset
from tests.archive.samples import NAN, saved

ROWS = 400
#: Names that suggest an id, a weight, a date, a wave or a status.
SUGGESTIVE = [
    "party_id",
    "id",
    "wtp",
    "overweight",
    "weight",
    "stratum",
    "psu",
    "date",
    "wave",
    "status",
    "x_w2",
    "sex",
]


def simulated(seed):
    """A table with the codes and spellings that files hold, in which every control bears on the treatment."""
    random = np.random.default_rng(seed)
    trait = random.standard_normal(ROWS)

    def scale(points):
        return np.clip(np.round(points / 2 + points / 5 * (trait + random.standard_normal(ROWS))), 1, points)

    def with_codes(values, *codes):
        return np.where(random.random(ROWS) < 0.1, random.choice(codes, ROWS), values)

    return pd.DataFrame(
        {
            "dropout": (random.logistic(size=ROWS) < trait - 0.5) * 1.0,
            "online": (random.logistic(size=ROWS) < trait) * 1.0,
            "trust": with_codes(scale(5), 98, -99),
            "mood": with_codes(scale(7) - 4, NAN),
            "happy": with_codes(scale(11) - 1, -1, -2),
            "years": with_codes(scale(60) + 17, -1, -2),
            "pay": np.round(45_000 + 3_000 * (trait + random.standard_normal(ROWS)), 2),
            "hours": with_codes(scale(40).astype(int).astype(str), "refused"),
            "device": np.array(["phone", "Phone", "tablet", "NA"])[scale(4).astype(int) - 1],
        }
    )


def estimates(data):
    fit = estimate_effects(data, "dropout", "online")
    return fit.table[["estimate", "std_error", "n"]].to_numpy(dtype=float), fit.notes


@settings(max_examples=4)
@given(st.integers(0, 10**6))
def test_one_table_gives_one_result_in_every_format(tmp_path_factory, seed):
    folder = tmp_path_factory.mktemp("formats")
    table = simulated(seed)
    reference = read_archive(saved(folder, "f.sav", table))
    expected, _ = estimates(reference)
    assert reference.frame["trust"].max() == 5 and reference.frame["happy"].min() >= 0
    assert reference.column("hours").kind == "numeric" and len(reference.column("device").levels) == 2
    for name in ("f.dta", "f.parquet", "f.xlsx", "f.csv", "german.csv", "unicode.txt"):
        path = saved(folder, name, table)
        pd.testing.assert_frame_equal(read_archive(path).frame, reference.frame)
        for data in (path, read_archive(path)):
            np.testing.assert_allclose(estimates(data)[0], expected, rtol=1e-9)
    np.testing.assert_allclose(estimates(reference.frame)[0], expected, rtol=1e-9)


@settings(max_examples=4)
@given(st.integers(0, 10**6))
def test_labels_and_overrides_give_one_result_by_path_and_as_a_dataset(tmp_path_factory, seed):
    folder = tmp_path_factory.mktemp("labels")
    table = simulated(seed)
    table["pay"] = np.where(table["years"] < 40, "a lot", table["pay"].astype(str).str.replace(".", ","))
    labels = {"trust": {1: "gering", 5: "hoch", 98: "Kann ich nicht sagen", -99: "Item nonresponse"}}
    pyreadstat.write_sav(table, folder / "f.sav", variable_value_labels=labels)
    pyreadstat.write_dta(table, folder / "f.dta", variable_value_labels=labels)
    paths = [folder / "f.sav", folder / "f.dta", saved(folder, "german.csv", table)]
    overrides = {"kinds": {"pay": "numeric"}, "missing": {"happy": ["lo thru 0"]}}
    fits = [
        estimate_effects(data, "dropout", "pay", **overrides) for path in paths for data in (path, read_archive(path))
    ]
    assert {fit.table["n"][0] for fit in fits} == {(table["years"] >= 40).sum()}
    np.testing.assert_allclose([fit.table["estimate"][0] for fit in fits], fits[0].table["estimate"][0], rtol=1e-9)


@given(st.integers(0, 10**6))
def test_in_a_data_frame_only_nan_is_missing(seed):
    table = simulated(seed).assign(remark=np.resize(["-99", "-", "k.A.", "fine"], ROWS))
    pd.testing.assert_frame_equal(as_dataset(table).frame.isna(), table.isna())


@settings(max_examples=40)
@given(st.sampled_from(["trust", "years", "pay", "hours", "device"]), st.sampled_from(SUGGESTIVE))
def test_renaming_a_column_changes_no_estimate_unless_a_note_says_why(column, name):
    def result(table):
        return estimates(Upload("f.csv", table.to_csv(index=False).encode()))

    table = simulated(1)
    before, old_notes = result(table)
    after, notes = result(table.rename(columns={column: name}))
    if not np.allclose(after, before, rtol=1e-9):
        expected_anyway = {note.replace(column, name) for note in old_notes}
        assert any(name in note for note in set(notes) - expected_anyway)
