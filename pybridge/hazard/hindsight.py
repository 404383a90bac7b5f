"""The panel's columns are screened before the sample is made."""

from pybridge.effects.analysis import Estimates
from pybridge.hazard.sample import Sample
from pybridge.progress import Progress


def estimate_without_hindsight(sample: Sample, progress: Progress) -> tuple[Sample, Estimates]:
    return sample, sample.estimate(progress)
