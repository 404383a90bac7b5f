"""Each layout is tried on the files. Where that leaves a choice, one refusal gives the readings that worked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pybridge.archive import Dataset
from pybridge.columns import show
from pybridge.errors import InputError, listing, spell
from pybridge.panels.building import build_panel
from pybridge.panels.finding.background import background_keys
from pybridge.panels.finding.folders import folder_layouts
from pybridge.panels.finding.layout import Keys, Layout, UserKeys
from pybridge.panels.finding.long import named_wave
from pybridge.panels.finding.table import table_layouts
from pybridge.panels.notes import Notes
from pybridge.panels.panel import Panel
from pybridge.panels.recipe import Recipe, overlay
from pybridge.panels.remedies import ErrorWithRemedies
from pybridge.wording import fixed, series

_MOST_READINGS = 3
_MOST_TRIES = 16
_WAVES_SHOWN = 12
#: The keys of a reading, with the phrases that describe it.
_Untried = tuple[Keys, tuple[str, ...]]
#: Where one of these options is at fault, the files are searched as if the user had not named the columns.
_DOUBTFUL = ("panel.id", "panel.wave", "panel.duplicates", "panel.responded")


@dataclass(frozen=True)
class TriedReading:
    """One way to open the files, which has been seen to work."""

    #: What it takes for what, as a phrase.
    description: str
    #: The arguments of `load_panel` that give it, the user's own included.
    options: Keys
    recipe: Recipe
    #: Wave -> its respondents.
    respondents: dict[Any, int]

    @property
    def summary(self) -> str:
        waves = listing(map(show, self.respondents), _WAVES_SHOWN)
        counts = listing(self.respondents.values(), _WAVES_SHOWN)
        in_all = f", {fixed(sum(self.respondents.values()), 0)} in all" * (len(self.respondents) > _WAVES_SHOWN)
        return f"With {self.description}. Respondents at waves {waves}: {counts}{in_all}."


class LayoutError(InputError):
    """A refusal that comes with up to three readings of the files, each of which has been tried on them."""

    def __init__(self, cause: InputError, readings: list[TriedReading], data: str) -> None:
        #: The message without the readings.
        self.cause = str(cause)
        self.readings = tuple(readings)
        message = self.worded(lambda options: _python_call(data, options))
        super().__init__(message, option=cause.option, value=cause.value)

    def worded(self, call: Callable[[Keys], str], remark: str = "") -> str:
        """The message, ending in a line for each reading with the call or command that `call` writes for it."""
        if len(self.readings) == 1:
            lines = [self.readings[0].summary, "If that agrees with your field report, use:"]
        else:
            lines = [f"{number}. {reading.summary}" for number, reading in enumerate(self.readings, start=1)]
            lines.append("Use the one that agrees with your field report. In the same order:")
        opening = f"{self.cause} {remark}".strip()
        return "\n".join([opening, *lines, *(call(reading.options) for reading in self.readings)])


@dataclass(frozen=True)
class Files:
    """What the user gave as the data."""

    name: str
    #: How a call in Python would refer to it.
    literal: str
    #: A recipe -> the files that it names, read as it says.
    open: Callable[[Recipe], list[Dataset]]
    #: The keys that say where the data is, which no command needs to repeat.
    place: Keys


def find_panel(files: Files, keys: Keys, is_draft: bool = False) -> Panel:
    """Open the panel if the user's `keys` and the values settle its layout.

    Otherwise refuse with readings that work.
    """
    layouts = _layouts(files, keys, is_draft)
    if len(layouts) == 1 and layouts[0].is_certain:
        try:
            return _built(files, keys, layouts[0], is_draft)
        except InputError as error:
            cause = _with_what_was_found(error, layouts[0])
    elif layouts:
        message = f"The values of {files.name} do not settle its layout, and it may be no panel."
        cause = InputError(message, option="panel.layout")
    else:
        cause = _not_found(files, keys)
    waiting = [(_merged(keys, layout), layout.found) for layout in layouts]
    if cause.option in _DOUBTFUL:
        waiting = [*_layouts_without_named_columns(files, keys, cause, is_draft), *waiting]
    readings = _readings(files, waiting, is_draft)
    if readings:
        raise LayoutError(cause, readings, files.literal)
    if cause.option == "panel.layout":
        try:
            _built(files, keys, layouts[0], is_draft)
        except InputError as error:
            raise _with_what_was_found(error, layouts[0]) from None
    raise cause


def _with_what_was_found(error: InputError, layout: Layout) -> InputError:
    """Add to a refusal which columns were taken, since the fault may lie in one that the user never named."""
    if not layout.found:
        return error
    return InputError(
        f"{error} The panel was read with {series(layout.found)}.", option=error.option, value=error.value
    )


def _layouts_without_named_columns(files: Files, keys: Keys, cause: InputError, is_draft: bool) -> list[_Untried]:
    """The layouts that the values show in place of the columns that the user named."""
    doubted = [("status",)] if cause.option == "panel.responded" else [("id",), ("wave",), ("id", "wave")]
    others = []
    for names in (names for names in doubted if keys.keys() >= set(names)):
        fewer = {key: value for key, value in keys.items() if key not in names}
        others += [
            (_merged(fewer, layout), layout.found) for layout in _layouts(files, fewer, is_draft) if layout.is_certain
        ]
    return others


def _layouts(files: Files, keys: Keys, is_draft: bool) -> list[Layout]:
    given = UserKeys.of(overlay(files.place, keys), is_draft)
    opened = files.open(given.recipe)
    layouts = folder_layouts(opened, given) if len(opened) > 1 else table_layouts(opened[0], given)
    if layouts or not given.id:
        return layouts
    # Building the panel as it is named tells what is wrong with it.
    if given.layout or len(opened) > 1:
        return [Layout({"layout": given.layout or "files"})]
    return [Layout({"wave": wave}, (f"{wave} as the wave",))] if (wave := named_wave(opened[0])) else []


def _merged(keys: Keys, layout: Layout) -> Keys:
    """Lay the user's keys over those that were found.

    Only an id that was found is kept, as it extends the user's own.
    """
    return overlay(layout.keys, keys) | {key: layout.keys[key] for key in ("id",) if key in layout.keys}


def _built(files: Files, keys: Keys, layout: Layout, is_draft: bool) -> Panel:
    whole = overlay(files.place, _merged(keys, layout))
    recipe = Recipe.parse(whole, table="panel")
    found = [f"The panel is read with {series(layout.found)}."] if layout.found else []
    panel = build_panel(recipe, files.open(recipe), Notes([*found, *layout.notes]))
    if not is_draft:
        return panel
    recipe = Recipe.parse(overlay(background_keys(panel), whole), table="panel")
    return build_panel(recipe, files.open(recipe), Notes([*found, *layout.notes]))


def _readings(files: Files, waiting: list[_Untried], is_draft: bool) -> list[TriedReading]:
    """Find the first few readings that work.

    Each is opened as its options will open it, so the user gets what it shows.
    """
    readings: list[TriedReading] = []
    seen: list[Keys] = []
    for _ in range(_MOST_TRIES):
        if not waiting or len(readings) == _MOST_READINGS:
            break
        options, found = waiting.pop(0)
        if options in seen:
            continue
        seen.append(options)
        try:
            again = _layouts(files, options, is_draft)
            if len(again) != 1 or not again[0].is_certain:
                continue
            panel = _built(files, options, again[0], is_draft)
        except InputError as error:
            remedies = error.remedies if isinstance(error, ErrorWithRemedies) else ()
            waiting[:0] = [(overlay(options, remedy.keys), (*found, remedy.phrase)) for remedy in remedies]
            continue
        whole = panel.with_open_wave or panel
        respondents = dict(zip(whole.waves, whole.answered.sum(axis=0).tolist(), strict=True))
        readings.append(TriedReading(series(found), _as_options(options), panel.recipe, respondents))
    return readings


def _as_options(keys: Keys) -> Keys:
    """Write keys as one would type them: without a layout that follows from the others, and with `responded` if it
    serves.
    """
    options = dict(keys)
    others = {key: value for key, value in keys.items() if key != "layout"}
    if UserKeys.of(others, is_draft=False).layout == keys.get("layout"):
        options = others
    status = dict(options.get("status", {}))
    column, codes = status.pop("column", None), status.pop("responded", [])
    is_simple = status.keys() <= {"not_responded"} and not any("," in str(code) or "=" in str(code) for code in codes)
    if isinstance(column, str) and is_simple and (codes or not status):
        del options["status"]
        options["responded"] = f"{column}={','.join(map(show, codes))}" if codes else column
    reading: Keys = options.pop("reading", {})
    return options | reading


def _python_call(data: str, options: Keys) -> str:
    return f"pybridge.load_panel({', '.join([data, *(f'{key}={value!r}' for key, value in options.items())])})"


def _not_found(files: Files, keys: Keys) -> InputError:
    if len(files.open(UserKeys.of(overlay(files.place, keys), is_draft=False).recipe)) > 1:
        return InputError(
            f"No two files of {files.name} share people by any column, and none is a panel by itself. Name the column "
            f"that identifies a person with {spell('panel.id')}, or open one file.",
            option="panel.id",
        )
    return InputError(
        f"{files.name} does not look like a panel: no two columns identify a row as a person and a wave do, and no "
        f"group of columns is empty together as a follow-up's answers are. Name the columns of a long file with "
        f"{spell('panel.id')} and {spell('panel.wave')}, or those that say who responded with "
        f"{spell('panel.responded')}.",
        option="panel.wave" if "id" in keys else "panel.id",
    )
