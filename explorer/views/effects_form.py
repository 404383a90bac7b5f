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
from pybridge.declarations.hazard import Specification
from pybridge.errors import InputError
from pybridge.features.variables import rows_with
from pybridge.hazard.outcomes import NAMES
from pybridge.options import as_list
from pybridge.panels import Panel
from views import derive, grouping
from views.catalogue import Catalogue, PanelCatalogue, code_titles
from views.declared import show_form
from views.draft import filled
from views.fields import Form
from views.messages import literal
from views.regrouping import StudyVariable, follow_groups, study_variable

_MEANINGS = {
    "dropout": "missed the next wave",
    "attrition": "left for good",
    "return": "answered again after a miss",
}
_OUTCOMES = {name: f"{name} · {_MEANINGS.get(name, 'this kind of miss at the next wave')}" for name in NAMES}
#: The options that stand elsewhere than their declarations say, or earlier.
_SECTIONS = {
    "": ("outcome", "event", "treatments", "interactions"),
    "References and groups of values": ("references", "variables"),
    "Controls": ("controls",),
    "Rows and sample design": ("where", "weights", "cluster", "strata", "independent_rows", "wild_values"),
    "Method": ("model", "method"),
    "For a paper": ("groups",),
}
_OF_PANELS = ("from_wave", "to_wave", "misses", "controls_at")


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
        "beside": choices.further_outcomes,
        "specifications": choices.further_models,
    }
    if isinstance(data, Dataset):
        special |= {name: None for name in _OF_PANELS if name not in form.given}
    else:
        special |= {name: partial(choices.design, name) for name in ("weights", "cluster", "strata")}
    sections = {name: heading for heading, names in _SECTIONS.items() for name in names}
    show_form(form, choices.catalogue, special, sections)


