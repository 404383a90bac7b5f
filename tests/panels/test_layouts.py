"""Files, events and columns as people name them."""

from datetime import date

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pybridge import InputError, load_panel
from pybridge.archive import Reading
from pybridge.panels import Nonresponse, Recipe, build_panel
from pybridge.panels.draft import draft_recipe
from tests.conftest import simulated_long
from tests.panels.making import KEYS

RANDOM = np.random.default_rng(0)
TOOK = np.column_stack([np.ones(400, bool), *(RANDOM.random(400) < share for share in (0.8, 0.7, 0.6))])
COUNTS = TOOK.sum(axis=0).tolist()


def write_waves(folder, names):
    for took, name in zip(TOOK.T, names, strict=True):
        pd.DataFrame({"pid": np.flatnonzero(took) + 1, "mood": 3}).to_csv(folder / f"{name}.csv", index=False)


def drafted(location):
    return build_panel(Recipe.parse(draft_recipe(location, Reading(), None, None, None)), location)


@pytest.mark.parametrize(
    "names",
    [
        ["Study T1_March 3, 2021_14.22", "Study T2_June 7, 2021_09.05", "Study T3_May 6, 2022_16.41", "Study T4"],
        ["S_March 3, 2021_14.22", "S_June 7, 2021_09.05", "S_December 6, 2021_16.41", "S_January 6, 2022_10.13"],
        ["xy08a_EN_1.0p", "xy09b_EN_1.0p", "xy10c_EN_1.0p", "xy11d_EN_2.0p"],
        ["Oktober 2020", "Dezember 2020", "Februar 2021", "März 2021"],
        ["survey_nov", "survey_dec", "survey_jan", "survey_feb"],
        ["nov20", "dec20", "jan21", "jun21"],
        ["a_indresp", "b_indresp", "c_indresp", "d_indresp"],
        ["export_20201231", "export_20210115", "export_20210301", "export_20210302"],
        ["2020_w1", "2020_w2", "2021_w1", "2021_w2"],
        ["11_2020", "02_2021", "05_2021", "08_2021"],
        ["Q4 2020", "Q1 2021", "Q2 2021", "Q3 2021"],
        ["Umfrage 03.11.2020", "Umfrage 01.02.2021", "Umfrage 15.05.2021", "Umfrage 02.08.2021"],
        ["1_baseline", "2_diary", "3_recall", "4_exit"],
    ],
)
def test_wave_files_are_put_in_order(tmp_path, names):
    write_waves(tmp_path, names)
    assert load_panel(tmp_path, id="pid").table["responded"].tolist() == COUNTS
    assert drafted(tmp_path).table["responded"].tolist() == COUNTS


@pytest.mark.parametrize(
    "names",
    [
        ["spring", "summer", "autumn", "winter"],
        ["oct", "jan", "apr", "jul"],
        ["s1_r4", "s2_r3", "s3_r2", "s4_r1"],
        ["survey918273", "survey112233", "survey556677", "survey334455"],
        ["psid97", "psid99", "psid01", "psid03"],
        ["day7", "week2", "month1", "month6"],
        ["pre 2021-03-09", "mid 2021-03-01", "post 2021-03-02", "end 2021-03-03"],
    ],
)
def test_the_order_of_other_wave_files_is_asked_for(tmp_path, names):
    write_waves(tmp_path, names)
    with pytest.raises(InputError, match="order") as refusal:
        load_panel(tmp_path, id="pid")
    assert (refusal.value.option, sorted(refusal.value.value)) == ("panel.waves", sorted(names))
    assert load_panel(tmp_path, id="pid", waves=names).table["responded"].tolist() == COUNTS


@pytest.mark.parametrize(
    "names", [["pre", "mid", "post", "end"], ["x 2021-12-01", "x 2021-12-04", "x 2021-12-03", "x 2021-12-02"]]
)
def test_the_dates_in_the_files_outrank_their_names(tmp_path, names):
    for place, name in enumerate(names):
        people = np.flatnonzero(TOOK[:, place])
        dates = {"born": "1970-01-01", "StartDate": f"2020-0{place + 1}-01"}
        dates = {key: pd.Timestamp(day) + pd.to_timedelta(people % 20, unit="D") for key, day in dates.items()}
        pd.DataFrame({"pid": people, **dates}).to_csv(tmp_path / f"{name}.csv", index=False)
    panel = load_panel(tmp_path, id="pid")
    assert panel.table["responded"].tolist() == COUNTS
    assert "the dates in StartDate" in panel.notes[0]


def test_years_cut_short_across_a_century_are_not_sorted_as_numbers():
    person, wave = np.nonzero(TOOK)
    rows = pd.DataFrame({"pid": person, "year": np.array([97, 99, 1, 3])[wave]})
    assert load_panel(rows, **KEYS).waves == [97, 99, 1, 3]
    with pytest.raises(InputError, match="order") as refusal:
        load_panel(rows.sample(frac=1, random_state=0), **KEYS)
    assert ["97", "99", "1", "3"] in [reading.options["waves"] for reading in refusal.value.readings]


