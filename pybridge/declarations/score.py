"""Each member's risk of missing the coming wave, and whom to contact."""

from typing import Literal

from pybridge.declarations.analysis import Analysis, Question
from pybridge.options import Options, Several, option


class ScoreOptions(Options):
    budget: int = option(0, "Budget", "How many people can be contacted.", ge=0)
    holdout: float = option(
        0,
        "Holdout",
        "The share of those chosen who are left uncontacted at random, to measure the contact's effect.",
        ge=0,
        le=0.9,
    )
    strategy: Literal["risk", "representativeness"] = option("risk", "Strategy", "What the contacts are chosen by.")
    variables: Several[str] = option(
        [],
        "Variables",
        "The variables on which the panel should be representative. By default the demographics.",
        picks="column",
        flag="variable",
    )
    answered_within: int | None = option(
        3, "Within reach", "Pass over people who missed this many waves in a row; 0 passes over nobody.", ge=0
    )
    model: str | None = option(
        None, "Starting model", "A saved model to start from, or none. By default the shipped one.", picks="file"
    )
    seed: int = option(0, "Seed", "The seed for everything random.", advanced=True, ge=0)


ANALYSIS = Analysis(
    name="score",
    function="score",
    title="Contact list",
    question=Question.FIELD,
    summary="Give each active member a risk of missing the coming wave, and plan contacts.",
    options=ScoreOptions,
    result="Scores",
    returns="The table has a row for each active member: id, risk, rank, reasons and, with a budget, action.",
    example={"budget": 100, "holdout": 0.2},
)
