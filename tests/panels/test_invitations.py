"""Who counts as invited, as a leaver, and as out by design."""

import numpy as np
import pandas as pd
import pytest

from pybridge import InputError, load_panel
from pybridge.panels import Nonresponse, Status, build_panel
from tests.conftest import simulated_long
from tests.panels.making import KEYS, letters, panel_from_letters, rotating, statuses

#: Enough people whose gaps are recorded for a file to show that it records every miss.
RETURNERS = ["RMRMR"] * 6


def test_status_follows_from_the_past_alone():
    assert statuses("R R  ", "  RP ", "NNRNM", "RX  R", "RI M ") == ["RMRMM", "..RPM", "..RNM", "RXXXR", "RIIII"]


def test_exit_rule_cohorts_and_dropped_groups():
    assert statuses("RMMMM", "RMNMM", "RMMRM", exit_after=2) == ["RMMXX", "RMNMX", "RMMRM"]
    assert statuses("MMMRR", "RRRMM", cohorts={"column": "group", "first_wave": {0: 2002}}) == ["..MRR", "RRRMM"]
    dropped = [{"column": "group", "codes": [0, 2], "after": 2001}]
    assert statuses("RRMMM", "RRMMM", "RRMRM", dropped=dropped) == ["RRDDD", "RRMMM", "RRDRM"]
    assert statuses(" RR  ", "RRR  ", dropped=[{"joined": 2001, "after": 2002}]) == [".RRDD", "RRRMM"]


def test_that_somebody_was_kept_on_after_their_group_was_dropped_is_known_only_once_they_answer():
    panel = panel_from_letters("RRMRM", dropped=[{"column": "group", "codes": [0], "after": 2001}])
    assert [panel.planned(wave)[0] for wave in range(6)] == [True, True, False, False, True, True]
    assert not panel.planned(4, known_at=1)[0]
    assert not panel.up_to(2).planned(4)[0]


def test_dropping_a_group_does_not_move_its_rests():
    dropped = [{"column": "group", "codes": [0], "after": 2003}]
    panel = panel_from_letters("R RR ", rotation={"waves": 5, "rests": [2]}, dropped=dropped)
    assert [panel.planned(wave)[0] for wave in range(5)] == [True, False, True, True, False]


def test_a_cohorts_first_wave_counts_nobody_whom_only_a_later_row_reveals():
    cohorts = {"column": "group", "first_wave": {0: 2002, 1: 2002}}
    assert statuses("  MRR", "   RR", cohorts=cohorts) == ["..MRR", "...RR"]


def test_invitations_end_with_the_rows_of_a_file_that_records_every_miss():
    people = ["RRM  ", "RR   ", "RMM__", "RR___"]
    assert statuses(*people, *RETURNERS)[:4] == ["RRMXX", "RRXXX", "RMMXX", "RRMXX"]
    stated = statuses(*people, *RETURNERS, status={"absent": "not_responded"})
    assert stated[:4] == ["RRMMM", "RRMMM", "RMMMM", "RRMMM"]


def test_a_recorded_miss_disproves_an_exit_that_was_only_presumed():
    people = ["R MMR", "RR MM", "RXMMR", "R NM "]
    assert statuses(*people, *RETURNERS * 7)[:4] == ["RXMMR", "RRXMM", "RXXXR", "RXXMX"]
    assert statuses("RMM M", "RM MM", status={"absent": "exited"}, exit_after=2) == ["RMMXX", "RMXMX"]


@pytest.mark.parametrize("others", [["R R R"] * 6, ["R_R_R"] * 6, ["RR   "] * 6, [*RETURNERS, *["R R R"] * 6]])
def test_absent_rows_stay_misses_in_an_export_that_records_only_break_offs(others):
    assert statuses("RRM  ", "RMR  ", *others)[:2] == ["RRMMM", "RMRMM"]


def test_where_nobody_returns_the_wave_after_the_last_answer_tells():
    assert statuses("RM_", "RM ", "RRM", "R  ") == ["RMX", "RMX", "RRM", "RXX"]


def test_a_leaver_is_a_dropout_once_and_stays_eligible():
    panel = panel_from_letters("RRXX", "RMXX", "RNXX", "RRII", "RRMM", status={"kinds": {"refusal": "M"}})
    assert panel.missed[:-1].astype(int).tolist() == [[0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0] * 4, [0, 0, 1, 1]]
    assert panel.eligible[:, 3].tolist() == [True, True, True, False, True, True]
    assert panel.cross_section(2001).frame.set_index("id")["dropout"].to_dict() == {0: 1, 4: 1, 5: 0}
    assert panel.nonresponse[:2, 1:3].tolist() == [[0, Nonresponse.REFUSAL], [Nonresponse.REFUSAL, 0]]
    assert panel.nonresponse_kinds == (Nonresponse.REFUSAL,)


def invited_by_wave(rows):
    return rows.groupby("year").size().tolist()


