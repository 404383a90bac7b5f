"""Files and a recipe in, a Panel out: each person's status at each wave, dates, and covariates."""

from pybridge.panels.loading import build_panel, load_panel
from pybridge.panels.panel import Panel
from pybridge.panels.recipe import Recipe
from pybridge.panels.status import Status

__all__ = ["Panel", "Recipe", "Status", "build_panel", "load_panel"]
