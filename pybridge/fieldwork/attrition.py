"""Attrition weights: cross-fitted inverse propensities onto design weights, trimmed, then calibrated."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints, Mask
from pybridge.effects.design import Controls, Design
from pybridge.effects.matrix import build_matrix
from pybridge.effects.options import EffectsOptions
from pybridge.effects.regression import expit
from pybridge.effects.sampling import Sampling
from pybridge.effects.screening import distinct_columns
from pybridge.effects.selection import select_for_outcome, select_for_targets
from pybridge.errors import InputError, listing
from pybridge.fieldwork import baseline
from pybridge.fieldwork.balancing import tilt
from pybridge.fieldwork.options import WeightOptions
from pybridge.panels import Panel, Status
from pybridge.panels.grids import Measure
from pybridge.panels.status import answered
from pybridge.prediction.bayes import posterior
from pybridge.prediction.metrics import SMALLEST_GROUP

#: Calibration holds back as if this many more respondents spoke against it, which spares tiny categories.
_SLACK = 2
#: And it leaves about this share of the gap in a predictor that neither lasso chose.
_UNCHOSEN_SLACK = 0.1


@dataclass(frozen=True, eq=False)
class _Step:
    """One response model: `design.outcome` among the people `at_risk`."""

    design: Design
    at_risk: Mask
    fold: Ints


class Adjustment:
    """Everything is among `people`: the eligible sample, which the respondents are weighted to stand for."""

    def __init__(self, panel: Panel, options: WeightOptions) -> None:
        self._panel, self._options = panel, options
        self.wave = len(panel.waves) - 1 if options.wave is None else panel.position(options.wave)
        first = self.wave if options.since is None else panel.position(options.since)
        if first > self.wave:
            raise InputError(f"Wave {options.since} comes after wave {panel.waves[self.wave]}. Swap since and wave.")
        self.people = baseline.eligible(panel, first) & baseline.eligible(panel, self.wave)
        self.design_weights = baseline.design_weights(panel, self.people)[self.people]
        default = {**panel.demographics, **panel.covariates, **panel.paradata}
        self._keys = {name: panel.measure(name) for name in options.key_variables} or dict(panel.demographics)
        self._predictors = baseline.measures(panel, options.predictors, default, "attrition weights")
        self._random = np.random.default_rng(options.seed)
        self._cluster, self._strata = (
            self._numbered(options.cluster, panel.household),
            self._numbered(options.strata, None),
        )

        self._joining = self._controls(None)
        self.respondents = np.ones(self.people.sum(), dtype=bool)
        self._steps = []
        for wave in range(first, self.wave + 1):
            status = panel.status[self.people, wave]
            at_risk = self.respondents & (status != Status.NOT_INVITED)
            self.respondents = self.respondents & (answered(status) | ~at_risk)
            if (at_risk & ~self.respondents).any():  # within a run, everyone at risk answered the wave before
                design = self._design(self._joining if wave == first else self._controls(wave - 1), answered(status))
                folds = Sampling(design.sampling.weights, self._cluster).split(
                    options.folds, design.outcome, self._random
                )
                self._steps.append(_Step(design, at_risk, folds))
        if self.respondents.sum() < SMALLEST_GROUP:
            raise InputError(
                f"Only {self.respondents.sum()} people answered, too few to weight. "
                "Choose another wave or a shorter run."
            )

    def weights(self, base: Floats) -> tuple[Floats, list[str]]:
        """The whole adjustment from some design weights, and the predictors it chose. Nonrespondents get 0."""
        scaled, kept = base / base[base > 0].mean(), self.respondents & (base > 0)
        factor = np.ones(len(base))
        for step in self._steps:
            factor /= self._propensities(step, scaled)
        weights = base[kept] * np.minimum(factor, self._options.trim * np.median(factor[kept]))[kept]

        design = self._design(self._joining, self.respondents)
        for_response = select_for_outcome(design, scaled)[0] if self._steps else np.empty(0, dtype=int)
        matrix = self._joining.matrix
        names = list(
            dict.fromkeys(
                matrix.candidates[column].variable
                for column in np.union1d(for_response, self._for_keys(design, scaled))
            )
        )
        if self._steps and len(matrix):
            x, unchosen = (
                matrix.take(range(len(matrix))),
                np.array([item.variable not in names for item in matrix.candidates]),
            )
            weights = tilt(
                weights,
                x[kept],
                base @ x / base.sum(),
                _SLACK / kept.sum() + _UNCHOSEN_SLACK * unchosen * x.var(axis=0),
            )
        result = np.zeros(len(base))
        result[kept] = self._raked(weights * base.sum() / weights.sum(), kept)
        return result, names

    def replicates(self) -> Iterator[Floats]:
        """Rao and Wu's bootstrap: in each stratum, draw one cluster fewer than it has, and repeat the adjustment."""
        cluster = np.arange(len(self.design_weights)) if self._cluster is None else self._cluster
        strata = np.zeros(len(cluster), dtype=int) if self._strata is None else self._strata
        units, pairs = pd.factorize(strata * (cluster.max() + 1) + cluster, sort=True)
        groups = [np.flatnonzero(pairs // (cluster.max() + 1) == stratum) for stratum in np.unique(strata)]
        for _ in range(self._options.replicates):
            factors = np.ones(len(pairs))
            for members in (group for group in groups if len(group) > 1):
                size = len(members)
                factors[members] = (
                    np.bincount(self._random.integers(0, size, size - 1), minlength=size) * size / (size - 1)
                )
            yield self.weights(self.design_weights * factors[units])[0]

    def balance(self, weights: Floats, chosen: list[str]) -> pd.DataFrame:
        """Each baseline mean among respondents, before and after, against the eligible sample's."""
        rows: list[dict[str, Any]] = []
        for name, found in (self._keys | self._predictors).items():
            values = baseline.on_joining(self._panel, found.grid)[self.people]
            for category, column in _as_numbers(found, values):
                known = np.isfinite(column)
                samples = [
                    each[known] for each in (self.design_weights, self.design_weights * self.respondents, weights)
                ]
                if (
                    known.sum() < SMALLEST_GROUP
                    or (category and column[known].sum() < SMALLEST_GROUP)
                    or not samples[2].any()
                ):
                    continue
                full, before, after = (np.average(column[known], weights=sample) for sample in samples)
                if spread := np.sqrt(np.average((column[known] - full) ** 2, weights=samples[0])):
                    figures = {
                        "eligible": full,
                        "before": before,
                        "after": after,
                        "gap_before": (before - full) / spread,
                        "gap_after": (after - full) / spread,
                    }
                    rows.append({"variable": found.label, "category": category, "chosen": name in chosen} | figures)
        return pd.DataFrame(
            rows, columns=["variable", "category", "chosen", "eligible", "before", "after", "gap_before", "gap_after"]
        )

    def _controls(self, wave: int | None) -> Controls:
        """The predictors as they stood on joining, or after a wave."""
        columns = [
            baseline.as_column(
                name,
                found,
                (baseline.on_joining(self._panel, found.grid) if wave is None else baseline.latest(found.grid, wave))[
                    self.people
                ],
            )
            for name, found in self._predictors.items()
        ]
        matrix = build_matrix(columns, slice(None), int(self.people.sum()))
        return Controls(
            columns, matrix, distinct_columns(matrix, np.arange(len(matrix))), np.empty(0, dtype=int), set(), {}
        )

    def _design(self, controls: Controls, responded: Mask) -> Design:
        options = EffectsOptions(outcome="responded", treatments=["none"])
        return Design(
            options,
            responded * 1.0,
            "responded",
            [],
            [],
            {},
            Sampling(np.ones(len(responded))),
            controls,
            np.flatnonzero(self.people),
            {},
        )

    def _for_keys(self, design: Design, weights: Floats) -> Ints:
        """The columns that predict the key variables, among the respondents, for whom those are known."""
        chosen = [np.empty(0, dtype=int)]
        for found in self._keys.values():
            targets = np.column_stack(
                [column for _, column in _as_numbers(found, baseline.latest(found.grid, self.wave)[self.people])]
            )
            known = self.respondents & np.isfinite(targets).all(axis=1)
            if np.count_nonzero(weights * known) >= SMALLEST_GROUP:
                chosen += select_for_targets(design, np.where(known[:, None], targets, 0), weights * known)
        return np.unique(np.concatenate(chosen))

    def _propensities(self, step: _Step, weights: Floats) -> Floats:
        """Each person's, from a model that was selected and fitted without them."""
        design, propensities = step.design, np.ones(len(weights))
        for_keys = self._for_keys(design, weights * step.at_risk)
        for number in range(self._options.folds):
            training = weights * step.at_risk * (step.fold != number)
            columns = np.union1d(select_for_outcome(design, training)[0], for_keys)
            x = np.column_stack([np.ones(len(weights)), design.controls.matrix.take(columns)])
            # A unit normal prior keeps a small category's propensity away from 0.
            beta, _ = posterior(x, design.outcome, training, np.zeros(x.shape[1]), np.diag([0.01] + [1] * len(columns)))
            held = step.at_risk & (step.fold == number)
            propensities[held] = expit(x[held] @ beta)
        return propensities

    def _raked(self, weights: Floats, kept: Mask) -> Floats:
        dummies, sums = [], []
        shares: list[float] = []
        for name, totals in self._options.totals.items():
            found = self._panel.measure(name)
            places, labels = baseline.categories(
                found, baseline.latest(found.grid, self.wave)[self.people][self.respondents]
            )
            wanted = {label.casefold(): total for label, total in totals.items()}
            drawn = places[kept[self.respondents]]  # a replicate may miss a small category
            sums.append(sum(wanted.values()))
            if "unknown" in labels and "unknown" not in wanted:  # no census counts them, so they keep their share
                share = np.average(drawn == labels.index("unknown"), weights=weights)
                wanted["unknown"] = sums[-1] * share / (1 - share)
            if wanted.keys() != {label.casefold() for label in labels}:
                raise InputError(
                    f"The totals for {name} must name exactly its categories among respondents: {listing(labels, 20)}."
                )
            targets = np.array([wanted[labels[place].casefold()] for place in np.unique(drawn)])
            dummies.append(drawn[:, None] == np.unique(drawn))
            shares.extend(targets / targets.sum())
        if not dummies:
            return weights
        x = np.hstack(dummies) * 1.0
        raked = tilt(weights, x, np.array(shares), np.full(len(shares), 1e-10))
        if not np.allclose(sums, sums[0], rtol=0.01) or not np.allclose(raked @ x / raked.sum(), shares, atol=1e-6):
            raise InputError(
                "The totals contradict each other or the sample. Check that each variable's add up to the same number."
            )
        return np.asarray(raked * sums[0] / raked.sum())

    def _numbered(self, name: str | None, default: Floats | None) -> Ints | None:
        """Each person's group on joining; a person without one is a group of their own."""
        grid = self._panel.measure(name).grid if name else default
        if grid is None:
            return None
        groups = pd.factorize(baseline.on_joining(self._panel, grid)[self.people], sort=True)[0]
        return np.where(groups < 0, groups.max() + np.cumsum(groups < 0), groups)


def _as_numbers(found: Measure, values: Floats) -> list[tuple[str, Floats]]:
    if not found.categories:
        return [("", values)]
    shown = list(enumerate(found.categories))[len(found.categories) == 2 :]
    return [(name, np.where(np.isnan(values), np.nan, values == place)) for place, name in shown]
