"""The layout is found from the values, whatever the names; where they leave a choice, the readings have been tried."""

import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pybridge
from pybridge import InputError, load_panel
from pybridge.panels import LayoutError, Status, build_panel
from pybridge.panels.draft import draft

PEOPLE = 400
RANDOM = np.random.default_rng(3)
TOOK = np.column_stack([np.ones(PEOPLE, bool), RANDOM.random(PEOPLE) < 0.8, RANDOM.random(PEOPLE) < 0.65])
COUNTS = TOOK.sum(axis=0).tolist()
IDS = 70_000 + np.sort(RANDOM.choice(900_000, PEOPLE, replace=False))
AGES = RANDOM.integers(18, 80, PEOPLE)


def counts(data, **options):
    return load_panel(data, **options).table["responded"].tolist()


def readings(data, **options):
    """The respondents of each reading that the refusal offers, which its options and its recipe both give."""
    with pytest.raises(LayoutError) as refusal:
        load_panel(data, **options)
    assert 1 <= len(refusal.value.readings) <= 3
    offered = [list(reading.respondents.values()) for reading in refusal.value.readings]
    assert [counts(data, **reading.options) for reading in refusal.value.readings] == offered
    assert [
        build_panel(reading.recipe, data).table["responded"].tolist() for reading in refusal.value.readings
    ] == offered
    return offered


def answer(random, took, gaps=0.0):
    return np.where(took & (random.random(len(took)) >= gaps), random.integers(1, 8, len(took)), np.nan)


def long_file(full=False, waves=(1, 2, 3)):
    """With names that mean nothing: k is the person, z the wave, a an age, and m, n, o are answers."""
    random = np.random.default_rng(0)
    rows = []
    for place, took in enumerate(TOOK.T):
        wave = pd.DataFrame({"g": AGES % 2, "z": waves[place], "k": IDS, "a": AGES + place})
        wave = wave.assign(**{name: answer(random, took) for name in "mno"})
        rows.append(wave if full else wave[took])
    return pd.concat(rows, ignore_index=True)


def wide_file(forms, gaps=0.0, questions=("mood", "sleep", "pain", "worry")):
    """The table, and each wave's columns."""
    random = np.random.default_rng(0)
    names = [[form.format(question) for question in questions] for form in forms]
    table = {"arm": AGES % 2, "years": AGES}
    for took, own in zip(TOOK.T, names, strict=False):
        table |= {name: answer(random, took, gaps) for name in own}
    return pd.DataFrame(table), names


@settings(max_examples=15)
@given(st.permutations(range(7)), st.booleans(), st.sampled_from([(1, 2, 3), (2016, 2018, 2020), ("W1", "W2", "W3")]))
def test_a_long_file_opens_whatever_its_columns_are_called(order, full, waves):
    panel = load_panel(long_file(full, waves).iloc[:, order])
    assert (panel.recipe.id, panel.recipe.wave) == (["k"], ["z"])
    assert panel.table["responded"].tolist() == COUNTS


@pytest.mark.parametrize("codes", [(1, 0), (0, 1), (2, 1), ("tak", "nie"), ("x", "y")])
@pytest.mark.parametrize("named", [{}, {"id": "k", "wave": "z"}, {"responded": "u"}])
def test_the_status_is_the_column_that_says_when_the_answers_are_empty(codes, named):
    rows = long_file(full=True)
    rows["u"] = np.where(rows["m"].notna(), *codes)
    if codes == (0, 1) and "responded" in named:
        named = {"responded": "u=0"}  # 1 and 0 mean yes and no in a column that the user names
    panel = load_panel(rows, **named)
    assert (panel.recipe.status.column, panel.table["responded"].tolist()) == (["u"], COUNTS)


@pytest.mark.parametrize("named", [{}, {"id": "k", "wave": "z"}])
@pytest.mark.parametrize("other_answers", [["m"], []])
def test_a_block_of_filtered_questions_is_no_nonresponse(named, other_answers):
    rows = long_file()[["k", "z", "a", *other_answers]]
    random = np.random.default_rng(1)
    works = random.random(len(rows)) < 0.6
    rows = rows.assign(works=works * 1, **{f"job{letter}": answer(random, works) for letter in "abcd"})
    assert counts(rows, **named) == COUNTS


