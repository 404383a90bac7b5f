"""Attrition weights."""

from pydantic import PositiveFloat

from pybridge.declarations.analysis import Analysis, Question
from pybridge.options import Key, Options, Several, option


class WeightOptions(Options):
    wave: Key | None = option(None, "Wave", "The wave to weight. By default the last.", picks="wave", flag="at-wave")
    since: Key | None = option(None, "Since", "Weight those who answered every wave from this one on.", picks="wave")
    predictors: Several[str] = option(
        [],
        "Predictors",
        "What the lassos may choose from. By default the recipe's variables, or else all usable columns.",
        picks="column",
        flag="predictor",
    )
    key_variables: Several[str] = option(
        [],
        "Key variables",
        "What the survey is about; whatever predicts them is adjusted for. By default the demographics.",
        picks="column",
        flag="key",
    )
    trim: float = option(5, "Cap", "Cap each adjustment at this multiple of its cohort's median.", advanced=True, ge=1)
    totals: dict[str, dict[Key, PositiveFloat]] = option(
        {}, "Totals", "Known totals to rake to, for each category or range of a variable.", picks="column", flag="total"
    )
    replicates: int = option(0, "Replicates", "How many bootstrap replicate weights to add.", ge=0, le=2000)
    cluster: str | None = option(
        None, "Clusters", "The sampling unit of the replicates. By default the household.", picks="column"
    )
    strata: str | None = option(None, "Strata", "The sampling strata of the replicates.", picks="column")
    folds: int = option(5, "Folds", "The folds for cross-fitting.", advanced=True, ge=2, le=100)
    seed: int = option(0, "Seed", "The seed for everything random.", advanced=True, ge=0)


ANALYSIS = Analysis(
    name="weights",
    function="weights",
    r_function="attrition_weights",
    title="Weights",
    question=Question.RELEASE,
    summary="Make attrition weights, and show the balance before and after.",
    options=WeightOptions,
    result="Weights",
    returns="The table has a row for each respondent: id, weight, design_weight and any replicate weights.",
)
