"""A table of effects on the scale that the user chose."""

from typing import get_args

import pandas as pd

from pybridge.declarations.effects import Scale
from pybridge.effects.analysis import Estimates
from pybridge.errors import InputError
from pybridge.numerics.distributions import two_sided_p

POINTWISE = ["estimate", "conf_low", "conf_high"]
_SOURCES = {
    "log-odds": POINTWISE,
    "odds-ratio": ["odds_ratio", "odds_low", "odds_high"],
    "points": ["ame", "ame_low", "ame_high"],
}


def scales_of(estimates: Estimates) -> list[Scale]:
    """List the scales on which these effects can be shown. A linear model's own scale goes by "log-odds"."""
    return [scale for scale in get_args(Scale) if _SOURCES[scale][0] in estimates.table]


def require_scale(estimates: Estimates, scale: Scale) -> Scale:
    if scale not in (offered := scales_of(estimates)):
        raise InputError(
            f"This model has no scale '{scale}'. Choose {' or '.join(offered)}.",
            option="effects.scale",
            value=offered[0],
        )
    return scale


def interval_on(table: pd.DataFrame, scale: Scale) -> dict[str, pd.Series]:
    """Pick the columns that hold the estimate and its interval on the scale."""
    return {name: table[source] for name, source in zip(POINTWISE, _SOURCES[scale], strict=True)}


def on_scale(table: pd.DataFrame, scale: Scale) -> pd.DataFrame:
    """Put the table's estimate, interval, standard error and p-value on the scale.

    An odds ratio has no standard error of its own, since its interval is not symmetric.
    """
    shown = table.assign(**interval_on(table, scale))
    if scale == "points":
        p_values = two_sided_p((table["ame"] / table["ame_std_error"]).to_numpy(), table["df"].to_numpy())
        return shown.assign(std_error=table["ame_std_error"], p_value=p_values)
    return shown.drop(columns="std_error") if scale == "odds-ratio" else shown


def scale_title(estimates: Estimates, scale: Scale) -> str:
    if not estimates.design.logit:
        return "Effect on the outcome"
    titles = {"log-odds": "Effect on the log-odds", "odds-ratio": "Odds ratio", "points": "Effect in percentage points"}
    return titles[scale]
