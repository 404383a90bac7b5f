"""Each analysis, declared once: its name, its options, and where its function and result are.

The Python function, the command, the R function, the study's table, the explorer's form and the manual's reference all
follow from that. Nothing here imports a numerical library, so that the command line's help is instant.
"""

import pkgutil
from importlib import import_module

from pybridge.declarations.analysis import Analysis, Option, Question, options_of
from pybridge.declarations.panel import PanelOptions
from pybridge.declarations.reading import Reading
from pybridge.declarations.validate import CHECK
from pybridge.options import Options

__all__ = [
    "ANALYSES",
    "CHECK",
    "FUNCTIONS",
    "TABLES",
    "Analysis",
    "Option",
    "PanelOptions",
    "Question",
    "Reading",
    "find_option",
    "options_of",
]


def _declared() -> list[Analysis]:
    """Collect the analyses. A module of this package declares one by naming it ANALYSIS."""
    modules = [import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    analyses = [module.ANALYSIS for module in modules if hasattr(module, "ANALYSIS")]
    return sorted(analyses, key=lambda analysis: (list(Question).index(analysis.question), analysis.place))


#: The analyses by name, in the order in which menus list them.
ANALYSES = {analysis.name: analysis for analysis in _declared()}
#: The analyses by the name of their Python function, with the check against R.
FUNCTIONS = {analysis.function: analysis for analysis in (*ANALYSES.values(), CHECK)}
#: Every set of options that a message may refer to, as in "reading.kinds".
TABLES: dict[str, type[Options]] = {"reading": Reading, "panel": PanelOptions}
TABLES |= {name: analysis.options for name, analysis in ANALYSES.items()}


def find_option(address: str) -> Option | None:
    """Find the option at "table.name". A key that only a recipe has, such as "panel.status.absent", gives None."""
    table, _, name = address.partition(".")
    return options_of(TABLES[table]).get(name) if table in TABLES else None
