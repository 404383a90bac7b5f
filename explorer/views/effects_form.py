"""Choosing the data, outcome, treatments and controls of an effects analysis."""

from contextlib import suppress
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import streamlit as st

from pybridge.archive import Column, Dataset
from pybridge.declarations import ANALYSES, options_of
from pybridge.declarations.effects import Derived, EffectsOptions
from pybridge.effects.variables import Variables, rows_with
from pybridge.errors import InputError
from pybridge.options import as_list
from pybridge.panels import Panel
from views import derive, grouping
from views.catalogue import Catalogue, code_titles
from views.declared import show_form
from views.draft import filled
from views.fields import Form
from views.work import computed

_OUTCOMES = {
    "dropout": "dropout · missed the next wave",
    "attrition": "attrition · left for good",
    "return": "return · answered again after a miss",
    "refusal": "refusal · refused the next wave",
    "noncontact": "noncontact · not reached in the next wave",
}
_SECTIONS = {
    "": ("outcome", "event", "treatments", "interactions", "by"),
    "References and groups of values": ("references", "variables"),
    "Controls": ("controls", "exclude", "keep", "pairs", "squares", "controls_at", "outcome_wave", "benchmark"),
    "Rows and sample design": ("where", "waves", "weights", "cluster", "strata"),
    "Method": ("model", "method", "penalty", "level", "folds", "repeats", "seed"),
}


def show(form: Form) -> None:
    data = derive.data(form.draft, ANALYSES["effects"])
    if form.draft.has_panel:
        _data_field(form)
    choices = _Choices(form, data)
    special = {
        "at_wave": None,
        "scale": None,
        "outcome": choices.outcome,
        "event": choices.event,
        "treatments": choices.treatments,
        "interactions": choices.interactions,
        "references": choices.references,
        "variables": partial(grouping.show, form, choices.catalogue),
        "where": choices.rows,
        "controls": choices.controls,
        "groups": choices.headings,
    }
    if isinstance(data, Dataset):
        special |= dict.fromkeys(("waves", "misses", "controls_at", "curves"))
    sections = {name: heading for heading, names in _SECTIONS.items() for name in names}
    show_form(form, choices.catalogue, special, sections)


def _data_field(form: Form) -> None:
    """All waves of the panel, one of them, or the rows of the file."""
    draft = form.draft
    waves = Catalogue([], derive.panel(draft)).waves[:-1]
    titles = {"all": "The panel: all waves"} | {
        f"at {wave}": f"The panel: what was known at wave {wave}" for wave in waves
    }
    titles["file"] = "The rows of the file as they stand"

    def choose(choice: str) -> None:
        form.set("at_wave", choice.removeprefix("at ") if choice.startswith("at ") else None)
        if choice == "file" and not draft.get("data"):
            draft.set(("data",), draft.path)
            draft.set(("reading",), draft.get("panel", "reading"))
        elif choice != "file" and draft.get("data"):
            draft.set(("data",), None)
            draft.set(("reading",), None)

    at_wave = form.get("at_wave")
    shown = f"at {at_wave}" if at_wave else "file" if draft.get("data") else "all"
    form.one("Data", "at_wave", titles, shown=shown, save=choose)


