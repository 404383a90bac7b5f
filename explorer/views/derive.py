"""What follows from a draft: its data, its panel, its study file and its results.

Each is kept with the values and the files' stamps that it came from, so an edit or a changed file is never missed.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pybridge.archive import Dataset, Reading, as_dataset, read_files
from pybridge.archive.origin import DiskFile, Origin, origins
from pybridge.columns import wildcard
from pybridge.declarations import ANALYSES, Analysis, options_of
from pybridge.declarations.effects import EffectsOptions
from pybridge.errors import InputError
from pybridge.options import as_list
from pybridge.panels import Panel, Recipe, build_panel
from pybridge.progress import Progress
from pybridge.reporting.effect_scales import scales_of
from pybridge.studies.effects import Effects
from pybridge.studies.request import Request, perform
from pybridge.studies.result import Result
from pybridge.studies.study import Study
from views import shared_weights
from views.draft import PROPOSAL, Draft, OtherStudyError, filled
from views.locations import Location, MovedError, locate, locate_data
from views.regrouping import follow_groups
from views.work import computed
from views.workspace import tab, workspace

_BUTTONS = {"backtest": "Run the backtest", "release": "Make the release", "validate": "Run the check"}


def table(draft: Draft) -> Dataset:
    """Read the study's plain table."""
    draft.check_readable("reading")
    location = locate_data(draft, draft.get("data") or "")
    reading = Reading.parse(filled(draft.get("reading") or {}), table="reading")
    stamps = _stamps(draft, "table", location)
    return computed(draft, "table", (stamps, reading), lambda _: as_dataset(location, reading), "Reading")


def files(draft: Draft) -> list[Dataset]:
    """Read each file at the study's path, whether or not they make a panel."""
    location = locate_data(draft, draft.path)
    reading = Reading.parse(filled(draft.get(*draft.reading) or {}), table="reading")
    stamps = _stamps(draft, "files", location)
    return computed(draft, "files", (stamps, reading), lambda _: read_files(location, reading), "Reading")


def _stamps(draft: Draft, topic: str, location: Location) -> list[Origin]:
    """Stamp the files at a location as they are now. The stamps are the first of a job's inputs."""
    stamps = origins(location)
    if (job := draft.jobs.get(topic)) and job.inputs[0] != stamps:
        tab().notices.append("The data has changed, and is read again.")
    return stamps


def recipe(draft: Draft) -> Recipe:
    """Give the recipe of the study's panel, or else of the proposed one."""
    draft.check_readable("panel", PROPOSAL)
    if draft.has_panel:
        return Recipe.parse(filled(draft.get("panel")), table="panel")
    source = {"path": draft.path, "reading": draft.get("reading")}
    return Recipe.parse(filled(draft.get(PROPOSAL) | source), table="panel")


def has_working_proposal(draft: Draft) -> bool:
    """Say whether the recipe on the Panel tab makes a panel that is not yet the study's."""
    if draft.has_panel or not draft.get(PROPOSAL):
        return False
    draft.check_readable(PROPOSAL)
    try:
        panel(draft)
    except InputError:
        tab().notices.append("The recipe on the Panel tab makes no panel, so it is not in the saved study.")
        return False
    return True


def panel(draft: Draft) -> Panel:
    location = locate_data(draft, draft.path)
    stamps = _stamps(draft, "panel", location)
    described = recipe(draft)
    names = [origin.name for origin in stamps]
    try:
        built = computed(
            draft, "panel", (stamps, described), lambda _: build_panel(described, location), "Making the panel"
        )
    except InputError:
        if not _keep_to_earlier_files(draft, described, names):
            raise
        return panel(draft)
    draft.panel_files = names
    return built


def _keep_to_earlier_files(draft: Draft, described: Recipe, names: list[str]) -> bool:
    """Leave out of the recipe any file that has joined the folder and does not fit, and say whether one did."""
    earlier, draft.panel_files = draft.panel_files, []
    if not earlier or not set(earlier) < set(names):
        return False
    patterns = [wildcard(pattern) for pattern in described.files]
    kept = [name for name in earlier if any(p.fullmatch(name) or p.fullmatch(Path(name).stem) for p in patterns)]
    draft.set(("panel" if draft.has_panel else PROPOSAL, "files"), kept)
    draft.display["left out"] = sorted(set(names) - set(earlier))
    return True


def sources(draft: Draft) -> list[Draft]:
    drafts = workspace().drafts
    return [drafts[key] for key in draft.get("sources") or () if key in drafts and drafts[key].has_panel]


