"""A simulated recruitment study of the published shape: 5,908 people, 303 controls, 26 terms with known effects."""

from typing import Any

import numpy as np
import pandas as pd
import tomli_w

from pybridge.archive.writing import labelled_file
from pybridge.arrays import Floats, Ints

PEOPLE, SCALES, ITEMS = 5_908, 80, 223
_TRAITS = 12
_EASE = ("hard", "rather easy", "very easy")

#: Treatment -> label, categories, their shares, and the true log-odds of each against the first.
_FACTORS: dict[str, tuple[str, tuple[str, ...], tuple[float, ...], tuple[float, ...]]] = {
    "female": ("Sex", ("male", "female"), (0.48, 0.52), (0,)),
    "foreign": ("Citizenship", ("German", "other"), (0.92, 0.08), (0.5,)),
    "willing": ("Willingness to answer", ("not good", "good"), (0.15, 0.85), (-0.35,)),
    "persuade": ("Persuading to the interview", _EASE, (0.25, 0.4, 0.35), (-0.15, -0.2)),
    "follow_up": ("Persuading to the follow-up", _EASE, (0.25, 0.4, 0.35), (0, -0.15)),
    "likely": ("Will take part", ("unlikely", "rather likely", "very likely"), (0.1, 0.4, 0.5), (0, -0.45)),
    "education": ("Education", ("low", "medium", "high", "other"), (0.24, 0.33, 0.39, 0.04), (-0.15, 0, 0)),
    "living": (
        "Living situation",
        ("no partner", "partner elsewhere", "cohabiting", "married", "married, apart"),
        (0.22, 0.1, 0.13, 0.5, 0.05),
        (0, 0, -0.6, 0.2),
    ),
    "online": ("Mode", ("paper", "online"), (0.38, 0.62), (0.5,)),
}
_AGE, _AGE_ONLINE = -0.025, 0.008
_ONLINE_WITH = {"education": (-0.3, -0.7, 0), "living": (0, 0, 0.35, 0)}
_TOPICS = (
    "Satisfaction",
    "Trust",
    "Leisure",
    "Internet use",
    "Technology",
    "Survey experience",
    "Contact",
    "Household",
)

STUDY: dict[str, Any] = {
    "outcome": "dropout",
    "treatments": ["age", *_FACTORS],
    "interactions": ["online:age", "online:education", "online:living"],
    "groups": {
        "Sociodemographics": ["age", "female", "foreign", "education", "living"],
        "Interviewer's ratings": ["willing", "persuade", "follow_up", "likely"],
        "Survey mode": ["online"],
    },
}
#: What `pybridge validate` checks when it is given nothing.
STUDIES = {
    "logit": STUDY,
    "linear": {"outcome": "s01", "treatments": ["age", "female", "education"], "model": "linear"},
}


def true_effects() -> dict[str, float]:
    """Term -> log-odds. The effect of online holds at the sample's mean age."""
    effects = {"age": _AGE, "online:age": _AGE_ONLINE}
    for name, (_, categories, _, sizes) in _FACTORS.items():
        terms = [name] if len(categories) == 2 else [f"{name}={category}" for category in categories[1:]]
        effects |= dict(zip(terms, sizes, strict=True))
        effects |= {f"online:{term}": size for term, size in zip(terms, _ONLINE_WITH.get(name, ()), strict=False)}
    return effects


def simulate(seed: int = 2013, people: int = PEOPLE) -> tuple[pd.DataFrame, dict[str, str], dict[str, dict[Any, str]]]:
    """The data, its column labels and its value labels. Some controls drive both treatments and dropout."""
    random = np.random.default_rng(seed)
    traits = random.standard_normal((people, _TRAITS))
    latent = 0.55 * traits[:, np.arange(SCALES + ITEMS) % _TRAITS] + 0.835 * random.standard_normal(
        (people, SCALES + ITEMS)
    )
    scales = np.clip(np.round(5.5 + 2 * latent[:, :SCALES]), 0, 10)
    items = (latent[:, SCALES:] > np.linspace(-0.3, 1.6, ITEMS)) * 1.0
    controls = np.hstack([scales, items])
    standard = (controls - controls.mean(axis=0)) / controls.std(axis=0)
    drivers = standard[:, [*range(10), *range(SCALES, SCALES + 10)]]

    def tendency(number: int) -> Floats:
        return np.asarray(
            0.4 * drivers[:, number] + 0.3 * drivers[:, 10 + number] + 0.85 * random.standard_normal(people)
        )

    age = np.clip(np.round(45 + 14 * tendency(0)), 18, 70)
    codes = {name: _cut(tendency(number), factor[2]) for number, (name, factor) in enumerate(_FACTORS.items(), start=1)}
    online = codes["online"]
    index = (
        -0.65 + (_AGE + _AGE_ONLINE * online) * (age - age.mean()) + drivers[:, ::2] @ np.resize([0.25, -0.2, 0.15], 10)
    )
    for name, factor in _FACTORS.items():
        index += np.array([0, *factor[3]])[codes[name]]
        index += online * np.array([0, *_ONLINE_WITH[name]])[codes[name]] if name in _ONLINE_WITH else 0
    dropout = random.random(people) < 1 / (1 + np.exp(-index))

    names = [f"s{number:02}" for number in range(1, SCALES + 1)] + [f"q{number:03}" for number in range(1, ITEMS + 1)]
    own = {"id": 100_000 + np.arange(people), "dropout": dropout, "age": age, **codes}
    frame = pd.DataFrame(own | dict(zip(names, controls.T, strict=True)), dtype=float)
    labels = {"id": "Person id", "dropout": "Missed the welcome survey", "age": "Age in years"}
    labels |= {name: factor[0] for name, factor in _FACTORS.items()}
    labels |= {
        name: f"{_TOPICS[place % len(_TOPICS)]}, item {place // len(_TOPICS) + 1}" for place, name in enumerate(names)
    }
    values: dict[str, dict[Any, str]] = {name: dict(enumerate(factor[1])) for name, factor in _FACTORS.items()}
    values |= {name: {0: "not at all", 10: "completely"} for name in names[:SCALES]}
    values |= {name: {0: "no", 1: "yes"} for name in ("dropout", *names[SCALES:])}
    return frame, labels, values


def recruitment_files() -> dict[str, bytes]:
    frame, labels, values = simulate()
    study = {
        "format": 1,
        "data": "recruitment_simulated.sav",
        "effects": STUDY,
        "compare": {"True effect": true_effects()},
    }
    data_files = {
        f"recruitment_simulated{suffix}": labelled_file(frame, suffix, "Simulated recruitment study", labels, values)
        for suffix in (".sav", ".dta")
    }
    return data_files | {"study.toml": b"# A simulated recruitment study.\n" + tomli_w.dumps(study).encode()}


def _cut(tendency: Floats, shares: tuple[float, ...]) -> Ints:
    return np.searchsorted(np.quantile(tendency, np.cumsum(shares)[:-1]), tendency)