@pytest.mark.parametrize("gaps", [0, 0.05])
@pytest.mark.parametrize(
    "forms",
    [
        ("{}_2016", "{}_2017", "{}_2018"),
        ("{}", "{}_2", "{}_3"),
        ("{}", "{}_w2", "{}_w3"),
        ("{}", "{}1", "{}2"),
        ("{}", "{}_post"),
        ("{}", "{}_2019", "{}_2021"),
        ("t1_{}", "t2_{}", "t3_{}"),
        ("{}T1", "{}T2", "{}T3"),
        ("{}Pre", "{}Post"),
        ("{}.bl", "{}.6m", "{}.12m"),
        ("{}_bl", "{}_fu1", "{}_fu2"),
        ("{}_1216", "{}_0617", "{}_0118"),
        ("{}k", "{}1", "{}2"),
        ("a{}", "b{}", "c{}"),
        ("r1{}", "r2{}", "r3{}"),
        ("{}1_5", "{}2_5", "{}3_5"),
    ],
)
def test_a_wide_file_without_id_or_status_opens_and_knows_each_columns_wave(forms, gaps):
    table, names = wide_file(forms, gaps)
    panel = load_panel(table)
    assert panel.ids.tolist() == list(range(1, PEOPLE + 1))
    np.testing.assert_array_equal(panel.answered, TOOK[:, : len(forms)])
    assert [column.waves for column in panel.columns.values()] == [(0,)] * 2 + [tuple(range(len(forms)))] * 4
    assert set(panel.cross_section(panel.waves[0]).names[3:]) == {"arm", "years", *names[0]}
    assert build_panel(panel.recipe, table).table.equals(panel.table)


def test_follow_ups_that_ask_other_questions_are_found_by_their_gaps_alone():
    random = np.random.default_rng(0)
    words = iter(["ptak", "kot", "pies", "ryba", "dom", "las", "woda", "ogien", "noc", "dzien", "sen", "czas"])
    table = pd.DataFrame({next(words): answer(random, took, 0.03) for took in TOOK.T for _ in range(4)})
    assert readings(table)[0] == COUNTS  # a single survey's filters leave such gaps too
    marked = table.rename(columns={name: f"w{1 + place // 4}_{name}" for place, name in enumerate(table)})
    panel = load_panel(marked)
    np.testing.assert_array_equal(panel.answered, TOOK)
    assert panel.cross_section(2).names[3:] == list(marked)[:8]


def test_words_that_may_be_times_or_persons_are_asked_about():
    assert readings(wide_file(("przed_{}", "po_{}"))[0]) == [COUNTS[:2]]


def test_a_flag_without_a_series_is_the_status_of_the_follow_up():
    table, _ = wide_file(("{}", "{}_2"))
    table["lost"] = 1 - TOOK[:, 1]
    for panel in (
        load_panel(table),
        load_panel(table, responded="lost=0"),
        load_panel(table[["arm", "lost"]], responded="lost=0"),
    ):
        assert (panel.recipe.status.column, panel.table["responded"].tolist()) == (["lost"], COUNTS[:2])
        assert "lost" not in panel.columns


def test_a_status_that_disagrees_with_the_answers_leaves_a_choice():
    table, _ = wide_file(("{}", "{}_2"))
    table["r"] = (TOOK[:, 1] & (np.arange(PEOPLE) % 20 > 0)) * 1
    assert readings(table) == [[PEOPLE, table["r"].sum()], COUNTS[:2]]


@pytest.mark.parametrize("gaps", [0, 0.08])
def test_the_items_of_a_cross_section_are_no_waves(gaps):
    random = np.random.default_rng(0)
    table = pd.DataFrame({f"{name}_{item}": answer(random, TOOK[:, 0], gaps) for name in "pqr" for item in (1, 2, 3)})
    with pytest.raises(InputError, match="does not look like a panel"):
        load_panel(table)


def test_a_roster_and_a_filtered_block_are_not_opened_unasked():
    random = np.random.default_rng(0)
    size = random.geometric(0.6, PEOPLE)
    roster = {f"{name}{number}": answer(random, size >= number) for number in (1, 2, 3, 4) for name in ("age", "sex")}
    block = {name: answer(random, TOOK[:, 2]) for name in ("wage", "hours", "boss")}
    after = {name: answer(random, TOOK[:, 0]) for name in ("trust", "vote")}
    for table in (roster, {"years": AGES} | block | after):
        with pytest.raises(LayoutError, match="do not settle"):
            load_panel(pd.DataFrame(table))


