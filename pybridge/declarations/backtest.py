"""How well each past wave's nonresponse could have been predicted."""

from typing import Literal, get_args

from pybridge.declarations.analysis import Analysis, Question
from pybridge.options import Options, Several, option

LearnerName = Literal[
    "recommended", "pretrained", "missed-last", "logit", "penalised-logit", "random-forest", "gradient-boosting"
]
Rule = Literal["latest-available", "life-cycle"]

#: Their names in sentences, charts and forms. Saved tables keep the keys.
LEARNER_TITLES = {
    "recommended": "Recommended model",
    "pretrained": "Starting model alone",
    "missed-last": "Missed the last wave",
    "logit": "Logistic regression",
    "penalised-logit": "Penalised logistic regression",
    "random-forest": "Random forest",
    "gradient-boosting": "Gradient boosting",
}
RULE_TITLES = {
    "own": "The panel's own earlier waves",
    "latest-available": "All waves finished by then",
    "life-cycle": "Waves up to the same panel age",
}

STUDY_LEARNERS: tuple[LearnerName, ...] = ("logit", "penalised-logit", "random-forest", "gradient-boosting")


class BacktestOptions(Options):
    learners: Several[LearnerName] = option(
        list(get_args(LearnerName)),
        "Learners",
        "The prediction methods to compare. From Python, any scikit-learn classifier or pipeline may be among them.",
        flag="learner",
        accepts="Any",
        min_length=1,
    )
    rules: Several[Rule] = option(
        ["latest-available", "life-cycle"],
        "Rules",
        "Which of a source's waves may be learned from.",
        flag="rule",
        min_length=1,
    )
    window: int = option(
        10, "Training waves", "The most waves that a published learner is trained on.", advanced=True, ge=1
    )
    waves: int | None = option(
        None, "Test waves", "Test only this many waves, starting with the panel's second.", advanced=True, ge=1
    )
    all_pairs: bool = option(False, "All pairs", "Make every panel a target, and every other one its source.")
    model: str | None = option(
        None, "Starting model", "A saved model to start from, or none. By default the shipped one.", picks="file"
    )
    top: float = option(
        0.1,
        "Share flagged",
        "The share of highest risks that precision and recall count as predicted to miss.",
        advanced=True,
        gt=0,
        lt=1,
    )
    importance: bool = option(False, "Importance", "Measure each predictor's permutation importance.")
    subgroups: Several[str] = option(
        [], "Subgroups", "Report results by these columns.", picks="column", flag="subgroup"
    )
    seed: int = option(0, "Seed", "The seed for everything random.", advanced=True, ge=0, lt=2**31)


ANALYSIS = Analysis(
    name="backtest",
    function="backtest",
    title="Backtest",
    question=Question.WHO,
    summary="Predict each wave's nonresponse from earlier waves or from other panels, and measure how well that went.",
    options=BacktestOptions,
    takes_sources=True,
    slow=True,
    result="Backtest",
    returns="The table has the AUROC, precision and recall of each target, source, rule, learner, setting and wave.",
    example={"learners": ["recommended", "missed-last"]},
)
