"""What the lists of a form offer: columns by name and label, codes beside their labels, and waves."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from pybridge.archive import Column, Dataset
from pybridge.columns import distinct, plain, show
from pybridge.errors import InputError
from pybridge.panels import Panel
from pybridge.reporting.display import column_title

#: A column with more values has its codes typed, not picked.
_MOST_CODES = 100


class Catalogue:
    """The columns of some files, or of the panel that they make."""

    def __init__(self, files: Sequence[Dataset], panel: Panel | None = None, demographics: bool = False) -> None:
        """With `demographics`, the panel's common demographics count as columns too."""
        self._files = files
        self.panel = panel
        self._demographics = list(panel.demographics) if panel and demographics else []

    @cached_property
    def titles(self) -> dict[str, str]:
        """Each column by name and label, so that typing either finds it."""
        titles = {name: f"{name} · {column_title(name)}, as the panel defines it" for name in self._demographics}
        for data in self._files:
            book = data.codebook
            for name, label in zip(book["name"].tolist(), book["label"].tolist(), strict=True):
                titles.setdefault(name, f"{name} · {label}" if label else name)
        return titles

    @property
    def waves(self) -> list[str]:
        return [show(wave) for wave in self.panel.waves] if self.panel else []

    def columns(self, reference: str) -> list[Column]:
        """Those that a name or a pattern stands for, in every file. The analysis refuses one that fits none."""
        found: list[Column] = []
        for data in self._files:
            with suppress(InputError):
                if reference.startswith("label:"):
                    found += data.load(data.labelled(reference.removeprefix("label:")))
                else:
                    found += data.load(data.select([reference.replace("{wave}", "*")]))
        return found

    def categories(self, name: str) -> Sequence[str]:
        """Of a variable of the panel; none for a number."""
        with suppress(InputError):
            return (self.panel and self.panel.measure(name).categories) or ()
        return ()


def code_titles(columns: Iterable[Column], with_missing: bool = False) -> dict[Any, str]:
    """Code -> the code beside its label. Empty for ids, free text and columns of many values."""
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
