"""Recipes give the right status for every person and wave, whatever the layout."""

from datetime import date

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pybridge
from pybridge import InputError, load_panel
from pybridge.archive import Reading, Upload
from pybridge.panels import Recipe, build_panel
from pybridge.panels.draft import draft_recipe
from tests.conftest import simulated_long
from tests.panels.making import KEYS


def test_a_saved_recipe_means_the_same_when_a_default_code_has_another_use(tmp_path, long):
    long.to_csv(tmp_path / "long.csv", index=False)
    panel = load_panel(
        pybridge.read_archive(tmp_path / "long.csv"), **KEYS, status={"column": "responded", "exited": 0}
    )
    (tmp_path / "recipe.toml").write_text(panel.recipe.to_toml(), encoding="utf-8")
    assert panel.table["exited"].any()
    assert load_panel(tmp_path / "recipe.toml").table.equals(panel.table)


def test_long_wide_and_wave_files_give_identical_results(tmp_path, long):
    long["device"] = long["device"].mask(long.index % 7 == 0)
    present = long[long["responded"] == 1].drop(columns="responded")
    wide = long.pivot(index="pid", columns="year", values=["responded", "age", "minutes", "device"]).infer_objects()
    wide = wide.set_axis([f"{name}_{year}" for name, year in wide.columns], axis=1).reset_index()
    (tmp_path / "waves").mkdir()
    for year, rows in present.groupby("year"):
        rows.drop(columns="year").to_csv(tmp_path / "waves" / f"wave_{year}.CSV", index=False)
    pyreadstat.write_dta(present.sample(frac=1, random_state=0), tmp_path / "long.dta")
    pyreadstat.write_sav(wide, tmp_path / "wide.sav")

    def options(suffix=""):
        return {
            "name": "P",
            "id": "pid",
            "covariates": [f"minutes{suffix}", f"device{suffix}"],
            "demographics": {"age": {"column": f"age{suffix}"}},
            "items": ["min*", "dev*"],
        }

    panels = [
        load_panel(long.set_index(["pid", "year"]), wave="year", **options()),
        load_panel(tmp_path / "long.dta", wave="year", **options()),
        load_panel(tmp_path / "wide.sav", responded="responded_{wave}", **options("_{wave}")),
        load_panel(tmp_path / "waves", **options()),
    ]
    expected, *others = (pybridge.backtest(panel, learners=["recommended", "logit"]).table for panel in panels)
    assert expected["auroc"].notna().any()
    for other in others:
        pd.testing.assert_frame_equal(other, expected)
    for panel in panels[1:]:
        np.testing.assert_array_equal(panel.item_nonresponse, panels[0].item_nonresponse)
    assert panels[0].table["responded"].tolist() == present.groupby("year").size().tolist()
    assert panels[2].cross_section(2002).names[3:] == [
        f"{name}_{year}" for name in ("responded", "age", "minutes", "device") for year in (2001, 2002)
    ]


@pytest.mark.parametrize(
    ("yes", "no", "labels", "responded"),
    [
        (1, 2, {1: "ja", 2: "nein"}, "code"),
        (2, 1, {1: "No", 2: "Yes"}, "code"),
        (0, 1, {0: "responded", 1: "nonresponse"}, "code"),
        (1, -1, {1: "[1] Interview", -1: "[-1] keine Teilnahme"}, "code"),
        ("Complete", "Refused", {}, "code"),
        (1, 2, {}, "code=1"),
        (12, 319, {}, "code=10..19"),
        (0, 1, {0: "no", 1: "yes"}, "code=no"),
        (37, -33, {-33: "Unit nonresponse"}, "code=*"),
    ],
)
def test_response_columns_as_people_code_them(tmp_path, long, yes, no, labels, responded):
    expected = load_panel(long, **KEYS).table
    long["code"] = np.where(long.pop("responded") == 1, yes, no)
    pyreadstat.write_sav(long, tmp_path / "f.sav", variable_value_labels={"code": labels} if labels else None)
    panel = load_panel(tmp_path / "f.sav", **KEYS, responded=responded)
    draft = draft_recipe(tmp_path / "f.sav", Reading(), None, None, responded)
    for same in (panel, build_panel(panel.recipe), build_panel(Recipe.parse(draft), tmp_path / "f.sav")):
        assert same.table.equals(expected)


