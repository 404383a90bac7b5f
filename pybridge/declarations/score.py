"""Each member's risk of missing the coming wave, and whom to contact."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from pybridge.declarations.analysis import Analysis, Question
from pybridge.options import Key, Options, Several, as_list, option

Cost = Annotated[float, Field(gt=0, allow_inf_nan=False)]
#: What an arm costs if no cost is given.
UNIT_COST = 1


def with_unit_costs(arms: Any) -> Any:
    """Give the unit cost to the arms that come by their names alone, or with an empty cost."""
    if not isinstance(arms, Mapping):
        names = as_list(arms)
        return dict.fromkeys(names, UNIT_COST) if all(isinstance(name, str) for name in names) else arms
    return {arm: UNIT_COST if cost in (None, "") or cost != cost else cost for arm, cost in arms.items()}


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
        "Each arm's name and its cost for one person, which is 1 unless given. By default there is one arm, contact.",
        flag="arm",
        entry_default=UNIT_COST,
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
    coming_date: Key | None = option(
        None,
        "Date of the coming wave",
        "Its first day, such as 2027-03-01, or its year. By default as the recipe lists it, or else as long after the "
        "last wave as that was after the one before.",
        advanced=True,
    )
    level: float = option(
        0.95,
        "Confidence level",
        "The level of the intervals for which the power is given.",
        advanced=True,
        ge=0.5,
        lt=1,
    )
    model: str | None = option(
        None,
        "Starting model",
        "A saved model to start from, or none. By default the shipped one.",
        picks="file",
        advanced=True,
    )
    seed: int = option(0, "Seed", "The seed for everything random.", advanced=True, ge=0)

    _unit_costs = field_validator("arms", mode="before")(with_unit_costs)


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
