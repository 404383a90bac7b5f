"""Each option and its default is declared here."""

from typing import Literal

from pydantic import Field, PositiveFloat

from pybridge.options import Options, Several
from pybridge.panels.recipe import Key


class RepresentativenessOptions(Options):
    #: Columns or common demographics, as they stood when each person joined. By default, the demographics.
    variables: Several[str] = []


class ScoreOptions(RepresentativenessOptions):
    #: A saved model to start from; "none" starts from nothing. By default, the shipped one.
    model: str | None = None
    #: How many people can be contacted.
    budget: int = Field(0, ge=0)
    strategy: Literal["risk", "representativeness"] = "risk"
    #: Pass over people who missed this many waves in a row, whose risks are the highest; 0 passes over nobody.
    answered_within: int | None = Field(3, ge=0)
    #: The share of those chosen who are left uncontacted at random, so that the contact's effect can be estimated.
    holdout: float = Field(0, ge=0, le=0.9)
    seed: int = Field(0, ge=0)


class WeightOptions(Options):
    #: By default, the last.
    wave: Key | None = None
    #: Weight those who answered every wave from this one to `wave`.
    since: Key | None = None
    #: What the lassos may choose from. By default, the recipe's variables, or else all usable columns.
    predictors: Several[str] = []
    #: The variables that the survey is about; whatever predicts them is adjusted for. By default, the demographics.
    key_variables: Several[str] = []
    #: Cap each adjustment of a design weight at this multiple of its cohort's median.
    trim: float = Field(5, ge=1)
    #: Variable -> category or range -> known total, to rake to.
    totals: dict[str, dict[Key, PositiveFloat]] = {}
    replicates: int = Field(0, ge=0, le=2000)
    #: For the replicates; the cluster is by default the recipe's household.
    cluster: str | None = None
    strata: str | None = None
    folds: int = Field(5, ge=2, le=100)
    seed: int = Field(0, ge=0)
