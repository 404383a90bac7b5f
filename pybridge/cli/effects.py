"""Effects, and their check against hdm."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from pybridge.cli import options as o
from pybridge.cli.console import deliver, prepare_delivery
from pybridge.errors import InputError

if TYPE_CHECKING:
    from pybridge.archive import Dataset
    from pybridge.studies.study import Study

Outcome = Annotated[str | None, o.text("The outcome, such as dropout.")]
Treatments = Annotated[list[str] | None, o.text("A column whose effect is wanted; may be repeated.")]
Controls = Annotated[list[str] | None, o.text("A control or a pattern; by default all other usable columns.")]
Excluded = Annotated[list[str] | None, o.text("A column or pattern that is no control.")]
Kept = Annotated[list[str] | None, o.text("A control that is never dropped.")]
Interactions = Annotated[list[str] | None, o.text("An interaction of two treatments.", "A:B")]
References = Annotated[list[str] | None, o.text("A treatment's reference category.", "COLUMN=CODE")]
Events = Annotated[list[str] | None, o.text("A code of the outcome that counts as the event.", "CODE")]
Family = Annotated[str | None, o.text("logit, or linear for a continuous outcome.", "MODEL")]
AtWave = Annotated[str | None, o.text("In a panel: take what was known at this wave, and dropout at the next.", "WAVE")]


def effects(
    file: o.File,
    outcome: Outcome = None,
    treatment: Treatments = None,
    control: Controls = None,
    exclude: Excluded = None,
    keep: Kept = None,
    interaction: Interactions = None,
    reference: References = None,
    event: Events = None,
    weights: Annotated[str | None, o.text("Survey weights.")] = None,
    cluster: Annotated[str | None, o.text("Clusters, such as interviewers or households.")] = None,
    strata: Annotated[str | None, o.text("Sampling strata.")] = None,
    method: Annotated[str | None, o.text("double-selection, optimal-instrument, cross-fit or hdm.", "METHOD")] = None,
    model: Family = None,
    penalty: Annotated[str | None, o.text("plug-in or cv.", "PENALTY")] = None,
    scale: Annotated[str | None, o.text("Of the forest plot: log-odds, odds-ratio or points.", "SCALE")] = None,
    diagnose: Annotated[
        bool, Option("--diagnose", help="Also save the estimates under other controls and penalties.")
    ] = False,
    at_wave: AtWave = None,
    id: o.Id = None,
    wave: o.Wave = None,
    responded: o.Responded = None,
    out: o.Out = None,
    format: o.Formats = None,
    seed: o.Seed = None,
    settings: o.Settings = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
    kind: o.Kinds = None,
) -> None:
    """Estimate effects on dropout by double lasso, and draw the forest plot."""
    command = dict(locals())
    prepare_delivery(out, format)
    from pybridge.studies.effects import run_effects

    deliver(run_effects(*_study(command)), out, format)


def validate(
    file: Annotated[
        str | None, Argument(help="A study (.toml) or a data file; by default, the examples.", show_default=False)
    ] = None,
    outcome: Outcome = None,
    treatment: Treatments = None,
    control: Controls = None,
    exclude: Excluded = None,
    keep: Kept = None,
    interaction: Interactions = None,
    reference: References = None,
    event: Events = None,
    model: Family = None,
    at_wave: AtWave = None,
    id: o.Id = None,
    wave: o.Wave = None,
    responded: o.Responded = None,
    out: o.Out = None,
    format: o.Formats = None,
    settings: o.Settings = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
    kind: o.Kinds = None,
) -> None:
    """Check our numbers against R's hdm on the same design matrix. Exits with 1 if they differ."""
    command = dict(locals())
    from pybridge.examples.recruitment import STUDIES
    from pybridge.panels.loading import is_recipe_file
    from pybridge.r import validation
    from pybridge.studies.run import effects_data
    from pybridge.studies.study import read_study

    if file is None:
        results = {
            name: validation.validate(o.located("example:recruitment"), **options) for name, options in STUDIES.items()
        }
    elif is_recipe_file(file) and not at_wave:
        study = read_study(o.located(file))
        results = {"": validation.run_validation(effects_data(study), study)}
    else:
        results = {"": validation.run_validation(*_study(command))}
    for name, result in results.items():
        deliver(result, out and out / name, format)
    raise Exit(0 if all(result.passed for result in results.values()) else 1)


def _study(command: dict[str, Any]) -> tuple["Dataset", "Study"]:
    from pybridge.panels.loading import is_recipe_file
    from pybridge.studies.effects import effects_study

    location, at_wave = o.located(command["file"]), command["at_wave"]
    if not at_wave and (is_recipe_file(location) or command["wave"]):
        raise InputError("For a panel, name the wave with --at-wave. For a study file, use `pybridge run`.")
    if not command["treatment"] or not (command["outcome"] or at_wave):
        raise InputError("Name the outcome with --outcome, and at least one treatment with --treatment.")
    same = (
        "exclude",
        "keep",
        "event",
        "weights",
        "cluster",
        "strata",
        "method",
        "model",
        "penalty",
        "scale",
        "diagnose",
        "seed",
    )
    options = o.given(
        command["settings"],
        controls=command["control"],
        interactions=command["interaction"],
        references=o.pairs(command["reference"], "--reference"),
        **{name: command.get(name) for name in same},
        **o.reading(command["encoding"], command["decimal"], command["sheet"], command["kind"]),
    )
    data = o.open_panel(command["file"], command).cross_section(at_wave) if at_wave else location
    return effects_study(data, command["outcome"] or "dropout", command["treatment"], options)
