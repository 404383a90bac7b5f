"""What the lists of a form offer: columns by name and label, codes beside their labels, and waves."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import product
from typing import Any

from pybridge.archive import Column, Dataset
from pybridge.columns import distinct, plain, show
from pybridge.errors import InputError
from pybridge.panels import Panel

#: A column with more values has its codes typed, not picked.
_MOST_CODES = 100


class Catalogue:
    """The columns of some files, and the waves of the panel that they make."""

    def __init__(self, files: Sequence[Dataset], panel: Panel | None = None) -> None:
        self._files = files
        self.panel = panel

    @cached_property
    def titles(self) -> dict[str, str]:
        """Each column's name with its label, so that typing either finds it."""
        titles: dict[str, str] = {}
        for data in self._files:
            book = data.codebook
            for name, label in zip(book["name"].tolist(), book["label"].tolist(), strict=True):
                titles.setdefault(name, _title(name, label))
        return titles

    @property
    def waves(self) -> list[str]:
        return [show(wave) for wave in self.panel.waves] if self.panel else []

    def columns(self, reference: str) -> list[Column]:
        """Find the columns that a name or a pattern stands for, in every file.

        The analysis refuses one that fits none.
        """
        found: list[Column] = []
        for data in self._files:
            with suppress(InputError):
                if reference.startswith("label:"):
                    found += data.load(data.labelled(reference.removeprefix("label:")))
                else:
                    found += data.load(data.select([reference.replace("{wave}", "*")]))
        return found

    def categories(self, name: str) -> Sequence[str]:
        """List the categories of a panel's variable.

        A number has none. Those of "sex*region" are all pairs, such as "male*north".
        """
        if "*" in name:
            return ["*".join(cell) for cell in product(*map(self.categories, name.split("*")))]
        with suppress(InputError):
            return (self.panel and self.panel.measure(name).categories) or ()
        return ()


class PanelCatalogue(Catalogue):
    """The variables of a panel: its common demographics, and its columns with a wide file's series as one."""

    def __init__(self, panel: Panel, derived: Mapping[str, str] | None = None) -> None:
        """`derived` labels the variables that an analysis knows beside the columns; by default the demographics."""
        super().__init__(panel.files, panel)
        self._panel = panel
        self._derived = dict.fromkeys(panel.demographics, "the panel's demographic") if derived is None else derived

    @cached_property
    def titles(self) -> dict[str, str]:
        columns = {name: column.label for name, column in self._panel.columns.items() if name not in self._derived}
        return {name: _title(name, label) for name, label in {**self._derived, **columns}.items()}


def _title(name: str, label: str) -> str:
    return f"{name} · {label}" if label and label != name else name


def code_titles(columns: Iterable[Column], with_missing: bool = False) -> dict[Any, str]:
    """Give each code a title with its label. Ids, free text and columns of many unlabelled values have none."""
    titles: dict[Any, str] = {}
    for column in columns:
        if column.kind in ("identifier", "text"):
            return {}
        codes = (distinct(column.raw) if with_missing else column.levels).tolist()
        if len(codes) > _MOST_CODES:
            codes = [code for code in codes if code in column.variable.value_labels]
        for code in codes:
            key = plain(code) if isinstance(code, float | int | str) else show(code)
            titles.setdefault(key, code_title(column, code))
    return titles


def code_title(column: Column, code: Any) -> str:
    label = column.variable.label_of(code)
    return label if label == show(code) else f"{show(code)} · {label}"
