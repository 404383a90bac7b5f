"""Backtests use only the past, their metrics are scikit-learn's, and how they are run changes nothing."""

import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import pybridge
from pybridge import InputError, backtest, load_panel
from pybridge.prediction import runner
from pybridge.prediction.features import snapshots
from pybridge.prediction.metrics import Ranking, Truth
from pybridge.prediction.model import load_model
from pybridge.prediction.pretraining import carried_over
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
        table = backtest(panel_of(frames[0], exit_after=2), panel_of(frames[1], "source"), rules=rules).predictions
        return table[table["wave"] == 2004].drop(columns="missed").reset_index(drop=True)

    source = simulated_long(seed=1, people=300, waves=8, first=1999)
    for rules, other in ((["latest-available"], scrambled(source, 2004)), (["life-cycle"], source)):
        before = predictions(long, source, rules)
        assert set(before["rule"]) == {"own", *rules}
        assert before["learner"].nunique() == 7
        pd.testing.assert_frame_equal(
            predictions(scrambled(long, 2004), other, rules), before, check_exact=False, rtol=1e-12
        )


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


def test_metrics_equal_scikit_learns():
    random = np.random.default_rng(0)
    risk = random.random(1000)
    missed, tied = random.random(1000) < risk, np.round(risk, 1)
    found = Truth(missed, risk < 2, 0.1).metrics(tied)
    assert found["auroc"] == pytest.approx(metrics.roc_auc_score(missed, tied), abs=1e-12)
    assert found["pr_auc"] == pytest.approx(metrics.average_precision_score(missed, tied), abs=1e-12)
    assert found["brier"] == pytest.approx(metrics.brier_score_loss(missed, tied), abs=1e-12)
    found, flagged = Truth(missed, risk < 2, 0.1).metrics(risk), risk > np.quantile(risk, 0.9)
    assert (found["precision"], found["recall"]) == pytest.approx(
        (metrics.precision_score(missed, flagged), metrics.recall_score(missed, flagged))
    )
    assert Truth(missed, risk < 2, 0.1).metrics(np.zeros(1000))["precision"] == pytest.approx(missed.mean())
    bootstrap = [Ranking.of(tied[rows], missed[rows]).auroc for rows in random.integers(0, 1000, (500, 1000))]
    assert np.linalg.norm(Ranking.of(tied, missed).influence(missed)) == pytest.approx(np.std(bootstrap), rel=0.1)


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


