"""The effects of some variables on dropout, or on another outcome."""

from typing import Literal, Self

from pydantic import model_validator

from pybridge.declarations.analysis import Analysis, Question
from pybridge.declarations.hazard import HazardOptions
from pybridge.options import REQUIRED, Code, Options, Several, option

Method = Literal["double-selection", "optimal-instrument", "cross-fit", "hdm"]
Scale = Literal["log-odds", "odds-ratio", "points"]


class Derived(Options):
    """A variable made from the file's columns. Under a column's own name, it recodes that column."""

    #: A column's name, or "label:pattern". By default, the variable's own name.
    column: str | None = None
    label: str = ""
    #: For each category, the codes of `column`, or {column: codes} that must all hold. The first that fits a row wins.
    categories: dict[str, dict[str, Several[Code]] | Several[Code]] = {}
    #: The category of all other rows with a value. Without it, other codes stay categories of their own.
    otherwise: str | None = None
    #: Makes age from a year of birth.
    subtract_from: float | None = None


class EffectsOptions(HazardOptions):
    outcome: str = option(
        "dropout",
        "Outcome",
        "The column whose values the treatments may change. In a panel: dropout, attrition, return, or a kind of "
        "nonresponse such as refusal or noncontact.",
        picks="column",
    )
    treatments: Several[str] = option(
        REQUIRED, "Treatments", "The columns whose effects are wanted.", picks="column", flag="treatment", min_length=1
    )
    event: Several[Code] = option(
        [],
        "Event",
        "The outcome's codes that count as the event. By default the one that says yes, else the higher of two.",
        picks="code",
    )
    interactions: Several[str] = option(
        [], "Interactions", "Pairs of treatments, as online:education.", flag="interaction"
    )
    references: dict[str, Code] = option(
        {},
        "Reference categories",
        "The category of a treatment with which its others are compared. By default the first, unless it is rare or "
        "a refusal; of yes and no, no.",
        picks="column",
        flag="reference",
        section="Terms",
    )
    wild_values: Literal["refuse", "drop", "keep"] = option(
        "refuse",
        "Wild values",
        "What to do if a few values of a numeric treatment lie far from all others, as undeclared codes do.",
        advanced=True,
        section="Terms",
    )
    groups: dict[str, Several[str]] = option(
        {},
        "Headings",
        "A heading for plots and tables, with the treatments under it.",
        flag="group",
        advanced=True,
        section="Terms",
    )
    variables: dict[str, Derived] = option(
        {}, "Derived variables", "Merged, recoded and derived variables.", advanced=True, section="Terms"
    )
    where: dict[str, Several[Code]] = option(
        {},
        "Rows to use",
        "Use only the rows with these codes in a column.",
        picks="column",
        section="Rows and sample design",
    )

    controls: Several[str] | None = option(
        None,
        "Controls",
        "The candidates for the lassos, by name or pattern. By default all other usable columns.",
        picks="column",
        flag="control",
        section="Controls",
    )
    exclude: Several[str] = option(
        [], "Never controls", "Columns or patterns that are no controls.", picks="column", section="Controls"
    )
    keep: Several[str] = option(
        [], "Always controls", "Controls that the lassos never drop.", picks="column", section="Controls"
    )
    shapes: Literal["flexible", "linear"] = option(
        "flexible",
        "Shapes of the controls",
        "Whether a numeric control may enter curved, clipped or as categories, or only as a straight line.",
        advanced=True,
        section="Controls",
    )
    weak_confounders: bool = option(
        True,
        "Weak confounders",
        "Sum the controls that are each too weak for the lassos into one, where together they move an estimate.",
        advanced=True,
        section="Controls",
    )
    squares: bool = option(
        False,
        "Squares",
        "Add the squares of the numeric controls. Flexible shapes include them.",
        advanced=True,
        section="Controls",
    )
    pairs: Several[str] = option(
        [],
        "Products",
        "Add the pairwise products of these controls.",
        picks="column",
        advanced=True,
        section="Controls",
    )
    outcome_wave: int | str | None = option(
        None,
        "Wave of the outcome",
        "The outcome's wave as column names spell it, where its own name does not.",
        advanced=True,
        section="Controls",
    )

    weights: str | None = option(
        None,
        "Weights",
        "The survey weights. In a panel, by default the recipe's; none does without.",
        picks="column",
        section="Rows and sample design",
    )
    cluster: str | None = option(
        None,
        "Clusters",
        "The clusters, such as interviewers or households. By default the recipe's, or the person if people have "
        "several rows.",
        picks="column",
        section="Rows and sample design",
    )
    strata: str | None = option(
        None,
        "Strata",
        "The sampling strata. In a panel, by default the recipe's; none does without.",
        picks="column",
        section="Rows and sample design",
    )
    independent_rows: bool = option(
        False,
        "Independent rows",
        "Do not cluster by person or household unasked.",
        advanced=True,
        section="Rows and sample design",
    )

    model: Literal["logit", "linear"] = option(
        "logit", "Model", "A logit, or a linear model for a continuous outcome.", advanced=True, section="Method"
    )
    method: Method = option("double-selection", "Method", "The estimator.", advanced=True, section="Method")
    penalty: Literal["plug-in", "cv"] = option(
        "plug-in",
        "Penalty",
        "Whether a formula or cross-validation sets the lassos' penalties.",
        advanced=True,
        section="Method",
    )
    folds: int = option(
        5, "Folds", "The folds for cross-fitting and cross-validation.", advanced=True, ge=2, le=100, section="Method"
    )
    repeats: int = option(
        3,
        "Repeats",
        "How often cross-fitting is repeated with new folds.",
        advanced=True,
        ge=1,
        le=100,
        section="Method",
    )
    level: float = option(
        0.95, "Confidence level", "The level of the intervals.", advanced=True, ge=0.5, le=0.999, section="Method"
    )
    seed: int = option(0, "Seed", "The seed for everything random.", advanced=True, ge=0, section="Method")

    scale: Scale = option("log-odds", "Scale", "The scale of the saved plots and tables.", section="For a paper")
    diagnose: bool = option(
        False,
        "Diagnostics",
        "Also save the estimates under other controls and penalties.",
        advanced=True,
        section="For a paper",
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.method == "hdm" and (self.weights or self.cluster or self.strata or self.penalty != "plug-in"):
            raise ValueError(
                "method 'hdm' has no weights, clusters, strata or cross-validation. Use the default method"
            )
        return self


ANALYSIS = Analysis(
    name="effects",
    function="estimate_effects",
    title="Effects",
    question=Question.WHY,
    summary="Estimate each treatment's effect on dropout, with controls chosen by double lasso.",
    options=EffectsOptions,
    positional=("outcome", "treatments"),
    takes_table=True,
    result="Effects",
    returns="The table has a row for each term: its estimate, standard error, intervals and p-values.",
    example_data="recruitment",
    example={"outcome": "dropout", "treatments": ["online", "education"]},
)
