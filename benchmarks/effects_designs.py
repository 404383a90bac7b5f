"""Simulated studies with known effects. Each design maps a random generator to (data, options, true effects)."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr


def correlated(random, rows, columns, rho=0.5):
    x = random.standard_normal((columns, rows))
    for column in range(1, columns):
        x[column] = rho * x[column - 1] + np.sqrt(1 - rho**2) * x[column]
    return x.T


def fading(x, start=0, power=2):
    """An index in which every control matters, the later ones less and less."""
    return x[:, start:] @ (1 / np.arange(1, x.shape[1] - start + 1) ** power)


def study(random, x, treatments, truth, index, uniform=None, **options):
    frame = pd.concat([pd.DataFrame(treatments), pd.DataFrame(x).add_prefix("x")], axis=1)
    uniform = random.random(len(x)) if uniform is None else uniform
    data = pd.concat([pd.Series(uniform < expit(index), name="y", dtype=float), frame], axis=1)
    return (
        data,
        {
            "outcome": "y",
            "treatments": [name for name in treatments if name in truth or name == "education"],
            **options,
        },
        truth,
    )


def three_treatments(random, rows, columns, intercept):
    x = correlated(random, rows, columns)
    d = {
        "a": 0.7 * fading(x) + random.standard_normal(rows),
        "b": (0.6 * fading(x, 3) + random.standard_normal(rows) > 0) * 1.0,
        "c": 0.5 * fading(x, 6) + random.standard_normal(rows),
    }
    truth = {"a": 0.3, "b": -0.4, "c": 0.0}
    return (
        x,
        d,
        truth,
        intercept
        + sum(truth[name] * d[name] for name in d)
        + 0.5 * fading(x)
        + 0.3 * fading(x, 3)
        - 0.3 * fading(x, 6),
    )


def ordinary(random):
    return study(random, *three_treatments(random, 2000, 200, -1))


def more_controls_than_rows(random):
    return study(random, *three_treatments(random, 500, 600, 0))


def rare_outcome(random):
    return study(random, *three_treatments(random, 4000, 150, -3.2))


def confounded_binary(random):
    """The confounders drive the treatment strongly and the outcome too weakly for one lasso to find them."""
    x = correlated(random, 1500, 200)
    confounders = x[:, [0, 10, 20, 30]].sum(axis=1)
    d = (0.7 * confounders + random.standard_normal(1500) > 0) * 1.0
    return study(random, x, {"a": d}, {"a": 0.4}, -1 + 0.4 * d + 0.13 * confounders + 0.5 * x[:, 50])


def interactions(random):
    x = correlated(random, 3000, 150)
    online = (0.6 * fading(x) + random.standard_normal(3000) > 0) * 1.0
    level = np.digitize(0.6 * fading(x, 3) + random.standard_normal(3000), [-0.6, 0.5])
    education = pd.Categorical.from_codes(level, ["low", "medium", "high"])
    truth = {
        "online": 0.5,
        "education=medium": -0.2,
        "education=high": 0,
        "online:education=medium": -0.3,
        "online:education=high": -0.7,
    }
    index = (
        -1
        + np.array([0, -0.2, 0])[level]
        + online * np.array([0.5, 0.2, -0.2])[level]
        + 0.5 * fading(x)
        + 0.3 * fading(x, 3)
    )
    return study(random, x, {"online": online, "education": education}, truth, index, interactions="online:education")


def clusters(random):
    """80 interviewers of unequal load. A copula ties their outcomes together and leaves the marginal logit exact."""
    group = random.choice(80, 2400, p=np.linspace(1, 3, 80) / 160)

    def shared(share, columns=1):
        return np.squeeze(
            np.sqrt(share) * correlated(random, 80, columns)[group]
            + np.sqrt(1 - share) * correlated(random, 2400, columns)
        )

    x = shared(0.2, 100)
    d = {"a": 0.7 * fading(x) + shared(0.4), "b": (random.random(80) < 0.5)[group] * 1.0, "interviewer": group}
    index = -1 + 0.3 * d["a"] - 0.3 * d["b"] + 0.5 * fading(x)
    return study(random, x, d, {"a": 0.3, "b": -0.3}, index, ndtr(shared(0.15)), cluster="interviewer")


def weights(random):
    """Sampling depends on outcome and treatment together, so an unweighted fit is biased."""
    data, options, truth = study(random, *three_treatments(random, 6000, 120, -1))
    chance = expit(-0.9 + 0.5 * data["y"] * data["b"] + 0.3 * data["y"] + 0.5 * data["x9"])
    return data.assign(design=1 / chance)[random.random(6000) < chance], options | {"weights": "design"}, truth


def patchy_controls(random):
    """A fifth of every control is missing, and people act on what was recorded."""
    x = correlated(random, 2000, 150)
    gaps = random.random(x.shape) < 0.2
    seen = np.where(gaps, 0, x)
    d = {
        "a": 0.7 * fading(seen) + 0.6 * gaps[:, 0] + random.standard_normal(2000),
        "b": (fading(seen, 3) + random.standard_normal(2000) > 0.5) * 1.0,
    }
    index = -1 + 0.3 * d["a"] + 0.5 * fading(seen) + 0.3 * fading(seen, 3) + 0.4 * gaps[:, 0]
    return study(random, np.where(gaps, np.nan, x), d, {"a": 0.3, "b": 0.0}, index)


def few_events_a_control(random):
    """Six treatments with ten confounders each, so that about four events are left for each chosen control."""
    x = random.standard_normal((1200, 150))
    confounders = x[:, :60].reshape(1200, 6, 10).sum(axis=2)
    d = dict(zip("abcdef", (0.4 * confounders + random.standard_normal((1200, 6))).T, strict=True))
    truth = dict(zip(d, [0.5, -0.4, 0, 0.3, 0, -0.2], strict=True))
    return study(random, x, d, truth, -1.8 + sum(truth[name] * d[name] for name in d) + 0.05 * confounders.sum(axis=1))


def continuous_outcome(random):
    x, d, truth, index = three_treatments(random, 500, 300, 0)
    data, options, _ = study(random, x, d, truth, index, model="linear")
    return data.assign(y=index + (0.7 + 0.5 * d["b"]) * random.standard_normal(500)), options, truth


def confounded_by(random, confounding, controls):
    """One binary and one numeric treatment, and the outcome, all driven by one index. There are 15 idle controls."""
    rows = len(confounding)
    d = {
        "a": (random.random(rows) < expit(confounding)) * 1.0,
        "b": 0.5 * confounding + random.standard_normal(rows),
    }
    truth = {"a": 0.0, "b": 0.2}
    x = np.column_stack([controls, random.standard_normal((rows, 15))])
    return study(random, x, d, truth, -1 + 0.2 * d["b"] - 0.6 * confounding)


def one_wild_income(random):
    z = random.standard_normal(3000)
    income = np.round(3000 + 900 * z)
    income[0] = 999_999
    return confounded_by(random, z, income)


def age_in_a_u(random):
    age = random.integers(18, 86, 3000)
    return confounded_by(random, 1.2 - 1.2 * ((age - 50) / 20) ** 2, age)


def state_as_a_number(random):
    state = random.integers(0, 16, 3000)
    return confounded_by(random, random.permutation(np.linspace(-1.6, 1.6, 16))[state], state + 1)


def log_normal_income(random):
    z = random.standard_normal(3000)
    return confounded_by(random, z, np.exp(8 + z))


def fifty_weak_confounders(random):
    x = random.standard_normal((3000, 50))
    return confounded_by(random, x.sum(axis=1) / np.sqrt(50), x)


def forty_weak_among_two_hundred(random):
    x = random.standard_normal((1000, 185))
    return confounded_by(random, x[:, :40].sum(axis=1) / np.sqrt(40), x)


def forty_weak_among_as_many_as_rows(random):
    x = random.standard_normal((600, 585))
    return confounded_by(random, x[:, :40].sum(axis=1) / np.sqrt(40), x)


def by_name(*designs):
    return {design.__name__.replace("_", " "): design for design in designs}


#: Few controls matter, each in a straight line.
SPARSE = by_name(
    ordinary,
    more_controls_than_rows,
    confounded_binary,
    rare_outcome,
    interactions,
    clusters,
    weights,
    patchy_controls,
    few_events_a_control,
    continuous_outcome,
)
HARD = by_name(
    one_wild_income,
    age_in_a_u,
    state_as_a_number,
    log_normal_income,
    fifty_weak_confounders,
    forty_weak_among_two_hundred,
    forty_weak_among_as_many_as_rows,
)
