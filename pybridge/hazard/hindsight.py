"""Controls that were made from later waves, such as the number of waves that someone ever answered."""

from collections.abc import Callable
from dataclasses import replace

from pybridge.effects.analysis import Estimates
from pybridge.errors import listing, spell
from pybridge.hazard.sample import Sample
from pybridge.hazard.series import is_worked_out, series_of
from pybridge.prediction.leaks import LeakTest


def estimate_without_hindsight(sample: Sample, progress: Callable[[int, int], None]) -> tuple[Sample, Estimates]:
    """Estimate, and start again without any chosen control whose values show that it knows the future.

    Such a column predicts the outcome too well to be passed over, so only the chosen ones need the test.
    """
    estimates = sample.estimate(progress)
    if sample.risk_set is None:
        return sample, estimates
    panel = sample.risk_set.panel
    last = int(sample.risk_set.waves.max()) + 1
    test = LeakTest(panel.up_to(last))

    def knows_future(series: str) -> bool:
        measure = series_of(panel, series)
        return not is_worked_out(panel, series) and test.knows_future(replace(measure, grid=measure.grid[:, :last]))

    found: list[str] = []
    tested: set[str] = set()
    while True:
        chosen = {name for model in estimates.models for name in model.variables}.difference(sample.named_controls)
        untested = {sample.lookups[name].series for name in chosen & sample.lookups.keys()} - tested
        tested |= untested
        leaking = set(filter(knows_future, untested))
        if not leaking:
            break
        names = [name for name, lookup in sample.lookups.items() if lookup.series in leaking]
        found += names
        sample = replace(sample, options=sample.options.but(exclude=[*sample.options.exclude, *names]))
        estimates = sample.estimate(progress)
    if found:
        note = (
            f"Not used as controls, since their values make later response certain: {listing(found)}. If one was known "
            f"in time, name it under {spell('effects.keep')}."
        )
        sample = replace(sample, notes=(*sample.notes, note))
    return sample, estimates
