"""Attrition weights."""

from pydantic import PositiveFloat

from pybridge.declarations.analysis import Analysis, Question
from pybridge.options import Key, Options, Several, option


class AdjustmentOptions(Options):
    """How weights are made, in every analysis that makes them."""

    predictors: Several[str] = option(
        [],
        "Predictors",
        "The variables that the weights may adjust for. By default all usable columns, or the recipe's covariates.",
        picks="column",
        flag="predictor",
        section="Adjustment",
    )
    key_variables: Several[str] = option(
        [],
        "Key variables",
        "What the survey is about; they and whatever predicts them are adjusted for. By default the demographics.",
        picks="column",
        flag="key",
        section="Adjustment",
    )
    trim: float | None = option(
        None,
        "Cap",
        "Cap each adjustment at this multiple of its cohort's median. By default the cap of least estimated error.",
        section="Adjustment",
        ge=1,
    )
    totals: dict[str, dict[Key, PositiveFloat]] = option(
        {},
        "Totals",
        "Known totals or shares to rake to, for each label, code or range of a variable.",
        picks="column",
        flag="total",
        section="Raking",
    )
    totals_file: str | None = option(
        None,
        "File of totals",
        "A table with the columns variable, category, and total, share or percent; and wave, if they differ by wave.",
        picks="file",
        accepts="pd.DataFrame",
        section="Raking",
    )
    replicates: int = option(
        0, "Replicates", "How many bootstrap replicate weights to add.", section="Standard errors", ge=0, le=2000
    )
    cluster: str | None = option(
        None,
        "Clusters",
        "The sampling unit of the replicates. By default the recipe's cluster or household.",
        picks="column",
        section="Standard errors",
    )
    strata: str | None = option(
        None,
        "Strata",
        "The sampling strata of the replicates. By default the recipe's, or else the cohorts.",
        picks="column",
        section="Standard errors",
    )
    folds: int = option(
        5,
        "Folds",
        "The folds for cross-validating the bias that is left. The weights do not depend on it.",
        advanced=True,
        ge=2,
        le=100,
    )
    seed: int = option(0, "Seed", "The seed for everything random.", advanced=True, ge=0)


class WeightOptions(AdjustmentOptions):
    wave: Key | None = option(
        None, "Wave", "The wave to weight, or all. By default the last.", picks="wave", flag="at-wave"
    )
    since: Key | None = option(None, "Since", "Weight those who answered every wave from this one on.", picks="wave")


ANALYSIS = Analysis(
    name="weights",
    function="weights",
    r_function="attrition_weights",
    title="Weights",
    question=Question.RELEASE,
    summary="Make attrition weights for one wave or all, and show the balance before and after.",
    options=WeightOptions,
    result="Weights",
    returns="The table has a row for each respondent: id, weight, design_weight and any replicate weights. For all "
    "waves it has a row for each respondent and wave, with wave and longitudinal_weight as well.",
    example={"wave": "all", "replicates": 20},
)
