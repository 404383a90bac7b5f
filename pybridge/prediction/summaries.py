"""A backtest's wave-by-wave figures, averaged so that models are compared on the same waves."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from pybridge.prediction.windows import OWN

_SERIES = ["target", "source", "rule", "learner"]
_MEANS = ["auroc", "auroc_respondents", "precision", "recall", "pr_auc", "brier"]


def by_learner(metrics: pd.DataFrame) -> pd.DataFrame:
    """Means over the waves that all of a series' learners could predict, for each learner's best setting.

    Choosing the setting in hindsight flatters the study's learners a little, and never `recommended`.
    """
    scored = metrics.dropna(subset="auroc")
    models = scored.groupby([*_SERIES[:3], "wave"], sort=False)["auroc"].transform("size")
    shared = scored[models == models.groupby([scored[key] for key in _SERIES[:3]]).transform("max")]
    groups = shared.groupby([*_SERIES, "setting"], sort=False)
    table = groups[_MEANS].mean().assign(waves=groups.size())
    if "vs_recommended" in shared:
        gap, error = groups["vs_recommended"].mean(), groups["vs_recommended"].sem().replace(0, np.nan)
        table = table.assign(vs_recommended=gap, p_vs_recommended=2 * stdtr(groups.size() - 1, -(gap / error).abs()))
    table = table.reset_index()
    return table.loc[table.groupby(_SERIES, sort=False)["auroc"].idxmax()].reset_index(drop=True)


def transfer(metrics: pd.DataFrame) -> pd.DataFrame:
    """Source × target: mean AUROC over waves and settings, and its gap to the target's own model on the same waves."""
    scored = metrics.dropna(subset="auroc")
    waves = scored.groupby([*_SERIES, "wave"], sort=False)["auroc"].mean().reset_index()
    own = waves.loc[waves["rule"] == OWN, ["target", "learner", "wave", "auroc"]].rename(columns={"auroc": "own"})
    crossed = waves[waves["rule"] != OWN].merge(own, how="left")
    groups = crossed.assign(vs_own=crossed["auroc"] - crossed["own"]).groupby(_SERIES, sort=False)
    return groups[["auroc", "vs_own"]].mean().assign(waves=groups.size()).reset_index()