@pytest.mark.parametrize(
    ("waves", "first"),
    [
        (["W2", "W9", "W10"], None),
        (["W1B", "W2A", "W10A"], None),
        (["2/2019", "1/2020", "2/2020"], None),
        (["2001/02", "2002/03", "2003/04"], None),
        (["11.2019", "12.2019", "01.2020"], (date(2019, 11, 1), date(2019, 11, 30))),
        (["Dez 19", "Jan 20", "Mrz 20"], (date(2019, 12, 1), date(2019, 12, 31))),
        (["2019m9", "2019m10", "2020m1"], (date(2019, 9, 1), date(2019, 9, 30))),
        (["Q4/19", "Q1/20", "Q2/20"], (date(2019, 10, 1), date(2019, 12, 31))),
        (["15.12.2019", "01.02.2020", "01.03.2020"], (date(2019, 12, 15), date(2020, 1, 31))),
    ],
)
def test_waves_as_people_name_them(tmp_path, waves, first):
    rows = [(person, wave) for place, wave in enumerate(waves) for person in range(3 - place)]
    pd.DataFrame(rows[::-1], columns=["pid", "year"]).to_csv(tmp_path / "f.csv", sep=";", index=False)
    panel = load_panel(tmp_path / "f.csv", **KEYS)
    assert panel.table["responded"].tolist() == [3, 2, 1]
    assert panel.dates.get(panel.waves[0]) == first


def test_a_factor_orders_its_waves_and_a_schedule_follows_that_order(long):
    names = ["spring", "summer", "autumn", "winter", "extra", "last"]
    long["year"] = pd.Categorical.from_codes(long["year"] - 2001, names)
    panel = load_panel(long, **KEYS, fieldwork={"first": "2020-01-01", "every_months": 1})
    assert [(wave, panel.dates[wave][0].month) for wave in panel.waves] == list(zip(names, range(1, 7), strict=True))
    with pytest.raises(InputError, match="order of the waves"):
        load_panel(long.astype({"year": str}).astype({"year": "category"}), **KEYS)


@pytest.mark.parametrize(
    "names",
    [
        ["wave1_v2", "wave2_v1", "wave3_v1-0-0"],
        ["w9_2020", "w10_2020", "w11_2021 (1)"],
        ["ZA1234_2019-11", "ZA1234_2020-02", "ZA1234_2020-05"],
        ["Welle 1b", "Welle 2a", "Welle 2b"],
        ["data9_v2", "data10_v1", "data11_v1"],
    ],
)
def test_wave_files_as_people_name_them(tmp_path, names):
    for place, name in enumerate(names):
        pd.DataFrame({"pid": range(3 - place)}).to_csv(tmp_path / f"{name}.csv", index=False)
    assert load_panel(tmp_path, id="pid").table["responded"].tolist() == [3, 2, 1]


@pytest.mark.parametrize("status", ["resp_{wave}", "resp{wave}", "w{wave}_resp", "r{wave}status"])
@pytest.mark.parametrize("waves", [None, [1, 2, 3]])
def test_no_later_column_of_a_wide_file_enters_a_cross_section(status, waves):
    forms = [status, "q1_{wave}", "income{wave}", "w{wave}_q1", "pay_w{wave}_net", "moodW{wave}", "job_{wave}_a"]
    columns = {form.format(wave=wave): 1 for form in forms for wave in range(1, 5)}
    frame = pd.DataFrame({"pid": [1, 2], "born": 1970, "w5_only": 1} | columns)
    section = load_panel(frame, id="pid", responded=status, waves=waves).cross_section(2)
    assert set(section.names[3:]) == {"born"} | {form.format(wave=wave) for form in forms for wave in (1, 2)}
    if status != "r{wave}status":
        assert draft_recipe(Upload("f.csv", frame.to_csv().encode()), Reading(), None, None, None)["status"] == {
            "column": status,
            "responded": [1],
        }


def test_a_wide_panel_takes_columns_from_a_file_with_no_status(tmp_path):
    (tmp_path / "status.csv").write_text("pid,resp_1,resp_2\n1,1,0\n2,1,1\n")
    (tmp_path / "people.csv").write_text("pid,age\n2,60\n1,30\n")
    panel = load_panel(tmp_path, id="pid", responded="resp_{wave}", covariates="age")
    assert panel.covariates["age"].grid.tolist() == [[30, 30], [60, 60]]


