"""Files and a recipe in, a Panel out: each person's status at each wave, dates, and covariates."""

from pybridge.panels.building import build_panel
from pybridge.panels.cohorts import Cohort
from pybridge.panels.finding.trying import LayoutError, TriedReading
from pybridge.panels.grids import Measure
from pybridge.panels.loading import load_panel
from pybridge.panels.nonresponse import Nonresponse
from pybridge.panels.panel import Panel
from pybridge.panels.recipe import Recipe
from pybridge.panels.status import Status

__all__ = [
    "Cohort",
    "LayoutError",
    "Measure",
    "Nonresponse",
    "Panel",
    "Recipe",
    "Status",
    "TriedReading",
    "build_panel",
    "load_panel",
]
