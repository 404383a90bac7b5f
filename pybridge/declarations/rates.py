"""Response rates and retention."""

from pybridge.declarations.analysis import Analysis, Question
from pybridge.options import Options, Several, option


class RateOptions(Options):
    by: Several[str] = option(
        [],
        "Groups",
        "Variables, as they stood when each person joined, or cohort. Several are crossed.",
        picks="column",
    )


ANALYSIS = Analysis(
    name="rates",
    function="response_rates",
    title="Response rates",
    question=Question.RELEASE,
    place=1,
    summary="Give AAPOR's response, cooperation, refusal and contact rates, and retention, by wave and group.",
    options=RateOptions,
    positional=("by",),
    result="Rates",
    returns="The table has a row for each wave and group: the counts, rr1 to rr6, the other rates that the codes can "
    "give, and retention. With a design weight, each rate comes again with _weighted after its name.",
    example={"by": ["cohort"]},
)