def test_an_answer_that_changes_its_code_between_waves_is_refused(tmp_path):
    for wave, labels in enumerate([{1: "web", 2: "paper"}, {1: "paper", 2: "web"}], start=1):
        frame = pd.DataFrame({"pid": [1, 2], "mode": [1, 2]})
        pyreadstat.write_sav(frame, tmp_path / f"w{wave}.sav", variable_value_labels={"mode": labels})
    with pytest.raises(InputError, match="'paper' is code 2 of mode in one wave and code 1"):
        load_panel(tmp_path, id="pid", covariates="mode")


def test_a_cross_section_keeps_the_codes_that_the_user_declared_answers(tmp_path, long):
    pyreadstat.write_sav(long.assign(vote=-1), tmp_path / "f.sav", variable_value_labels={"vote": {-1: "refused"}})
    panel = load_panel(tmp_path / "f.sav", **KEYS, reading={"missing": {"vote": []}})
    assert panel.cross_section(2002).column("vote").present.all()


def test_a_cross_section_holds_one_waves_respondents_and_their_next_outcome(long):
    section = load_panel(long, **KEYS).cross_section(2003)
    now, then = (long[long["year"] == year].set_index("pid") for year in (2003, 2004))
    frame = section.frame.set_index("id")
    assert frame["minutes"].to_dict() == now["minutes"].dropna().to_dict()
    assert frame["dropout"].to_dict() == (1 - then["responded"][now["responded"] == 1]).to_dict()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (
            lambda d: pd.concat([d, d[:1]]),
            {},
            r"2001 has duplicate rows for 1 id; the first is in rows 1, 3001 of the data frame\. Check",
        ),
        (lambda d: d.assign(pid=(d["pid"] + 35_000_000).astype("float32")), {}, "4-byte float"),
        (lambda d: d.assign(pid=d["pid"].mask(d.index % 10 == 3)), {}, r"pid is empty in 300 rows .*rows 4"),
        (lambda d: d.assign(responded=d["responded"].mask(d.index == 3, 7)), {}, "meaning is not plain: 7"),
        (lambda d: d.assign(responded=2 - d["responded"]), {}, "not plain: 2.*responded=1"),
        (lambda d: d[["pid", "year"]].assign(dropout=1 - d["responded"]), {"responded": "dropout"}, "not plain: 0, 1"),
        (lambda d: d.assign(responded=d["responded"].mask(d["year"] == 2001)), {}, "Wave 2001 has no status"),
        (lambda d: d[["pid", "year"]], {}, "Everyone has a row in every wave"),
        (lambda d: d.assign(pid=d.index), {}, "Only 0.0% of one wave's respondents"),
        (lambda d: d.assign(pid=d["year"], year=d["pid"]), {}, "swapped"),
        (lambda d: d.assign(year=d["year"].map(lambda year: f"{13 - year % 100}/{year % 100:02}")), {}, "order of the"),
        (lambda d: d, {"household": "hhid"}, "Did you mean hid"),
        (lambda d: d, {"fieldwork": {"year": "age", "month": "sex"}}, "Fieldwork falls in the year"),
        (
            lambda d: d.assign(year=d["year"].map(lambda year: f"0{year - 2000}/02/2020")),
            {},
            "day/month or as month/day",
        ),
        (
            lambda d: d.assign(
                year=d["year"].map(lambda year: ["Jan", "Mar", "May", "Jul", "Sep", "Nov"][year - 2001])
            ),
            {},
            "order of the waves",
        ),
        (
            lambda d: d,
            {"dates": {2002: ("1999-01-01", "1999-02-01")}},
            "Wave 2002 starts on 1999-01-01, before wave 2001",
        ),
        (lambda d: d, {"covariates": "minute"}, "Did you mean minutes"),
        (lambda d: d, {"exit_afterr": 3}, "Did you mean exit_after"),
    ],
)
def test_faults_are_named_with_examples(long, change, options, message):
    with pytest.raises(InputError, match=message):
        load_panel(change(long), **KEYS, **options)


