"""R-indicators."""

from pybridge.declarations.analysis import Analysis, Question
from pybridge.options import Options, Several, option


class RepresentativenessOptions(Options):
    variables: Several[str] = option(
        [],
        "Variables",
        "The variables, as they stood when each person joined. By default the demographics.",
        picks="column",
        flag="variable",
    )
    level: float = option(0.95, "Confidence level", "The level of the intervals.", gt=0, lt=1)


ANALYSIS = Analysis(
    name="representativeness",
    function="representativeness",
    title="Representativeness",
    question=Question.RELEASE,
    place=2,
    summary="Show the R-indicator of each wave, and which groups unbalance the panel.",
    options=RepresentativenessOptions,
    positional=("variables",),
    result="Representativeness",
    returns="The table has each wave's R-indicator, and `partials` has those of each variable and category.",
    example={"variables": ["age", "education"]},
)