@pytest.mark.parametrize("names", [["w1", "w2", "w3", "w4"], ["jan", "feb", "mar", "apr"]])
@pytest.mark.parametrize("profile", ["profile", "background_2019"])
def test_a_profile_adds_its_columns_and_a_stray_file_is_left_out(tmp_path, names, profile):
    write_waves(tmp_path, names)
    people = pd.DataFrame({"pid": np.arange(400) + 1, "age": np.arange(400) % 60 + 18})
    people.assign(final_score=np.where(TOOK[:, 3], 1.5, np.nan)).to_csv(tmp_path / f"{profile}.csv", index=False)
    (tmp_path / "codebook.csv").write_text("name,label\nmood,Mood\n")
    panel = drafted(tmp_path)
    assert panel.table["responded"].tolist() == COUNTS
    assert panel.demographics["age"].grid[:, 0].tolist() == people["age"].tolist()
    assert set(panel.cross_section(panel.waves[1]).names[3:]) == {"mood", "age"}


def test_a_file_with_no_wave_that_asks_the_waves_questions_is_not_taken_for_a_profile(tmp_path):
    write_waves(tmp_path, ["baseline", "wave2", "wave3", "wave4"])
    with pytest.raises(InputError, match=r"baseline\.csv does not say which wave"):
        load_panel(tmp_path, id="pid")
    assert load_panel(tmp_path, id="pid", waves=["baseline", 2, 3, 4]).table["responded"].tolist() == COUNTS


@pytest.mark.parametrize("form", ["visit_{}_arm_{}", "Visit {} (Arm {}: Drug)", "group{1}_t{0}"])
def test_the_events_of_two_arms_are_the_same_waves(form):
    person, wave = np.indices(TOOK.shape).reshape(2, -1)
    events = [form.format(*pair) for pair in zip(wave + 1, 1 + person % 2, strict=True)]
    rows = pd.DataFrame({"pid": person, "year": events, "form": np.where(TOOK.ravel(), "Complete", "Incomplete")})
    assert load_panel(rows, **KEYS, responded="form").table["responded"].tolist() == COUNTS


@pytest.mark.parametrize("waves", [[44201, 44288, 44378, 44473], [20210105, 20210402, 20210701, 20211004]])
def test_waves_that_are_dates_stored_as_numbers_keep_their_dates(waves):
    person, wave = np.nonzero(TOOK)
    panel = load_panel(pd.DataFrame({"pid": person, "year": np.array(waves)[wave]}), **KEYS)
    assert panel.dates[panel.waves[0]] == (date(2021, 1, 5), date(2021, 4, 1))


@pytest.mark.parametrize("wave", [0, 1, 3])
def test_a_wave_whose_ids_recur_nowhere_is_refused(wave):
    person, waves = np.nonzero(TOOK)
    with pytest.raises(InputError, match=f"No id of wave {wave} "):
        load_panel(pd.DataFrame({"pid": 10 * person + 3 * (waves == wave), "year": waves}), **KEYS)


def wide(status, item, waves=(1, 2, 3, 4), items=7):
    """The table, and the names of each wave's items."""
    table = {"pid": np.arange(400), "age": np.arange(400) % 60 + 18, "n_children": np.arange(400) % 3}
    names = [[item(wave, place, number) for number in range(1, items + 1)] for place, wave in enumerate(waves)]
    for took, wave, own in zip(TOOK.T, waves, names, strict=True):
        table[status.format(wave=wave)] = took * 1
        table |= {name: np.where(took, np.arange(400) % 5, np.nan) for name in own}
    return pd.DataFrame(table), names


YEARS = (2018, 2019, 2020, 2021)


@pytest.mark.parametrize(
    ("status", "item", "options"),
    [
        ("visit{wave}", lambda wave, _, number: f"mood{wave}_{number}", {}),
        ("visit{wave}", lambda wave, _, number: f"mood{wave}_{number}", {"items": 4}),
        ("visit{wave}", lambda wave, _, number: f"mood{number}_{wave}", {"items": 4}),
        ("resp_{wave}", lambda wave, _, number: f"inc{number}x{wave % 100}", {"waves": YEARS}),
        ("resp_{wave}", lambda _, place, number: f"t{place + 1}_q1{number}", {"waves": YEARS}),
        ("resp_{wave}", lambda wave, _, number: f"t{wave}_q1{number}", {}),
        ("{wave}_resp", lambda wave, _, number: f"{wave}_q{number}", {"waves": "abcd"}),
        ("{wave}resp", lambda wave, _, number: f"{wave}q{number}", {"waves": "abcd"}),
        ("resp_{wave}", lambda wave, _, number: f"q{number}_{wave}", {"waves": ("nov", "dec", "jan", "feb")}),
        ("resp_{wave}", lambda wave, _, number: f"V{100 + 7 * wave + number}", {}),
    ],
)
def test_a_wide_files_answers_are_known_from_their_wave_on(status, item, options):
    table, names = wide(status, item, **options)
    panel = load_panel(table, id="pid", responded=status)
    assert panel.table["responded"].tolist() == COUNTS
    section = set(panel.cross_section(panel.waves[1]).names)
    assert {"age", "n_children", *names[0], *names[1]} <= section
    assert not section & {*names[2], *names[3]}
    # Nothing that is read for the second wave may be empty just for those who miss a later one.
    for _, found in panel.read():
        gaps = np.isnan(found.grid[:, 1])
        assert gaps.all() or not gaps[TOOK[:, 1]].any()


