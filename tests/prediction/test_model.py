"""Saved models help other panels, hold no microdata, and replace nothing but a model."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pybridge
from pybridge import InputError, backtest
from pybridge.prediction.columns import usable_columns
from pybridge.prediction.coming import coming_wave
from pybridge.prediction.features import DEMOGRAPHICS, HISTORY, Feature
from pybridge.prediction.metrics import Ranking
from pybridge.prediction.model import load_model
from pybridge.prediction.pretraining import carried_over, starting_point, transferable_features
from pybridge.prediction.updating import predictions
from tests.conftest import panel_of, simulated_long
from tests.prediction.panels import panel_from, responses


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
    assert len(json.loads(text)["lessons"][0]["coefficients"]) < 130
    for damaged, message in (
        (text[:500], "incomplete"),
        (text.replace('"people": 500', '"people": 501'), "damaged"),
        (text.replace('"format": 1', '"format": 2'), "upgrade"),
    ):
        path.write_text(damaged)
        with pytest.raises(InputError, match=message):
            load_model(str(path))


def test_no_saved_coefficient_rests_on_the_one_person_who_differs(long):
    def saved(frame):
        return pybridge.train_model(panel_of(frame)).lessons[0].coefficients.keys()

    of_sex = {"sex", "sex | missed last"}
    assert of_sex <= saved(long)
    always_missing = long.groupby("pid")["responded"].sum().idxmin()
    assert not of_sex & saved(long.assign(sex=(long["pid"] != always_missing) + 1))


def test_demographic_effects_carry_over_only_as_far_as_panels_agree():
    learned = [{"missed_last": 1, "sex": 0.4, "age": 0.2}, {"missed_last": 2, "sex": -0.1, "age": 3}]
    features = [Feature("missed_last", "", HISTORY), Feature("sex", "", DEMOGRAPHICS), Feature("age", "", DEMOGRAPHICS)]
    assert carried_over(learned, features) == {"missed_last": 1.5, "sex": 0, "age": 0.1}


def test_panels_of_one_study_are_left_out_together(tmp_path, long):
    twin = panel_of(simulated_long(seed=1, people=300), "twin", credit="One study")
    pybridge.train_model([panel_of(long, credit="One study"), twin], tmp_path / "model.json")
    table = backtest(panel_of(long), model=tmp_path / "model.json", learners="pretrained").table
    assert set(table["note"]) == {"no starting model from another panel"}


@pytest.mark.parametrize("content", ['{"my": "codebook"}', '{"sha256": "a checksum of mine"}', "[1, 2]", "id,wave"])
def test_training_replaces_an_earlier_model_and_nothing_else(tmp_path, long, content):
    (mine := tmp_path / "mine.json").write_text(content)
    with pytest.raises(InputError, match="no pybridge model"):
        pybridge.train_model(panel_of(long), mine)
    assert mine.read_text() == content


def test_training_again_replaces_the_model(tmp_path, long):
    for name in ("first", "second"):
        pybridge.train_model(panel_of(long, name), tmp_path / "model.json")
    assert [fit.panel for fit in load_model(tmp_path / "model.json").lessons] == ["second"]


def test_a_model_of_format_1_gives_its_own_risks(long):
    path = Path(__file__).parents[1] / "format_1" / "model.json"
    coefficients = json.loads(path.read_text())["lessons"][0]["coefficients"]
    first_wave = pybridge.load_panel(long.loc[long["year"] == 2001, ["pid", "year"]][:50], id="pid", wave="year")
    miss_odds = sum(value for name, value in coefficients.items() if name.startswith("miss_odds") and "|" not in name)
    log_odds = coefficients["level"] + coefficients["one_invitation"] + coefficients["log_answers"] * math.log(2)
    log_odds += miss_odds * math.log(0.25 / 2) / 2
    assert coming_wave(first_wave, path).risk == pytest.approx(1 / (1 + math.exp(-log_odds)))


def test_the_shipped_model_gives_the_notices_that_its_sources_ask_for():
    card = " ".join(load_model(None).card())
    assert "FRBNY disclaims any responsibility" in card
    assert all(fit.credit for fit in load_model(None).lessons)


def test_a_birth_cohort_takes_its_age_effect_from_other_cohorts_alone():
    """Among teenagers the older ones miss more, and among adults the younger."""

    def panel(seed, youngest, oldest, slope):
        people = 4000 + seed  # panels of one size would be taken for the same
        ages = np.random.default_rng(seed).integers(youngest, oldest, (people, 1))
        responded = responses(seed + 1, people=people, waves=3, push=slope * (ages - ages.mean()))
        recipe = {"name": f"panel {seed}", "demographics": {"age": {"column": "age"}}}
        return panel_from(responded, recipe, age=ages + np.arange(3))

    adults, cohort, new_cohort = panel(0, 18, 80, -0.03), panel(2, 13, 18, 0.3), panel(4, 13, 18, 0.3)

    def first_auroc(target, *sources):
        features = transferable_features(target, usable_columns(target))
        prior = starting_point(pybridge.train_model(sources), features, [target])
        first = next(predictions(target, usable_columns(target), prior, 1))
        return Ranking.of(first.risk, first.known.missed).auroc

    assert first_auroc(new_cohort, adults) == 0.5
    assert first_auroc(new_cohort, adults, cohort) > 0.57
    assert first_auroc(panel(6, 18, 80, -0.03), adults, cohort) > 0.57


def test_the_shipped_model_was_no_worse_than_chance_at_any_first_wave_that_it_had_not_seen():
    assert min(fit.auroc_unseen_first for fit in load_model(None).lessons) > 0.5