class _Choices:
    """The fields that depend on the chosen columns' codes."""

    def __init__(self, form: Form, data: Dataset | Panel) -> None:
        self._form = form
        self._is_panel = isinstance(data, Panel)
        panel = data if isinstance(data, Panel) else None
        if panel and (wave := form.get("at_wave")):
            files = [computed(form.draft, "section", (panel, wave), lambda _: panel.cross_section(wave), "Reading")]
        else:
            files = data.files if isinstance(data, Panel) else [data]
        self._files = files
        self.catalogue = Catalogue(files, panel)
        self._titles = {name: name for name in form.get("variables")} | self.catalogue.titles

    def _spelled(self, name: str) -> str:
        """A loaded study may use another letter case than the file."""
        return next((data.find(name) for data in self._files if name in data), name)

    def _column(self, name: str) -> Column | None:
        """As the analysis sees it, with its values grouped. If there is none, the analysis says why."""
        recipes = {key: Derived.parse(recipe) for key, recipe in filled(self._form.get("variables")).items()}
        for data in self._files:
            with suppress(InputError):
                return Variables(data, recipes).column(name)
        return None

    @property
    def _treatments(self) -> list[str]:
        return [self._spelled(name) for name in as_list(self._form.get("treatments") or [])]

    def outcome(self) -> None:
        form = self._form
        titles = self._titles
        if self._is_panel:
            titles = _OUTCOMES | {name: title for name, title in titles.items() if name not in _OUTCOMES}
        name = self._spelled(form.get("outcome"))
        is_unchosen = name not in titles and "outcome" not in form.given
        form.one(
            "Outcome", "outcome", titles, shown=None if is_unchosen else name, then=lambda: form.set("event", None)
        )

    def event(self) -> None:
        name = self._form.get("outcome")
        if (self._is_panel and name in _OUTCOMES) or (column := self._column(name)) is None:
            return
        codes = code_titles([column])
        is_binary = len(codes) == 2
        self._form.codes(
            "Event",
            "event",
            [column],
            codes,
            can_type=not is_binary,
            placeholder="Yes, or else the higher value" if is_binary else "Choose codes, unless the model is linear",
            help="The codes whose odds are explained, such as those for dropping out.",
        )

    def treatments(self) -> None:
        self._form.several(
            "Treatments",
            "treatments",
            self._titles,
            self._treatments,
            then=self._drop_what_was_theirs,
            select_all=50,
            placeholder="Type a name or a label",
            help="The variables whose effects you want. All other usable columns are candidate controls.",
        )

    def _drop_what_was_theirs(self) -> None:
        """A treatment that is taken off takes its interactions, its reference and its place under a heading along."""
        form = self._form
        left = self._treatments
        pairs = [f"{one}:{other}" for one in left for other in left]
        terms = {term.casefold() for term in (*left, *pairs)}
        form.set("interactions", [pair for pair in form.get("interactions") if pair.casefold() in terms])
        form.set(
            "references", {name: code for name, code in form.get("references").items() if name.casefold() in terms}
        )
        for heading, members in form.get("groups").items():
            form.within("groups").set(heading, [term for term in members if term.casefold() in terms])

    def interactions(self) -> None:
        stored = self._form.get("interactions")
        pairs = [pair[::-1] if ":".join(pair[::-1]) in stored else pair for pair in combinations(self._treatments, 2)]
        if pairs or stored:
            self._form.several("Interactions", "interactions", {":".join(pair): " × ".join(pair) for pair in pairs})

    def references(self) -> None:
        """Only the categories of the rows in use are offered, since no other can be the model's reference."""
        references = self._form.within("references")
        stored = {self._spelled(name): name for name in references.given}
        for name in self._treatments:
            column = self._column(name)
            if column is None or (column.kind != "categorical" and name not in stored):
                continue
            column = self._in_rows_used(column)
            is_grouped = name in map(self._spelled, filled(self._form.get("variables")))
            titles = code_titles([column])
            if is_grouped:  # its codes are mere positions
                titles = {code: column.variable.label_of(code) for code in titles}
            key = stored.get(name, name)
            chosen = references.get(key)
            shown = None if chosen is None else next(iter(column.variable.matching([chosen], titles)), chosen)
            automatic = "Automatic: the result names it"
            references.one(f"Reference of {name}", key, titles, automatic, shown=shown)

    def _in_rows_used(self, column: Column) -> Column:
        if len(self._files) > 1:
            return column
        used = np.ones(self._files[0].rows, dtype=bool)
        for name, codes in filled(self._form.get("where")).items():
            with suppress(InputError):
                used &= rows_with(self._filter_column(name), as_list(codes))
        return column.take(np.flatnonzero(used))

    def _filter_column(self, name: str) -> Column:
        """Rows are chosen by the file's own codes, which no grouping renumbers."""
        column = next(iter(self.catalogue.columns(name)), None) or self._column(name)
        if column is None:
            raise InputError(f"There is no column {name}.", option="effects.where")
        return column

    def rows(self) -> None:
        for name in self._form.keys("Rows to use", "where", self._titles, placeholder="All rows"):
            self._form.within("where").codes(f"Codes of {name} to use", name, [self._filter_column(name)])

    def controls(self) -> None:
        form = self._form
        has_none = form.get("controls") == []
        st.caption("Type a word of a name or label and select all matches, or enter a pattern such as a11\\*.")
        if not has_none:
            help_text = options_of(EffectsOptions)["controls"].help
            look: dict[str, Any] = {"accept_new_options": True, "placeholder": "All other usable columns"}
            form.several("Controls", "controls", self._titles, help=help_text, **look)

        def choose_none(none: bool) -> None:
            form.draft.edit((*form.address, "controls"), [] if none else None)

        form.switch("Let the lassos choose none", "no controls", has_none, save=choose_none)

    def headings(self) -> None:
        form = self._form
        terms = [*self._treatments, *form.get("interactions")]
        for heading in form.keys("Headings", "groups", [], placeholder="Type a heading", accept_new_options=True):
            form.within("groups").several(f"Under {heading}", heading, terms)
