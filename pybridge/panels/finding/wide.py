"""The readings of a table with a row for each person."""

from collections.abc import Sequence
from functools import partial

from pybridge.archive import Dataset
from pybridge.arrays import Mask
from pybridge.columns import Column, plain
from pybridge.errors import listing
from pybridge.guessing.gaps import StatusColumn, status_columns
from pybridge.guessing.linking import could_be_ids
from pybridge.guessing.roles import may_be_person_id
from pybridge.guessing.status_words import named_like_status
from pybridge.guessing.wave_names import WAVE, series_in, stem, templates_of
from pybridge.guessing.waves import wave_value
from pybridge.guessing.wide_files import WideWaves, waves_by_gaps, waves_by_series
from pybridge.panels.finding.layout import (
    Layout,
    UserKeys,
    best_named_status,
    by_status,
    hinted_probe,
    plain_table,
    status_table,
)
from pybridge.panels.lookup import find_column
from pybridge.panels.probing import look_at
from pybridge.panels.recipe import ROW_NUMBER
from pybridge.slips import RECODING_SLIPS

_MOST_COLUMNS = 1_000


def wide_layouts(data: Dataset, given: UserKeys, by_gaps: bool = False) -> list[Layout]:
    """List the readings of a table as a wide file, by series of names or `by_gaps` alone, which filters can mislead."""
    layouts = _waves_and_status(data, given, by_gaps)
    if not layouts:
        return []
    placed = Layout({"layout": "wide"}) if given.id else _person(data)
    return [placed.and_also(layout) for layout in layouts]


def _person(data: Dataset) -> Layout:
    unique = [column for column in could_be_ids(hinted_probe(data)) if _distinct(column) >= 0.95 * data.rows]
    for column in unique:
        if may_be_person_id(column.variable) or (column.kind == "identifier" and _distinct(column) == data.rows):
            return Layout({"layout": "wide", "id": column.name}, (f"a row for each {column.name}",))
    return Layout({"layout": "wide", "id": ROW_NUMBER}, ("a row for each person, with its number as the id",))


def _distinct(column: Column) -> int:
    """Count a column's distinct values as stored, since an id may look like a missing code."""
    return len(column.stored.tally())


def _waves_and_status(data: Dataset, given: UserKeys, by_gaps: bool) -> list[Layout]:
    named = given.status_column
    series = series_in(data.names)
    is_template = bool(given.recipe.wave_template)
    if given.recipe.wave_columns or (is_template and (given.settles_status or _is_plain(data, named, series))):
        return [Layout({})]
    readings = (
        waves_by_gaps(hinted_probe(data, _MOST_COLUMNS))
        if by_gaps
        else waves_by_series(data.names, partial(look_at, data))
    )
    if named:
        return _with_named_status(data, named, readings, given, by_gaps)
    if not given.settles_status and (by_name := _named_series(data, series, readings)):
        return [by_name]
    layouts = [layout for waves in readings for layout in _with_status(data, waves, given)]
    return layouts if len(readings) == 1 else [layout.in_doubt() for layout in layouts]


def _is_plain(data: Dataset, template: str | None, series: dict[str, dict[str, str]]) -> bool:
    return template in series and bool(plain_table(template, look_at(data, list(series[template].values()))))


def _named_series(data: Dataset, series: dict[str, dict[str, str]], readings: list[WideWaves]) -> Layout | None:
    """A series that is named like a status and whose codes are plain, unless its nonrespondents have answers."""
    templates = [template for template in series if named_like_status(stem(template))]
    table = best_named_status([plain_table(one, look_at(data, list(series[one].values()))) for one in templates])
    if not table:
        return None
    members = series[table["column"]]
    found = Layout({}, (_named_waves(list(members)),), rests_on_time=True)
    for waves in readings[:1]:
        first, *later = waves.has_answer
        shared = [wave for wave in later if wave in members]
        if shared and not any(status_columns(look_at(data, [members[one]]), waves.has_answer[one]) for one in shared):
            return None
        if first not in members and set(later) == set(members):
            found = _waves(waves)
    return found.and_also(by_status(table))


def _waves(waves: WideWaves) -> Layout:
    keys = {"wave_columns": waves.columns} if waves.columns else {"answers": waves.answers}
    found = _named_waves(list(waves.has_answer))
    return Layout({"waves": list(waves.has_answer)} | keys, (found,), waves.is_certain, rests_on_time=waves.is_marked)


