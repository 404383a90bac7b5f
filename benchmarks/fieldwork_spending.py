"""Spending a budget by a learned effect, against the highest risks and against grf's causal forest.

    python -m benchmarks.fieldwork_spending --runs 20 --rscript Rscript [--illinois FILE.dta] [--thornton FILE.dta]

The simulated designs have a known effect for every person. Each method learns from one experiment, and chooses a
quarter of 2,000 new people. The figure is the respondents added for every 100 contacts. On a real experiment, a method
learns from one half, and the effect among those whom it chooses is estimated in the other half.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from pybridge.arrays import Floats, Mask
from pybridge.fieldwork.evaluated_arms import EvaluatedArm, EvaluatedArms
from pybridge.fieldwork.uplift import Moderator, fit_uplift
from pybridge.numerics.arms import Trial

#: The effect on the chance of an answer, from the true risk and the variables.
DESIGNS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "no effect": lambda risk, x: 0 * risk,
    "same share of every risk": lambda risk, x: 0.25 * risk,
    "same points": lambda risk, x: np.minimum(risk, 0.08),
    "same log-odds": lambda risk, x: risk - expit(logit(risk) - 0.6),
    "highest risks are lost": lambda risk, x: 0.45 * risk * expit((0.55 - risk) * 12),
    "one group": lambda risk, x: risk * np.where(x[:, 6] > 0, 0.45, 0.05),
    "slope in a number": lambda risk, x: risk * np.clip(0.25 + 0.15 * x[:, 2], 0, 1),
    "two conditions": lambda risk, x: risk * np.where((x[:, 2] > 0) & (x[:, 3] > 0), 0.6, 0.1),
    "many small differences": lambda risk, x: risk * np.clip(0.25 + 0.07 * x[:, 1:6].sum(axis=1), 0, 1),
    "points for one group": lambda risk, x: np.minimum(risk, 0.2 * (x[:, 3] > 0.5)),
}
FOREST = """
library(grf)
for (file in list.files(commandArgs(TRUE)[1], "^learn", full.names = TRUE)) {
  learn <- as.matrix(read.csv(file))
  fit <- causal_forest(learn[, -(1:2)], learn[, 1], learn[, 2], W.hat = mean(learn[, 2]),
                       num.trees = 500, ci.group.size = 1, num.threads = 1, seed = 1)
  new <- as.matrix(read.csv(sub("learn_", "new_", file)))
  write(predict(fit, new, num.threads = 1)$predictions, sub("learn_", "forest_", file), ncolumns = 1)
}
"""


@dataclass
class Case:
    design: str
    size: int
    answered: Mask
    treated: Mask
    #: Person × variable, with the predicted risk first: for the experiment, and for the new people.
    known: Floats
    new: Floats
    #: The respondents added for each contact, given who is chosen among the new people.
    value: Callable[[Mask], float]


def simulated(design: str, size: int, run: int) -> Case:
    random = np.random.default_rng([size, run, list(DESIGNS).index(design)])
    x = random.standard_normal((size + 2000, 10))
    x[:, 6:] = x[:, 6:] > 0
    log_odds = -0.7 + 0.5 * x[:, 0] - 0.3 * x[:, 1] + random.standard_normal(len(x))
    risk = expit(log_odds + 0.4 * random.standard_normal(len(x)))  # the prediction misses part of it
    effect = DESIGNS[design](risk, x)
    treated = random.permutation(size) < size / 2
    answered = random.random(size) < 1 - risk[:size] + treated * effect[:size]
    known = np.column_stack([expit(log_odds), x])
    return Case(design, size, answered, treated, known[:size], known[size:], lambda mask: effect[size:][mask].mean())


def halved(name: str, answered: Mask, treated: Mask, x: pd.DataFrame, run: int) -> Case:
    from sklearn.linear_model import LogisticRegression

    values = x.fillna(x.median()).to_numpy(dtype=float)
    scaled = (values - values.mean(axis=0)) / values.std(axis=0)
    learn = np.random.default_rng(run).random(len(x)) < 0.5
    untreated = learn & ~treated
    risk = LogisticRegression(C=0.05).fit(scaled[untreated], ~answered[untreated]).predict_proba(scaled)[:, 1]
    known = np.column_stack([risk, values])

    def value(mask: Mask) -> float:
        return float(answered[~learn][mask & treated[~learn]].mean() - answered[~learn][mask & ~treated[~learn]].mean())

    return Case(name, len(x) // 2, answered[learn], treated[learn], known[learn], known[~learn], value)


def real(illinois: Path | None, thornton: Path | None, runs: int) -> list[Case]:
    cases = []
    if illinois:
        long = pd.read_stata(illinois, convert_categoricals=False).sort_values("id")
        first = long[long["wave"] == 1]
        answered = long.loc[long["wave"] == 2, "responded"].to_numpy() == 1
        x = first.drop(columns=["id", "wave", "year", "responded", "treat"])
        cases += [halved("Illinois", answered, first["treat"].to_numpy() == 1, x, run) for run in range(runs)]
    if thornton:
        people = pd.read_stata(thornton).dropna(subset=["got", "any"])
        answered, treated = (people[column].to_numpy() == 1 for column in ("got", "any"))
        x = people[["age", "distvct", "hiv2004"]]
        cases += [halved("Thornton", answered, treated, x, run) for run in range(runs)]
    return cases


def ours(case: Case) -> tuple[Floats, bool]:
    def moderators(x: Floats) -> dict[str, Moderator]:
        return {f"x{place}": Moderator(f"x{place}", x[:, place]) for place in range(1, x.shape[1])}

    trial = Trial.of(case.treated)
    effect = trial.compare(case.answered, case.known[:, 0]).estimates[0]
    uplift = fit_uplift(trial, case.answered, case.known[:, 0], effect, moderators(case.known), seed=0)
    risk = case.new[:, 0]
    # The benchmark makes every method spend its budget, so the arm is taken not to have done clear harm.
    arm = EvaluatedArm(cost=1, effect=effect, conf_low=-1, conf_high=1, uplift=uplift)
    gain = uplift.gain(risk, moderators(case.new))[:, None]
    return EvaluatedArms(arms={"contact": arm}).priorities(["contact"], gain, risk)[:, 0], bool(uplift.terms)


def forests(cases: list[Case], rscript: str) -> list[Floats]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number, case in enumerate(cases):
            learn = pd.DataFrame(np.column_stack([case.answered, case.treated, case.known]))
            learn.to_csv(folder / f"learn_{number}.csv", index=False, float_format="%.5g")
            pd.DataFrame(case.new).to_csv(folder / f"new_{number}.csv", index=False, float_format="%.5g")
        (folder / "script.R").write_text(FOREST)
        subprocess.run([rscript, str(folder / "script.R"), name], check=True)
        return [np.loadtxt(folder / f"forest_{number}.csv") for number in range(len(cases))]


def top_quarter(priority: Floats) -> Mask:
    return np.argsort(np.argsort(-priority, kind="stable")) < len(priority) / 4


def compare(cases: list[Case], forest_gains: list[Floats] | None) -> pd.DataFrame:
    rows = []
    for number, case in enumerate(cases):
        gain, differs = ours(case)
        priorities = {"highest risks": case.new[:, 0], "pybridge": gain}
        if forest_gains:
            priorities["causal forest"] = forest_gains[number]
        values = {name: 100 * case.value(top_quarter(priority)) for name, priority in priorities.items()}
        rows.append({"design": case.design, "people": case.size, **values, "differences used, %": 100 * differs})
    runs = pd.DataFrame(rows)
    keys = [runs["design"], runs["people"]]
    table = runs.groupby(["design", "people"], sort=False).mean()
    for rival in set(priorities) - {"pybridge"}:
        table[f"SE of gap to {rival}"] = (runs["pybridge"] - runs[rival]).groupby(keys, sort=False).sem()
    return table.round(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--sizes", type=int, nargs="*", default=[500, 1500, 5000])
    parser.add_argument("--rscript", help="Rscript with grf installed; without it the forest is left out")
    parser.add_argument("--illinois", type=Path)
    parser.add_argument("--thornton", type=Path)
    given = parser.parse_args()
    cases = [simulated(design, size, run) for design in DESIGNS for size in given.sizes for run in range(given.runs)]
    cases += real(given.illinois, given.thornton, given.runs)
    print(compare(cases, forests(cases, given.rscript) if given.rscript else None).to_string())


if __name__ == "__main__":
    main()
