"""Each member's risk of missing the coming wave, and whom to contact."""

from typing import Annotated, Literal

from pydantic import Field

from pybridge.declarations.analysis import Analysis, Question
from pybridge.options import Key, Options, Several, option

Cost = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class ScoreOptions(Options):
    budget: float = option(
        0,
        "Budget",
        "How many people can be contacted or, if the arms have costs, how much can be spent.",
        ge=0,
        allow_inf_nan=False,
    )
    holdout: float | None = option(
        None,
        "Share held out",
        "The share of those chosen who are left uncontacted at random, to measure the effect. By default none or, "
        "if arms are to be tested, as many as each arm gets.",
        section="Experiment",
        ge=0,
        le=0.9,
    )
    arms: dict[Key, Cost] = option(
        {},
        "Arms",
        "Each arm's name and its cost for one person. By default one arm, contact, which costs 1.",
        flag="arm",
        section="Experiment",
        max_length=20,
    )
    detect: float = option(
        5,
        "Effect to detect",
        "The effect, in points of response, for which the experiment's power and the size needed are given.",
        section="Experiment",
        gt=0,
        lt=100,
    )
    evaluation: str | None = option(
        None,
        "Evaluation",
        "An earlier experiment's evaluation (evaluation.json), to spend the budget where it adds most.",
        picks="file",
        accepts="Result",
        section="Whom to choose",
    )
    strategy: Literal["risk", "representativeness"] = option(
        "risk",
        "Strategy",
        "Whether the contacts should add as many respondents as possible (risk) or even out the panel.",
        section="Whom to choose",
    )
    variables: Several[str] = option(
        [],
        "Variables",
        "The variables on which the panel should be representative. By default the demographics.",
        picks="column",
        flag="variable",
        section="Whom to choose",
    )
    answered_within: int | None = option(
        3,
        "Within reach",
        "Pass over people who missed this many waves in a row; 0 passes over nobody.",
        section="Whom to choose",
        ge=0,
    )
    model: str | None = option(
        None,
        "Starting model",
        "A saved model to start from, or none. By default the shipped one.",
        picks="file",
        advanced=True,
    )
    seed: int = option(0, "Seed", "The seed for everything random.", advanced=True, ge=0)


ANALYSIS = Analysis(
    name="score",
    function="score",
    title="Contact list",
    question=Question.FIELD,
    place=1,
    summary="Give each active member a risk of missing the coming wave, and plan contacts.",
    options=ScoreOptions,
    result="Scores",
    returns="The table has a row for each active member: id, risk, rank, reasons and, with a budget, action. "
    "`contacts` has only those to contact, and `power` says what an experiment can show.",
    example={"budget": 100, "holdout": 0.2},
)