@pytest.mark.parametrize("named", [{}, {"id": "k+line"}])
def test_an_id_of_two_columns(named):
    rows = long_file(waves=(2016, 2017, 2018))
    place = np.searchsorted(IDS, rows["k"])
    rows = rows.assign(k=place // 2 + 1, line=place % 2 + 1).drop(columns="a")
    panel = load_panel(rows, household="k", **named)
    assert panel.table["responded"].tolist() == COUNTS
    assert panel.ids[:3].tolist() == ["1+1", "1+2", "2+1"]
    assert "line" not in panel.columns
    assert len(np.unique(panel.household[:, 0])) == PEOPLE // 2
    assert readings(rows, id="k", wave="z") == [COUNTS]


def test_a_diary_is_numbered_by_its_time_stamps_though_the_missed_prompts_come_last():
    random = np.random.default_rng(0)
    person, prompt = np.indices((15, 60)).reshape(2, -1)
    took = (random.random(len(person)) < 0.7) | (prompt == 0)
    rows = pd.DataFrame({"userId": person + 100, "born": 1960 + person, "sent": 10**9 + 9000 * prompt + 7 * person})
    rows = rows.assign(**{name: answer(random, took) for name in "mno"}).iloc[np.argsort(~took, kind="stable")]
    assert readings(rows)[0] == np.bincount(prompt, took).tolist()


def test_a_few_rows_without_an_id_or_a_wave_are_left_out_and_many_are_asked_about():
    rows = long_file()
    stray = pd.DataFrame({"k": [np.nan, np.nan, IDS[0]], "z": [1, 2, np.nan], "m": 1})
    panel = load_panel(pd.concat([rows, stray]))
    assert panel.table["responded"].tolist() == COUNTS
    assert any(note.startswith("k or z is empty in 3 rows") for note in panel.notes)
    assert readings(pd.concat([rows, *[stray] * 50]), id="k", wave="z") == [COUNTS]


def test_either_of_a_persons_duplicate_rows_can_count():
    rows = pd.concat([long_file(), long_file()[:2].assign(m=99)])
    assert readings(rows) == [COUNTS, COUNTS]
    assert [load_panel(rows, duplicates=which).measure("m").numbers[0, 0] == 99 for which in ("first", "last")] == [
        False,
        True,
    ]


def write_waves(folder, names, ids=("k", "k", "k")):
    rows = long_file()
    for wave, (name, id) in enumerate(zip(names, ids, strict=False), start=1):
        rows[rows["z"] == wave].drop(columns="z").rename(columns={"k": id}).to_csv(folder / f"{name}.csv")


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("ids", [("k", "k", "k"), ("UID_s1", "UID_s2", "UID_s3"), ("pid", "code", "token")])
def test_files_are_linked_by_the_column_that_holds_the_same_people(tmp_path, ids, named):
    write_waves(tmp_path, ["w1", "w2", "w3"], ids)
    pd.DataFrame({ids[0]: range(1, 30), "region": "north"}).to_csv(tmp_path / "regions.csv", index=False)
    panel = load_panel(tmp_path, id=ids[0] if named else None)
    assert panel.ids.tolist() == IDS.tolist()
    assert panel.table["responded"].tolist() == COUNTS


def test_a_file_that_holds_only_people_of_another_follows_it(tmp_path):
    write_waves(tmp_path, ["start", "end"])
    assert counts(tmp_path) == COUNTS[:2]


def test_a_zip_with_codebooks_is_its_one_panel(tmp_path):
    with zipfile.ZipFile(tmp_path / "f.zip", "w") as archive:
        archive.writestr("data.csv", long_file().to_csv(index=False))
        archive.writestr("meta/variables.csv", "variable,label\nk,Person\nz,Wave\n")
        archive.writestr("meta/categories.csv", "variable,value,label\nm,1,low\nm,7,high\n")
    assert counts(tmp_path / "f.zip") == COUNTS


def test_wave_files_that_list_everybody_show_misses_by_their_empty_rows(tmp_path):
    for wave, rows in long_file(full=True).groupby("z"):
        rows.drop(columns="z").to_csv(tmp_path / f"w{wave}.csv", index=False)
    assert counts(tmp_path) == COUNTS


def test_wave_files_of_one_length_do_not_list_everybody_unless_their_people_are_the_same(tmp_path):
    for wave, rows in long_file(full=True).groupby("z"):
        rows.drop(columns="z").iloc[50 * wave : 200 + 50 * wave].to_csv(tmp_path / f"w{wave}.csv", index=False)
    assert counts(tmp_path) == [200, 200, 200]


@pytest.mark.parametrize("members", [1.1, 3])
def test_wave_files_are_linked_by_a_household_and_a_line_number(tmp_path, members):
    people = pd.DataFrame({"hogar": 1000 + 7 * (np.arange(PEOPLE) // members).astype(int), "a": AGES})
    people["componente"] = people.groupby("hogar").cumcount() + 1
    for wave, took in enumerate(TOOK.T, start=1):
        people[took].to_csv(tmp_path / f"ola{wave}.csv", index=False)
    assert readings(tmp_path)[0] == COUNTS


def test_a_mothers_age_is_not_taken_for_that_of_her_child(tmp_path):
    table = wide_file(("{}1", "{}2"))[0].assign(m=20 + AGES // 5, k=6 + AGES % 3)
    pyreadstat.write_sav(table, tmp_path / "wide.sav", column_labels={"m": "age mother", "k": "age child"})
    assert "age" not in draft(tmp_path / "wide.sav", {})[0].get("demographics", {})


def test_a_draft_finds_age_and_sex_by_their_values(tmp_path):
    rows = long_file(waves=(2016, 2017, 2018))
    rows = rows.assign(tenure=rows["a"] - 18, g=rows["g"] + 1)
    pyreadstat.write_sav(rows, tmp_path / "f.sav", variable_value_labels={"g": {1: "Hombre", 2: "Mujer"}})
    keys, _ = draft(tmp_path / "f.sav", {})
    assert keys["demographics"] == {
        "age": {"column": "a"},
        "sex": {"column": "g", "codes": {"male": [1], "female": [2]}},
    }
    rows.assign(partner=rows["a"] + rows["k"] % 5).to_csv(tmp_path / "two.csv", index=False)
    assert "demographics" not in draft(tmp_path / "two.csv", {})[0]


def ageing(limit, top_code=200):
    """Six yearly waves in which 8% leave, whatever their age."""
    random = np.random.default_rng(0)
    ages = random.integers(20, 65, 3000)[:, None] + np.arange(6)
    stays = np.logical_and.accumulate((random.random(ages.shape) < 0.92) | (np.arange(6) == 0), axis=1)
    person, wave = np.nonzero(stays & (ages <= limit))
    return pd.DataFrame({"k": person, "year": 2001 + wave, "a": np.minimum(ages[person, wave], top_code)}), ages


@pytest.mark.parametrize("as_year_of_birth", [False, True])
def test_those_who_pass_an_age_limit_leave_the_population(as_year_of_birth):
    rows, ages = ageing(limit=64)
    rows = rows.assign(a=rows["year"] - rows["a"]) if as_year_of_birth else rows
    panel = load_panel(rows, id="k", wave="year")
    np.testing.assert_array_equal(panel.status == Status.INELIGIBLE, ages > 64)
    np.testing.assert_array_equal(panel.planned(7), ages[:, 0] + 7 <= 64)
    effect = pybridge.estimate_effects(panel, "dropout", "a").table.iloc[0]
    assert abs(effect["estimate"]) < 3 * effect["std_error"]
    assert not (load_panel(rows, id="k", wave="year", age_limit=0).status == Status.INELIGIBLE).any()


@pytest.mark.parametrize("top_code", [200, 64])
def test_neither_an_open_end_nor_a_top_code_is_an_age_limit(top_code):
    rows, ages = ageing(limit=200, top_code=top_code)
    assert not (load_panel(rows, id="k", wave="year").status == Status.INELIGIBLE).any()
    if top_code == 200:
        stated = load_panel(rows, id="k", wave="year", age_limit={"oldest": 60, "column": "a"})
        np.testing.assert_array_equal(stated.status == Status.INELIGIBLE, (ages > 60) & ~stated.answered)


def test_a_rotation_is_recognised_though_a_few_stay_on():
    random = np.random.default_rng(1)
    stays = np.minimum(random.geometric(0.1, 1800), 4 + (random.random(1800) < 0.04))
    rows = [(k, z) for k, stay in enumerate(stays) for z in range(k // 150, min(k // 150 + stay, 14))]
    assert load_panel(pd.DataFrame(rows, columns=["k", "z"]), id="k", wave="z").rotation == 4


def test_a_code_marked_as_missing_is_missing_in_the_demographics():
    rows = long_file().assign(school=lambda rows: rows["k"] % 3 + 1)
    education = {"column": "school", "codes": {"low": 1, "medium": 2, "high": 3}}
    grid = load_panel(rows, demographics={"education": education}, missing={"school": 1}).demographics["education"].grid
    np.testing.assert_array_equal(grid[:, 0], np.where(IDS % 3 == 0, np.nan, IDS % 3))


def test_an_example_opens_by_its_name():
    assert load_panel("example:gip").simulated
