"""The bias that attrition leaves."""

from pybridge.declarations.analysis import Analysis, Question
from pybridge.declarations.weights import AdjustmentOptions, groups_option
from pybridge.options import Several, option


class BiasOptions(AdjustmentOptions):
    variables: Several[str] = option(
        [],
        "Variables",
        "The variables whose means or shares are checked, which makes them key variables of the weights. By default "
        "the key variables, or else the demographics.",
        picks="column",
        flag="variable",
    )
    replicates: int = option(
        100, "Replicates", "How many bootstrap replicates give the errors.", section="Standard errors", ge=20, le=2000
    )
    weights_by: Several[str] = groups_option()
    level: float = option(
        0.95, "Confidence level", "The level of the intervals.", section="Standard errors", gt=0, lt=1
    )
    folds: int = option(
        5, "Folds", "The folds for cross-validating the bias that is left.", advanced=True, ge=2, le=100
    )


ANALYSIS = Analysis(
    name="bias",
    function="attrition_bias",
    title="Attrition bias",
    question=Question.RELEASE,
    place=3,
    summary="Show how far attrition moves a mean, what weighting mends, and how much bias could be left.",
    options=BiasOptions,
    positional=("variables",),
    slow=True,
    result="Bias",
    returns="The table has a row for each variable, category and wave: unweighted, weighted, std_error, the range from "
    "low to high if dropout depends on the unseen answer, and the gaps in the stayers' first answers. `weights` "
    "has the weights that were used.",
    example={"variables": ["satisfaction"], "replicates": 20},
)
