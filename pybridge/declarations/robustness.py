"""A user's own model under attrition."""

from typing import Annotated, Literal

from pydantic import Field

from pybridge.declarations.analysis import Analysis, Question
from pybridge.options import REQUIRED, Code, Key, Options, Several, option

Form = Literal["wave", "pooled", "change", "within"]
_Finite = Annotated[float, Field(allow_inf_nan=False)]


class RobustnessOptions(Options):
    outcome: str = option(REQUIRED, "Outcome", "The outcome of your model, such as wage or log(wage).", picks="column")
    terms: Several[str] = option(
        [],
        "Terms",
        "The regressors of your model; without any, it is a mean. sex:age is an interaction, age^2 a square and "
        "log(income) a logarithm; score@1 is score as it was at wave 1, and wave gives a dummy for each wave.",
        picks="column",
        flag="term",
    )
    wave: Key | None = option(
        None,
        "Wave",
        "The wave of your model, or its last one. By default the last that asked the outcome.",
        picks="wave",
        flag="at-wave",
    )
    model: Form = option(
        "wave",
        "Kind of model",
        "A regression at one wave; one that is pooled over waves; one of the outcome's change since an earlier wave, "
        "on the terms as they were then; or one within persons, with fixed effects.",
    )
    arm: str | None = option(
        None, "Arm", "In a randomised trial, the column with the arm to which a person was assigned.", picks="column"
    )
    since: Key | None = option(
        None,
        "First wave",
        "The first wave of a model over several. By default the first that asked the outcome.",
        picks="wave",
        section="Your model",
    )
    family: Literal["linear", "logit"] | None = option(
        None,
        "Family",
        "By default a yes/no outcome gets a logit, but is linear in a mean, in a trial and within persons.",
        section="Your model",
    )
    event: Several[Code] = option(
        [],
        "Event",
        "The outcome's codes that count as yes. By default the one that says yes, else the higher of two.",
        picks="code",
        section="Your model",
    )
    references: dict[str, Code] = option(
        {},
        "Reference categories",
        "The category of a term with which its others are compared, and the control arm of a trial.",
        picks="column",
        flag="reference",
        section="Your model",
    )
    categorical: Several[str] = option(
        [], "Numbers that are categories", "Terms whose numbers are mere codes.", picks="column", section="Your model"
    )
    where: dict[str, Several[Code]] = option(
        {},
        "Rows to use",
        "Fit the model only to those with these codes in a column. The others do not count as missing.",
        picks="column",
        section="Your model",
    )
    focus: Several[str] = option(
        [],
        "Terms of the finding",
        "The terms that your finding is about. By default the arm, or else all.",
        picks="column",
        section="Your finding",
    )
    threshold: _Finite | None = option(
        None,
        "Threshold",
        "The value at which your finding would be overturned. By default 0, and none for a mean.",
        section="Your finding",
    )
    blocks: Several[str] = option(
        [],
        "Blocks",
        "The groups within which the arms were drawn, perhaps with unequal chances. Several are crossed. By default "
        "the strata.",
        picks="column",
        flag="block",
        section="Trials",
    )
    baseline: Several[str] = option(
        [],
        "Measured before treatment",
        "The variables that tighten the bounds and test for selective attrition. By default the first answers that "
        "predict the outcome, or only the demographics if the arms already differ in those answers.",
        picks="column",
        section="Trials",
    )
    scale: Several[_Finite] = option(
        [],
        "Ends of the scale",
        "The outcome's lowest and highest possible value, for Manski's bounds. By default the lowest and highest seen.",
        section="Trials",
    )
    predictors: Several[str] = option(
        [],
        "Predictors",
        "What the weights may adjust for besides your model's variables. By default all usable columns.",
        picks="column",
        flag="predictor",
        section="Weights",
    )
    trim: float | None = option(
        None, "Cap", "Cap each adjustment at this multiple of the median.", section="Weights", ge=1
    )
    replicates: int = option(
        200, "Replicates", "How many bootstrap replicates give the errors.", section="Standard errors", ge=20, le=2000
    )
    cluster: str | None = option(
        None,
        "Clusters",
        "The units that were sampled or assigned. By default the recipe's cluster or household.",
        picks="column",
        section="Standard errors",
    )
    strata: str | None = option(
        None, "Strata", "The sampling strata. By default the recipe's.", picks="column", section="Standard errors"
    )
    level: float = option(0.95, "Confidence level", "The level of the intervals.", advanced=True, ge=0.5, lt=1)
    seed: int = option(0, "Seed", "The seed for the replicates.", advanced=True, ge=0)


ANALYSIS = Analysis(
    name="robustness",
    function="robustness",
    title="Your finding under attrition",
    question=Question.ROBUST,
    summary="Test whether attrition biases your own regression, mean or trial, reweight it, and bound it.",
    options=RobustnessOptions,
    positional=("outcome", "terms"),
    slow=True,
    result="Robustness",
    returns="The table has a row for each term: unweighted as it is, and estimate, std_error, conf_low and conf_high "
    "under weights made for the model. `who_left`, `first_wave`, `tipping`, `tests`, `bounds` and `weights` go "
    "further, and `paragraph` is a reply to a referee.",
    example_data="trial",
    example={"outcome": "wellbeing", "arm": "arm", "replicates": 100},
)
