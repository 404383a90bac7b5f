"""The R-indicator and its partials, after Schouten, Cobben and Bethlehem, and Shlomo, Skinner and Schouten."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints, Mask
from pybridge.declarations.weights import AdjustmentOptions
from pybridge.errors import InputError, listing, spell
from pybridge.features.groups import FEWEST_TO_ESTIMATE, groups_of_measure
from pybridge.features.known import answered_on_joining, known_only_from_answers, on_joining
from pybridge.features.named import background, named
from pybridge.numerics.distributions import critical_value
from pybridge.numerics.groups import crossed
from pybridge.numerics.regression import expit, fit_logit
from pybridge.numerics.sampling import Sampling
from pybridge.panels import Panel
from pybridge.progress import Progress
from pybridge.weighting.candidates import as_auxiliaries, candidates
from pybridge.weighting.design import cluster_numbers, true_design_weights, unit_numbers
from pybridge.weighting.predictors import Occasions

_WELL_FILLED = 0.9
_OPTION = "representativeness.variables"


@dataclass(frozen=True, eq=False)
class BaselineCategories:
    """One fixed set of baseline variables, as categories, for everybody in a panel."""

    labels: list[str]
    #: Each variable's categories.
    names: list[list[str]]
    #: Person × variable: the position of the category.
    codes: Ints
    #: Those who missed their first wave, if a variable is known only from answers. Their category "unknown" would
    #: predict response by construction.
    undescribed: Mask

    @classmethod
    def of(cls, panel: Panel, names: Sequence[str]) -> "BaselineCategories":
        measures = list((named(panel, names) or background(panel)).values())
        if not measures:
            raise InputError(
                f"No column of {panel.name} looks like age, sex or education. Name the baseline variables with "
                f"{spell(_OPTION)}.",
                option=_OPTION,
            )
        values = [on_joining(panel, measure.grid) for measure in measures]
        known = ~np.isnan(np.column_stack(values))
        empty = [measure.label for measure, filled in zip(measures, known.any(axis=0), strict=True) if not filled]
        if empty and (names or not known.any()):
            raise InputError(f"{listing(empty)} is empty in everybody's first wave. Name variables known by then.")

        answered = answered_on_joining(panel)
        from_answers = [known_only_from_answers(column, answered) for column in known.T]
        undescribed = ~answered & ~known[:, from_answers].all(axis=1)
        groups = [groups_of_measure(*pair).with_unknown() for pair in zip(measures, values, strict=True)]
        codes = np.column_stack([each.positions for each in groups])
        return cls([measure.label for measure in measures], [each.labels for each in groups], codes, undescribed)

    def dummies(self, people: Mask) -> Floats:
        """Give an intercept, and a dummy for each category but a variable's first."""
        codes = self.codes[people]
        blocks = [codes[:, [place]] == np.arange(1, len(names)) for place, names in enumerate(self.names)]
        return np.hstack([np.ones((len(codes), 1)), *blocks])


def baseline_columns(panel: Panel) -> Iterator[str]:
    """Find, in the files' order, the columns that nearly everybody had on joining and that give no outcome away."""
    occasions = Occasions.of(panel)
    answered = answered_on_joining(panel)
    for predictor in as_auxiliaries(candidates(panel, AdjustmentOptions(), {}, []), occasions):
        known = np.isfinite(predictor.numbers_at(occasions.joining[answered]))
        if known.mean() > _WELL_FILLED:
            yield predictor.name


@dataclass(frozen=True, eq=False)
class PropensitySpread:
    """How much response propensities vary."""

    #: Each person's response propensity ρ.
    propensity: Floats
    #: The mean propensity ρ̄.
    rate: float
    #: S² = Σ a(ρ − ρ̄)² / (N − 1), with design weights a that add up to N.
    variance: float
    #: What noise in the coefficients adds to it, even if everybody's propensity is the same.
    bias: float
    #: (people,) Each person's part in the error of the variance.
    influence: Floats
    #: The standard error of the variance.
    std_error: float


