"""Each analysis's function. `python -m tools.generate` writes this from the declarations; do not edit it."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from pybridge.calling import checked, run

if TYPE_CHECKING:
    import os
    from collections.abc import Mapping, Sequence
    from datetime import date
    from typing import Any, Literal

    import pandas as pd

    from pybridge.archive import Data, Dataset
    from pybridge.panels import Panel
    from pybridge.studies.request import PanelLike
    from pybridge.progress import Progress
    from pybridge.studies.result import Result
    from pybridge.r.validation import Validation
    from pybridge.studies.backtest import Backtest
    from pybridge.studies.bias import Bias
    from pybridge.studies.effects import Effects
    from pybridge.studies.evaluate import Evaluation
    from pybridge.studies.forecast import Forecast
    from pybridge.studies.monitor import Monitor
    from pybridge.studies.rates import Rates
    from pybridge.studies.release import Release
    from pybridge.studies.representativeness import Representativeness
    from pybridge.studies.robustness import Robustness
    from pybridge.studies.score import Scores
    from pybridge.studies.weights import Weights

__all__ = [
    "attrition_bias",
    "backtest",
    "estimate_effects",
    "evaluate",
    "forecast",
    "monitor",
    "release",
    "representativeness",
    "response_rates",
    "robustness",
    "score",
    "validate",
    "weights",
]


@checked
def estimate_effects(
    data: Data | Panel,
    outcome: str,
    treatments: str | Sequence[str],
    *,
    event: int | float | str | Sequence[int | float | str] | None = None,
    interactions: str | Sequence[str] | None = None,
    references: Mapping[Any, int | float | str] | None = None,
    wild_values: Literal["refuse", "drop", "keep"] = "refuse",
    groups: Mapping[Any, str | Sequence[str]] | None = None,
    variables: Mapping[Any, Mapping[str, Any]] | None = None,
    where: Mapping[Any, int | float | str | Sequence[int | float | str]] | None = None,
    controls: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    keep: str | Sequence[str] | None = None,
    shapes: Literal["flexible", "linear"] = "flexible",
    weak_confounders: bool = True,
    squares: bool = False,
    pairs: str | Sequence[str] | None = None,
    outcome_wave: int | str | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    strata: str | None = None,
    independent_rows: bool = False,
    model: Literal["logit", "linear"] = "logit",
    method: Literal["double-selection", "optimal-instrument", "cross-fit", "hdm"] = "double-selection",
    penalty: Literal["plug-in", "cv"] = "plug-in",
    folds: int = 5,
    repeats: int = 3,
    level: float = 0.95,
    seed: int = 0,
    scale: Literal["log-odds", "odds-ratio", "points"] = "log-odds",
    diagnose: bool = False,
    at_wave: str | int | None = None,
    from_wave: str | int | None = None,
    to_wave: str | int | None = None,
    misses: int | None = None,
    controls_at: Literal["treatment", "joining", "latest"] = "treatment",
    by: str | Sequence[str] | None = None,
    beside: str | Sequence[str] | None = None,
    specifications: Mapping[Any, Mapping[str, Any]] | None = None,
    benchmark: str | Sequence[str] | None = None,
    benchmark_times: float = 1.0,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    day_first: bool | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    kinds: Mapping[Any, Literal["numeric", "categorical", "identifier", "text", "date"]] | None = None,
    missing: Mapping[Any, int | float | str | Sequence[int | float | str]] | None = None,
    progress: Progress | None = None,
) -> Effects:
    """Estimate each treatment's effect on dropout, with controls chosen by double lasso.

    Parameters
    ----------
    data
        A data frame, the path of a data file, a panel, or the path of a recipe.
    outcome
        The column whose values the treatments may change. In a panel: dropout, attrition, return, or a kind of
        nonresponse such as refusal or noncontact.
    treatments
        The columns whose effects are wanted.
    event
        The outcome's codes that count as the event. By default the one that says yes, else the higher of two.
    interactions
        Pairs of treatments, as online:education.

    Parameters: terms
    -----------------
    references
        The category of a treatment with which its others are compared. By default the first, unless it is rare or a
        refusal; of yes and no, no.
    wild_values
        What to do if a few values of a numeric treatment lie far from all others, as undeclared codes do. The
        choices are "refuse", "drop", "keep".
    groups
        A heading for plots and tables, with the treatments under it.
    variables
        Merged, recoded and derived variables.

    Parameters: rows and sample design
    ----------------------------------
    where
        Use only the rows with these codes in a column.
    weights
        The survey weights. In a panel, by default the recipe's; none does without.
    cluster
        The clusters, such as interviewers or households. By default the recipe's, or the person if people have
        several rows.
    strata
        The sampling strata. In a panel, by default the recipe's; none does without.
    independent_rows
        Do not cluster by person or household unasked.

    Parameters: controls
    --------------------
    controls
        The candidates for the lassos, by name or pattern. By default all other usable columns.
    exclude
        Columns or patterns that are no controls.
    keep
        Controls that the lassos never drop.
    shapes
        Whether a numeric control may enter curved, clipped or as categories, or only as a straight line. The
        choices are "flexible", "linear".
    weak_confounders
        Sum the controls that are each too weak for the lassos into one, where together they move an estimate.
    squares
        Add the squares of the numeric controls. Flexible shapes include them.
    pairs
        Add the pairwise products of these controls.
    outcome_wave
        The outcome's wave as column names spell it, where its own name does not.

    Parameters: method
    ------------------
    model
        A logit, or a linear model for a continuous outcome. The choices are "logit", "linear".
    method
        The estimator. The choices are "double-selection", "optimal-instrument", "cross-fit", "hdm".
    penalty
        Whether a formula or cross-validation sets the lassos' penalties. The choices are "plug-in", "cv".
    folds
        The folds for cross-fitting and cross-validation.
    repeats
        How often cross-fitting is repeated with new folds.
    level
        The level of the intervals.
    seed
        The seed for everything random.

    Parameters: for a paper
    -----------------------
    scale
        The scale of the saved plots and tables. The choices are "log-odds", "odds-ratio", "points".
    diagnose
        Also save the estimates under other controls and penalties.
    by
        Estimate the effects within each category of these columns too, and test whether they differ. Several are
        crossed.
    beside
        Further outcomes to show side by side, such as attrition.
    specifications
        Further models to show side by side: each one's heading, and the options in which it differs.
    benchmark
        Bound the effects under an unobserved confounder as strong as these controls together. By default, as strong
        as each term's strongest control.
    benchmark_times
        How many times as strong as the benchmark the unobserved confounder is taken to be.

    Parameters: over the waves
    --------------------------
    at_wave
        In a panel, follow only this wave's people to the next wave. By default all waves are pooled.
    from_wave
        The first wave whose people are followed to the next.
    to_wave
        The last wave whose people are followed to the next.
    misses
        For the outcome attrition, the misses in a row that count as leaving. By default, never answering again.
    controls_at
        In a panel or long file, take the default controls as known when the treatment was measured, on joining, or
        at the last wave before the outcome. The choices are "treatment", "joining", "latest".

    Parameters: reading the file
    ----------------------------
    encoding
        The file's text encoding, if it states a wrong one.
    decimal
        The decimal mark of a CSV file, if it is ambiguous. The choices are ".", ",".
    day_first
        Whether 01/02/2020 is 1 February, in columns where it could also be 2 January.
    header
        Whether a CSV file or a sheet has a row of names. Without one, columns are numbered.
    sheet
        The sheet of a spreadsheet.
    kinds
        A column's kind, in place of the one inferred. The choices are "numeric", "categorical", "identifier",
        "text", "date".
    missing
        All of a column's missing codes, in place of those inferred. An empty list keeps every code as a value.

    Parameters: further options
    ---------------------------
    progress
        Called with the steps done and their total. An exception from it stops the work.

    Returns
    -------
    Effects
        The table has a row for each term: its estimate, standard error, intervals and p-values. `plot()` draws the
        main chart, and `save(folder)` writes all tables and charts.

    Examples
    --------
    >>> import pybridge
    >>> result = pybridge.estimate_effects(pybridge.example("recruitment"), outcome="dropout", treatments=["online", "education"])  # simulated data
    >>> table = result.table
    """
    return cast("Effects", run("estimate_effects", locals()))


@checked
def backtest(
    panel: PanelLike,
    sources: PanelLike | Sequence[PanelLike] | None = None,
    *,
    learners: Literal["recommended", "pretrained", "missed-last", "logit", "penalised-logit", "random-forest", "gradient-boosting"] | Sequence[Literal["recommended", "pretrained", "missed-last", "logit", "penalised-logit", "random-forest", "gradient-boosting"]] | Any | None = None,
    rules: Literal["latest-available", "life-cycle"] | Sequence[Literal["latest-available", "life-cycle"]] | None = None,
    all_pairs: bool = False,
    model: str | os.PathLike[str] | None = None,
    importance: bool = False,
    subgroups: str | Sequence[str] | None = None,
    id: str | None = None,
    wave: str | None = None,
    responded: str | None = None,
    covariates: str | Sequence[str] | None = None,
    window: int = 10,
    waves: int | None = None,
    top: float = 0.1,
    seed: int = 0,
    scheduler: str | None = None,
    checkpoints: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Backtest:
    """Predict each wave's nonresponse from earlier waves or from other panels, and measure how well that went.

    Parameters
    ----------
    panel
        A panel, or the path of a recipe or of files that a built-in recipe knows.
    sources
        Other panels to learn from.
    learners
        The prediction methods to compare. From Python, any scikit-learn classifier or pipeline may be among them.
        The choices are "recommended", "pretrained", "missed-last", "logit", "penalised-logit", "random-forest",
        "gradient-boosting". By default all.
    rules
        Which of a source's waves may be learned from. The choices are "latest-available", "life-cycle". By default
        all.
    all_pairs
        Make every panel a target, and every other one its source.
    model
        A saved model to start from, or none. By default the shipped one.
    importance
        Measure each predictor's permutation importance.
    subgroups
        Report results by these columns.

    Parameters: making the file a panel
    -----------------------------------
    id
        The column that identifies a person.
    wave
        The wave column of a long file.
    responded
        A column of 1 and 0 or yes and no; "code=11,12" for other codes; "resp_{wave}" in a wide file.
    covariates
        Predictors for every learner.

    Parameters: further options
    ---------------------------
    window
        The most waves that a published learner is trained on.
    waves
        Test only this many waves, starting with the panel's second.
    top
        The share of highest risks that precision and recall count as predicted to miss.
    seed
        The seed for everything random.
    scheduler
        The address of your Dask cluster. Predictors travel to it, and ids never do.
    checkpoints
        A folder for finished parts of the work, so that an interrupted run resumes.
    progress
        Called with the steps done and their total. An exception from it stops the work.

    Returns
    -------
    Backtest
        The table has the AUROC, precision and recall of each target, source, rule, learner, setting and wave.
        `plot()` draws the main chart, and `save(folder)` writes all tables and charts.

    Examples
    --------
    >>> import pybridge
    >>> result = pybridge.backtest(pybridge.example("gip"), learners=["recommended", "missed-last"])  # simulated data
    >>> table = result.table
    """
    return cast("Backtest", run("backtest", locals()))


@checked
def forecast(
    panel: PanelLike,
    horizon: int = 6,
    *,
    by: str | Sequence[str] | None = None,
    coming_dates: str | Sequence[str] | None = None,
    target: float | None = None,
    effective: bool = False,
    probability: float = 0.9,
    recruit_every: int | None = None,
    id: str | None = None,
    wave: str | None = None,
    responded: str | None = None,
    covariates: str | Sequence[str] | None = None,
    design_effect: float | None = None,
    level: float = 0.9,
    seed: int = 0,
    progress: Progress | None = None,
) -> Forecast:
    """Forecast how many of today's members will answer each coming wave, and how many to recruit.

    Parameters
    ----------
    panel
        A panel, or the path of a recipe or of files that a built-in recipe knows.
    horizon
        How many waves to forecast.
    by
        Variables, as they stood on joining, or cohort, for a forecast of each group. Several are crossed.
    coming_dates
        The first day of each coming wave, such as 2027-03-01, or its year. By default those that the recipe lists,
        and then the waves are as far apart as the last two.

    Parameters: target
    ------------------
    target
        The number of respondents that every wave should reach.
    effective
        The target is an effective sample size after weighting.
    probability
        The probability with which the recruitment plan keeps all the waves at the target or above.
    recruit_every
        Recruit once in this many waves. By default once only or, in a rotating panel, for every wave.

    Parameters: making the file a panel
    -----------------------------------
    id
        The column that identifies a person.
    wave
        The wave column of a long file.
    responded
        A column of 1 and 0 or yes and no; "code=11,12" for other codes; "resp_{wave}" in a wide file.
    covariates
        Predictors for every learner.

    Parameters: further options
    ---------------------------
    design_effect
        Respondents for each unit of effective size. By default that of the design weights, adjusted for dropout on
        the demographics.
    level
        The probability that an interval is to cover.
    seed
        The seed for the simulated paths behind a target.
    progress
        Called with the steps done and their total. An exception from it stops the work.

    Returns
    -------
    Forecast
        The table has a row for each wave ahead: the expected respondents, with an interval from low to high.
        `recruitment` has the plan for a target, and `accuracy` how the same method did on the panel's past.
        `plot()` draws the main chart, and `save(folder)` writes all tables and charts.

    Examples
    --------
    >>> import pybridge
    >>> result = pybridge.forecast(pybridge.example("gip"), horizon=6, by="sex")  # simulated data
    >>> table = result.table
    """
    return cast("Forecast", run("forecast", locals()))


@checked
def score(
    panel: PanelLike,
    *,
    budget: float = 0,
    holdout: float | None = None,
    arms: Mapping[Any, float] | None = None,
    detect: float = 5,
    evaluation: str | os.PathLike[str] | Result | None = None,
    strategy: Literal["risk", "representativeness"] = "risk",
    variables: str | Sequence[str] | None = None,
    answered_within: int = 3,
    id: str | None = None,
    wave: str | None = None,
    responded: str | None = None,
    covariates: str | Sequence[str] | None = None,
    coming_date: str | None = None,
    level: float = 0.95,
    model: str | os.PathLike[str] | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Scores:
    """Give each active member a risk of missing the coming wave, and plan contacts.

    Parameters
    ----------
    panel
        A panel, or the path of a recipe or of files that a built-in recipe knows.
    budget
        How many people can be contacted or, if the arms have costs, how much can be spent.

    Parameters: experiment
    ----------------------
    holdout
        The share of those chosen who are left uncontacted at random, to measure the effect. By default none or, if
        arms are to be tested, as many as each arm gets.
    arms
        Each arm's name and its cost for one person, which is 1 unless given. By default there is one arm, contact.
    detect
        The effect, in points of response, for which the experiment's power and the size needed are given.

    Parameters: whom to choose
    --------------------------
    evaluation
        An earlier experiment's evaluation (evaluation.json), to spend the budget where it adds most.
    strategy
        Whether the contacts should add as many respondents as possible (risk) or even out the panel. The choices
        are "risk", "representativeness".
    variables
        The variables on which the panel should be representative. By default the demographics.
    answered_within
        Pass over people who missed this many waves in a row; 0 passes over nobody.

    Parameters: making the file a panel
    -----------------------------------
    id
        The column that identifies a person.
    wave
        The wave column of a long file.
    responded
        A column of 1 and 0 or yes and no; "code=11,12" for other codes; "resp_{wave}" in a wide file.
    covariates
        Predictors for every learner.

    Parameters: further options
    ---------------------------
    coming_date
        Its first day, such as 2027-03-01, or its year. By default as the recipe lists it, or else as long after the
        last wave as that was after the one before.
    level
        The level of the intervals for which the power is given.
    model
        A saved model to start from, or none. By default the shipped one.
    seed
        The seed for everything random.
    progress
        Called with the steps done and their total. An exception from it stops the work.

    Returns
    -------
    Scores
        The table has a row for each active member: id, risk, rank, reasons and, with a budget, action. `contacts`
        has only those to contact, and `power` says what an experiment can show. `plot()` draws the main chart, and
        `save(folder)` writes all tables and charts.

    Examples
    --------
    >>> import pybridge
    >>> result = pybridge.score(pybridge.example("gip"), budget=100, holdout=0.2)  # simulated data
    >>> table = result.table
    """
    return cast("Scores", run("score", locals()))


@checked
def monitor(
    panel: PanelLike,
    *,
    day: float | None = None,
    by: str | Sequence[str] | None = None,
    id: str | None = None,
    wave: str | None = None,
    responded: str | None = None,
    covariates: str | Sequence[str] | None = None,
    level: float = 0.9,
    model: str | os.PathLike[str] | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Monitor:
    """Follow an open wave: returns by day, the expected final count, the groups that lag and the open cases.

    Parameters
    ----------
    panel
        A panel, or the path of a recipe or of files that a built-in recipe knows.
    day
        The last full day of fieldwork so far; the first is day 0. By default the day of the latest interview. If
        the last wave is closed, this shows it as it stood on that day.
    by
        Variables, as they stood on joining, or cohort, whose groups are watched one variable at a time. By default
        the demographics.

    Parameters: making the file a panel
    -----------------------------------
    id
        The column that identifies a person.
    wave
        The wave column of a long file.
    responded
        A column of 1 and 0 or yes and no; "code=11,12" for other codes; "resp_{wave}" in a wide file.
    covariates
        Predictors for every learner.

    Parameters: further options
    ---------------------------
    level
        The probability that the interval is to cover.
    model
        A saved model to start from, or none. By default the shipped one.
    seed
        The seed for everything random.
    progress
        Called with the steps done and their total. An exception from it stops the work.

    Returns
    -------
    Monitor
        The table has a row for each open case: id, risk given no answer yet, and rank. `final` has the expected
        final count with its interval, `returns` the returns by day, and `groups` each group's progress. `plot()`
        draws the main chart, and `save(folder)` writes all tables and charts.

    Examples
    --------
    >>> import pybridge
    >>> result = pybridge.monitor(pybridge.example("gip"), day=7)  # simulated data
    >>> table = result.table
    """
    return cast("Monitor", run("monitor", locals()))


@checked
def evaluate(
    panel: PanelLike,
    assignment: str | Sequence[str] | os.PathLike[str] | pd.DataFrame | Result | Dataset | list[Any] | None = None,
    *,
    variables: str | Sequence[str] | None = None,
    by: str | Sequence[str] | None = None,
    arm: str | None = None,
    held_out: str | None = None,
    wave: str | int | None = None,
    blocks: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    costs: Mapping[Any, float] | None = None,
    level: float = 0.95,
    seed: int = 0,
    progress: Progress | None = None,
) -> Evaluation:
    """Estimate what each arm of an experiment did to response, and what an added respondent cost.

    Parameters
    ----------
    panel
        A panel, or the path of a recipe or of files that a built-in recipe knows.
    assignment
        The list that score saved (risk.csv), or any table of ids and arms. Several are pooled.
    variables
        The variables of the balance table and the R-indicator, and those by which effects may differ. By default
        the demographics.
    by
        Variables, as they stood on joining, or cohort, for the effects within each group. Several are crossed.

    Parameters: your own table
    --------------------------
    arm
        The assignment's column that holds the arm; by default arm or action. Without an assignment, the panel's
        own.
    held_out
        The arm that the others are compared with. By default the one called hold out, control or 0.
    wave
        The wave at which the arms were first given, if the assignment does not say. Without it, the effects are
        those on the last wave, not adjusted for earlier response.
    blocks
        Columns of the assignment or the panel within whose groups the lots were drawn. A column called stratum or
        block, and the panel's strata, need not be named.
    exclude
        Columns that go with the arm but had no part in drawing it, such as those recorded afterwards.
    costs
        Each arm's cost for one person. By default the assignment's column cost, or else 1.

    Parameters: further options
    ---------------------------
    level
        The level of the intervals.
    seed
        The seed for the folds that test differences in effect.
    progress
        Called with the steps done and their total. An exception from it stops the work.

    Returns
    -------
    Evaluation
        The table has a row for each arm: its effect in points of response against the held out, conf_low, conf_high
        and cost_per_added. `balance`, `tiers`, `later` and `r_indicator` go further, and score takes the whole
        result. `plot()` draws the main chart, and `save(folder)` writes all tables and charts.

    Examples
    --------
    >>> import pybridge
    >>> result = pybridge.evaluate(pybridge.example("gip"), arm="incentive", wave=21)  # simulated data
    >>> table = result.table
    """
    return cast("Evaluation", run("evaluate", locals()))


@checked
def weights(
    panel: PanelLike,
    *,
    wave: str | int | None = None,
    since: str | int | None = None,
    by: str | Sequence[str] | None = None,
    predictors: str | Sequence[str] | None = None,
    key_variables: str | Sequence[str] | None = None,
    trim: float | None = None,
    totals: Mapping[Any, Mapping[Any, float]] | None = None,
    totals_file: str | os.PathLike[str] | pd.DataFrame | None = None,
    previous: str | os.PathLike[str] | pd.DataFrame | Result | None = None,
    replicates: int = 0,
    cluster: str | None = None,
    strata: str | None = None,
    checked_variables: str | Sequence[str] | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Weights:
    """Make attrition weights for one wave or all, and show the balance before and after.

    Parameters
    ----------
    panel
        A panel, or the path of a recipe or of files that a built-in recipe knows.
    wave
        The wave to weight, or all. By default the last.
    since
        Weight those who answered every wave from this one on.

    Parameters: adjustment
    ----------------------
    by
        Make the weights within groups such as arms, regions or cohort, so that each one's respondents stand for it.
    predictors
        The variables that the weights may adjust for. By default all usable columns, or the recipe's covariates.
    key_variables
        What the survey is about. They, the demographics and whatever predicts any of these are adjusted for.
    trim
        Cap each adjustment at this multiple of its cohort's median, even after raking. By default the cap of least
        estimated error.
    previous
        The weights of earlier waves, as a saved file or folder. They stay as they are, and only new waves are made.

    Parameters: raking
    ------------------
    totals
        Known totals or shares to rake to, for each label, code or range of a variable. Cross variables, and their
        categories, with a star between them.
    totals_file
        A table with the columns variable, category, and total, share or percent; and wave, if they differ by wave.

    Parameters: standard errors
    ---------------------------
    replicates
        How many bootstrap replicate weights to add.
    cluster
        The sampling unit of the replicates. By default the recipe's cluster or household.
    strata
        The sampling strata, within which the replicates are drawn. By default the recipe's, or else the cohorts.

    Parameters: further options
    ---------------------------
    checked_variables
        What the study checks for bias. These are key variables too, unless they tell who takes part later.
    seed
        The seed for everything random.
    progress
        Called with the steps done and their total. An exception from it stops the work.

    Returns
    -------
    Weights
        The table has a row for each respondent: id, weight, design_weight and any replicate weights. For all waves
        it has a row for each respondent and wave, with wave and longitudinal_weight as well. With households it
        also has cross_sectional_weight and household_weight. `plot()` draws the main chart, and `save(folder)`
        writes all tables and charts.

    Examples
    --------
    >>> import pybridge
    >>> result = pybridge.weights(pybridge.example("gip"), wave="all", replicates=20)  # simulated data
    >>> table = result.table
    """
    return cast("Weights", run("weights", locals()))


@checked
def response_rates(
    panel: PanelLike,
    by: str | Sequence[str] | None = None,
    *,
    id: str | None = None,
    wave: str | None = None,
    responded: str | None = None,
    covariates: str | Sequence[str] | None = None,
    progress: Progress | None = None,
) -> Rates:
    """Give AAPOR's response, cooperation, refusal and contact rates, and retention, by wave and group.

    Parameters
    ----------
    panel
        A panel, or the path of a recipe or of files that a built-in recipe knows.
    by
        Variables, as they stood when each person joined, or cohort. Several are crossed.

    Parameters: making the file a panel
    -----------------------------------
    id
        The column that identifies a person.
    wave
        The wave column of a long file.
    responded
        A column of 1 and 0 or yes and no; "code=11,12" for other codes; "resp_{wave}" in a wide file.
    covariates
        Predictors for every learner.

    Parameters: further options
    ---------------------------
    progress
        Called with the steps done and their total. An exception from it stops the work.

    Returns
    -------
    Rates
        The table has a row for each wave and group: the counts, rr1 to rr6, the other rates that the codes can
        give, and retention. With a design weight, each rate comes again with _weighted after its name. `plot()`
        draws the main chart, and `save(folder)` writes all tables and charts.

    Examples
    --------
    >>> import pybridge
    >>> result = pybridge.response_rates(pybridge.example("gip"), by=["cohort"])  # simulated data
    >>> table = result.table
    """
    return cast("Rates", run("response_rates", locals()))


@checked
def representativeness(
    panel: PanelLike,
    variables: str | Sequence[str] | None = None,
    *,
    level: float = 0.95,
    id: str | None = None,
    wave: str | None = None,
    responded: str | None = None,
    covariates: str | Sequence[str] | None = None,
    progress: Progress | None = None,
) -> Representativeness:
    """Show the R-indicator of each wave, and which groups unbalance the panel.

    Parameters
    ----------
    panel
        A panel, or the path of a recipe or of files that a built-in recipe knows.
    variables
        The variables, as they stood when each person joined. By default the demographics.
    level
        The level of the intervals.

    Parameters: making the file a panel
    -----------------------------------
    id
        The column that identifies a person.
    wave
        The wave column of a long file.
    responded
        A column of 1 and 0 or yes and no; "code=11,12" for other codes; "resp_{wave}" in a wide file.
    covariates
        Predictors for every learner.

    Parameters: further options
    ---------------------------
    progress
        Called with the steps done and their total. An exception from it stops the work.

    Returns
    -------
    Representativeness
        The table has each wave's R-indicator, and `partials` has those of each variable and category. `plot()`
        draws the main chart, and `save(folder)` writes all tables and charts.

    Examples
    --------
    >>> import pybridge
    >>> result = pybridge.representativeness(pybridge.example("gip"), variables=["age", "education"])  # simulated data
    >>> table = result.table
    """
    return cast("Representativeness", run("representativeness", locals()))


@checked
def attrition_bias(
    panel: PanelLike,
    variables: str | Sequence[str] | None = None,
    *,
    replicates: int = 100,
    weights_by: str | Sequence[str] | None = None,
    level: float = 0.95,
    predictors: str | Sequence[str] | None = None,
    key_variables: str | Sequence[str] | None = None,
    trim: float | None = None,
    totals: Mapping[Any, Mapping[Any, float]] | None = None,
    totals_file: str | os.PathLike[str] | pd.DataFrame | None = None,
    previous: str | os.PathLike[str] | pd.DataFrame | Result | None = None,
    cluster: str | None = None,
    strata: str | None = None,
    id: str | None = None,
    wave: str | None = None,
    responded: str | None = None,
    covariates: str | Sequence[str] | None = None,
    folds: int = 5,
    checked_variables: str | Sequence[str] | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Bias:
    """Show how far attrition moves a mean, what weighting mends, and how much bias could be left.

    Parameters
    ----------
    panel
        A panel, or the path of a recipe or of files that a built-in recipe knows.
    variables
        The variables whose means or shares are checked, which makes them key variables of the weights. By default
        the key variables, or else the demographics.

    Parameters: standard errors
    ---------------------------
    replicates
        How many bootstrap replicates give the errors.
    level
        The level of the intervals.
    cluster
        The sampling unit of the replicates. By default the recipe's cluster or household.
    strata
        The sampling strata, within which the replicates are drawn. By default the recipe's, or else the cohorts.

    Parameters: adjustment
    ----------------------
    weights_by
        Make the weights within groups such as arms, regions or cohort, so that each one's respondents stand for it.
    predictors
        The variables that the weights may adjust for. By default all usable columns, or the recipe's covariates.
    key_variables
        What the survey is about. They, the demographics and whatever predicts any of these are adjusted for.
    trim
        Cap each adjustment at this multiple of its cohort's median, even after raking. By default the cap of least
        estimated error.
    previous
        The weights of earlier waves, as a saved file or folder. They stay as they are, and only new waves are made.

    Parameters: raking
    ------------------
    totals
        Known totals or shares to rake to, for each label, code or range of a variable. Cross variables, and their
        categories, with a star between them.
    totals_file
        A table with the columns variable, category, and total, share or percent; and wave, if they differ by wave.

    Parameters: making the file a panel
    -----------------------------------
    id
        The column that identifies a person.
    wave
        The wave column of a long file.
    responded
        A column of 1 and 0 or yes and no; "code=11,12" for other codes; "resp_{wave}" in a wide file.
    covariates
        Predictors for every learner.

    Parameters: further options
    ---------------------------
    folds
        The folds for cross-validating the bias that is left.
    checked_variables
        What the study checks for bias. These are key variables too, unless they tell who takes part later.
    seed
        The seed for everything random.
    progress
        Called with the steps done and their total. An exception from it stops the work.

    Returns
    -------
    Bias
        The table has a row for each variable, category and wave: unweighted, weighted, std_error, the range from
        low to high if dropout depends on the unseen answer, and the gaps in the stayers' first answers. `weights`
        has the weights that were used. `plot()` draws the main chart, and `save(folder)` writes all tables and
        charts.

    Examples
    --------
    >>> import pybridge
    >>> result = pybridge.attrition_bias(pybridge.example("gip"), variables=["satisfaction"], replicates=20)  # simulated data
    >>> table = result.table
    """
    return cast("Bias", run("attrition_bias", locals()))


@checked
def release(
    panel: PanelLike,
    variables: str | Sequence[str] | None = None,
    *,
    by: str | Sequence[str] | None = None,
    indicator_variables: str | Sequence[str] | None = None,
    no_design_weight: bool = False,
    predictors: str | Sequence[str] | None = None,
    key_variables: str | Sequence[str] | None = None,
    trim: float | None = None,
    totals: Mapping[Any, Mapping[Any, float]] | None = None,
    totals_file: str | os.PathLike[str] | pd.DataFrame | None = None,
    previous: str | os.PathLike[str] | pd.DataFrame | Result | None = None,
    replicates: int = 100,
    cluster: str | None = None,
    strata: str | None = None,
    weights_by: str | Sequence[str] | None = None,
    level: float = 0.95,
    id: str | None = None,
    wave: str | None = None,
    responded: str | None = None,
    covariates: str | Sequence[str] | None = None,
    checked_variables: str | Sequence[str] | None = None,
    seed: int = 0,
    folds: int = 5,
    progress: Progress | None = None,
) -> Release:
    """Write every wave's weights, response rates, R-indicators and bias, with one report in HTML and Word.

    Parameters
    ----------
    panel
        A panel, or the path of a recipe or of files that a built-in recipe knows.
    variables
        The variables whose means or shares are checked, which makes them key variables of the weights. By default
        the key variables, or else the demographics.
    by
        Variables by which response rates are shown. By default the cohort, if there are several.
    indicator_variables
        What the R-indicators rest on. By default the demographics, or else the first columns known on joining.

    Parameters: adjustment
    ----------------------
    no_design_weight
        Start everybody from a weight of 1, although a column looks like a design weight.
    predictors
        The variables that the weights may adjust for. By default all usable columns, or the recipe's covariates.
    key_variables
        What the survey is about. They, the demographics and whatever predicts any of these are adjusted for.
    trim
        Cap each adjustment at this multiple of its cohort's median, even after raking. By default the cap of least
        estimated error.
    previous
        The weights of earlier waves, as a saved file or folder. They stay as they are, and only new waves are made.
    weights_by
        Make the weights within groups such as arms, regions or cohort, so that each one's respondents stand for it.

    Parameters: raking
    ------------------
    totals
        Known totals or shares to rake to, for each label, code or range of a variable. Cross variables, and their
        categories, with a star between them.
    totals_file
        A table with the columns variable, category, and total, share or percent; and wave, if they differ by wave.

    Parameters: standard errors
    ---------------------------
    replicates
        How many bootstrap replicates give the errors.
    cluster
        The sampling unit of the replicates. By default the recipe's cluster or household.
    strata
        The sampling strata, within which the replicates are drawn. By default the recipe's, or else the cohorts.
    level
        The level of the intervals.

    Parameters: making the file a panel
    -----------------------------------
    id
        The column that identifies a person.
    wave
        The wave column of a long file.
    responded
        A column of 1 and 0 or yes and no; "code=11,12" for other codes; "resp_{wave}" in a wide file.
    covariates
        Predictors for every learner.

    Parameters: further options
    ---------------------------
    checked_variables
        What the study checks for bias. These are key variables too, unless they tell who takes part later.
    seed
        The seed for everything random.
    folds
        The folds for cross-validating the bias that is left.
    progress
        Called with the steps done and their total. An exception from it stops the work.

    Returns
    -------
    Release
        The table has the weights of all waves. The parts are in weights, rates, representativeness and bias.
        `plot()` draws the main chart, and `save(folder)` writes all tables and charts.

    Examples
    --------
    >>> import pybridge
    >>> result = pybridge.release(pybridge.example("gip"), variables=["satisfaction"], replicates=20)  # simulated data
    >>> table = result.table
    """
    return cast("Release", run("release", locals()))


@checked
def robustness(
    panel: PanelLike,
    outcome: str,
    terms: str | Sequence[str] | None = None,
    *,
    wave: str | int | None = None,
    model: Literal["wave", "pooled", "change", "within"] = "wave",
    arm: str | None = None,
    since: str | int | None = None,
    family: Literal["linear", "logit"] | None = None,
    event: int | float | str | Sequence[int | float | str] | None = None,
    references: Mapping[Any, int | float | str] | None = None,
    categorical: str | Sequence[str] | None = None,
    where: Mapping[Any, int | float | str | Sequence[int | float | str]] | None = None,
    focus: str | Sequence[str] | None = None,
    threshold: float | None = None,
    blocks: str | Sequence[str] | None = None,
    baseline: str | Sequence[str] | None = None,
    scale: float | Sequence[float] | None = None,
    predictors: str | Sequence[str] | None = None,
    trim: float | None = None,
    replicates: int = 200,
    cluster: str | None = None,
    strata: str | None = None,
    level: float = 0.95,
    seed: int = 0,
    progress: Progress | None = None,
) -> Robustness:
    """Test whether attrition biases your own regression, mean or trial, reweight it, and bound it.

    Parameters
    ----------
    panel
        A panel, or the path of a recipe or of files that a built-in recipe knows.
    outcome
        The outcome of your model, such as wage or log(wage).
    terms
        The regressors of your model; without any, it is a mean. sex:age is an interaction, age^2 a square and
        log(income) a logarithm; score@1 is score as it was at wave 1, and wave gives a dummy for each wave.
    wave
        The wave of your model, or its last one. By default the last that asked the outcome.
    model
        A regression at one wave; one that is pooled over waves; one of the outcome's change since an earlier wave,
        on the terms as they were then; or one within persons, with fixed effects. The choices are "wave", "pooled",
        "change", "within".
    arm
        In a randomised trial, the column with the arm to which a person was assigned.

    Parameters: your model
    ----------------------
    since
        The first wave of a model over several. By default the first that asked the outcome.
    family
        By default a yes/no outcome gets a logit, but is linear in a mean, in a trial and within persons. The
        choices are "linear", "logit".
    event
        The outcome's codes that count as yes. By default the one that says yes, else the higher of two.
    references
        The category of a term with which its others are compared, and the control arm of a trial.
    categorical
        Terms whose numbers are mere codes.
    where
        Fit the model only to those with these codes in a column. The others do not count as missing.

    Parameters: your finding
    ------------------------
    focus
        The terms that your finding is about. By default the arm, or else all.
    threshold
        The value at which your finding would be overturned. By default 0, and none for a mean.

    Parameters: trials
    ------------------
    blocks
        The groups within which the arms were drawn, perhaps with unequal chances. Several are crossed. By default
        the strata.
    baseline
        The variables that tighten the bounds and test for selective attrition. By default the first answers that
        predict the outcome, or only the demographics if the arms already differ in those answers.
    scale
        The outcome's lowest and highest possible value, for Manski's bounds. By default the lowest and highest
        seen.

    Parameters: weights
    -------------------
    predictors
        What the weights may adjust for besides your model's variables. By default all usable columns.
    trim
        Cap each adjustment at this multiple of the median.

    Parameters: standard errors
    ---------------------------
    replicates
        How many bootstrap replicates give the errors.
    cluster
        The units that were sampled or assigned. By default the recipe's cluster or household.
    strata
        The sampling strata. By default the recipe's.

    Parameters: further options
    ---------------------------
    level
        The level of the intervals.
    seed
        The seed for the replicates.
    progress
        Called with the steps done and their total. An exception from it stops the work.

    Returns
    -------
    Robustness
        The table has a row for each term: unweighted as it is, and estimate, std_error, conf_low and conf_high
        under weights made for the model. `who_left`, `first_wave`, `tipping`, `tests`, `bounds` and `weights` go
        further, and `paragraph` is a reply to a referee. `plot()` draws the main chart, and `save(folder)` writes
        all tables and charts.

    Examples
    --------
    >>> import pybridge
    >>> result = pybridge.robustness(pybridge.example("trial"), outcome="wellbeing", arm="arm", replicates=100)  # simulated data
    >>> table = result.table
    """
    return cast("Robustness", run("robustness", locals()))


@checked
def validate(
    data: Data | Panel,
    outcome: str,
    treatments: str | Sequence[str],
    *,
    event: int | float | str | Sequence[int | float | str] | None = None,
    interactions: str | Sequence[str] | None = None,
    references: Mapping[Any, int | float | str] | None = None,
    wild_values: Literal["refuse", "drop", "keep"] = "refuse",
    groups: Mapping[Any, str | Sequence[str]] | None = None,
    variables: Mapping[Any, Mapping[str, Any]] | None = None,
    where: Mapping[Any, int | float | str | Sequence[int | float | str]] | None = None,
    controls: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    keep: str | Sequence[str] | None = None,
    shapes: Literal["flexible", "linear"] = "flexible",
    weak_confounders: bool = True,
    squares: bool = False,
    pairs: str | Sequence[str] | None = None,
    outcome_wave: int | str | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    strata: str | None = None,
    independent_rows: bool = False,
    model: Literal["logit", "linear"] = "logit",
    method: Literal["double-selection", "optimal-instrument", "cross-fit", "hdm"] = "double-selection",
    penalty: Literal["plug-in", "cv"] = "plug-in",
    folds: int = 5,
    repeats: int = 3,
    level: float = 0.95,
    seed: int = 0,
    scale: Literal["log-odds", "odds-ratio", "points"] = "log-odds",
    diagnose: bool = False,
    at_wave: str | int | None = None,
    from_wave: str | int | None = None,
    to_wave: str | int | None = None,
    misses: int | None = None,
    controls_at: Literal["treatment", "joining", "latest"] = "treatment",
    by: str | Sequence[str] | None = None,
    beside: str | Sequence[str] | None = None,
    specifications: Mapping[Any, Mapping[str, Any]] | None = None,
    benchmark: str | Sequence[str] | None = None,
    benchmark_times: float = 1.0,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    day_first: bool | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    kinds: Mapping[Any, Literal["numeric", "categorical", "identifier", "text", "date"]] | None = None,
    missing: Mapping[Any, int | float | str | Sequence[int | float | str]] | None = None,
    progress: Progress | None = None,
) -> Validation:
    """Hand one design matrix to R's hdm and to our method "hdm", and compare the two term by term.

    Parameters
    ----------
    data
        A data frame, the path of a data file, a panel, or the path of a recipe.
    outcome
        The column whose values the treatments may change. In a panel: dropout, attrition, return, or a kind of
        nonresponse such as refusal or noncontact.
    treatments
        The columns whose effects are wanted.
    event
        The outcome's codes that count as the event. By default the one that says yes, else the higher of two.
    interactions
        Pairs of treatments, as online:education.

    Parameters: terms
    -----------------
    references
        The category of a treatment with which its others are compared. By default the first, unless it is rare or a
        refusal; of yes and no, no.
    wild_values
        What to do if a few values of a numeric treatment lie far from all others, as undeclared codes do. The
        choices are "refuse", "drop", "keep".
    groups
        A heading for plots and tables, with the treatments under it.
    variables
        Merged, recoded and derived variables.

    Parameters: rows and sample design
    ----------------------------------
    where
        Use only the rows with these codes in a column.
    weights
        The survey weights. In a panel, by default the recipe's; none does without.
    cluster
        The clusters, such as interviewers or households. By default the recipe's, or the person if people have
        several rows.
    strata
        The sampling strata. In a panel, by default the recipe's; none does without.
    independent_rows
        Do not cluster by person or household unasked.

    Parameters: controls
    --------------------
    controls
        The candidates for the lassos, by name or pattern. By default all other usable columns.
    exclude
        Columns or patterns that are no controls.
    keep
        Controls that the lassos never drop.
    shapes
        Whether a numeric control may enter curved, clipped or as categories, or only as a straight line. The
        choices are "flexible", "linear".
    weak_confounders
        Sum the controls that are each too weak for the lassos into one, where together they move an estimate.
    squares
        Add the squares of the numeric controls. Flexible shapes include them.
    pairs
        Add the pairwise products of these controls.
    outcome_wave
        The outcome's wave as column names spell it, where its own name does not.

    Parameters: method
    ------------------
    model
        A logit, or a linear model for a continuous outcome. The choices are "logit", "linear".
    method
        The estimator. The choices are "double-selection", "optimal-instrument", "cross-fit", "hdm".
    penalty
        Whether a formula or cross-validation sets the lassos' penalties. The choices are "plug-in", "cv".
    folds
        The folds for cross-fitting and cross-validation.
    repeats
        How often cross-fitting is repeated with new folds.
    level
        The level of the intervals.
    seed
        The seed for everything random.

    Parameters: for a paper
    -----------------------
    scale
        The scale of the saved plots and tables. The choices are "log-odds", "odds-ratio", "points".
    diagnose
        Also save the estimates under other controls and penalties.
    by
        Estimate the effects within each category of these columns too, and test whether they differ. Several are
        crossed.
    beside
        Further outcomes to show side by side, such as attrition.
    specifications
        Further models to show side by side: each one's heading, and the options in which it differs.
    benchmark
        Bound the effects under an unobserved confounder as strong as these controls together. By default, as strong
        as each term's strongest control.
    benchmark_times
        How many times as strong as the benchmark the unobserved confounder is taken to be.

    Parameters: over the waves
    --------------------------
    at_wave
        In a panel, follow only this wave's people to the next wave. By default all waves are pooled.
    from_wave
        The first wave whose people are followed to the next.
    to_wave
        The last wave whose people are followed to the next.
    misses
        For the outcome attrition, the misses in a row that count as leaving. By default, never answering again.
    controls_at
        In a panel or long file, take the default controls as known when the treatment was measured, on joining, or
        at the last wave before the outcome. The choices are "treatment", "joining", "latest".

    Parameters: reading the file
    ----------------------------
    encoding
        The file's text encoding, if it states a wrong one.
    decimal
        The decimal mark of a CSV file, if it is ambiguous. The choices are ".", ",".
    day_first
        Whether 01/02/2020 is 1 February, in columns where it could also be 2 January.
    header
        Whether a CSV file or a sheet has a row of names. Without one, columns are numbered.
    sheet
        The sheet of a spreadsheet.
    kinds
        A column's kind, in place of the one inferred. The choices are "numeric", "categorical", "identifier",
        "text", "date".
    missing
        All of a column's missing codes, in place of those inferred. An empty list keeps every code as a value.

    Parameters: further options
    ---------------------------
    progress
        Called with the steps done and their total. An exception from it stops the work.

    Returns
    -------
    Validation
        The table has hdm's estimates beside ours, and `passed` says whether they agree. It needs R and hdm.
        `plot()` draws the main chart, and `save(folder)` writes all tables and charts.

    Examples
    --------
    >>> import pybridge
    >>> result = pybridge.validate(pybridge.example("recruitment"), outcome="dropout", treatments=["online", "education"])  # simulated data
    >>> table = result.table
    """
    return cast("Validation", run("validate", locals()))