def _data_field(form: Form) -> None:
    """Draw the choice between all waves of the panel, one of them, and the rows of the file."""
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
        self._files = derive.effects_files(form.draft)
        follow_groups(form.draft, self._files)
        self.catalogue: Catalogue
        if isinstance(data, Dataset):
            self.catalogue = Catalogue(self._files)
        elif form.get("at_wave"):
            self.catalogue = Catalogue(self._files, data)
        else:
            self.catalogue = PanelCatalogue(data, derived={"waves_missed": "Earlier waves missed"})
        self._titles = {name: name for name in form.get("variables")} | self.catalogue.titles

    @property
    def _outcomes(self) -> dict[str, str]:
        if not self._is_panel:
            return self._titles
        columns = self._titles if self._form.get("at_wave") else {}
        return _OUTCOMES | {name: title for name, title in columns.items() if name not in _OUTCOMES}

    def _spelled(self, name: str) -> str:
        """Spell a column's name as the file does. A loaded study may use another letter case."""
        return next((data.find(name) for data in self._files if name in data), name)

    def _variable(self, name: str) -> StudyVariable | None:
        return study_variable(self._form.draft, self._files, name)

    @staticmethod
    def _categories(form: Form, label: str, name: str, variable: StudyVariable, **more: Any) -> None:
        """Draw a list of the file's codes with their labels, or of a grouped variable's categories."""
        if not variable.is_grouped:
            form.codes(label, name, [variable.column], **more)
            return
        titles = {word: variable.column.variable.label_of(number) for number, word in variable.names().items()}
        more["can_type"] = False
        form.codes(label, name, [], titles, variable.named(form.get(name) or []), **more)

    @property
    def _treatments(self) -> list[str]:
        return [self._spelled(name) for name in as_list(self._form.get("treatments") or [])]

    def outcome(self) -> None:
        form = self._form
        titles = self._outcomes
        name = self._spelled(form.get("outcome"))
        is_unchosen = name not in titles and "outcome" not in form.given
        form.one(
            "Outcome", "outcome", titles, shown=None if is_unchosen else name, then=lambda: form.set("event", None)
        )

    def event(self) -> None:
        name = self._form.get("outcome")
        if (self._is_panel and name in _OUTCOMES) or (variable := self._variable(name)) is None:
            return
        is_binary = len(variable.column.levels) == 2
        self._categories(
            self._form,
            "Event",
            "event",
            variable,
            can_type=not is_binary,
            placeholder="Automatic" if is_binary else "Choose codes, unless the model is linear",
            rule="By default yes, or else the higher value." * is_binary,
            help="The codes whose odds are explained, such as those for dropping out.",
        )

    def treatments(self) -> None:
        self._form.several(
            "Treatments",
            "treatments",
            self._titles,
            self._treatments,
            then=self._drop_unused_options,
            placeholder="Type a name or a label",
            help="The variables whose effects you want. All other usable columns are candidate controls.",
        )

    def _drop_unused_options(self) -> None:
        """Remove the interactions, the reference and the heading of each treatment that was taken off."""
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
        """Offer the categories of the rows in use, since no other can be the model's reference."""
        references = self._form.within("references")
        stored = {self._spelled(name): name for name in references.given}
        for name in self._treatments:
            variable = self._variable(name)
            if variable is None or (variable.column.kind != "categorical" and name not in stored):
                continue
            used = self._in_rows_used(variable.column)
            entry = stored.get(name, name)
            shown = references.get(entry)
            if variable.is_grouped:
                names = variable.names()
                choices = {names[number]: used.variable.label_of(number) for number in used.levels.tolist()}
                shown = None if shown is None else variable.named(shown)[0]
            else:
                choices = code_titles([used])
                shown = None if shown is None else next(iter(used.variable.matching([shown], choices)), shown)
            references.one(
                f"Reference of {name}", entry, choices, "Automatic", shown=shown, rule="By default the first."
            )

    def _in_rows_used(self, column: Column) -> Column:
        if len(self._files) > 1:
            return column
        used = np.ones(self._files[0].rows, dtype=bool)
        for name, codes in filled(self._form.get("where")).items():
            with suppress(InputError):
                used &= rows_with(self._filter_variable(name).column, as_list(codes))
        return column.take(np.flatnonzero(used))

    def _filter_variable(self, name: str) -> StudyVariable:
        """Find a variable that chooses rows. A column does so by the file's own codes, whatever has been merged."""
        if columns := self.catalogue.columns(name):
            return StudyVariable(columns[0], columns[0], Derived())
        if variable := self._variable(name):
            return variable
        raise InputError(f"There is no column {name}.", option="effects.where")

    def rows(self) -> None:
        derived = {"wave": "wave", "time_in_panel": "time_in_panel"} if self._is_panel else {}
        where = self._form.within("where")
        for name in self._form.keys("Rows to use", "where", derived | self._titles, placeholder="All rows"):
            if name in derived:
                where.codes(f"Codes of {name} to use", name, [])
            else:
                self._categories(where, f"Codes of {name} to use", name, self._filter_variable(name))

    def design(self, name: str) -> None:
        option = options_of(EffectsOptions)[name]
        choices = {"none": "None"} | self._titles
        self._form.one(option.title, name, choices, "Automatic", help=option.help, rule="By default the panel's.")

    def further_outcomes(self) -> None:
        option = options_of(EffectsOptions)["beside"]
        self._form.several(option.title, option.name, self._outcomes, help=option.help)

    def further_models(self) -> None:
        form = self._form
        declared = options_of(EffectsOptions)
        option = declared["specifications"]
        look: dict[str, Any] = {"placeholder": "Type a heading", "accept_new_options": True, "help": option.help}
        for heading in form.keys(option.title, option.name, [], **look):
            model = form.within(option.name).within(heading, Specification)
            with st.container(border=True):
                st.caption(literal(f"{heading}: fill in only what differs."))
                model.one("Outcome", "outcome", self._outcomes, "As above")
                for name in ("treatments", "controls", "exclude", "keep"):
                    model.several(declared[name].title, name, self._titles, placeholder="As above")
                for name in ("weights", "cluster"):
                    model.one(declared[name].title, name, {"none": "None"} | self._titles, "As above")
                model.one("Method", "method", declared["method"].choices, "As above")

    def controls(self) -> None:
        form = self._form
        has_none = form.get("controls") == []
        st.caption("Type a word of a name or label and select all matches, or enter a pattern such as a11\\*.")
        if not has_none:
            help_text = options_of(EffectsOptions)["controls"].help
            look: dict[str, Any] = {
                "accept_new_options": True,
                "select_all": 1000,
                "placeholder": "All other usable columns",
            }
            form.several("Controls", "controls", self._titles, help=help_text, **look)

        def choose_none(none: bool) -> None:
            form.draft.edit((*form.address, "controls"), [] if none else None)

        form.switch("Let the lassos choose none", "no controls", has_none, save=choose_none)

    def headings(self) -> None:
        form = self._form
        terms = [*self._treatments, *form.get("interactions")]
        for heading in form.keys("Headings", "groups", [], placeholder="Type a heading", accept_new_options=True):
            form.within("groups").several(f"Under {heading}", heading, terms)
