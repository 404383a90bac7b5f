"""The commands that work on a panel."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pybridge
from pybridge.cli import options as o
from pybridge.cli.console import deliver, prepare_delivery, progress_bar, say
from pybridge.errors import InputError

DesignWeight = Annotated[str | None, o.text("The design weight.")]
Variables = Annotated[
    list[str] | None, o.text("A baseline variable; may be repeated. By default age, sex and the like.")
]


def backtest(
    file: o.File,
    id: o.Id = None,
    wave: o.Wave = None,
    responded: o.Responded = None,
    covariate: o.Covariates = None,
    recipe: o.BuiltIn = None,
    exit_after: o.ExitAfter = None,
    source: Annotated[
        list[str] | None, o.text("Another panel to train on: a recipe, or a file with the same columns.", "FILE")
    ] = None,
    learner: Annotated[
        list[str] | None,
        o.text(
            "recommended, pretrained, missed-last, logit, penalised-logit, random-forest or gradient-boosting.", "NAME"
        ),
    ] = None,
    rule: Annotated[list[str] | None, o.text("latest-available or life-cycle; by default both.", "RULE")] = None,
    all_pairs: Annotated[
        bool, Option("--all-pairs", help="Make every panel a target, and every other its source.")
    ] = False,
    importance: Annotated[bool, Option("--importance", help="Measure permutation importance.")] = False,
    subgroup: Annotated[list[str] | None, o.text("Report results by this column.")] = None,
    model: o.Model = None,
    scheduler: Annotated[
        str | None, o.text("Run on your Dask cluster. Predictors travel to it, ids never.", "ADDRESS")
    ] = None,
    out: o.Out = None,
    format: o.Formats = None,
    seed: o.Seed = None,
    settings: o.Settings = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
    kind: o.Kinds = None,
) -> None:
    """Predict each wave's nonresponse from earlier waves or from other panels. An interrupted run resumes."""
    command = dict(locals())
    prepare_delivery(out, format)
    from pybridge.panels.loading import is_recipe_file
    from pybridge.prediction.runner import Runner

    target = o.open_panel(file, command)
    sources = [o.open_panel(other, {} if is_recipe_file(o.located(other)) else command) for other in source or ()]
    options = o.given(
        settings,
        learners=learner,
        rules=rule,
        all_pairs=all_pairs,
        importance=importance,
        subgroups=subgroup,
        model=model,
        seed=seed,
    )
    checkpoints = out and out / ".checkpoints"
    with progress_bar() as progress:
        result = pybridge.backtest(
            target, sources, scheduler=scheduler, checkpoints=checkpoints, progress=progress, **options
        )
    deliver(result, out, format)
    Runner(checkpoints=checkpoints).clear()


def train(
    recipes: Annotated[list[str], Argument(help="The panels to learn from.", show_default=False)],
    out: Annotated[Path, o.text("The model's file.", "MODEL.json")],
    id: o.Id = None,
    wave: o.Wave = None,
    responded: o.Responded = None,
    covariate: o.Covariates = None,
    exit_after: o.ExitAfter = None,
) -> None:
    """Pre-train a model on some panels, for --model. The file holds coefficients and a card, and no microdata."""
    command = dict(locals())
    model = pybridge.train_model([o.open_panel(recipe, command) for recipe in recipes], out)
    say(*model.card(), f"Wrote {out}.")


def score(
    file: o.File,
    id: o.Id = None,
    wave: o.Wave = None,
    responded: o.Responded = None,
    covariate: o.Covariates = None,
    recipe: o.BuiltIn = None,
    exit_after: o.ExitAfter = None,
    weight: DesignWeight = None,
    model: o.Model = None,
    budget: Annotated[int | None, o.text("How many people can be contacted.", "N")] = None,
    strategy: Annotated[
        str | None, o.text("Choose contacts by risk (the default) or representativeness.", "NAME")
    ] = None,
    variable: Variables = None,
    answered_within: Annotated[
        int | None, o.text("Pass over people who missed the last N waves: 3 by default, 0 for nobody.", "N")
    ] = None,
    holdout: Annotated[float | None, o.text("Leave this share of those chosen uncontacted at random.", "SHARE")] = None,
    out: o.Out = None,
    format: o.Formats = None,
    seed: o.Seed = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
    kind: o.Kinds = None,
) -> None:
    """Give each active member a risk of missing the coming wave, and plan contacts."""
    prepare_delivery(out, format)
    panel = o.open_panel(file, dict(locals()))
    options = o.given(
        model=model,
        budget=budget,
        strategy=strategy,
        variables=variable,
        answered_within=answered_within,
        holdout=holdout,
        seed=seed,
    )
    deliver(pybridge.score(panel, **options), out, format)


def weights(
    file: o.File,
    id: o.Id = None,
    wave: o.Wave = None,
    responded: o.Responded = None,
    covariate: o.Covariates = None,
    recipe: o.BuiltIn = None,
    weight: DesignWeight = None,
    at_wave: Annotated[str | None, o.text("The wave to weight; by default the last.", "WAVE")] = None,
    since: Annotated[str | None, o.text("Weight those who answered every wave from this one on.", "WAVE")] = None,
    predictor: Annotated[
        list[str] | None, o.text("A column or pattern to adjust for; by default the recipe's, or all usable columns.")
    ] = None,
    key: Annotated[list[str] | None, o.text("A variable that the survey is about; may be repeated.")] = None,
    total: Annotated[
        list[str] | None, o.text("A known total to rake to, as in sex:female=510 or age:18..29=160.", "COLUMN:GROUP=N")
    ] = None,
    trim: Annotated[float | None, o.text("Cap the adjustments at this multiple of their median.", "TIMES")] = None,
    replicates: Annotated[int | None, o.text("How many bootstrap replicate weights.", "N")] = None,
    cluster: Annotated[str | None, o.text("The sampling unit, for the replicates.")] = None,
    strata: Annotated[str | None, o.text("The sampling strata, for the replicates.")] = None,
    out: o.Out = None,
    format: o.Formats = None,
    seed: o.Seed = None,
    settings: o.Settings = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
    kind: o.Kinds = None,
) -> None:
    """Make attrition weights, and show the balance before and after."""
    prepare_delivery(out, format)
    panel = o.open_panel(file, dict(locals()))
    options = o.given(
        settings,
        wave=at_wave,
        since=since,
        predictors=predictor,
        key_variables=key,
        totals=_totals(total or []),
        trim=trim,
        replicates=replicates,
        cluster=cluster,
        strata=strata,
        seed=seed,
    )
    with progress_bar() as progress:
        result = pybridge.weights(panel, progress=progress, **options)
    deliver(result, out, format)


def _totals(items: list[str]) -> dict[str, dict[str, str]]:
    totals: dict[str, dict[str, str]] = {}
    for item in items:
        if not (parts := re.fullmatch(r"(.+?):(.+)=(.+)", item)):
            raise InputError(f"--total takes COLUMN:GROUP=N, as in sex:female=510, not '{item}'.")
        totals.setdefault(parts[1], {})[parts[2]] = parts[3]
    return totals


def representativeness(
    file: o.File,
    id: o.Id = None,
    wave: o.Wave = None,
    responded: o.Responded = None,
    recipe: o.BuiltIn = None,
    weight: DesignWeight = None,
    variable: Variables = None,
    out: o.Out = None,
    format: o.Formats = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
    kind: o.Kinds = None,
) -> None:
    """Show the R-indicator by wave, and which groups unbalance the panel."""
    prepare_delivery(out, format)
    deliver(pybridge.representativeness(o.open_panel(file, dict(locals())), variable), out, format)
