"""Known effects planted in the covariates of real survey files. Only the treatments and the outcome are simulated."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr, ndtri

import pybridge

TRUTH = {"a": 0.4, "b": 0.0}


def own_treatments(path, outcome, treatments):
    """A file's own treatments and well-filled controls, under a simulated outcome.

    The outcome depends on the treatments and, for each, on the three controls most correlated with it.
    """
    data = pybridge.read_archive(path)
    barred = set(pybridge.estimate_effects(data, outcome, treatments).left_out["column"])
    allowed = data.load(sorted(set(data.names) - barred - {outcome, *treatments}, key=str.casefold))
    columns = [
        column for column in allowed if column.is_number and column.present.mean() > 0.9 and len(column.levels) > 1
    ]
    columns = [column for column in columns if column.kind == "numeric" or len(column.levels) <= 15][:200]
    frame = data.to_frame([*treatments, *(column.name for column in columns)]).dropna(subset=treatments)
    factors = [column.name for column in columns if column.kind == "categorical"]
    frame = frame.astype(dict.fromkeys(factors, "category"))
    dummies = pd.get_dummies(frame.drop(columns=treatments), dtype=float)
    standard = ((dummies - dummies.mean()) / dummies.std()).fillna(0)
    truth = {
        name: size / frame[name].std()
        for name, size in zip(treatments, np.resize([0.25, 0, -0.2], len(treatments)), strict=True)
    }
    index = sum(frame[name] * truth[name] for name in treatments)
    for name in treatments:
        closest = (standard.T @ (frame[name] - frame[name].mean())).abs().nlargest(3).index
        index = index + standard[closest] @ [0.2, -0.15, 0.1]
    chance = expit(index - index.mean() + logit(0.3)).to_numpy()

    def design(random):
        y = pd.Series(random.random(len(frame)) < chance, frame.index, dtype=float, name="y")
        return pd.concat([y, frame], axis=1), {"outcome": "y", "treatments": treatments}, truth

    return design


def answers(path, least_filled=0.8, columns="*"):
    """A file's varying numbers and categories."""
    data = pybridge.read_archive(path)
    usable = [
        column
        for column in data.load(data.select(columns.split()))
        if column.is_number
        and column.kind in ("numeric", "categorical")
        and column.present.mean() >= least_filled
        and len(column.levels) > 1
    ]
    frame = data.to_frame(column.name for column in usable)
    categorical = [column.name for column in usable if column.kind == "categorical" and len(column.levels) <= 25]
    frame = frame.astype(dict.fromkeys(categorical, "category"))
    return frame.set_axis([f"x{place}" for place in range(frame.shape[1])], axis=1)  # so that no name tells a wave


def standard(values):
    values = np.asarray(values, dtype=float)
    return np.nan_to_num((values - np.nanmean(values)) / max(np.nanstd(values), 1e-9))


def normal_scores(series):
    return standard(ndtri((series.astype(float).rank() - 0.5) / series.count()))


def some(random, frame, count, fewest_values=2):
    """Columns drawn afresh for each run, from those in which no value has 80% of the rows."""
    names = [name for name in random.permutation(frame.columns) if frame[name].nunique() >= fewest_values]
    return [name for name in names if frame[name].value_counts(normalize=True).iloc[0] < 0.8][:count]


def few_strong(random, frame):
    return sum(normal_scores(frame[name]) for name in some(random, frame, 4))


def many_weak(random, frame):
    return sum(random.choice([-1, 1]) * normal_scores(frame[name]) for name in some(random, frame, 40))


def bent(random, frame):
    """A U, a threshold and a trend in ranks, each in a variable with many values."""
    u, threshold, trend = (normal_scores(frame[name]) for name in some(random, frame, 3, fewest_values=10))
    return standard((ndtr(u) - 0.5) ** 2) + standard(threshold > 0.4) + trend


def arbitrary_levels(random, frame):
    """Each value of two variables has an effect of its own."""
    codes = (pd.factorize(frame[name])[0] for name in some(random, frame.loc[:, frame.nunique() <= 60], 2, 8))
    return sum(standard(random.standard_normal(code.max() + 2)[code]) for code in codes)


def plant(frame, confounding, rows=None, rate=0.25, person=None):
    """`confounding` gives an index of the covariates, which drives two treatments and the outcome.

    With `person`, treatment a is fixed for each person, and a copula ties each person's outcomes together.
    """

    def design(random):
        sample = frame.sample(rows, random_state=random).reset_index(drop=True) if rows else frame
        size = len(sample)
        z = standard(confounding(random, sample.drop(columns=person or [])))
        uniform = random.random(size)
        a = random.random(size) < expit(z)
        if person:
            _, first_row, people = np.unique(sample[person], return_index=True, return_inverse=True)
            uniform = ndtr((random.standard_normal(len(first_row))[people] + random.standard_normal(size)) / np.sqrt(2))
            a = a[first_row][people]
        d = pd.DataFrame({"a": a * 1.0, "b": 0.5 * z + random.standard_normal(size)}, index=sample.index)
        index = TRUTH["a"] * d["a"] - 0.6 * z
        index += logit(rate) - index.mean()
        index += logit(rate) - logit(expit(index).mean())
        data = pd.concat([d.assign(y=(uniform < expit(index)) * 1.0), sample], axis=1)
        return data, {"outcome": "y", "treatments": list(TRUTH)}, TRUTH

    return design


def with_candidates(frame, count):
    """The first columns that make `count` candidates as dummies, lines and flags."""
    widths = np.where(frame.dtypes == "category", frame.nunique(), 1) + frame.isna().any()
    return frame.loc[:, np.cumsum(widths) <= count]


def planted_designs(campus=None, gss=None, anes=None, sce=None):
    """Name -> a function that reads the file and returns the design."""
    designs = {}
    if gss:
        designs |= {
            "own treatments, GSS": lambda: own_treatments(gss, "responded_next", ["age_1b", "sex_1b", "educ_1b"]),
            "GSS, bent": lambda: plant(answers(gss).iloc[:, :120], bent),
            "GSS, codes as numbers": lambda: plant(answers(gss).iloc[:, :80].astype(float), arbitrary_levels),
            "GSS, 75 events, 2,000 candidates": lambda: plant(
                with_candidates(answers(gss, 0.3), 2000), few_strong, rows=1000, rate=0.075
            ),
        }
    if anes:
        designs |= {
            "own treatments, ANES": lambda: own_treatments(anes, "V160502", ["V161267", "V164011", "V161109"]),
            "ANES, bent": lambda: plant(answers(anes).iloc[:, :120], bent),
            "ANES, many weak": lambda: plant(answers(anes).iloc[:, :120], many_weak),
        }
    if campus:
        designs |= {
            "campus, few strong": lambda: plant(answers(campus, columns="a11* a12c*"), few_strong),
            "campus, many weak": lambda: plant(answers(campus, columns="a11* a12c*"), many_weak),
        }
    if sce:

        def interviews():
            data = pybridge.read_archive(sce).to_frame()
            frame = answers(sce, 0.5, " ".join(data.loc[:, "age":])).assign(id=data["id"])
            return frame[data["responded"] == 1]

        designs |= {
            "SCE, bent": lambda: plant(interviews().drop_duplicates("id").drop(columns="id"), bent),
            "SCE, long file": lambda: plant(interviews().iloc[:5000], bent, person="id"),
        }
    return designs
