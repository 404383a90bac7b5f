"""What a forecast assumes of a panel before it has seen its waves.

`python -m benchmarks.forecast_priors` estimates these from public panels, and tests them on panels that it leaves out.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

#: Each trait's mean and standard deviation between panels, in log-odds of a miss.
_TRAITS = {
    "answered last": (-1.4, 1.0),
    "missed last": (0.2, 1.0),
    "log of answers in a row": (-0.45, 0.3),
    "log of misses in a row": (1.6, 0.4),
    "recent misses before an answer": (0.45, 0.2),
    "further recent answers before a miss": (-0.3, 0.2),
}


@dataclass(frozen=True)
class Priors:
    traits: Mapping[str, tuple[float, float]] = field(default_factory=lambda: _TRAITS)
    #: Standard deviations in log-odds: of a state's own deviation, of one wave's shock, and of a level's drift a wave.
    state_sd: float = 0.12
    shock_sd: float = 0.15
    drift_sd: float = 0.08
    #: The standard deviation of the share of the count that a wave loses for good, whatever the level of response.
    loss_sd: float = 0.02
    #: The weight of the trend against the chain, until their errors on the panel say otherwise.
    trend_weight: float = 0.4
    #: For how many waves of the panel's own errors the model's spread counts.
    prior_waves: float = 5
    #: Each new wave leaves this share of the weight of earlier errors.
    memory: float = 0.8
