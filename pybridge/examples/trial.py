"""A simulated trial of coaching, in which the unhappy leave the control arm, so that the effect looks too small."""

import numpy as np
import pandas as pd
import tomli_w

from pybridge.archive.writing import labelled_file
from pybridge.numerics.regression import expit

PEOPLE = 3_000
#: What coaching adds to everybody's well-being at the two waves after the baseline.
EFFECT = 3.0
_FILE = "trial_simulated.dta"
_LABELS = {
    "id": "Person id",
    "wave": "Wave",
    "arm": "Arm",
    "site": "Site",
    "sex": "Sex",
    "age": "Age",
    "wellbeing": "Well-being",
    "stress": "Stress",
    "employed": "Employed",
}
_VALUE_LABELS = {
    "arm": {0: "control", 1: "coaching"},
    "site": {1: "north", 2: "east", 3: "south", 4: "west"},
    "sex": {1: "male", 2: "female"},
    "employed": {0: "no", 1: "yes"},
}


def trial_files() -> dict[str, bytes]:
    recipe = {
        "name": "Coaching trial (simulated)",
        "path": _FILE,
        "id": "id",
        "wave": "wave",
        "strata": "site",
        "demographics": {"age": {"column": "age"}, "sex": {"column": "sex", "codes": {"male": 1, "female": 2}}},
    }
    content = labelled_file(_answers(np.random.default_rng(1)), ".dta", "Simulated: a trial", _LABELS, _VALUE_LABELS)
    return {_FILE: content, "trial.toml": tomli_w.dumps(recipe).encode()}


def _answers(random: np.random.Generator) -> pd.DataFrame:
    """A long table without rows for those who have left. Two sites gave coaching to more people than the others."""
    site = random.integers(1, 5, PEOPLE)
    arm = (random.random(PEOPLE) < np.where(site > 2, 0.6, 0.4)).astype(int)
    people = pd.DataFrame({"id": np.arange(1, PEOPLE + 1), "arm": arm, "site": site})
    people["sex"] = random.integers(1, 3, PEOPLE)
    people["age"] = random.integers(20, 65, PEOPLE)
    temperament = random.normal(0, 8, PEOPLE) + 0.1 * (people["age"] - 42) + site
    is_there = np.ones(PEOPLE, dtype=bool)
    waves = []
    for wave in (1, 2, 3):
        stress = np.clip(np.round(5 - temperament / 8 + random.normal(0, 1.7, PEOPLE)), 0, 10)
        wellbeing = 60 + temperament - 0.8 * stress + random.normal(0, 5, PEOPLE) + EFFECT * arm * (wave > 1)
        answers = people.assign(wave=wave, stress=stress, wellbeing=np.clip(np.round(wellbeing), 0, 100))
        answers["employed"] = (random.random(PEOPLE) < expit(1 + temperament / 10)).astype(int)
        answers.loc[random.random(PEOPLE) < 0.02, "wellbeing"] = np.nan
        waves.append(answers[is_there])
        # Coaching keeps some of the unhappy who would otherwise leave, and drives nobody away.
        unhappiness = np.maximum(62 - wellbeing, 0) / 10
        is_there = is_there & (random.random(PEOPLE) > expit(-2.6 + np.where(arm, 0.2, 1.1) * unhappiness))
    return pd.concat(waves).sort_values(["id", "wave"])[list(_LABELS)].astype(float)
