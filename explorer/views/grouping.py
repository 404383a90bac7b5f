"""Merging categories, cutting a number into groups, and naming each group."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from pybridge.archive import Column
from pybridge.codes import parse_codes
from pybridge.columns import plain
from pybridge.columns import show as show_code
from pybridge.declarations.effects import Derived
from pybridge.errors import InputError
from pybridge.options import as_list
from views.catalogue import Catalogue, code_titles
from views.fields import Form
from views.messages import literal

#: Name -> codes and ranges, in order. A value belongs to the first group that fits it.
Groups = dict[str, list[Any]]


def show(effects: Form, catalogue: Catalogue) -> None:
    treatments = {
        name: catalogue.titles[name] for name in as_list(effects.get("treatments") or []) if name in catalogue.titles
    }
    names = effects.keys(
        "Group the values of",
        "variables",
        treatments | catalogue.titles,
        accept_new_options=True,
        placeholder="Choose a column, or name a new one",
        help="A column's groups take its place. To keep the column as well, type a name for a new variable.",
    )
    for name in names:
        with st.container(border=True):
            _variable(effects, name, catalogue)


def _variable(effects: Form, name: str, catalogue: Catalogue) -> None:
    form = effects.within("variables").within(name, Derived)
    if form.get("column") or not catalogue.columns(name):
        form.one(f"{name} is made from", "column", catalogue.titles)
    rules = form.get("categories")
    if any(isinstance(rule, dict) for rule in rules.values()):
        st.caption(literal(f"The groups of {name} draw on several columns, and stay as the study has them."))
        return
    column = next(iter(catalogue.columns(form.get("column") or name)), None)
    if column is None:
        return
    editor = _Editor(effects, form, name, column, {title: as_list(rule) for title, rule in rules.items()})
    if column.kind == "numeric":
        form.typed(
            f"Cut {name} after",
            "cuts",
            parse_codes,
            shown="",
            save=lambda ends: editor.store(cut(column, ends)) if ends else None,
            placeholder="Such as 29, 44, 59",
            help="The highest value of each group but the last.",
        )
    editor.show_groups()
    if rules:
        form.typed(f"All other values of {name} are called", "otherwise", placeholder="They stay as they are")
    elif column.kind == "numeric":
        form.number(f"Or subtract {name} from", "subtract_from", placeholder="A year, for age from a birth year")


def cut(column: Column, ends: list[Any]) -> Groups:
    """Groups that leave no value out. Where two ranges share an end, the lower one takes it."""
    if not all(isinstance(end, int | float) for end in ends):
        raise InputError("Type the highest value of each group, such as 29, 44, 59.")
    ends = sorted(set(ends))
    is_whole = not np.any(np.append(column.levels, ends) % 1)
    groups: Groups = {f"up to {show_code(ends[0])}": [f"..{show_code(ends[0])}"]}
    for below, end in zip(ends, [*ends[1:], None], strict=True):
        start = show_code(below + 1 if is_whole else below)
        if end is None:
            groups[f"{start} or more" if is_whole else f"over {start}"] = [f"{start}.."]
        else:
            groups[f"{'' if is_whole else 'over '}{start} to {show_code(end)}"] = [f"{start}..{show_code(end)}"]
    return groups


def reference_to(code: Any, label: str) -> Any:
    """A category goes by its label, which no later grouping changes, unless that would be read as a code."""
    return plain(code) if re.fullmatch(r"[-+\d.,\s]+", label) else label


@dataclass(frozen=True)
class _Editor:
    effects: Form
    form: Form
    name: str
    column: Column
    groups: Groups

    def show_groups(self) -> None:
        """Two fields for each group, and an empty one for the next."""
        titles = code_titles([self.column])
        is_number = self.column.kind == "numeric"
        for place, (title, members) in enumerate([*self.groups.items(), ("", [])]):
            others = [code for other, codes in self.groups.items() if other != title for code in codes]
            taken = self.column.variable.matching(others, titles)
            free = {code: text for code, text in titles.items() if code not in taken}
            if not members and (is_number or not free):
                continue
            label = f"Group {place + 1} of {self.name}"
            save = partial(self._set_members, title)
            if is_number:
                shown = ", ".join(map(show_code, members))
                self.form.typed(label, f"group {place}", parse_codes, shown, save)
            else:
                look: dict[str, Any] = {"can_type": not titles, "placeholder": "Choose the categories to merge"}
                self.form.codes(label, f"group {place}", [self.column], free, members, save, **look)
            if members:
                self.form.typed(f"Name of group {place + 1}", f"name {place}", str, title, partial(self._rename, title))

    def _own_name(self, members: list[Any]) -> str:
        return " + ".join(map(self.column.variable.label_of, members))

    def _set_members(self, title: str, members: list[Any] | None) -> None:
        """A group that the visitor has not named goes by its members."""
        is_named = title and title != self._own_name(self.groups[title])
        self._replace(title, title if is_named else self._own_name(members or []), members or [])

    def _rename(self, title: str, new: str | None) -> None:
        new = new or self._own_name(self.groups[title])
        if new != title and new in self.groups:
            raise InputError(f"Another group is called {new}. Give each a name of its own.")
        self._replace(title, new, self.groups[title])

    def _replace(self, title: str, new: str, members: list[Any]) -> None:
        groups = {new if old == title else old: codes for old, codes in (self.groups | {title: members}).items()}
        self.store({name: codes for name, codes in groups.items() if codes}, renamed={title: new})

    def store(self, groups: Groups, renamed: dict[str, str] | None = None) -> None:
        """A grouped variable numbers its categories anew. Its reference stays the same category, if that remains."""
        references = self.effects.within("references")
        chosen = references.get(self.name)
        label = self._categories(self.groups).get(chosen, chosen)
        label = (renamed or {}).get(label, label)
        self.form.set("categories", groups)
        code = next((code for code, text in self._categories(groups).items() if text == label), None)
        references.set(self.name, None if code is None else reference_to(code, label))

    def _categories(self, groups: Groups) -> dict[Any, str]:
        """Code -> label, as the analysis numbers them: the groups, then the values that are in none."""
        codes = self.column.levels.tolist()
        variable = self.column.variable
        if not groups:
            return dict(zip(codes, variable.labels_of(codes), strict=True))
        grouped = set(variable.matching([code for members in groups.values() for code in members], codes))
        rest = variable.labels_of(code for code in codes if code not in grouped)
        otherwise = self.form.get("otherwise")
        return dict(enumerate([*groups, *([otherwise] if otherwise else rest)]))
