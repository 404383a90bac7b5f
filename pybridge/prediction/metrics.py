"""How good a wave's risks were. Equal risks are treated alike, so no figure depends on the order of the rows."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.features.groups import FEWEST_TO_ESTIMATE
from pybridge.numerics.distributions import critical_value

GRID = np.round(np.concatenate([np.arange(0, 0.2, 0.01), np.arange(0.2, 1.01, 0.04)]), 2)


@dataclass(frozen=True, eq=False)
class Ranking:
    """The distinct risks from the highest down, with how many missed and answered at each."""

    risks: Floats
    misses: Floats
    answers: Floats
    #: Each person's place among the distinct risks.
    places: Ints

    @classmethod
    def of(cls, risk: Floats, missed: Mask) -> "Ranking":
        distinct, places = np.unique(-risk, return_inverse=True)
        misses = np.bincount(places, missed)
        return cls(-distinct, misses, np.bincount(places) - misses, places)

    def among(self, rows: Mask, missed: Mask) -> "Ranking":
        places = self.places[rows]
        misses = np.bincount(places, missed[rows], len(self.risks))
        return Ranking(self.risks, misses, np.bincount(places, minlength=len(self.risks)) - misses, places)

    @property
    def has_both(self) -> bool:
        return bool(self.misses.any() and self.answers.any())

    @cached_property
    def _placements(self) -> tuple[Floats, Floats]:
        """At each risk: the share of answers ranked below it, and of misses ranked above it."""
        below = 1 - (np.cumsum(self.answers) - self.answers / 2) / self.answers.sum()
        return below, (np.cumsum(self.misses) - self.misses / 2) / self.misses.sum()

    @cached_property
    def auroc(self) -> float:
        return float(self.misses @ self._placements[0] / self.misses.sum()) if self.has_both else np.nan

    def influence(self, missed: Mask) -> Floats:
        """Each person's part in the AUROC's error, after DeLong; the squares add up to its variance."""
        below, above = self._placements
        sizes = np.where(missed, self.misses.sum(), self.answers.sum())
        deviations = np.where(missed, below[self.places], above[self.places]) - self.auroc
        return np.asarray(deviations / np.sqrt(sizes * np.maximum(sizes - 1, 1)))

    @property
    def average_precision(self) -> float:
        return float(self.misses @ (np.cumsum(self.misses) / np.cumsum(self.misses + self.answers)) / self.misses.sum())

    def gains(self, shares: Floats) -> Floats:
        """The share of all misses found among each share of highest risks; a tie at the cut counts in proportion."""
        return _curve(shares, self.misses + self.answers, self.misses)

    def roc(self, false_alarms: Floats) -> Floats:
        return _curve(false_alarms, self.answers, self.misses)


def _curve(at: Floats, along: Floats, up: Floats) -> Floats:
    return np.asarray(
        np.interp(at, np.cumsum(np.append(0, along)) / along.sum(), np.cumsum(np.append(0, up)) / up.sum())
    )


@dataclass(frozen=True, eq=False)
class WaveOutcome:
    """What the people invited to a wave did, against which any model's risks for them are scored."""

    missed: Mask
    answered_last: Mask
    #: The share of highest risks that precision and recall count as predicted to miss.
    top: float
    #: The recommended model's risks, with which every other model's are compared.
    recommended_risk: Floats | None = None

    @property
    def has_both(self) -> bool:
        return bool(self.missed.any() and not self.missed.all())

    @cached_property
    def _recommended(self) -> tuple[float, Floats]:
        """Its AUROC, and each person's influence on it."""
        assert self.recommended_risk is not None
        ranking = Ranking.of(self.recommended_risk, self.missed)
        return ranking.auroc, ranking.influence(self.missed)

    def metrics(self, risk: Floats) -> dict[str, float]:
        ranking = Ranking.of(risk, self.missed)
        influence = ranking.influence(self.missed)
        auroc_std_error = float(np.linalg.norm(influence))
        margin = float(critical_value(0.95)) * auroc_std_error
        recall = float(ranking.gains(np.array([self.top]))[0])
        figures = {
            "auroc": ranking.auroc,
            "precision": recall * float(self.missed.mean()) / self.top,
            "recall": recall,
            "auroc_low": max(ranking.auroc - margin, 0),
            "auroc_high": min(ranking.auroc + margin, 1),
            "auroc_std_error": auroc_std_error,
            "auroc_respondents": ranking.among(self.answered_last, self.missed).auroc,
            "pr_auc": ranking.average_precision,
            "brier": float(np.mean((risk - self.missed) ** 2)),
            "mean_risk": float(risk.mean()),
        }
        if self.recommended_risk is not None:
            # The paired test of DeLong, DeLong and Clarke-Pearson (1988).
            recommended_auroc, recommended_influence = self._recommended
            gap = ranking.auroc - recommended_auroc
            std_error = float(np.linalg.norm(influence - recommended_influence))
            figures["vs_recommended"] = gap
            figures["vs_recommended_std_error"] = std_error
            figures["p_vs_recommended"] = math.erfc(abs(gap) / std_error / math.sqrt(2)) if std_error else np.nan
        return figures

    def curves(self, risk: Floats) -> list[tuple[str, float, float]]:
        """List the points (curve, x, y) of the ROC, gains and calibration curves.

        Nobody's own risk can be read from them.
        """
        ranking = Ranking.of(risk, self.missed)
        points = [("roc", x, y) for x, y in zip(GRID.tolist(), ranking.roc(GRID).tolist(), strict=True)]
        points += [("gains", x, y) for x, y in zip(GRID.tolist(), ranking.gains(GRID).tolist(), strict=True)]
        tenths = np.searchsorted(np.unique(np.quantile(risk, np.linspace(0.1, 0.9, 9))), risk)
        groups = zip(np.bincount(tenths), np.bincount(tenths, risk), np.bincount(tenths, self.missed), strict=True)
        return points + [
            ("calibration", float(risks / people), float(misses / people))
            for people, risks, misses in groups
            if people >= FEWEST_TO_ESTIMATE
        ]
