"""What an experiment's arms did to response."""

from typing import Annotated

from pydantic import Field, field_validator

from pybridge.declarations.analysis import Analysis, Question
from pybridge.declarations.score import UNIT_COST, with_unit_costs
from pybridge.options import Key, Options, Several, option


class EvaluateOptions(Options):
    assignment: Several[str] = option(
        [],
        "Assignment",
        "The list that score saved (risk.csv), or any table of ids and arms. Several are pooled.",
        picks="file",
        accepts="pd.DataFrame | Result | Dataset | list[Any]",
    )
    arm: str | None = option(
        None,
        "Column of arms",
        "The assignment's column that holds the arm; by default arm or action. Without an assignment, the panel's own.",
        section="Your own table",
    )
    held_out: Key | None = option(
        None,
        "Held-out arm",
        "The arm that the others are compared with. By default the one called hold out, control or 0.",
        section="Your own table",
    )
    wave: Key | None = option(
        None,
        "Wave",
        "The wave at which the arms were first given, if the assignment does not say. Without it, the effects are "
        "those on the last wave, not adjusted for earlier response.",
        picks="wave",
        section="Your own table",
    )
    blocks: Several[str] = option(
        [],
        "Blocks",
        "Columns of the assignment or the panel within whose groups the lots were drawn. A column called stratum or "
        "block, and the panel's strata, need not be named.",
        picks="column",
        flag="block",
        section="Your own table",
    )
    exclude: Several[str] = option(
        [],
        "No part of the lots",
        "Columns that go with the arm but had no part in drawing it, such as those recorded afterwards.",
        picks="column",
        section="Your own table",
    )
    costs: dict[Key, Annotated[float, Field(ge=0, allow_inf_nan=False)]] = option(
        {},
        "Costs",
        "Each arm's cost for one person. By default the assignment's column cost, or else 1.",
        flag="cost",
        entry_default=UNIT_COST,
        section="Your own table",
    )
    variables: Several[str] = option(
        [],
        "Variables",
        "The variables of the balance table and the R-indicator, and those by which effects may differ. By default the "
        "demographics.",
        picks="column",
        flag="variable",
    )
    by: Several[str] = option(
        [],
        "Groups",
        "Variables, as they stood on joining, or cohort, for the effects within each group. Several are crossed.",
        picks="column",
    )
    level: float = option(0.95, "Confidence level", "The level of the intervals.", advanced=True, ge=0.5, lt=1)
    seed: int = option(0, "Seed", "The seed for the folds that test differences in effect.", advanced=True, ge=0)

    _unit_costs = field_validator("costs", mode="before")(with_unit_costs)


ANALYSIS = Analysis(
    name="evaluate",
    function="evaluate",
    title="Evaluate an experiment",
    question=Question.FIELD,
    place=3,
    summary="Estimate what each arm of an experiment did to response, and what an added respondent cost.",
    options=EvaluateOptions,
    positional=("assignment",),
    result="Evaluation",
    returns="The table has a row for each arm: its effect in points of response against the held out, conf_low, "
    "conf_high and cost_per_added. `balance`, `tiers`, `later` and `r_indicator` go further, and score "
    "takes the whole result.",
    example={"arm": "incentive", "wave": 21},
)