@pytest.mark.parametrize("shape", ["status", "rows", "wide", "padded"])
@pytest.mark.parametrize(("stay", "rests"), [(4, ()), (6, (3, 4))])
def test_rotation_is_recognised_in_any_layout(shape, stay, rests):
    rows = rotating(stay, rests=rests)[["pid", "year", "responded"]]
    grid = rows.pivot(index="pid", columns="year", values="responded")
    if shape == "wide":
        panel = load_panel(grid.add_prefix("resp_").reset_index(), id="pid", responded="resp_{wave}")
    elif shape == "padded":
        padded = grid.fillna(0).where(grid.ffill(axis=1).notna())
        panel = load_panel(padded.stack().dropna().rename("responded").reset_index(), **KEYS)
    else:
        panel = load_panel(rows if shape == "status" else rows.query("responded == 1")[["pid", "year"]], **KEYS)
    assert panel.rotation == stay
    assert panel.table["invited"].tolist() == invited_by_wave(rows)
    assert panel.missed.sum() == (rows["responded"] == 0).sum()
    assert not panel.eligible[:80, stay:].any()
    assert panel.members(10).sum() == 80 * (stay - 1)
    assert (panel.members(10) & panel.planned(10)).sum() == 80 * (stay - 1 - len(rests))
    assert not panel.warnings()


def test_leaving_a_rotating_panel_early_is_dropout():
    rows = rotating()
    panel = load_panel(rows[~rows["quit"]], **KEYS)
    left = rows[rows["quit"]].groupby("year")["pid"].count().reindex(range(2000, 2010), fill_value=0)
    assert (panel.status == Status.EXITED).sum(axis=0).tolist() == left.tolist()
    assert panel.eligible.sum(axis=0).tolist() == invited_by_wave(rows)


@pytest.mark.parametrize("column", ["tenure", "rotation_group"])
@pytest.mark.parametrize("named", [False, True])
def test_a_column_tells_when_people_began_before_their_first_row(column, named):
    rows = rotating(earlier=3, miss_first=0.2)
    rotation = {"waves": 4, column.removeprefix("rotation_"): "x"} if named else None
    answers = rows.query("responded == 1")[["pid", "year", column]].rename(columns={column: "x"})
    panel = load_panel(answers, **KEYS, rotation=rotation)
    true_end = (rows["year"] - 2000 + 4 - rows["tenure"]).groupby(rows["pid"]).first()[panel.ids].to_numpy()
    over = true_end < 9
    assert panel.planned_end[over].tolist() == true_end[over].tolist()
    assert not panel.warnings()


@pytest.mark.parametrize(("earlier", "tenure"), [(0, []), (3, []), (3, ["tenure"])])
@pytest.mark.parametrize("summary", ["min", "max"])
def test_a_column_with_each_persons_first_or_last_wave_changes_no_rotation(summary, earlier, tenure):
    rows = rotating(cohort=400, earlier=earlier).query("responded == 1")[["pid", "year", *tenure]]
    plain = load_panel(rows, **KEYS)
    rows.insert(2, "x", rows.groupby("pid")["year"].transform(summary))
    panel = load_panel(rows, **KEYS)
    assert letters(panel) == letters(plain)
    assert set(plain.warnings()) <= set(panel.warnings())


def test_a_column_that_counts_the_panels_waves_is_no_tenure():
    rows = rotating(waves=4)[["pid", "year", "responded"]]
    panel = load_panel(rows.assign(visit=rows["year"] - 1999), **KEYS, rotation=4)
    assert panel.planned_end.tolist() == np.repeat([3, 4, 5, 6], 80).tolist()


def test_a_staggered_start_that_no_column_explains_is_pointed_at():
    panel = load_panel(rotating(earlier=3).query("responded == 1")[["pid", "year"]], **KEYS)
    assert "had probably begun before the files do" in panel.warnings([1])[0]


def test_rotation_yields_to_the_user_and_needs_three_cohorts():
    rows = rotating()
    assert load_panel(rows, **KEYS, rotation=0).rotation is None
    assert not (load_panel(rows, **KEYS, rotation=0).status == Status.OUT_BY_DESIGN).any()
    assert load_panel(rows[rows["year"] < 2006], **KEYS).rotation is None
    assert load_panel(rows[rows["year"] < 2007], **KEYS).rotation == 4
    assert load_panel(rows[rows["year"] < 2003], **KEYS, rotation=4).planned_end[[0, -1]].tolist() == [3, 5]
    with pytest.raises(InputError, match="does not count each person's waves"):
        load_panel(rows, **KEYS, rotation={"waves": 4, "tenure": "rotation_group"})


def test_cohorts_that_dwindle_do_not_rotate():
    random = np.random.default_rng(0)
    rows = [
        (start * 1000 + person, start + tenure)
        for start in range(8)
        for person in range(300)
        for tenure in range(min(random.geometric(0.6), 4, 12 - start))
    ]
    panel = load_panel(pd.DataFrame(rows, columns=["pid", "year"]), **KEYS)
    assert panel.rotation is None
    assert not (panel.status == Status.OUT_BY_DESIGN).any()


