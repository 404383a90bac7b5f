"""What to estimate. Each option and its default is declared here, for Python, TOML, the command line and R."""

from typing import Literal, Self

from pydantic import Field, model_validator

from pybridge.archive.reading import Code
from pybridge.options import Options, Several

Method = Literal["double-selection", "optimal-instrument", "cross-fit", "hdm"]
Scale = Literal["log-odds", "odds-ratio", "points"]


class Derived(Options):
    """A variable made from the file's columns. Under a column's own name, it recodes that column."""

    #: A column's name, or "label:pattern". By default, the variable's own name.
    column: str | None = None
    label: str = ""
    #: Category -> codes of `column`, or -> {column: codes} that must all hold. The first that fits a row wins.
    categories: dict[str, dict[str, Several[Code]] | Several[Code]] = {}
    #: The category of all other rows with a value. Without it, other codes stay categories of their own.
    otherwise: str | None = None
    #: Makes age from a year of birth.
    subtract_from: float | None = None


class EffectsOptions(Options):
    outcome: str
    treatments: Several[str] = Field(min_length=1)
    #: Codes of the outcome that count as the event; by default the value that says yes, else the higher of two.
    event: Several[Code] = []
    #: Pairs of treatments, as "online:education".
    interactions: Several[str] = []
    references: dict[str, Code] = {}
    #: Heading -> treatments, for plots and tables.
    groups: dict[str, Several[str]] = {}
    variables: dict[str, Derived] = {}
    #: Use only the rows with these codes.
    where: dict[str, Several[Code]] = {}

    #: Names or patterns; by default all other usable columns.
    controls: Several[str] | None = None
    exclude: Several[str] = []
    #: Controls that are never dropped.
    keep: Several[str] = []
    squares: bool = False
    #: Controls whose pairwise products are added.
    pairs: Several[str] = []
    #: The outcome's wave as column names spell it, where the outcome's own name does not.
    outcome_wave: int | str | None = None

    weights: str | None = None
    cluster: str | None = None
    strata: str | None = None

    model: Literal["logit", "linear"] = "logit"
    method: Method = "double-selection"
    penalty: Literal["plug-in", "cv"] = "plug-in"
    folds: int = Field(5, ge=2, le=100)
    repeats: int = Field(3, ge=1, le=100)
    level: float = Field(0.95, ge=0.5, le=0.999)
    seed: int = Field(0, ge=0)

    #: Of the saved forest plot.
    scale: Scale = "log-odds"
    #: Also save the estimates under other controls and other penalties.
    diagnose: bool = False

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.method == "hdm" and (self.weights or self.cluster or self.strata or self.penalty != "plug-in"):
            raise ValueError(
                "method 'hdm' has no weights, clusters, strata or cross-validation. Use the default method"
            )
        return self