def _named_waves(waves: list[str]) -> str:
    return f"the waves {listing(waves)}" if len(waves) <= 4 else f"{len(waves)} waves from {waves[0]} to {waves[-1]}"


def _with_status(data: Dataset, waves: WideWaves, given: UserKeys) -> list[Layout]:
    questions = waves.answers or [name for names in waves.columns.values() for name in names]
    by_answers = _waves(waves).and_also(Layout({}, (f"an answer to {listing(questions, 3)} as a response",)))
    if given.settles_status:
        return [by_answers]
    columns = hinted_probe(data, _MOST_COLUMNS)
    statuses = {wave: _best_status(columns, wave, has_answer) for wave, has_answer in waves.has_answer.items()}
    found = _by_status_columns(data, waves, {wave: status for wave, status in statuses.items() if status})
    if not found:
        return [by_answers]
    if all(status.disagreement <= RECODING_SLIPS or status.is_worded for status in statuses.values() if status):
        return [found]
    return [found.in_doubt(), by_answers.in_doubt()]


def _best_status(columns: Sequence[Column], wave: str, has_answer: Mask) -> StatusColumn | None:
    """Choose a wave's status column. One whose name holds the wave comes first."""
    statuses = status_columns(columns, has_answer)
    return min(statuses, key=lambda status: not _templates(status.column.name, wave), default=None)


def _templates(name: str, wave: str) -> list[str]:
    return [template for template, spelling in templates_of(name) if wave_value(spelling) == wave_value(wave)]


def _by_status_columns(data: Dataset, waves: WideWaves, statuses: dict[str, StatusColumn]) -> Layout | None:
    """The layout in which these columns say who responded, if each wave after the first has one of its own."""
    names = {wave: status.column.name for wave, status in statuses.items()}
    if not set(list(waves.has_answer)[1:]) <= names.keys() or len(set(names.values())) < len(names):
        return None
    shared = set.intersection(*(set(_templates(name, wave)) for wave, name in names.items()))
    found = list(statuses.values())
    if shared and waves.answers:
        template = min(shared)
        first, has_answer = next(iter(waves.has_answer.items()))
        if has_answer.all() and template.replace(WAVE, first) in data:
            found += _all_responded(look_at(data, [template.replace(WAVE, first)])[0])
        table = status_table(template, found)
        return _waves(waves).and_also(by_status(table)) if table else None
    table = status_table(next(iter(names.values())) if len(names) == 1 else list(names.values()), found)
    if not table:
        return None
    listed = waves.columns | {wave: [*waves.columns.get(wave, []), name] for wave, name in names.items()}
    return _waves(waves).and_also(Layout({"wave_columns": listed})).and_also(by_status(table))


def _all_responded(column: Column) -> list[StatusColumn]:
    return [StatusColumn(column, {plain(code): "responded" for code in column.levels}, 0)]


def _with_named_status(
    data: Dataset, named: str, readings: list[WideWaves], given: UserKeys, by_gaps: bool
) -> list[Layout]:
    """Find the waves where the user named the status: a series whose codes are not plain, or one follow-up's column."""
    for waves in readings:
        later = list(waves.has_answer)[1:]
        names = {wave: find_column(data, named.replace(WAVE, wave)) for wave in later}
        if not all(names.values()) or (WAVE not in named and len(later) > 1):
            continue
        statuses = {
            wave: status
            for wave, name in names.items()
            for status in status_columns(look_at(data, [str(name)]), waves.has_answer[wave])
        }
        if found := _by_status_columns(data, waves, statuses):
            keys = {key: value for key, value in found.keys.items() if key != "status" or not given.settles_status}
            return [Layout(keys, found.found)]
        if WAVE not in named and waves.answers:
            placed = _waves(waves).and_also(Layout({"wave_columns": {later[0]: [names[later[0]]]}}))
            return [Layout(placed.keys, placed.found)]
    if WAVE in named:
        return [Layout({})]
    if by_gaps and (name := find_column(data, named)):
        return [
            Layout({"wave_columns": {"1": [], "2": [name]}}, (f"a first wave, and a second that {name} speaks of",))
        ]
    return []
