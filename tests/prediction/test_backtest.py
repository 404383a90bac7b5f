"""Backtests use only the past, compare on common waves, and do not depend on how they are run."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from pybridge import InputError, backtest, load_panel
from pybridge.prediction import runner
from pybridge.prediction.windows import available
from tests.conftest import RECIPE, panel_of, simulated_long

QUICK = {"learners": ["recommended", "logit"]}


def scrambled(frame, since):
    """Other statuses, other values, a new category, lost rows and new people, from a wave on."""
    random = np.random.default_rng(1)
    future = frame[frame["year"] >= since].sample(frac=0.8, random_state=1)
    for name in ("responded", "age", "sex", "minutes", "device", "hid"):
        future[name] = random.permutation(future[name].to_numpy())
    future = future.assign(minutes=future["minutes"] * 1000, device=future["device"].replace("phone", "another"))
    return pd.concat([frame[frame["year"] < since], future, future[:40].assign(pid=np.arange(40))])


@pytest.mark.parametrize("absent_rows", [False, True])
def test_predictions_ignore_everything_recorded_at_or_after_their_wave(long, absent_rows):
    def predictions(target, source, rules):
        frames = [
            frame[frame["responded"] == 1].drop(columns="responded") if absent_rows else frame
            for frame in (target, source)
        ]
        panels = panel_of(frames[0], exit_after=2), panel_of(frames[1], "source")
        table = backtest(*panels, rules=rules, waves=3).predictions
        return table[table["wave"] == 2004].drop(columns="missed").reset_index(drop=True)

    source = simulated_long(seed=1, people=300, waves=8, first=1999)
    for rules, other in ((["latest-available"], scrambled(source, 2004)), (["life-cycle"], source)):
        before = predictions(long, source, rules)
        assert set(before["rule"]) == {"own", *rules}
        assert before["learner"].nunique() == 7
        pd.testing.assert_frame_equal(
            predictions(scrambled(long, 2004), other, rules), before, check_exact=False, rtol=1e-12
        )


def test_the_whole_file_model_ignores_the_future_too(long):
    def risks(frame):
        table = backtest(load_panel(frame, id="pid", wave="year", household="hid"), learners="recommended").predictions
        return table.query("wave == 2004")["risk"].to_numpy()

    np.testing.assert_allclose(risks(scrambled(long, 2004)), risks(long), rtol=1e-5)


def test_the_rules_allow_only_waves_that_had_ended(long):
    target, source = panel_of(long), panel_of(simulated_long(waves=8, first=1996))
    assert [source.waves[wave] for wave in available(source, target, "latest-available", 1)] == [
        1997,
        1998,
        1999,
        2000,
        2001,
    ]
    assert [source.waves[wave] for wave in available(source, target, "life-cycle", 3)] == [1997, 1998]
    assert available(source, target, "life-cycle", 1) == ()


def test_cross_training_without_dates_is_refused_with_the_remedy(long):
    undated = long.assign(year=long["year"] - 2000)
    with pytest.raises(InputError, match="dates="):
        backtest(panel_of(long), panel_of(undated))
    dated = panel_of(
        undated, "source", dates={wave: (date(1990 + wave, 1, 1), date(1990 + wave, 3, 1)) for wave in range(1, 7)}
    )
    assert backtest(panel_of(long), dated, **QUICK).transfer["auroc"].min() > 0.6


def test_the_table_scores_the_predictions_and_says_where_it_cannot(long):
    long.loc[long["year"] == 2006, "responded"] = 1
    run = backtest(panel_of(long, skip_outcomes=2004))
    table = run.table.set_index(["learner", "setting", "wave"]).sort_index()
    for key, rows in run.predictions.query("wave == 2005").groupby(["learner", "setting", "wave"]):
        assert table.loc[key, "auroc"] == pytest.approx(metrics.roc_auc_score(rows["missed"], rows["risk"]))
    assert table.loc["logit", "no penalty"]["note"].to_dict() == {
        2002: "no training data",
        2003: "",
        2005: "",
        2006: "the wave has one class",
    }
    assert (run.table["auroc"].isna() == (run.table["note"] != "")).all()
    means = run.means.set_index("learner")["auroc"]
    assert means.drop(["missed-last", "pretrained"]).min() > means["missed-last"] + 0.05


def test_importance_finds_what_matters_and_subgroups_add_up():
    long = simulated_long(people=1500)
    run = backtest(panel_of(long, demographics={"sex": RECIPE["demographics"]["sex"]}), importance=True, **QUICK)
    loss = run.importance.query("level == 'variable'").groupby(["learner", "predictor"])["auroc_loss"].mean().unstack()
    assert (loss["minutes"] > 0.02).all()
    assert (loss["device"].abs() < 0.01).all()
    assert (run.subgroups.groupby("wave")["n"].sum() == 1500).all()


def test_a_panel_with_no_nonresponse_is_refused(long):
    with pytest.raises(InputError, match="responded="):
        backtest(load_panel(long[["pid", "year"]], id="pid", wave="year"))


def test_as_many_waves_are_tested_as_were_asked_for(long):
    assert backtest(panel_of(long), learners="missed-last", waves=4).table["wave"].tolist() == [2002, 2003, 2004, 2005]


def test_only_the_learners_that_were_asked_for_appear(long):
    assert set(backtest(panel_of(long), learners="pretrained").table["learner"]) == {"pretrained"}


def test_all_pairs_makes_every_panel_a_target(long):
    panels = panel_of(long), panel_of(simulated_long(seed=1, people=200), "other")

    def pairs(**options):
        table = backtest(*panels, learners="logit", **options).table
        return set(zip(table["target"], table["source"], strict=True))

    assert pairs() == {("target", "target"), ("target", "other")}
    assert pairs(all_pairs=True) == pairs() | {("other", "other"), ("other", "target")}


def test_adding_a_learner_changes_no_other_learners_mean(long):
    panel = panel_of(long)
    together = backtest(panel, learners=["recommended", "missed-last", "logit"]).means.set_index("learner")
    for learner in together.index:
        alone = backtest(panel, learners=learner).means
        assert alone["auroc"].item() == pytest.approx(together.loc[learner, "auroc"], abs=1e-12)
        assert alone["waves"].item() == 4


def test_sources_are_compared_with_the_own_model_on_the_same_waves(long):
    late = panel_of(simulated_long(seed=1, people=60, first=2003), "late")
    too_late = panel_of(simulated_long(seed=2, people=200, first=2010), "too late")
    run = backtest(panel_of(long), [late, too_late], rules="latest-available", **QUICK)
    # The late source's first outcome, of 2004, is available from 2005 on.
    by_hand = run.table.query("wave >= 2005").groupby(["source", "learner"])["auroc"].mean()
    means = run.means.set_index(["source", "learner"]).sort_index()
    pd.testing.assert_series_equal(means.loc["late", "auroc"], by_hand["late"])
    assert means["waves"].to_list() == [2, 2, 4, 4, 0, 0]
    alone = backtest(panel_of(long), **QUICK).means.set_index("learner")["auroc"].sort_index()
    pd.testing.assert_series_equal(means.loc["target", "auroc"], alone)
    assert set(means.loc["too late", "note"]) == {"no training data"}
    assert "no training data" in repr(run)

    transfer = run.transfer.set_index(["source", "learner"])
    gap = by_hand["late", "logit"] - by_hand["target", "logit"]
    assert gap < -0.01
    assert transfer.loc[("late", "logit"), "vs_own"] == pytest.approx(gap)
    assert transfer.loc[("late", "logit"), "auroc_own"] == pytest.approx(by_hand["target", "logit"])
    assert set(transfer.loc["too late", "note"]) == {"no training data"}


def test_the_first_findings_say_whether_borrowing_helped_by_how_much_and_when():
    """A panel of 150 people learns little from its first waves, and a large one of the same kind has more to give."""
    small = panel_of(simulated_long(seed=3, people=150))
    large = panel_of(simulated_long(seed=4, people=3000, first=1990), "large")
    run = backtest(small, large, rules="latest-available", learners=["logit", "penalised-logit"])
    by_wave = run.transfer_by_wave.query("averaged")
    for row in run.transfer.itertuples():
        own = by_wave[by_wave["learner"] == row.learner]
        test = stats.ttest_rel(own["auroc"], own["auroc_own"]).confidence_interval()
        assert (row.conf_low, row.conf_high) == pytest.approx(test)
        assert row.vs_own == pytest.approx(row.auroc - row.auroc_own) and row.vs_own > 0
    assert run.summary()["vs_own"].tolist() == run.means["vs_own"].dropna().tolist()
    best = run.transfer.loc[run.transfer["auroc"].idxmax()]
    assert run.findings[0].startswith("Borrowing") and f"a difference of +{best['vs_own']:.3f}" in run.findings[0]
    assert run.findings[2].startswith("At wave 2002, with no outcome of its own yet, target got")

    reversed_source = simulated_long(seed=4, people=3000, first=1990)
    reversed_source["minutes"] *= -1
    misled = backtest(panel_of(simulated_long()), panel_of(reversed_source, "odd"), rules="latest-available", **QUICK)
    assert misled.findings[0].startswith("Borrowing did worse")
    assert "clearly better at no wave, and clearly worse at waves 2003, 2004, 2005 and 2006" in misled.findings[1]


def test_borrowing_is_reported_where_nothing_can_be_compared(long):
    two_waves = panel_of(long[long["year"] < 2003])
    early, late = (panel_of(simulated_long(seed=1, first=first), "source") for first in (1990, 2010))
    assert backtest(two_waves, late, learners="logit").findings[0].startswith("Nothing could be borrowed")
    assert backtest(two_waves, early, learners="logit").findings[0].endswith("these learners give nothing then.")
    assert backtest(two_waves, early, learners="missed-last").findings[0].startswith("In target, the rule")
    assert backtest(two_waves, early, learners="recommended").transfer["vs_own"].notna().any()


def test_the_means_test_the_gap_to_recommended_over_waves(long):
    run = backtest(panel_of(long), learners=["recommended", "missed-last"])
    aurocs = run.table.query("wave > 2002").pivot(index="wave", columns="learner", values="auroc")
    row = run.means.set_index("learner").loc["missed-last"]
    assert row["vs_recommended"] == pytest.approx((aurocs["missed-last"] - aurocs["recommended"]).mean())
    assert row["p_vs_recommended"] == pytest.approx(
        stats.ttest_rel(aurocs["missed-last"], aurocs["recommended"]).pvalue
    )


def test_a_panel_of_two_waves_has_means_for_the_learners_that_need_no_training(long):
    means = backtest(panel_of(long[long["year"] < 2003]), **QUICK).means.set_index("learner")
    assert means["waves"].to_dict() == {"recommended": 1, "logit": 0}
    assert means.loc["logit", "note"] == "no training data"


def test_an_interrupted_run_resumes_from_sound_checkpoints(tmp_path, long, monkeypatch):
    def interrupt(done, total):
        if done == total - 1:
            raise KeyboardInterrupt

    panel = panel_of(long)
    with pytest.raises(KeyboardInterrupt):
        backtest(panel, checkpoints=tmp_path, progress=interrupt, **QUICK)
    first, *others = sorted(tmp_path.iterdir())
    assert len(others) == 2
    assert first.stat().st_size < 20_000
    first.write_bytes(first.read_bytes().replace(b"0.", b"1."))
    others[0].write_bytes(others[1].read_bytes())
    whole, fitted, real = backtest(panel, **QUICK).table, [], runner.evaluate
    monkeypatch.setattr(runner, "evaluate", lambda job: fitted.append(job) or real(job))
    pd.testing.assert_frame_equal(backtest(panel, checkpoints=tmp_path, **QUICK).table, whole)
    assert len(fitted) == 3


def test_a_cluster_gives_the_same_results_even_if_a_worker_dies():
    from distributed import LocalCluster

    panel = panel_of(simulated_long(people=200, waves=12))
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        killed = []

        def kill_a_worker(done, total):
            if done > 11 and not killed:  # the first 11 steps run here
                killed.append(next(iter(cluster.workers.values())).process.process)
                cluster.sync(killed[0].kill)

        remote = backtest(panel, scheduler=cluster.scheduler_address, progress=kill_a_worker, **QUICK).table
    assert killed
    pd.testing.assert_frame_equal(remote, backtest(panel, **QUICK).table)
