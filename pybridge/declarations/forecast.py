"""How many will answer the coming waves, and how many to recruit."""

from pybridge.declarations.analysis import Analysis, Question
from pybridge.options import Key, Options, Several, option


class ForecastOptions(Options):
    horizon: int = option(6, "Waves ahead", "How many waves to forecast.", ge=1, le=60)
    by: Several[str] = option(
        [],
        "Groups",
        "Variables, as they stood on joining, or cohort, for a forecast of each group. Several are crossed.",
        picks="column",
    )
    coming_dates: Several[Key] = option(
        [],
        "Dates of coming waves",
        "The first day of each coming wave, such as 2027-03-01, or its year. By default those that the recipe lists, "
        "and then the waves are as far apart as the last two.",
        flag="coming-date",
    )
    target: float | None = option(
        None, "Target", "The number of respondents that every wave should reach.", section="Target", ge=1, le=1e9
    )
    effective: bool = option(
        False, "Effective size", "The target is an effective sample size after weighting.", section="Target"
    )
    probability: float = option(
        0.9,
        "Probability",
        "The probability with which the recruitment plan keeps all the waves at the target or above.",
        section="Target",
        ge=0.5,
        le=0.99,
    )
    recruit_every: int | None = option(
        None,
        "Waves between refreshments",
        "Recruit once in this many waves. By default once only or, in a rotating panel, for every wave.",
        section="Target",
        ge=1,
    )
    design_effect: float | None = option(
        None,
        "Design effect",
        "Respondents for each unit of effective size. By default that of the design weights, adjusted for dropout "
        "on the demographics.",
        advanced=True,
        gt=0,
        le=1000,
    )
    level: float = option(
        0.9, "Confidence level", "The probability that an interval is to cover.", advanced=True, ge=0.5, le=0.99
    )
    seed: int = option(0, "Seed", "The seed for the simulated paths behind a target.", advanced=True, ge=0)


ANALYSIS = Analysis(
    name="forecast",
    function="forecast",
    title="Forecast",
    question=Question.FIELD,
    place=0,
    summary="Forecast how many of today's members will answer each coming wave, and how many to recruit.",
    options=ForecastOptions,
    positional=("horizon",),
    result="Forecast",
    returns="The table has a row for each wave ahead: the expected respondents, with an interval from low to high. "
    "`recruitment` has the plan for a target, and `accuracy` how the same method did on the panel's past.",
    example={"horizon": 6, "by": "sex"},
)
