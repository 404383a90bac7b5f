"""Tables of weights with their keys once more, under the names that the panel's own files use."""

import re
from dataclasses import dataclass

import pandas as pd

from pybridge.panels import Panel
from pybridge.panels.keys import id_names

#: A name that Stata, SPSS and R all take as it is. No other text of the user's enters their lines.
_PLAIN_NAME = re.compile(r"(?!(all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with|if|in|long)$)[a-z]\w{0,31}", re.I | re.ASCII)


@dataclass(frozen=True, eq=False)
class Mergeable:
    """A table of weights, with the keys by which it merges with the panel's files."""

    table: pd.DataFrame
    #: The name by which each key merges with the panel's files -> the table's standard column that it comes from.
    #: A name such as ID differs from that only in case, and has no column of its own, since SPSS would refuse it.
    keys: dict[str, str]


def mergeable(table: pd.DataFrame, panel: Panel) -> Mergeable:
    merging = table.copy(deep=False)
    standard = [key for key in ("id", "household", "wave") if key in table]
    keys = {}
    for key in standard:
        own = _own_columns(panel, key, table[key])
        taken = {name.casefold() for name in merging.columns} - {key}
        if not own or not all(_PLAIN_NAME.fullmatch(name) and name.casefold() not in taken for name in own):
            own = {key: table[key]}
        if len(own) > 1 and key in map(str.casefold, own):
            own = {key: table[key]}
        for name, values in own.items():
            if name.casefold() != key:
                merging.insert(len(standard) + len(merging.columns) - len(table.columns), name, values)
            keys[name] = key
    return Mergeable(merging, keys)


def _own_columns(panel: Panel, key: str, values: pd.Series) -> dict[str, pd.Series]:
    if key != "id":
        found = panel.data.locate(panel.recipe.wave if key == "wave" else panel.recipe.household)
        return {found[0][1]: values} if found else {}
    file = panel.data.slices[0].data
    names = id_names(file, panel.recipe.id) or []
    if len(names) < 2:
        return dict.fromkeys(names, values)
    # An id of several columns is their values joined by "+".
    parts = values.str.split("+", expand=True)
    if parts.shape[1] != len(names):
        return {}
    return {
        name: pd.to_numeric(parts[place]) if file.column(name).is_number else parts[place]
        for place, name in enumerate(names)
    }