def propensity_spread(x: Floats, responded: Floats, weights: Floats, clusters: Ints) -> PropensitySpread:
    """Fit a weighted logit of `responded` (1 or 0) on x (people, columns), which holds an intercept."""
    weights = weights / weights[weights > 0].mean()  # so that their unit does not matter
    total = weights.sum()
    rate = float(np.average(responded, weights=weights))
    if not np.ptp(responded[weights > 0]):
        return PropensitySpread(np.full(len(weights), rate), rate, 0, 0, np.zeros(len(weights)), 0)
    fit = fit_logit(x, responded, weights)
    propensity = expit(fit.index)
    deviation = propensity - rate
    variance = weights @ deviation**2 / (total - 1)

    # Each person's influence on the coefficients, and the slopes of their deviation in the coefficients.
    on_coefficients = fit.instruments(np.eye(x.shape[1])) * (weights * fit.residuals)[:, None]
    slopes = x * (propensity * (1 - propensity))[:, None]
    slopes -= weights @ slopes / total
    by_cluster = Sampling(weights, clusters).totals(on_coefficients)
    # Σ a·g'Vg / N, with g the slopes and V the coefficients' covariance.
    bias = np.sum((slopes.T * weights @ slopes) * (by_cluster.T @ by_cluster)) / total
    influence = (weights * (deviation**2 - variance) + on_coefficients @ (2 * (weights * deviation) @ slopes)) / total
    std_error = np.linalg.norm(np.bincount(clusters, influence))
    return PropensitySpread(propensity, rate, float(variance), float(bias), influence, float(std_error))


def r_indicator(variance: float) -> float:
    """R = 1 − 2S."""
    return float(max(1 - 2 * np.sqrt(max(variance, 0)), 0))


def indicators(
    panel: Panel, profile: BaselineCategories, level: float, progress: Progress
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give the R-indicator by wave, and the partial indicators by wave, variable and category."""
    design_weights = true_design_weights(panel)
    if design_weights is None:
        design_weights = np.ones(len(panel.ids))
    overall = []
    partial = []
    for wave, name in enumerate(panel.waves):
        progress(wave, len(panel.waves))
        people = panel.eligible[:, wave] & ~profile.undescribed & (design_weights > 0)
        responded = panel.answered[people, wave] * 1.0
        if not responded.any():
            continue
        weights = design_weights[people]
        spread = propensity_spread(profile.dummies(people), responded, weights, _clusters(panel, people))
        overall.append({"wave": name, "n": len(weights)} | _figures(spread, level))
        partial += [{"wave": name} | row for row in _partials(profile, people, spread.propensity, weights)]
    if not overall:
        raise InputError("Nobody of positive design weight answered any wave. Check the statuses and the weight.")
    return pd.DataFrame(overall), pd.DataFrame(partial)


def _clusters(panel: Panel, people: Mask) -> Ints:
    clusters = cluster_numbers(panel, people)
    if clusters is None:
        return np.arange(people.sum())
    if panel.cluster is not None and panel.strata is not None:  # archives number the units anew in each stratum
        return crossed(unit_numbers(panel, panel.strata, people), clusters)
    return clusters


def _figures(spread: PropensitySpread, level: float) -> dict[str, float]:
    margin = float(critical_value(level)) * spread.std_error
    adjusted = spread.variance - spread.bias
    return {
        "mean_propensity": spread.rate,
        "r_indicator": r_indicator(spread.variance),
        "r_adjusted": r_indicator(adjusted),
        "r_low": r_indicator(max(adjusted, 0) + margin),
        "r_high": r_indicator(adjusted - margin),
        "cv": float(np.sqrt(spread.variance) / spread.rate),
    }


def _partials(
    profile: BaselineCategories, people: Mask, propensity: Floats, weights: Floats
) -> Iterator[dict[str, Any]]:
    """Yield the partial indicators.

    A row with no category is the whole variable's, and negative is under-represented.
    """
    codes = profile.codes[people]
    shares = weights / weights.sum()
    # Where everybody answered, rounding noise would be drawn as bars.
    deviation = np.round(propensity - shares @ propensity, 12)
    for place, (label, names) in enumerate(zip(profile.labels, profile.names, strict=True)):
        category = codes[:, place]
        # P_u(k) = √(N_k / N)·(ρ̄_k − ρ̄)
        size = np.bincount(category, shares)
        unconditional = np.bincount(category, shares * deviation) / np.sqrt(np.where(size > 0, size, 1))
        # P_c(k) = √(Σ_k a(ρ − ρ̄_cell)² / N), where the cells cross all the other variables.
        cell = crossed(np.zeros(len(codes), dtype=int), *np.delete(codes, place, axis=1).T)
        cell_means = np.bincount(cell, shares * deviation) / np.bincount(cell, shares)
        conditional = np.sqrt(np.bincount(category, shares * (deviation - cell_means[cell]) ** 2))
        yield {
            "variable": label,
            "category": "",
            "unconditional": np.linalg.norm(unconditional),
            "conditional": np.linalg.norm(conditional),
        }
        for code in np.flatnonzero(np.bincount(category) >= FEWEST_TO_ESTIMATE):
            yield {
                "variable": label,
                "category": names[code],
                "unconditional": unconditional[code],
                "conditional": conditional[code],
            }
