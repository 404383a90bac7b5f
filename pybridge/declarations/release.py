"""A data release."""

from pybridge.declarations.analysis import Analysis, Question
from pybridge.declarations.bias import BiasOptions
from pybridge.options import Several, option


class ReleaseOptions(BiasOptions):
    by: Several[str] = option(
        [],
        "Groups",
        "Variables by which response rates are shown. By default the cohort, if there are several.",
        picks="column",
    )
    indicator_variables: Several[str] = option(
        [],
        "Variables of the R-indicator",
        "What the R-indicators rest on. By default the demographics, or else the first columns known on joining.",
        picks="column",
        flag="indicator-variable",
    )
    no_design_weight: bool = option(
        False,
        "No design weight",
        "Start everybody from a weight of 1, although a column looks like a design weight.",
        section="Adjustment",
    )


ANALYSIS = Analysis(
    name="release",
    function="release",
    title="Data release",
    question=Question.RELEASE,
    place=4,
    summary="Write every wave's weights, response rates, R-indicators and bias, with one report in HTML and Word.",
    options=ReleaseOptions,
    positional=("variables",),
    slow=True,
    result="Release",
    returns="The table has the weights of all waves. The parts are in weights, rates, representativeness and bias.",
    example={"variables": ["satisfaction"], "replicates": 20},
)
