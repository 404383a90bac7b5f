"""What an experiment's arms did: to response, by tier of risk, in later waves, and to the R-indicator."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints, Mask
from pybridge.disclosure import SMALLEST_GROUP
from pybridge.features.groups import FEWEST_TO_ESTIMATE, Groups
from pybridge.fieldwork.population import Population
from pybridge.numerics.arms import Trial
from pybridge.numerics.distributions import critical_value
from pybridge.numerics.regression import Prior, expit, fit_logit, logit
from pybridge.panels import Panel, Status
from pybridge.text import natural_order
from pybridge.weighting.indicators import PropensitySpread, propensity_spread, r_indicator

TIERS = ("lowest third", "middle third", "highest third")
_LATER_WAVES = 6
_FOLDS = 10


@dataclass(frozen=True, eq=False)
class Experiments:
    """One or several experiments on a panel, from which each table of effects is worked out."""

    panel: Panel
    #: A row for each person and experiment: person, wave, arm, stratum, risk, cost and cluster.
    rows: pd.DataFrame
    held_out: str
    level: float

    @cached_property
    def arms(self) -> list[str]:
        return treated_arms(self.rows, self.held_out)

    def compared(self, arm: str, later: int = 0, among: Mask | None = None) -> pd.DataFrame:
        """The rows of an arm and the held out, with whether they `answered` this many waves `later`.

        Left out are people who could not answer that wave, and strata without both sides.
        """
        rows = self.rows if among is None else self.rows[among]
        rows = rows[rows["arm"].isin([arm, self.held_out]) & (rows["wave"] + later < len(self.panel.waves))]
        cells = (rows["person"].to_numpy(), rows["wave"].to_numpy() + later)
        rows = rows.assign(answered=self.panel.answered[cells], treated=rows["arm"] == arm)
        rows = rows[could_answer(self.panel, rows, later)]
        return rows[rows.groupby("stratum")["treated"].transform("nunique") == 2]

    def effects(self, costs: Mapping[str, float]) -> pd.DataFrame:
        """Tabulate each arm's effect and its cost for an added respondent. `costs` are beyond those of holding out."""
        table = []
        for arm in self.arms:
            rows = self.compared(arm)
            figures = self._figures(rows)
            answered = rows.groupby("treated")["answered"].sum()
            table.append(
                {
                    "arm": arm,
                    **figures,
                    "answered": answered[True],
                    "answered_held_out": answered[False],
                    "response": 100 * answered[True] / figures["n"],
                    "response_held_out": 100 * answered[False] / figures["n_held_out"],
                    "added": figures["effect"] / 100 * figures["n"],
                    "cost": costs[arm],
                    "cost_per_added": _cost_per_added(costs[arm], figures["effect"]),
                    "cost_per_added_low": _cost_per_added(costs[arm], figures["conf_high"]),
                    "cost_per_added_high": _cost_per_added(costs[arm], figures["conf_low"]),
                }
            )
        return pd.DataFrame(table)

    def by_tier(self) -> pd.DataFrame:
        """Tabulate the effects in each third of the predicted risks. The table is empty if the risks are too alike."""
        risk = self.rows["risk"].to_numpy()
        if too_alike(risk):
            return pd.DataFrame()
        tier = np.searchsorted(np.quantile(risk, [1 / 3, 2 / 3]), risk)
        parts = ((arm, place, self.compared(arm, among=tier == place)) for arm in self.arms for place in range(3))
        return pd.DataFrame(
            {"arm": arm, "tier": TIERS[place], "mean_risk": rows["risk"].mean(), **self._figures(rows)}
            for arm, place, rows in parts
            if _is_enough(rows)
        )

    def by_group(self, groups: Groups) -> pd.DataFrame:
        """Tabulate the effects within `groups` of the panel's people. One with too few in the experiment has no row."""
        own = groups.positions[self.rows["person"].to_numpy()]
        parts = (
            (arm, label, self.compared(arm, among=own == place))
            for arm in self.arms
            for place, label in enumerate(groups.labels)
        )
        return pd.DataFrame(
            {"arm": arm, "group": label, **self._figures(rows)} for arm, label, rows in parts if _is_enough(rows)
        )

    def by_wave_later(self) -> pd.DataFrame:
        most = min(len(self.panel.waves) - 1 - self.rows["wave"].min(), _LATER_WAVES)
        parts = ((arm, later, self.compared(arm, later)) for arm in self.arms for later in range(1, most + 1))
        return pd.DataFrame(
            {"arm": arm, "waves_later": later, **self._figures(rows)} for arm, later, rows in parts if len(rows)
        )

    def by_experiment(self) -> pd.DataFrame:
        waves = self.rows["wave"].to_numpy()
        parts = ((arm, wave, self.compared(arm, among=waves == wave)) for arm in self.arms for wave in np.unique(waves))
        return pd.DataFrame(
            {"arm": arm, "wave": self.panel.waves[wave], **self._figures(rows)}
            for arm, wave, rows in parts
            if len(rows)
        )

    def balance(self, groupings: Sequence[tuple[str, Groups]]) -> tuple[pd.DataFrame, float]:
        """Each arm against the held out on the predicted risk and on each group's share, and the joint test's p-value.

        Means are in per cent, with the blocks mixed alike in every arm.
        """
        people = self.rows["person"].to_numpy()
        columns = {("predicted risk", ""): self.rows["risk"].to_numpy()}
        for label, groups in groupings:
            sizes = np.bincount(groups.positions[people], minlength=len(groups.labels))
            for place in np.flatnonzero(sizes >= SMALLEST_GROUP):
                columns[label, groups.labels[place]] = (groups.positions[people] == place) * 1.0
        columns = {key: values for key, values in columns.items() if np.ptp(values) > 1e-9}
        if not columns:
            return pd.DataFrame(), np.nan
        trial = whole_trial(self.rows, self.held_out)
        balance = trial.balance(np.column_stack(list(columns.values())))
        table = pd.DataFrame(
            {
                "variable": variable,
                "group": group,
                "arm": arm,
                "mean": 100 * balance.means[number + 1, place],
                "mean_held_out": 100 * balance.means[0, place],
                "std_difference": balance.differences[number, place],
                "p_value": balance.p_values[place],
            }
            for place, (variable, group) in enumerate(columns)
            for number, arm in enumerate(self.arms)
        )
        return table, balance.joint_p_value

    def on_r_indicator(self, populations: Mapping[int, Population], household: Ints) -> pd.DataFrame:
        """The whole panel's R-indicator had all who were compared got the arm, against had they all been held out.

        Several experiments give the mean over their waves.
        """
        critical = float(critical_value(self.level))
        # A household is in the cluster of its members in the experiment, or else is one of its own.
        cluster_of_household = self.rows["cluster"].max() + 1 + np.arange(household.max() + 1)
        cluster_of_household[household[self.rows["person"]]] = self.rows["cluster"]
        cluster = np.unique(cluster_of_household[household], return_inverse=True)[1]
        table = []
        for arm in self.arms:
            by_wave = []
            influence = np.zeros(len(self.panel.ids))
            compared = self.compared(arm)
            for wave in compared["wave"].unique().tolist():
                rows = compared[compared["wave"] == wave]
                population = populations[wave]
                with_arm, without = self._spreads(population, rows, wave, cluster)
                by_wave.append([r_indicator(each.variance - each.bias) for each in (with_arm, without)])
                influence[population.people] += _on_indicator(with_arm) - _on_indicator(without)
            r_with_arm, r_without = np.mean(by_wave, axis=0)
            error = np.linalg.norm(np.bincount(cluster, influence)) / len(by_wave)
            change = r_with_arm - r_without
            table.append(
                {
                    "arm": arm,
                    "r_held_out": r_without,
                    "r_arm": r_with_arm,
                    "effect": change,
                    "conf_low": change - critical * error,
                    "conf_high": change + critical * error,
                }
            )
        return pd.DataFrame(table)

    def _spreads(
        self, population: Population, rows: pd.DataFrame, wave: int, cluster: Ints
    ) -> Iterator[PropensitySpread]:
        """Fit the propensities with the arm and then without it.

        Each time, one side of the trial stands for all in its strata.
        """
        assigned = self.rows[self.rows["stratum"].isin(rows["stratum"])]
        stratum_size = assigned.groupby("stratum").size()
        for own in (rows[rows["treated"]], rows[~rows["treated"]]):
            factor = np.ones(len(self.panel.ids))
            factor[assigned["person"]] = 0
            factor[own["person"]] = own["stratum"].map(stratum_size / own.groupby("stratum").size())
            people = population.people
            answered = self.panel.answered[people, wave] * 1.0
            yield propensity_spread(population.dummies, answered, population.weights * factor[people], cluster[people])

    def _figures(self, rows: pd.DataFrame) -> dict[str, Any]:
        """The effect in points of response, and the numbers compared."""
        comparison = trial_of(rows).compare(rows["answered"].to_numpy(), rows["risk"].to_numpy())
        low, high = np.clip(comparison.interval(self.level), -1, 1)[:, 0]
        return {
            "effect": 100 * comparison.estimates[0],
            "conf_low": 100 * low,
            "conf_high": 100 * high,
            "std_error": 100 * comparison.std_errors[0],
            "p_value": comparison.p_values[0],
            "n": int(rows["treated"].sum()),
            "n_held_out": int((~rows["treated"]).sum()),
        }


