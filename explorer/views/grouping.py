"""Merging categories, cutting a number into groups, and naming each group."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from pybridge.archive import Column
from pybridge.codes import parse_codes, ranges_named
from pybridge.columns import show as show_code
from pybridge.declarations.effects import Derived
from pybridge.errors import InputError
from pybridge.options import as_list
from pybridge.wording import series
from views.catalogue import Catalogue, code_titles
from views.fields import Form
from views.messages import literal

#: Each group's codes and ranges by its name, in order. A value belongs to the first group that fits it.
Groups = dict[str, list[Any]]


def show(effects: Form, catalogue: Catalogue) -> None:
    treatments = {
        name: catalogue.titles[name] for name in as_list(effects.get("treatments") or []) if name in catalogue.titles
    }
    names = effects.keys(
        "Group the values of",
        "variables",
        treatments | catalogue.titles,
        placeholder="Choose a column",
        help="A column's groups take its place. To keep the column as well, name a new variable below.",
    )

    def add(name: str | None) -> None:
        if name and name not in names:
            effects.draft.edit((*effects.at("variables"), name), {})

    look: dict[str, Any] = {"placeholder": "Or name a new variable", "label_visibility": "collapsed"}
    effects.typed("New variable", "new variable", shown="", save=add, **look)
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
    editor = _Editor(form, name, column, {title: as_list(rule) for title, rule in rules.items()})
    if column.kind == "numeric":
        form.typed(
            f"Cut {name} after",
            "cuts",
            parse_codes,
            shown="",
            save=lambda ends: form.set("categories", cut(column, ends)) if ends else None,
            placeholder="Such as 29, 44, 59",
            help="The highest value of each group but the last.",
        )
    editor.show_groups()
    if rules:
        form.typed(f"All other values of {name} are called", "otherwise", placeholder="They stay as they are")
    elif column.kind == "numeric":
        form.number(f"Or subtract {name} from", "subtract_from", placeholder="A year, for age from a birth year")


def cut(column: Column, ends: list[Any]) -> Groups:
    """Cut a number into groups that leave no value out. Where two ranges share an end, the lower one takes it."""
    if not all(isinstance(end, int | float) for end in ends):
        raise InputError("Type the highest value of each group, such as 29, 44, 59.")
    ends = sorted(set(ends))
    step = 1 if _is_whole(column, ends) else 0
    starts = ["", *(show_code(end + step) for end in ends)]
    ranges = [[f"{start}..{end}"] for start, end in zip(starts, [*map(show_code, ends), ""], strict=True)]
    return dict(zip(default_names(column, ranges), ranges, strict=True))


def _is_whole(column: Column, ends: list[float]) -> bool:
    return not np.any(np.append(column.levels, [end for end in ends if math.isfinite(end)]) % 1)


def _spans(members: list[Any]) -> list[tuple[float, float]]:
    return [span for member in members for span in ranges_named(show_code(member))]


def _span_in_words(low: float, high: float, without_low: bool = False) -> str:
    start, end = (show_code(each) if math.isfinite(each) else "" for each in (low, high))
    if not start:
        return f"up to {end}" if end else "all values"
    if not end:
        return f"over {start}" if without_low else f"{start} or more"
    return start if low == high else f"{'over ' * without_low}{start} to {end}"


def default_names(column: Column, groups: list[list[Any]]) -> list[str]:
    """Give each group its default name: its categories' labels, or its ranges in words."""
    if column.kind != "numeric":
        return [" + ".join(map(column.variable.label_of, members)) for members in groups]
    names: list[str] = []
    taken_ends: set[float] = set()
    for members in groups:
        spans = _spans(members)
        words = [_span_in_words(low, high, low in taken_ends) for low, high in spans]
        names.append(" + ".join(words or map(str, members)))
        taken_ends |= {high for _, high in spans}
    return names


def check_apart(column: Column, members: list[Any], others: Groups) -> None:
    """Refuse ranges that overlap. Those of a number with fractions may share an end, which goes to the earlier."""
    for title, theirs in others.items():
        pairs = [(own, other) for own in _spans(members) for other in _spans(theirs)]
        shared = [(max(own[0], other[0]), min(own[1], other[1])) for own, other in pairs]
        overlaps = [(low, high) for low, high in shared if low < high or (low == high and _is_whole(column, [low]))]
        if overlaps:
            values = series(_span_in_words(low, high) for low, high in overlaps)
            raise InputError(f"The group “{title}” already holds {values}. Change that group too, or cut anew.")


@dataclass(frozen=True)
class _Editor:
    form: Form
    name: str
    column: Column
    groups: Groups

    def show_groups(self) -> None:
        """Draw two fields for each group, and an empty one for the next."""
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

    def _given_names(self) -> dict[str, str]:
        """Give each group's name if the visitor typed it, and else an empty one."""
        own = default_names(self.column, list(self.groups.values()))
        return {title: "" if title == usual else title for title, usual in zip(self.groups, own, strict=True)}

    def _set_members(self, title: str, members: list[Any] | None) -> None:
        if self.column.kind == "numeric":
            others = {other: held for other, held in self.groups.items() if other != title}
            check_apart(self.column, members or [], others)
        self._store(self.groups | {title: members or []}, self._given_names())

    def _rename(self, title: str, new: str | None) -> None:
        self._store(self.groups, self._given_names() | {title: new or ""})

    def _store(self, groups: Groups, given_names: dict[str, str]) -> None:
        """Store the groups. One that the visitor has not named goes by its members, as they are now."""
        groups = {title: members for title, members in groups.items() if members}
        own = default_names(self.column, list(groups.values()))
        names = [given_names.get(title) or usual for title, usual in zip(groups, own, strict=True)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"Another group is called {twice[0]}. Give each a name of its own.")
        self.form.set("categories", dict(zip(names, groups.values(), strict=True)))
