"""Who is at risk of the outcome, and at which waves."""

from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Ints
from pybridge.columns import show
from pybridge.declarations.effects import EffectsOptions
from pybridge.errors import NotEstimableError, listing, spell
from pybridge.hazard.outcomes import PanelOutcome, named_outcome
from pybridge.panels import Panel


@dataclass(frozen=True, eq=False)
class RiskSet:
    """A row is a person at a wave, followed to the next wave."""

    panel: Panel
    outcome: PanelOutcome
    #: For each row, positions in the panel's ids and waves.
    people: Ints
    waves: Ints
    #: False if the user asked for one wave.
    pooled: bool

    @property
    def tenure(self) -> Ints:
        """Each row's time in the panel: 1 at the wave of joining."""
        return np.asarray(self.waves - self.panel.joined[self.people] + 1)


def risk_set(panel: Panel, options: EffectsOptions) -> RiskSet:
    """Take everyone who is at risk at the wave, or in the range of waves, that the options name."""
    outcome = named_outcome(panel, options.outcome, options.misses)
    pooled = options.at_wave is None
    ends = {"from_wave": options.from_wave, "to_wave": options.to_wave} if pooled else {"at_wave": options.at_wave}
    positions = {key: panel.data.position(wave, spell(f"effects.{key}")) for key, wave in ends.items() if wave}
    first = positions.get("at_wave", positions.get("from_wave", 0))
    last = positions.get("at_wave", positions.get("to_wave", len(panel.waves) - 1))
    at_risk = outcome.at_risk
    people, waves = np.nonzero(at_risk[:, first : last + 1])
    if not len(people):
        possible = [show(panel.waves[wave]) for wave in np.flatnonzero(at_risk.any(axis=0))]
        where = f"after wave {show(panel.waves[first])}" if first == last else "in these waves"
        remedy = f"Choose among the waves {listing(possible, 12)}." if possible else "Choose another outcome."
        raise NotEstimableError(
            f"The outcome {outcome.name} is known for nobody {where}: it needs {outcome.among} and a later wave that "
            f"counts. {remedy}",
            option=f"effects.{next(iter(positions), 'outcome') if possible else 'outcome'}",
        )
    return RiskSet(panel, outcome, people, first + waves, pooled)
