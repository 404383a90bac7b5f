"""How a wave that is still in the field is going."""

from pybridge.declarations.analysis import Analysis, Question
from pybridge.options import Options, Several, option


class MonitorOptions(Options):
    day: float | None = option(
        None,
        "Day of fieldwork",
        "The last full day of fieldwork so far; the first is day 0. By default the day of the latest interview. "
        "If the last wave is closed, this shows it as it stood on that day.",
        allow_inf_nan=False,
    )
    by: Several[str] = option(
        [],
        "Groups",
        "Variables, as they stood on joining, or cohort, whose groups are watched one variable at a time. By default "
        "the demographics.",
        picks="column",
    )
    level: float = option(
        0.9, "Confidence level", "The probability that the interval is to cover.", advanced=True, ge=0.5, le=0.99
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
    name="monitor",
    function="monitor",
    title="Wave in the field",
    question=Question.FIELD,
    place=2,
    summary="Follow an open wave: returns by day, the expected final count, the groups that lag and the open cases.",
    options=MonitorOptions,
    result="Monitor",
    returns="The table has a row for each open case: id, risk given no answer yet, and rank. `final` has the expected "
    "final count with its interval, `returns` the returns by day, and `groups` each group's progress.",
    example={"day": 7},
)
