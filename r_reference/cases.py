"""Varied simulated inputs on which hdm's outputs are recorded. Record them with `python -m r_reference.cases`."""

import json
from itertools import product

import numpy as np
import pandas as pd

import pybridge
from pybridge.archive import as_dataset
from pybridge.declarations.effects import EffectsOptions
from pybridge.effects.design import make_design
from pybridge.effects.hdm import problem_of
from pybridge.examples.recruitment import STUDIES
from pybridge.r.reference import RECORDINGS, ask_hdm, signature

#: Name -> rows, controls, the outcome's intercept, and the kind of column.
SHAPES = {
    "ordinary": (800, 40, -0.5, "normal"),
    "more controls than rows": (200, 300, 0, "normal"),
    "rare outcome": (2500, 50, -3.6, "normal"),
    "correlated dummies": (1200, 80, -1, "dummies"),
    "mixed scales": (900, 40, -1, "scales"),
    "factors with gaps": (1500, 20, -1, "factors"),
    "kept controls": (700, 30, -0.5, "kept"),
    "no signal": (300, 15, 0, "noise"),
}
CASES = [
    f"{shape}, {model} {seed}"
    for shape, (model, seed) in product(SHAPES, [("logit", 1), ("logit", 2), ("logit", 3), ("linear", 4)])
]
CASES.remove("no signal, linear 4")  # hdm's linear function stops with an error when it selects nothing


def problem(case):
    if case in STUDIES:
        data, options = pybridge.example("recruitment"), STUDIES[case]
    else:
        shape, rest = case.split(", ")
        data, options = simulate(
            *SHAPES[shape], rest.split()[0], np.random.default_rng([int(rest.split()[1]), len(shape)])
        )
    return problem_of(make_design(as_dataset(data), EffectsOptions.parse(options | {"method": "hdm"})))


def simulate(rows, columns, intercept, kind, model, random):
    latent = (kind != "noise") * random.standard_normal((rows, 5))[
        :, np.arange(columns + 3) % 5
    ] + random.standard_normal((rows, columns + 3))
    index = intercept + (kind != "noise") * latent[:, :8] @ np.resize([0.3, -0.2, 0.25], 8)
    y = index + random.standard_normal(rows) if model == "linear" else random.logistic(size=rows) < index
    x = pd.DataFrame(latent > 0.8 if kind == "dummies" else latent).add_prefix("x").assign(x1=latent[:, 1] > 0)
    if kind == "scales":
        x = x * 10.0 ** (np.arange(columns + 3) % 5 - 1) + 50 * (np.arange(columns + 3) % 3)
    if kind == "factors":
        x = x.mask(random.random(x.shape) < 0.05 * (np.arange(columns + 3) > 2))
        x = x.assign(
            **{name: pd.cut(x[name], [-np.inf, -1, 0, 1, np.inf], labels=list("abcd")) for name in x.columns[2::2]}
        )
    return x.assign(y=y), {
        "outcome": "y",
        "treatments": ["x0", "x1", "x2"],
        "model": model,
        "keep": ["x20", "x21"] if kind == "kept" else [],
    }


if __name__ == "__main__":
    lines = [
        f"{json.dumps(case)}: {json.dumps({'input': signature(made)} | ask_hdm(made))}"
        for case in (*CASES, *STUDIES)
        for made in [problem(case)]
    ]
    RECORDINGS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