def _is_enough(rows: pd.DataFrame) -> bool:
    return len(rows) >= FEWEST_TO_ESTIMATE and trial_of(rows).smallest_arm > 1


def _on_indicator(spread: PropensitySpread) -> Floats:
    """Each person's influence on R = 1 − 2 √V, from their influence on V.

    R is adjusted for the bias b, which makes its slope that at V − b. But noise also swells the influences, by as
    much as b / 2 does. To first order, the slope at V − b / 2 allows for both.
    """
    variance = spread.variance - min(spread.bias, spread.variance) / 2
    return np.asarray(-spread.influence / max(np.sqrt(variance), 1e-9))


def too_alike(risk: Floats) -> bool:
    """Whether most share one risk, as before a panel's first miss."""
    return bool(np.unique(risk, return_counts=True)[1].max() > len(risk) / 2)


def baseline_risk(population: Population, rows: pd.DataFrame, missed: Mask, held_out: str, seed: int) -> Floats:
    """For one wave's `rows`: the risk if held out, from a ridge logit on the arms and the baseline variables.

    Each person's slopes come from the other folds, so that no outcome helps to predict itself.
    """
    dummies = np.zeros((len(population.people), population.dummies.shape[1] - 1))
    dummies[population.people] = population.dummies[:, 1:]
    dummies = dummies[rows["person"]] - dummies[rows["person"]].mean(axis=0)
    design = np.hstack([dummies, pd.get_dummies(rows["arm"]).to_numpy(dtype=float)])
    slopes = dummies.shape[1]
    prior = Prior.ridge(np.where(np.arange(design.shape[1]) < slopes, 0.3**-2, 5.0**-2))
    fold = np.random.default_rng(seed).integers(_FOLDS, size=rows["cluster"].max() + 1)[rows["cluster"]]
    rate = (missed[rows["arm"] == held_out].sum() + 0.5) / ((rows["arm"] == held_out).sum() + 1)
    log_odds = np.full(len(rows), logit(rate))
    for own in (fold == each for each in range(_FOLDS)):
        fit = fit_logit(design, missed * 1.0, ~own * 1.0, prior=prior, tolerance=1e-3)
        log_odds[own] += dummies[own] @ fit.coefficients[:slopes]
    return np.asarray(expit(log_odds))


