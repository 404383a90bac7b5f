"""A panel's variables as person × wave: the files' columns, and the few that are worked out."""

from dataclasses import replace

import numpy as np

from pybridge.features.known import first_answer, measure_named
from pybridge.panels import Panel
from pybridge.panels.grids import Measure, measure_of

MISSED = "waves_missed"
#: What the count is called among the panel's series, since the files may have a waves_missed of their own.
COUNT_OF_MISSES = "(waves missed)"


def series_of(panel: Panel, name: str) -> Measure:
    """Give the values of a column, of a common demographic or of the count of waves missed."""
    if not is_worked_out(panel, name):
        return measure_of(panel.data, panel.data.require([name], "a variable"), name, dates_as_days=True)
    if name == COUNT_OF_MISSES:
        missed = np.cumsum(panel.missed, axis=1, dtype=float)
        # The values on joining are those at the first answer, and what was missed until then is no part of them.
        missed[np.arange(len(panel.waves)) <= first_answer(panel)[:, None]] = 0
        return Measure("Earlier waves missed", missed)
    demographic = measure_named(panel, name)
    return (
        replace(demographic, codes=np.arange(len(demographic.categories), dtype=float))
        if demographic.categories
        else demographic
    )


def is_worked_out(panel: Panel, name: str) -> bool:
    """Tell whether the name means the waves missed or a demographic. A column of that name outranks the latter."""
    return name == COUNT_OF_MISSES or (name in panel.demographics and not panel.data.locate([name]))