def test_the_penalised_logit_is_scikit_learns(long):
    run = backtest(
        load_panel(long.assign(size=long["hid"]), id="pid", wave="year", covariates="size"),
        learners="penalised-logit",
        window=1,
    )
    wide = 1 - long.pivot(index="pid", columns="year", values="responded").to_numpy()

    def features(wave):
        past = wide[:, :wave]
        return np.column_stack(
            [past[:, -1], past[:, -3:].mean(axis=1), past.mean(axis=1), past.mean(axis=1), np.arange(len(wide)) // 2]
        )

    mean, spread = features(4).mean(axis=0), features(4).std(axis=0)
    model = LogisticRegression(C=0.01, tol=1e-10).fit((features(4) - mean) / spread, wide[:, 4])
    ours = run.predictions.query("wave == 2006 and setting == 'C=0.01'")["risk"]
    np.testing.assert_allclose(ours, model.predict_proba((features(5) - mean) / spread)[:, 1], atol=1e-4)


def test_importance_finds_what_matters_and_subgroups_add_up():
    long = simulated_long(people=1500)
    run = backtest(panel_of(long, demographics={"sex": RECIPE["demographics"]["sex"]}), importance=True, **QUICK)
    loss = run.importance.query("level == 'variable'").groupby(["learner", "predictor"])["auroc_loss"].mean().unstack()
    assert (loss["minutes"] > 0.02).all()
    assert (loss["device"].abs() < 0.01).all()
    assert (run.subgroups.groupby("wave")["n"].sum() == 1500).all()


def test_a_panel_with_no_nonresponse_is_refused(long):
    with pytest.raises(InputError, match="--responded"):
        backtest(load_panel(long.rename(columns={"responded": "took"}), id="pid", wave="year"))


def test_a_saved_model_helps_another_panel_and_never_scores_its_own(tmp_path, long):
    source = simulated_long(seed=1, people=3000)
    model = pybridge.train_model([panel_of(source, "teacher")], tmp_path / "model.json")
    assert load_model(str(tmp_path / "model.json")) == model
    run = backtest(panel_of(long, household=[]), model=tmp_path / "model.json", learners="recommended")
    assert run.table.query("learner == 'recommended' and wave == 2002")["auroc"].item() > 0.65
    assert any("lacks" in note and "household" in note for note in run.notes)
    assert any("younger" in note for note in run.notes)
    renamed = panel_of(source[source["year"] < 2005].assign(year=lambda frame: frame["year"] - 2000), "other name")
    pd.testing.assert_frame_equal(
        *(backtest(renamed, model=name, learners="recommended").table for name in (tmp_path / "model.json", "none"))
    )


def test_a_model_file_holds_no_microdata_and_damage_is_noticed(tmp_path, long):
    long.loc[long["pid"] == 1000, "device"] = "one person's"
    pybridge.train_model(panel_of(long), path := tmp_path / "model.json")
    text = path.read_text()
    assert "one person" not in text
    assert len(json.loads(text)["lessons"][0]["coefficients"]) < 120
    for damaged, message in (
        (text[:500], "incomplete"),
        (text.replace('"people": 500', '"people": 501'), "damaged"),
        (text.replace('"format": 1', '"format": 2'), "upgrade"),
    ):
        path.write_text(damaged)
        with pytest.raises(InputError, match=message):
            load_model(str(path))


def test_an_interrupted_run_resumes_from_sound_checkpoints(tmp_path, long, monkeypatch):
    def interrupt(done, total):
        if done == 3:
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

    panel = panel_of(simulated_long(waves=12))
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        killed = []

        def kill_a_worker(done, total):
            if not killed:
                killed.append(next(iter(cluster.workers.values())).process.process)
                cluster.sync(killed[0].kill)

        remote = backtest(panel, scheduler=cluster.scheduler_address, progress=kill_a_worker).table
    assert killed
    pd.testing.assert_frame_equal(remote, backtest(panel).table)


def test_an_unusual_change_in_a_number_is_learned_and_moving_in_step_is_none():
    random = np.random.default_rng(0)
    late = random.random((2000, 6)) < 0.2
    responded = random.random((2000, 6)) > np.where(np.roll(late, 1, axis=1), 0.4, 0.1)
    years, born = np.arange(2001, 2007), random.uniform(1940, 1980, (2000, 1))
    frame = pd.DataFrame({"pid": np.repeat(np.arange(2000), 6), "year": np.tile(years, 2000)})
    frame = frame.assign(responded=responded.ravel() * 1, age=(years - born + late / 2).ravel())
    frame = frame.assign(steady=(years - born).ravel()).sample(frac=0.9, random_state=0)
    timed, steady = (load_panel(frame, id="pid", wave="year", paradata=name) for name in ("age", "steady"))
    aurocs = [backtest(panel, learners="recommended").table["auroc"].iloc[2:].mean() for panel in (timed, steady)]
    assert aurocs[0] > aurocs[1] + 0.05
    known = snapshots(steady, True, 5)[5]
    assert not known.columns(["covariate:steady change", "covariate:steady unrest"]).any()


def test_demographic_effects_carry_over_only_as_far_as_panels_agree(long):
    lessons = [{"missed_last": 1, "sex": 0.4, "age": 0.2}, {"missed_last": 2, "sex": -0.1, "age": 3}]
    known = snapshots(panel_of(long), True, 1)[1]
    assert carried_over(lessons, known) == {"missed_last": 1.5, "sex": 0, "age": 0.1}


def test_too_many_covariates_are_refused(long):
    many = pd.DataFrame(np.random.default_rng(0).normal(size=(len(long), 301))).add_prefix("v")
    with pytest.raises(InputError, match="fewer covariates"):
        backtest(load_panel(long.join(many), id="pid", wave="year", covariates="v*"))