def treated_arms(rows: pd.DataFrame, held_out: str) -> list[str]:
    """The arms but the held out, the cheapest first."""
    costs = rows.groupby("arm")["cost"].mean().fillna(0).drop(held_out)
    return sorted(costs.index, key=lambda arm: (costs[arm], natural_order(arm)))


def could_answer(panel: Panel, rows: pd.DataFrame, later: int = 0) -> Mask:
    """Mark who counts at the wave `later`.

    A later invitation may itself be an effect, so then only the design excuses.
    """
    excused = [Status.INELIGIBLE, Status.OUT_BY_DESIGN, *([] if later else [Status.NOT_INVITED])]
    return ~np.isin(panel.status[rows["person"].to_numpy(), rows["wave"].to_numpy() + later], excused)


def whole_trial(rows: pd.DataFrame, held_out: str) -> Trial:
    """All arms, numbered in the order of `treated_arms`."""
    arm = pd.Index([held_out, *treated_arms(rows, held_out)]).get_indexer(pd.Index(rows["arm"]))
    return Trial.of(arm, rows["stratum"].to_numpy(), rows["cluster"].to_numpy())


def trial_of(rows: pd.DataFrame) -> Trial:
    """The rows that `Experiments.compared` gives, as a trial of two arms."""
    return Trial.of(*(rows[name].to_numpy() for name in ("treated", "stratum", "cluster")))


def _cost_per_added(cost: float, points: float) -> float:
    """Give the cost of one added respondent, or NaN if the arm adds nobody."""
    return 100 * cost / points if points > 0 else np.nan