@pytest.mark.parametrize("rows_only", [False, True])
def test_a_whole_recruitment_cohort_that_stops_is_design(rows_only):
    rows = simulated_long(people=600, waves=8)
    booster = rows["pid"] >= 1450
    rows.loc[booster & (rows["year"] > 2005), "responded"] = 0
    rows = rows[~booster | (rows["year"] >= 2003)]
    panel = load_panel(rows.query("responded == 1").drop(columns="responded") if rows_only else rows, **KEYS)
    joined_late = (panel.ids >= 1450) & (panel.joined < 8)
    assert (panel.status[joined_late, 5:] == Status.OUT_BY_DESIGN).all()
    assert not (panel.status[panel.ids < 1450] == Status.OUT_BY_DESIGN).any()
    assert any("stops after wave 2005" in note for note in panel.notes)
    assert not panel.warnings()


@pytest.mark.parametrize("waves", [3, 9])
def test_any_other_group_that_stops_stays_dropout_and_its_waves_say_so(waves):
    rows = simulated_long(people=2000, waves=waves)
    rows["mode"] = np.where(rows["pid"] % 10 == 0, "paper", "web")
    last_answer = rows["year"].where(rows["responded"] == 1).groupby(rows["pid"]).transform("max")
    assert not load_panel(rows.assign(last_answer=last_answer), **KEYS).warnings()
    rows.loc[(rows["year"] >= 2003) & (rows["mode"] == "paper"), "responded"] = 0
    panel = load_panel(rows, **KEYS)
    assert panel.missed[::10, 2].all()
    assert not panel.warnings([1])
    assert "dropped=[{'column': 'mode', 'codes': ['paper'], 'after': '2002'}]" in panel.warnings([2])[0]
    assert panel.cross_section(2002).source.warnings == panel.warnings() == [panel.notes[0]]

    mended = load_panel(rows, **KEYS, dropped=panel.offers[0].value)
    assert (mended.status[::10, 2:] == Status.OUT_BY_DESIGN).all()
    assert not mended.warnings()


def test_a_sudden_loss_that_no_column_marks_is_pointed_at():
    rows = simulated_long(people=2000, waves=9)
    rows.loc[(rows["year"] >= 2005) & (rows["pid"] % 5 == 0), "responded"] = 0
    assert [warning[:33] for warning in load_panel(rows, **KEYS).warnings()] == ["Sudden, lasting drop at wave 2005"]
    assert "weights and rates count as dropouts" in load_panel(rows, **KEYS, skip_outcomes=2005).warnings()[0]


def test_a_refreshment_cohort_in_a_full_grid_joins_at_its_first_wave_or_is_pointed_at(long):
    assert not [note for note in load_panel(long, **KEYS).notes if "entry" in note]
    late = long["pid"] >= 1400
    long.loc[late & (long["year"] < 2004), "responded"] = 0
    assert load_panel(long, **KEYS).notes[-1].startswith("Sudden entry at wave 2004")
    panel = load_panel(long.assign(cohort=1 + late), **KEYS)
    assert panel.table["invited"].tolist() == [400, 400, 400, 500, 500, 500]
    assert panel.recipe.cohorts.first_wave == {"2": "2004"}

    cohorts = {"column": "draw", "shares": {1: 3, 2: 1}}
    named = load_panel(long.assign(draw=1 + late), **KEYS, cohorts=cohorts)
    found = [(one.name, one.members.sum(), one.first_wave, one.same_population, one.share) for one in named.cohorts]
    assert found == [("1", 400, 0, True, 3), ("2", 100, 3, True, 1)]
    with pytest.raises(InputError, match="no cohort 3"):
        load_panel(long.assign(draw=1 + late), **KEYS, cohorts={"column": "draw", "same_population": [1, 3]})


def test_an_open_wave_is_no_outcome_and_nobody_has_left_it(long):
    long["day"] = pd.to_datetime(long["year"].astype(str)) + pd.to_timedelta(long["pid"] % 7, unit="D")
    so_far = long[(long["year"] < 2006) | ((long["responded"] == 1) & (long["pid"] % 7 < 3))]
    panel = load_panel(so_far, **KEYS, open_wave=True, interview_date="day")
    assert letters(panel) == letters(load_panel(long[long["year"] < 2006], **KEYS))
    whole = panel.with_open_wave
    assert (whole.waves[-1], whole.invited[:, -1].sum(), whole.skipped) == (2006, 500, {5})
    assert whole.days_to_answer[:, 0].tolist() == (panel.ids % 7).tolist()
    assert not whole.warnings()
    assert letters(build_panel(panel.recipe, so_far)) == letters(panel)


@pytest.mark.parametrize("rest", ["absent", "empty", "zero"])
def test_an_unmarked_unfinished_wave_names_the_option_and_loses_nobody(long, rest):
    waiting = (long["year"] == 2006) & (long["pid"] % 3 > 0)
    long.loc[waiting, "responded"] = 0 if rest == "zero" else np.nan
    panel = load_panel(long[~waiting] if rest == "absent" else long, **KEYS)
    assert "open_wave=True" in panel.warnings([5])[0]
    assert panel.members(6).all()


def test_a_last_wave_that_has_barely_begun_is_no_cohort_that_stopped(long):
    long.loc[(long["year"] == 2006) & (long["pid"] > 1005), "responded"] = 0
    assert load_panel(long, **KEYS).members(6).all()
