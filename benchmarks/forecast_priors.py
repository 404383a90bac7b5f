"""Choose the forecast's priors on real panels, and score each panel under priors that were chosen without it.

    python -m benchmarks.forecast_priors FOLDER [--candidates 32]

The traits' means and spreads come from a random-effects fit to the panels' own coefficients. The other constants are
the mean of the best quarter of a fixed set of candidates. Panels that share people or a design are left out together.
"""

import argparse
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax
from scipy.stats import qmc

from benchmarks import forecasts
from pybridge.fieldwork.chain import TRAITS, counts_by_wave, learn
from pybridge.fieldwork.participation import Participation
from pybridge.fieldwork.priors import Priors
from pybridge.fieldwork.track_record import track_record

RANGES = {
    "state_sd": (0.03, 0.3),
    "shock_sd": (0.05, 0.3),
    "drift_sd": (0.02, 0.2),
    "loss_sd": (0, 0.04),
    "trend_weight": (0.05, 0.7),
    "prior_waves": (1, 10),
    "memory": (0.6, 0.95),
}
#: The traits are estimated from this many waves, which are those that a young panel has or forecasts.
_WAVES_FOR_TRAITS = 10
_UNINFORMED = Priors(dict.fromkeys(Priors().traits, (0.0, 3.0)), state_sd=0.15, shock_sd=0.15, drift_sd=0.1)
#: Losses slow down in all the public panels, but need not in a trial. So one imaginary panel loses a steady share.
_STEADY_LOSSES = np.array([(0, 0.01 if name == "log of answers in a row" else 9) for name in Priors().traits]).T


@dataclass(frozen=True)
class Case:
    """A panel as it is, or cut short with the counts that followed."""

    participation: Participation
    returns: bool = True
    waves: int = 0
    actual: np.ndarray | None = None


def family(panel: str) -> str:
    return next((word for word in ("GSS", "NLSY79", "Open Play") if panel.startswith(word)), panel)


def cases_of(long: pd.DataFrame) -> list[Case]:
    cases = [Case(Participation.of(forecasts.load(long)))]
    for returns, table in {True: long, False: forecasts.without_returns(long)}.items():
        cases += [
            Case(Participation.of(panel), returns, len(panel.waves), actual) for panel, actual in forecasts.cuts(table)
        ]
    return cases


def forecasts_under(priors: Priors, cases: Iterable[Case]) -> pd.DataFrame:
    parts = []
    for case in cases:
        record = track_record(case.participation, priors=priors)
        table = record.past
        if case.actual is not None:
            ahead = np.arange(len(case.actual)) + 1
            predictive = record.today.predictive(record.today.members(ahead), ahead)
            low, high = predictive.interval(forecasts.LEVEL)
            figures = {"actual": case.actual, "expected": predictive.expected, "low": low, "high": high}
            table = pd.DataFrame({"ahead": ahead, **figures, "trend": np.nan})
        if len(table):
            parts.append(table.assign(returns=case.returns, waves=case.waves))
    return pd.concat(parts, ignore_index=True)


def own_traits(participation: Participation) -> np.ndarray:
    """A panel's estimate of each trait and its variance, with next to no prior."""
    waves = counts_by_wave(participation, ())[:_WAVES_FOR_TRAITS]
    chain = learn(participation, waves, _UNINFORMED)[-1]
    places = [TRAITS.index(name) for name in _UNINFORMED.traits]
    return np.array([chain.mean[places], chain.covariance.diagonal()[places]])


def pooled_traits(estimates: Iterable[np.ndarray]) -> dict[str, tuple[float, float]]:
    """Each trait's mean and spread in a new panel, under a normal random-effects model with a flat prior."""
    means, variances = np.array([*estimates, _STEADY_LOSSES]).transpose(1, 2, 0)
    spreads = np.linspace(0.02, 2, 100)[:, None]
    traits = {}
    for name, mean, variance in zip(_UNINFORMED.traits, means, variances, strict=True):
        informative = variance < 1
        precision = informative / (variance + spreads**2)
        total = precision.sum(axis=1)
        centre = precision @ mean / total
        misfit = (precision * (mean - centre[:, None]) ** 2).sum(axis=1)
        # So few panels say little of the spread, so every value of it counts by its posterior.
        posterior = softmax((np.log(precision[:, informative]).sum(axis=1) - np.log(total) - misfit) / 2)
        overall = posterior @ centre
        spread = np.sqrt(posterior @ (spreads[:, 0] ** 2 + 1 / total + (centre - overall) ** 2))
        traits[name] = (round(float(overall), 2), round(float(spread), 2))
    return traits


def loss(table: pd.DataFrame) -> float:
    """The mean interval score, with a panel's young forecasts and its track record counting alike."""
    return float(forecasts.scored(table)["interval score"].groupby(table["waves"] > 0).mean().mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--candidates", type=int, default=32, help="A power of 2.")
    given = parser.parse_args()
    cases = {name: cases_of(long) for name, long in forecasts.long_tables(given.folder).items()}
    estimates = {name: own_traits(own[0].participation) for name, own in cases.items() if name in forecasts.PANELS}
    families = sorted(set(map(family, cases)))

    def traits_without(*left_out: str) -> dict[str, tuple[float, float]]:
        return pooled_traits(own for name, own in estimates.items() if family(name) not in left_out)

    points = qmc.scale(qmc.Sobol(len(RANGES), seed=0).random(given.candidates), *np.transpose(list(RANGES.values())))
    candidates = pd.DataFrame(points, columns=list(RANGES))

    def priors_without(*left_out: str) -> Priors:
        """The candidates too are judged on each panel under traits that were estimated without it."""
        losses = {}
        for name, own in cases.items():
            if family(name) not in left_out:
                traits = traits_without(family(name), *left_out)
                losses[name] = [
                    loss(forecasts_under(Priors(traits, **row), own)) for row in candidates.to_dict("records")
                ]
        mean_loss = pd.DataFrame(losses).T.groupby(family).mean().mean()
        best = candidates.loc[mean_loss.nsmallest(len(candidates) // 4).index]
        return Priors(traits_without(*left_out), **best.mean().round(3).to_dict())

    priors = {each: priors_without(each) for each in families}
    table = pd.concat(forecasts_under(priors[family(name)], own).assign(panel=name) for name, own in cases.items())
    print(*(f"Without {name}: {own}" for name, own in priors.items()), sep="\n")
    print(forecasts.summary(table.reset_index(drop=True)))
    print(f"\nChosen on all panels:\n{priors_without()}")


if __name__ == "__main__":
    main()