def study(draft: Draft, analyses: list[str]) -> Study:
    """Make the study file with these analyses."""
    draft.check_readable("reading", *analyses)
    if "effects" in analyses and draft.file_codes:
        with suppress(InputError):  # a study whose data is at fault can still be saved
            follow_groups(draft, effects_files(draft))
    values = {key: filled(draft.get(key)) for key in ("data", "reading", "compare")}
    if draft.has_panel:
        values["panel"] = recipe(draft)
    values["sources"] = [recipe(source) for source in sources(draft)]
    for name in analyses:
        options = filled(shared_weights.own_options(draft, name, analyses))
        values[name] = ANALYSES[name].options.parse(options, table=name)
    return Study.parse(values)


def is_on_table(draft: Draft, analysis: Analysis) -> bool:
    """Say whether the analysis runs on the rows of the file as they stand, and not on the panel."""
    names_table = bool(draft.get("data")) and not draft.get(analysis.name, "at_wave")
    return analysis.takes_table and (names_table or not draft.has_panel)


def data(draft: Draft, analysis: Analysis) -> Dataset | Panel:
    return table(draft) if is_on_table(draft, analysis) else panel(draft)


def effects_files(draft: Draft) -> list[Dataset]:
    """Give the tables whose columns the effects' options name."""
    source = data(draft, ANALYSES["effects"])
    if isinstance(source, Dataset):
        return [source]
    if wave := draft.get("effects", "at_wave"):
        return [computed(draft, "section", (source, wave), lambda _: source.cross_section(wave), "Reading")]
    return source.files


def result(draft: Draft, analysis: Analysis) -> Result:
    """Run an analysis on the draft, or give the result that is kept for these very options."""
    names = {analysis.name}
    if analysis.name in shared_weights.USERS:  # what any of them checks for bias is adjusted for in all
        names |= {"weights", *(name for name in draft.analyses if name in shared_weights.USERS)}
    part = study(draft, sorted(names)).only(analysis.name)
    options = part.analyses[analysis.name]
    if not isinstance(options, EffectsOptions):
        return _performed(draft, analysis, part)
    # The scale changes what is shown and saved, not the fit.
    fit = _performed(draft, analysis, part.model_copy(update={analysis.name: options.but(scale="log-odds")}))
    if isinstance(fit, Effects) and options.scale in scales_of(fit.estimates):
        return computed(draft, "scale", (fit, options.scale), lambda _: fit.on_scale(options.scale))
    return fit


def _performed(draft: Draft, analysis: Analysis, part: Study) -> Result:
    own = data(draft, analysis)
    other_drafts = sources(draft) if analysis.takes_sources else []
    others = [panel_of_another(source) for source in other_drafts]
    inputs = (part, own, others, _stamps_of_options(draft, analysis, part))
    uploads = dict(draft.uploads)

    def work(progress: Progress) -> Result:
        performed = perform(analysis, Request(part, own, others, progress=progress, uploads=uploads))
        performed.tables()  # some are worked out on first use, which belongs under the progress bar
        return performed

    button = _BUTTONS.get(analysis.function, "Run" if analysis.slow else "")
    try:
        return computed(draft, analysis.function, inputs, work, button=button)
    except InputError as error:
        if others and (error.option or "").startswith("panel."):
            panels = zip([draft, *other_drafts], [own, *others], strict=True)
            named = {each: len(built.name) for each, built in panels if f" {built.name} " in f" {error} "}
            if (at_fault := max(named, key=named.__getitem__, default=draft)) is not draft:
                raise OtherStudyError(at_fault, error) from None
        raise


def panel_of_another(other: Draft) -> Panel:
    """Build the panel of a study that is not the open one. A fault is reported as that study's."""
    try:
        return panel(other)
    except MovedError:
        raise
    except InputError as error:
        raise OtherStudyError(other, error) from None


def _stamps_of_options(draft: Draft, analysis: Analysis, part: Study) -> list[Any]:
    """Stamp each file that an option names. This is also where a visitor is kept to the permitted folder."""
    stamps: list[Any] = []
    for name, option in options_of(analysis.options).items():
        for path in as_list(getattr(part.analyses[analysis.name], name)):
            if option.picks != "file" or not isinstance(path, str) or path == "none":
                continue
            try:
                location = locate(draft, path)
                if isinstance(location, Path) and not Path(path).is_absolute():
                    raise InputError(f"{path} is no longer at hand. Give its path, or upload it again.")
                stamps.append(DiskFile.at(location) if isinstance(location, Path) else location)
            except InputError as error:
                raise InputError(str(error), option=f"{analysis.name}.{name}") from None
    return stamps
