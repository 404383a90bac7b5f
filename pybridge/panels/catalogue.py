"""All of a panel's columns: listed from the metadata, and read one after another as person × wave."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pybridge.archive import Dataset
from pybridge.columns import Column, wildcard
from pybridge.errors import InputError
from pybridge.panels.grids import Measure, measure_of
from pybridge.panels.lookup import scan_together
from pybridge.panels.panel_data import PanelData
from pybridge.panels.probing import CELLS_SEARCHED

#: A column with more categories is not read as a grid at all.
MOST_CATEGORIES_READ = 200
_MOST_GROUPS = 100


@dataclass(frozen=True)
class PanelColumn:
    """One of a panel's columns, as far as the metadata and the recipe describe it."""

    #: A wide file's series has one entry, with {wave} in its name.
    name: str
    label: str
    #: The positions of the waves that hold it. A wide file's single column has one, and stays known after it.
    waves: tuple[int, ...]
    #: What the recipe uses it for: "weight", "cluster", "strata", "household", "cohort" or "date"; else "".
    role: str = ""
    #: The common demographic that the recipe makes of it, if any.
    demographic: str = ""

    @property
    def first_wave(self) -> int:
        return self.waves[0]


def list_columns(data: PanelData) -> dict[str, PanelColumn]:
    """List every column but the id, the wave, the status and those that tell of the future."""
    recipe = data.recipe
    roles = {name: role for role, reference in recipe.roles.items() for name in _located(data, reference)}
    hidden = _located(data, [*recipe.id, *recipe.wave, *recipe.status.column, *recipe.status.kinds.column])
    hidden |= _located(data, recipe.id_columns) - roles.keys()
    future = [wildcard(pattern) for pattern in recipe.future]
    concepts = {
        name: str(concept)
        for concept, mappings in recipe.demographics.items()
        for mapping in mappings
        for name in _located(data, mapping.column)
    }
    waves_of_file: dict[Dataset, set[int]] = defaultdict(set)
    for part in data.slices:
        if part.wave in data.positions:
            waves_of_file[part.data].add(data.positions[part.wave])

    labels: dict[str, str] = {}
    waves: dict[str, set[int]] = defaultdict(set)
    series: dict[str, list[str]] = defaultdict(list)
    spelled: dict[str, str] = {}
    for file, file_waves in waves_of_file.items():
        for own_name in file.names:
            name = spelled.setdefault(own_name.casefold(), own_name)
            template = data.template_of(name)
            wave = data.wave_of(name)
            tells_future = any(pattern.fullmatch(text) for pattern in future for text in (name, template))
            if name.casefold() in hidden or tells_future or wave == len(data.waves):
                continue
            if name not in labels:
                labels[name] = file.variable(own_name).label
                series[template.casefold()].append(name)
            if wave is not None:
                waves[name].add(wave)
            else:
                waves[name] |= {min(file_waves)} if recipe.layout == "wide" else file_waves

    listed = {}
    for members in series.values():
        together = len(members) > 1 and _ask_the_same([labels[name] for name in members])
        entries = {data.template_of(members[0]): members} if together else {name: [name] for name in members}
        for entry, names in entries.items():
            key = names[0].casefold()
            held_at = tuple(sorted(set().union(*(waves[name] for name in names))))
            listed[entry] = PanelColumn(entry, labels[names[0]], held_at, roles.get(key, ""), concepts.get(key, ""))
    return listed


def read_columns(data: PanelData, names: Sequence[str], dates: bool = False) -> Iterator[tuple[str, Measure]]:
    """Yield those of the columns that hold numbers or categories. None is kept once it is read."""
    return ((name, found) for name, _, found in _measures(data, names, dates, Dataset.scan))


def groupings(
    data: PanelData, before: float = np.inf, most_groups: float = _MOST_GROUPS
) -> Iterator[tuple[str, Measure]]:
    """Yield the columns of waves `before` a position that sort people into a few groups, as far as a search reaches."""
    names = [name for name, column in list_columns(data).items() if column.first_wave < before]
    affordable = CELLS_SEARCHED // max(file.rows for file in data.files)
    for name, columns, found in _measures(data, names[:affordable], False, _scan_unnoted):
        counts = [np.inf if column.kept_levels is None else len(column.kept_levels) for column in columns]
        if 1 < max(counts) <= most_groups:
            yield name, found


def read_for_search(data: PanelData, names: Sequence[str]) -> Iterator[tuple[str, Measure]]:
    """Yield as many of the columns as a quick search can afford."""
    affordable = max(1, CELLS_SEARCHED // max(file.rows for file in data.files))
    return ((name, found) for name, _, found in _measures(data, names[:affordable], False, _scan_unnoted))


def _measures(
    data: PanelData, names: Sequence[str], dates: bool, scan: Callable[[Dataset, list[str]], Iterator[Column]]
) -> Iterator[tuple[str, list[Column], Measure]]:
    usable = {"numeric", "categorical", "date"} if dates else {"numeric", "categorical"}
    located = [data.locate([name]) for name in names]
    read = scan_together([[(part.data, own_name) for part, own_name in places] for places in located], scan)
    for name, places, columns in zip(names, located, read, strict=True):
        filled = [column for column in dict.fromkeys(columns) if column.valid]
        if not filled or not {column.kind for column in filled} <= usable:
            continue
        held = [(part, data.positions[part.wave], column) for (part, _), column in zip(places, columns, strict=True)]
        try:
            found = measure_of(data, held, name, dates_as_days=True)
        except InputError:  # coded differently from wave to wave
            continue
        if len(found.categories or ()) <= MOST_CATEGORIES_READ:
            yield name, filled, found


def _scan_unnoted(file: Dataset, names: list[str]) -> Iterator[Column]:
    """Scan columns without noting how they were read, since a search uses none of their values in a result."""
    return file.afresh().scan(names)


def _located(data: PanelData, reference: Iterable[str]) -> set[str]:
    return {name.casefold() for _, name in data.locate(list(reference))}


def _ask_the_same(labels: list[str]) -> bool:
    """Whether a series' labels agree.

    Archives number each wave's questions afresh, so a shared number proves nothing.
    """
    wordings = {re.sub(r"\d+|\b[a-z]\b|\W", "", label.casefold().replace("_", " ")) for label in labels if label}
    return len(wordings) <= max(1, len(labels) // 2)
