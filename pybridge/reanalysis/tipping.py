"""How different those who are missing would have to be to overturn a finding."""

import numpy as np
import pandas as pd

from pybridge.arrays import Floats
from pybridge.reanalysis.model import UserModel
from pybridge.reanalysis.reweighting import Reweighting
from pybridge.reanalysis.sample import ModelSample


def tipping_points(
    model: UserModel, sample: ModelSample, reweighting: Reweighting, first_wave: pd.DataFrame, threshold: float
) -> pd.DataFrame:
    """Tabulate for each term how far the leavers would have to differ from the stayers.

    If the missing hold the share s of the information on a coefficient,

        everybody's coefficient = (1 − s) × the stayers' + s × the leavers',

    exactly in a linear model with one term, and otherwise to first order. Solving that for the gap, the leavers'
    coefficient less the stayers', gives the gap that the weights assume, and the one that would move the estimate or
    the nearer end of its interval to the threshold. `threshold` is NaN if there is none.
    """
    table = reweighting.table
    share = _missing_share(model, sample, reweighting)
    stayers, weighted = table["unweighted"].to_numpy(), table["estimate"].to_numpy()
    nearer_end = np.where(weighted > threshold, table["conf_low"], table["conf_high"])

    def gap_for(everybody: Floats | float) -> Floats:
        return np.asarray((everybody - stayers) / np.where(share > 1e-6, share, np.nan))

    earlier = first_wave.set_index("term").reindex(table["term"])
    columns = {
        "term": table["term"],
        "missing_share": share,
        "stayers": stayers,
        "leavers_needed": stayers + gap_for(threshold),
        "gap_needed": gap_for(threshold),
        "gap_needed_for_interval": gap_for(weighted + threshold - nearer_end),
        "gap_assumed": gap_for(weighted),
        "first_wave_gap": earlier["gap"].to_numpy(dtype=float),
        "first_wave_gap_std_error": earlier["gap_std_error"].to_numpy(dtype=float),
    }
    return pd.DataFrame(columns)


def _missing_share(model: UserModel, sample: ModelSample, reweighting: Reweighting) -> Floats:
    """For each term, the share of its information that the complete cases carry on behalf of others.

    The leavers' regressors need not be known for this: the weights say which stayers are like them.
    """
    fit = reweighting.weighted
    own = sample.weights[fit.rows.people]
    eligible = sample.weights @ model.population
    stood_for = np.zeros(len(own))
    for wave in np.unique(fit.rows.waves):
        rows = fit.rows.waves == wave
        # Newcomers give no row within persons yet, and are not missing.
        without_row = sample.weights @ model.weighted[:, wave] - own[rows].sum()
        stood_for[rows] = fit.weights[rows] * (eligible[wave] - without_row) / fit.weights[rows].sum()
    information = fit.instruments**2 * fit.curvature[:, None]
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(np.maximum(1 - own @ information / (stood_for @ information), 0))
