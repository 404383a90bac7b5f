"""What a forecast assumes of a panel before it has seen its waves.

`python -m benchmarks.forecast_priors` estimates these from public panels, and tests them on panels that it leaves out.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

#: Each trait's mean and standard deviation between panels, in log-odds of a miss.
_TRAITS = {
    "answered last": (-1.32, 0.61),
    "missed last": (0.74, 0.74),
    "log of answers in a row": (-0.55, 0.35),
    "log of misses in a row": (1.86, 1.42),
    "recent misses before an answer": (0.45, 0.48),
    "further recent answers before a miss": (-0.33, 0.48),
}


@dataclass(frozen=True)
class Priors:
    traits: Mapping[str, tuple[float, float]] = field(default_factory=lambda: _TRAITS)
    #: Standard deviations in log-odds: of a state's own deviation, of one wave's shock, and of a level's drift a wave.
    state_sd: float = 0.107
    shock_sd: float = 0.129
    drift_sd: float = 0.087
    #: The standard deviation of the share of the count that a wave loses for good, whatever the level of response.
    loss_sd: float = 0.013
    #: The weight of the trend against the chain, until their errors on the panel say otherwise.
    trend_weight: float = 0.34
    #: For how many waves of the panel's own errors the model's spread counts.
    prior_waves: float = 4.794
    #: Each new wave leaves this share of the weight of earlier errors.
    memory: float = 0.742
