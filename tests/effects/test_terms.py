"""Results that read as meant: references, yes and no, wild values, ranges, and marginal effects."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import pybridge
from pybridge import InputError
from tests.effects.test_estimates import crowded, effects, numbers


def with_first(survey, first, rows):
    """Education, whose largest category is "high", with a further one before the others."""
    educ = survey["educ"].cat.set_categories([first, "low", "medium", "high"])
    return survey.assign(educ=educ.mask(survey.index > 1000, "high").mask(survey.index < rows, first))


@pytest.mark.parametrize(
    ("first", "rows", "fault", "reference"), [("other", 6, "is rare", "high"), ("Refused", 200, "is no answer", "low")]
)
def test_a_rare_reference_gives_way_to_the_largest_and_a_refusal_to_the_next(survey, first, rows, fault, reference):
    fit = effects(with_first(survey, first, rows), treatments="educ", missing={"educ": []})
    assert fit.table["reference"].tolist() == [reference] * 3
    assert any(fault in note for note in fit.notes)


@pytest.mark.parametrize("rare", [["Bishop"], ["Bishop", "Judge", "Judge", "Pilot", "Pilot"]])
def test_a_category_that_few_people_hold_is_never_named(survey, rare):
    jobs = np.where(survey["online"] == 1, "Clerk", "Nurse").astype(object)
    jobs[: len(rare)] = rare
    fit = effects(survey.drop(columns="online").assign(job=jobs), treatments="job")
    assert fit.table["term"].tolist() == ["job=Nurse", "job=rare answers"][: 1 + (len(rare) == 5)]
    assert not any(b"Bishop" in content for content in fit.files(["html"]).values())


def test_further_models_take_the_main_ones_reference(survey):
    data = with_first(survey, "other", 200).assign(late=(survey.index >= 188) * 1)
    assert effects(data, treatments="educ", where={"late": 1}).table["reference"][0] == "high"
    fit = effects(data, treatments="educ", exclude="late", specifications={"late": {"where": {"late": 1}}})
    assert set(fit.side_by_side["reference"]) == {"other"}


def test_a_panels_outcome_in_a_plain_table_is_refused_with_the_remedy(survey):
    with pytest.raises(InputError, match="Open it as a panel"):
        pybridge.estimate_effects(survey, "attrition", "online")


@pytest.mark.parametrize("labels", [["yes", "no"], ["no", "yes"], ["Ja", "Nein"], ["mentioned", "not mentioned"]])
def test_a_yes_or_no_treatments_effect_is_that_of_yes(survey, labels):
    yes, no = sorted(labels, key=lambda label: label.lower().startswith("n"))
    online = pd.Categorical(np.where(survey["online"] == 1, yes, no), labels)
    pd.testing.assert_frame_equal(numbers(survey.assign(online=online)), numbers(survey))


def test_no_is_the_reference_beside_further_answers(survey):
    asked = survey["educ"].cat.rename_categories(["Yes", "No", "Maybe"])
    assert effects(survey.assign(asked=asked), treatments="asked").table["contrast"].tolist() == [
        "Yes vs No",
        "Maybe vs No",
    ]


@pytest.mark.parametrize(("code", "rows"), [(999, 15), (1e6, 1), (-99, 60), (9999, 300)])
def test_wild_values_of_a_treatment_are_refused_or_left_out(survey, code, rows):
    survey["age"] = survey["age"].clip(18, 80)
    wild = survey.assign(age=survey["age"].mask(survey.index < rows, code))
    with pytest.raises(InputError, match=f"age has wild values: {rows} row") as refusal:
        effects(wild, missing={"age": []})
    dropped = numbers(wild, missing={"age": []}, wild_values=refusal.value.value)
    pd.testing.assert_frame_equal(dropped, numbers(survey[rows:]))


def test_a_long_tail_is_named_and_uneven_doses_pass(survey):
    skewed = np.exp(2.2 * np.sort(survey["x5"].clip(upper=2.9)))
    assert any(
        "of the variance of income" in note for note in effects(survey.assign(income=skewed), treatments="income").notes
    )
    doses = effects(survey.assign(paid=np.resize([0, 5, 10, 50], len(survey))), treatments="paid")
    assert not any("paid" in note and "variance" in note for note in doses.notes)


@pytest.mark.parametrize("codes", ["..39", "-100..39", "lo thru 39"])
def test_a_range_of_answers_takes_in_no_missing_code(survey, tmp_path, codes):
    data = survey[["dropout", "online", "age"]].assign(age=survey["age"].clip(18).mask(survey.index < 200, -99))
    pyreadstat.write_sav(data, tmp_path / "a.sav", missing_ranges={"age": [-99]})
    fit = effects(tmp_path / "a.sav", treatments="online", where={"age": codes})
    assert fit.table["n"][0] == data["age"].between(0, 39).sum()
    assert effects(tmp_path / "a.sav", treatments="online", where={"age": -99}).table["n"][0] == 200


def test_rows_are_chosen_by_the_files_codes_when_a_column_is_recoded(survey):
    data = survey.assign(school=survey["educ"].cat.codes + 1)
    merged = {"school": {"categories": {"basic": [1, 2]}}}
    for codes, wanted in (([1, 3], [1, 3]), ("basic", [1, 2])):
        fit = effects(data, treatments="online", variables=merged, where={"school": codes})
        assert fit.table["n"][0] == data["school"].isin(wanted).sum()
    assert "Only rows where age is up to 40." in effects(survey, where={"age": "..40"}).notes


def test_a_bias_reduced_coefficient_and_its_marginal_effect_come_from_one_fit():
    data = crowded(0, rows=500, terms=4)
    fit = effects(data, treatments="d*")
    assert fit.bias_reduced
    risk = 1 / (1 + np.exp(-fit.models[0].fit.index))
    assert risk.mean() == pytest.approx(data["dropout"].mean())
    np.testing.assert_allclose(fit.table["ame"], 100 * fit.table["estimate"] * np.mean(risk * (1 - risk)), rtol=1e-6)


def test_a_note_says_why_an_interaction_makes_signs_differ():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"a": random.integers(0, 2, 4000), "b": random.random(4000) < 0.8})
    data["dropout"] = random.logistic(size=4000) < data["a"] * (1.5 * data["b"] - 0.7) - 1
    fit = effects(data, treatments=["a", "b"], interactions="a:b")
    assert fit.table["estimate"][0] < 0 < fit.table["ame"][0]
    assert any(note.startswith("Coefficient and marginal effect differ in sign for a") for note in fit.notes)