def test_where_nobody_returns_a_column_belongs_to_the_last_wave_that_explains_its_gaps():
    stayed = np.logical_and.accumulate(TOOK, axis=1)
    table = pd.DataFrame(stayed * 1, columns=[f"resp_{wave}" for wave in range(1, 5)])
    table = table.assign(pid=range(400), mood=np.where(stayed[:, 2], 1.5, np.nan))
    panel = load_panel(table, id="pid", responded="resp_{wave}")
    assert ["mood" in panel.cross_section(wave).names for wave in (1, 2, 3)] == [False, False, True]


def test_a_series_is_one_column_with_its_labels_and_other_columns_are_passed_over(tmp_path):
    table, _ = wide("{wave}_resp", lambda wave, _, __: f"{wave}_job", waves="abcd", items=1)
    table["remark"] = [f"free text {number}" for number in range(400)]
    table["wt"] = np.linspace(0.5, 1.5, 400)
    table["area"] = np.arange(400) // 20
    labels = {f"{wave}_job": {code: f"job {code}" for code in range(5)} for wave in "abcd"}
    pyreadstat.write_sav(table, tmp_path / "f.sav", variable_value_labels=labels)
    assert drafted(tmp_path / "f.sav").waves == list("abcd")
    panel = load_panel(tmp_path / "f.sav", id="pid", responded="{wave}_resp", cluster="area", future="n_*")
    assert list(panel.columns) == ["age", "{wave}_job", "remark", "wt", "area"]
    read = dict(panel.read())
    assert list(read) == ["age", "{wave}_job", "wt"]
    assert read["{wave}_job"].categories == tuple(f"job {code}" for code in range(5))
    np.testing.assert_array_equal(read["{wave}_job"].numbers, table.filter(like="_job"))
    assert panel.cluster[:, 0].tolist() == table["area"].tolist()


@settings(max_examples=10)
@given(
    st.lists(
        st.from_regex(r"(wt|q|mood|overweight|party_id|t)_?[0-9]?", fullmatch=True), min_size=2, max_size=2, unique=True
    )
)
def test_renaming_the_answers_of_a_long_file_changes_nothing(names):
    rows = simulated_long(people=60)[["pid", "year", "responded", "sex", "device"]]
    expected = load_panel(rows, **KEYS)
    renamed = load_panel(rows.rename(columns={"sex": names[0], "device": names[1]}), **KEYS)
    np.testing.assert_array_equal(renamed.status, expected.status)
    for (_, found), (_, wanted) in zip(renamed.read(), expected.read(), strict=True):
        np.testing.assert_array_equal(found.grid, wanted.grid)


def test_labels_give_the_kinds_of_nonresponse_and_who_was_not_yet_in_the_sample(tmp_path):
    codes = np.where(TOOK, 1, 4 + np.arange(400)[:, None] % 2)
    codes[300:, :2] = 0
    table = pd.DataFrame(codes, columns=[f"r{wave}status" for wave in range(1, 5)])
    labels = dict.fromkeys(table, {0: "0.inap", 1: "1.resp (living)", 4: "4.refused", 5: "5.no contact"})  # noqa: RUF024
    pyreadstat.write_dta(table.assign(pid=range(400)), tmp_path / "f.dta", variable_value_labels=labels)
    panel = drafted(tmp_path / "f.dta")
    assert panel.table["invited"].tolist() == [300, 300, 400, 400]
    np.testing.assert_array_equal(panel.nonresponse == Nonresponse.NONCONTACT, codes == 5)


@pytest.mark.parametrize("remark", ["Mr Smith{} is ill, call 0171", "Smith{} refused for good", "Smith refused"])
@pytest.mark.parametrize("status", [{}, {"responded": "Complete", "not_responded": "No"}])
def test_a_refusal_gives_the_rows_of_free_text_and_never_the_text(long, remark, status):
    long["outcome"] = "Complete"
    long.loc[[7, 20], "outcome"] = [remark.format(1), remark.format(2)]
    with pytest.raises(InputError, match="rows 8, 21") as refusal:
        load_panel(long, **KEYS, status={"column": "outcome", **status})
    assert "Smith" not in str(refusal.value)