def test_ids_that_match_across_no_files_and_overlapping_dates_are_named(tmp_path, long):
    (tmp_path / "w1.csv").write_text("pid,x\n001,1\n002,1\n")
    (tmp_path / "w2.csv").write_text("pid,x\n1,1\n2,1\n")
    with pytest.raises(InputError, match=r"have 3 digits with leading zeros, and those of w2.csv have 1 digit\."):
        load_panel(tmp_path, id="pid")
    assert (
        "2001 ends 2002-03-01 and 2002 starts 2002-01-01"
        in load_panel(long, **KEYS, dates={2001: ("2001-01-01", "2002-03-01")}).notes[-1]
    )


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("cp1252", "\r\n"), ("utf-16", "\r\n")]
)
def test_a_recipe_reads_the_same_however_windows_saved_it(tmp_path, long, encoding, newline):
    (tmp_path / "Daten").mkdir()
    long.to_csv(tmp_path / "Daten" / "lang.csv", index=False)
    (tmp_path / "R.TOML").write_text(
        "name = 'Bürger'\npath = 'Daten\\lang.csv'\nid = 'PID'\nwave = 'Year'\n", encoding, newline=newline
    )
    panel = load_panel(tmp_path / "R.TOML")
    assert panel.name == "Bürger"
    assert panel.table.equals(load_panel(long, **KEYS).table)


_SCRAPS = st.recursive(
    st.sampled_from(["pid", "year", "age", "*", "", "wide", "x{wave}", "(", 0, 1, 2003, -1, 2.5, True]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["column", "age", "sex", "codes", "first", "after", "2002", "only"]), inner, max_size=2
        )
    ),
    max_leaves=4,
)


_VALID = {
    "exit_after": st.integers(1, 3),
    "rotation": st.integers(2, 5),
    "open_wave": st.booleans(),
    "skip_outcomes": st.just(2003),
    "cluster": st.just("hid"),
    "dropped": st.just([{"column": "sex", "codes": 1, "after": 2002}]),
    "status": st.fixed_dictionaries({"absent": st.sampled_from(["exited", "not_invited", "not_responded"])}),
}


@given(st.fixed_dictionaries({}, optional=_VALID))
def test_any_sound_recipe_keeps_every_answer(changes):
    rows = simulated_long(people=20).iloc[:-2]
    panel = load_panel(rows, **KEYS | changes)
    table = (panel.with_open_wave or panel).table
    assert table["responded"].tolist() == rows.groupby("year")["responded"].sum().tolist()
    assert (table[["invited", "not_invited", "exited"]].sum(axis=1) == 20).all()
    assert not (panel.missed & (panel.answered | panel.censored)).any()


@given(st.dictionaries(st.sampled_from(sorted(set(Recipe.model_fields) - {"path"})), _SCRAPS, max_size=2))
def test_a_garbled_recipe_is_refused_in_a_sentence_if_at_all(changes):
    try:
        table = load_panel(simulated_long(people=20), **KEYS | changes).table
        assert (table["invited"] == table["responded"] + table["not_responded"]).all()
    except InputError as error:
        assert str(error).endswith((".", "?"))


@pytest.mark.parametrize(
    ("column", "keys", "said"),
    [
        (np.arange(3000) + 7777.25, {"wave": "year", "responded": "own"}, "3,000 different numbers"),
        ([f"7777 {row // 6}" for row in range(3000)], {"wave": "own"}, "500 values, and most belong to one person"),
    ],
)
def test_a_column_that_is_named_by_mistake_is_not_quoted(long, column, keys, said):
    with pytest.raises(InputError, match=said) as refusal:
        load_panel(long.assign(own=column), id="pid", **keys)
    assert "7777" not in f"{refusal.value} {refusal.value.value}"


def test_a_column_is_not_passed_over_for_being_named_like_a_weight(long):
    long["wt"] = 0.5 + long["pid"] % 11 / 10
    assert "wt" in dict(load_panel(long, **KEYS).read())


def test_a_listed_date_counts_in_days():
    frame = pd.DataFrame({"pid": [1, 2, 1], "year": [2020, 2020, 2021]})
    frame["seen"] = pd.to_datetime(["1970-01-11", "1970-01-03", "1970-02-01"])
    seen = load_panel(frame, id="pid", wave="year", paradata="seen").paradata["seen"]
    np.testing.assert_array_equal(seen.grid, [[10, 31], [2, np.nan]])


def test_a_mistyped_column_of_the_future_does_not_stay_a_predictor(long):
    assert "minutes" not in load_panel(long, **KEYS, future=["Minut*"]).columns
    mistyped = load_panel(long, **KEYS, future=["minuts"])
    assert "minutes" not in mistyped.columns
    assert (
        "No column is called minuts, so future= leaves out the column with the nearest name, minutes." in mistyped.notes
    )
    assert "minutes" in load_panel(long, **KEYS, future=["minuts"], covariates=["minutes"]).columns
    assert any("No column is called zzz" in note for note in load_panel(long, **KEYS, future=["zzz"]).notes)
