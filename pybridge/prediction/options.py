"""What to predict, with what. Each option and its default is declared here."""

from typing import Literal, get_args

from pydantic import Field

from pybridge.options import Options, Several

LearnerName = Literal[
    "recommended", "pretrained", "missed-last", "logit", "penalised-logit", "random-forest", "gradient-boosting"
]
Rule = Literal["latest-available", "life-cycle"]

STUDY_LEARNERS: tuple[LearnerName, ...] = ("logit", "penalised-logit", "random-forest", "gradient-boosting")


class BacktestOptions(Options):
    learners: Several[LearnerName] = Field(list(get_args(LearnerName)), min_length=1)
    rules: Several[Rule] = Field(["latest-available", "life-cycle"], min_length=1)
    #: The most waves that a study learner is trained on.
    window: int = Field(10, ge=1)
    #: Test only this many of a panel's first waves.
    waves: int | None = Field(None, ge=2)
    #: Make every panel a target, and every other one its source.
    all_pairs: bool = False
    #: A saved model for `recommended` to start from; "none" starts from nothing. By default, the shipped one.
    model: str | None = None
    #: The share of highest risks that precision and recall count as predicted to miss.
    top: float = Field(0.1, gt=0, lt=1)
    #: Permutation importance, for the target's own models.
    importance: bool = False
    #: Columns or common demographics for results by subgroup.
    subgroups: Several[str] = []
    seed: int = Field(0, ge=0, lt=2**31)
