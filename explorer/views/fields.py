"""Fields that show a part of a draft, and change it only when the visitor does."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pybridge.archive import Column
from pybridge.codes import parse_codes
from pybridge.columns import plain, show
from pybridge.errors import InputError
from pybridge.guessing.numerals import parse_number
from pybridge.options import Options, as_list
from views.catalogue import code_titles
from views.draft import PROPOSAL, Address, Draft, Unreadable
from views.messages import change_to, literal
from views.shared_weights import kept_at
from views.workspace import Place, later, one_step, tab

#: Stands for a value that the caller leaves to the draft, since None is a value too.
_STORED: Any = object()


@dataclass(frozen=True)
class Form:
    """One table of a draft. What its fields cannot show of a loaded study stays as the study has it."""

    draft: Draft
    address: Address
    #: Where the defaults are declared.
    options: type[Options] | None = None
    #: The analysis that an edit here brings into the study.
    analysis: str = ""

    def within(self, name: str | int, options: type[Options] | None = None) -> "Form":
        return replace(self, address=self.at(name), options=options)

    def at(self, name: str | int) -> Address:
        return kept_at((*self.address, name))

    @property
    def given(self) -> Any:
        return self.draft.get(*self.address) or {}

    def default(self, name: str | int) -> Any:
        info = self.options.model_fields.get(str(name)) if self.options else None
        default = None if info is None or info.is_required() else info.get_default()
        return None if isinstance(default, Options) else default

    def get(self, name: str | int) -> Any:
        value = self.draft.get(*self.at(name))
        return self.default(name) if value is None else value

    def set(self, name: str | int, value: Any) -> None:
        """Set an option. An empty value brings the default back, unless that is a list which is being emptied."""
        default = self.default(name)
        is_default = value in ("", {}) or value == default or (value == [] and not default)
        self.draft.edit(self.at(name), None if is_default else value)

    def option(self, name: str | int) -> str:
        """Give an option's address, by which messages name it."""
        keys = self.at(name)
        if keys[:2] == ("panel", "reading"):
            keys = keys[1:]
        return ".".join("panel" if key == PROPOSAL else str(key) for key in keys)

    def change(self, edit: Callable[[], object], step: str) -> None:
        """Make an edit that the visitor asked for. Undo will name it as `step`."""
        if self.analysis:
            self.draft.include(self.analysis)
        with one_step(self.draft, step):
            edit()

    def button(self, label: str, name: str | int, edit: Callable[[], object], **look: Any) -> None:
        key = repr((self.draft.key, *self.address, name, label))
        change = partial(self.change, edit, f"the click on “{label}”")
        look.setdefault("type", "tertiary")
        st.button(literal(label), key=key, on_click=later(change), **look)

    def ask(
        self,
        widget: Callable[..., Any],
        label: str,
        name: str | int,
        shown: Any,
        save: Callable[[Any], object] | None = None,
        then: Callable[[], object] | None = None,
        step: str = "",
        rule: str = "",
        **look: Any,
    ) -> Any:
        """Draw a widget that shows `shown`, and store its value when the visitor changes it.

        `save` stands in for storing the value, and `then` follows a change. `rule` says how the analysis chooses a
        value while the field is empty.
        """
        key = repr((self.draft.key, *self.address, name, label))
        if st.session_state.get(key, _STORED) != shown:  # setting it every time would wipe text that is being typed
            st.session_state[key] = shown

        def edit() -> None:
            (save or partial(self.set, name))(st.session_state[key])
            if then:
                then()

        if look.get("help"):
            look["help"] = literal(look["help"])
        widget(literal(label), key=key, on_change=later(partial(self.change, edit, step or change_to(label))), **look)
        below = st.empty()
        place = tab().places[self.option(name)] = Place(label, below, rule=rule if shown in ("", []) else "")
        if place.rule:
            below.caption(literal(self.draft.chosen.get(self.option(name), rule)))
        return shown

    def switch(self, label: str, name: str | int, shown: Any = _STORED, **more: Any) -> bool:
        return bool(self.ask(st.checkbox, label, name, bool(self.get(name) if shown is _STORED else shown), **more))

    def typed(
        self,
        label: str,
        name: str | int,
        read: Callable[[str], Any] = str,
        shown: str | None = None,
        save: Callable[[Any], object] | None = None,
        widget: Callable[..., Any] = st.text_input,
        **more: Any,
    ) -> None:
        """Draw a text field whose value `read` makes. If it cannot, the text stays and no result is given."""
        address = self.at(name)

        def store(text: str) -> None:
            self.draft.discard_typed(address)
            try:
                (save or partial(self.set, name))(read(text.strip()) if text.strip() else None)
            except InputError as error:
                self.draft.unreadable[address] = Unreadable(text, str(error), self.option(name), self.draft.values)

        if unreadable := self.draft.unreadable.get(address):
            shown = unreadable.text
            if unreadable.values is not self.draft.values:  # another edit may have made room for it
                self.change(partial(store, shown), change_to(label))
                if address not in self.draft.unreadable:
                    st.rerun()
        elif shown is None:
            shown = "" if self.get(name) in (None, {}) else ", ".join(map(show, as_list(self.get(name))))
        self.ask(widget, label, name, shown, store, **more)

    def number(self, label: str, name: str | int, whole: bool = False, **more: Any) -> None:
        """Draw a number as a text field, since a browser's own drops what follows a second point or a comma."""
        read = share_from if self._is_share(name) else partial(parse_number, whole=whole)
        self.typed(label, name, lambda text: plain(read(text)), **more)

    def _is_share(self, name: str | int) -> bool:
        info = self.options.model_fields.get(str(name)) if self.options else None
        limits = [getattr(each, bound, None) for each in (info.metadata if info else ()) for bound in ("le", "lt")]
        return any(limit is not None and limit <= 1 for limit in limits)

    def one(
        self,
        label: str,
        name: str | int,
        choices: Iterable[Any],
        none: str = "",
        shown: Any = _STORED,
        save: Callable[[Any], object] | None = None,
        widget: Callable[..., Any] = st.selectbox,
        **more: Any,
    ) -> Any:
        """Draw a list from which to pick one choice.

        `none` is the title of an entry for no choice. No key clears the list by accident.
        """
        if shown is _STORED:
            stored = self.get(name)
            shown = None if stored is None else next(iter(as_list(stored)), None)  # a recipe may list candidates
        titles = ({"": none} if none else {}) | _titles(choices, [] if shown is None else [shown])
        more |= {"options": list(titles), "format_func": lambda choice: titles.get(choice, choice)}
        if widget is st.selectbox:
            more = {"placeholder": "Choose one"} | more
            if shown is None and not none:  # a list that starts empty can be cleared with Escape, unless it is required
                more |= {"index": None, "required": True}
                tab().unanswered.append(label)

        def store(choice: Any) -> None:
            (save or partial(self.set, name))(None if choice == "" else choice)

        self.ask(widget, label, name, "" if shown is None and none else shown, store, **more)
        return shown

    def several(
        self, label: str, name: str | int, choices: Iterable[Any], shown: Any = _STORED, **more: Any
    ) -> list[Any]:
        stored = self.get(name) if shown is _STORED else shown
        chosen = [] if stored in (None, {}) else as_list(stored)
        titles = _titles(choices, chosen)
        # The usual filter puts the best match first, for Enter. But "select all matches" needs a strict one.
        selects_all = more.pop("select_all", False)
        look: dict[str, Any] = {"wrap": True, "placeholder": "None", "select_all": selects_all}
        look["filter_mode"] = "contains" if selects_all else "fuzzy"
        look |= {"options": list(titles), "format_func": lambda choice: titles.get(choice, choice)}
        self.ask(st.multiselect, label, name, chosen, **look | more)
        return chosen

    def codes(
        self,
        label: str,
        name: str | int,
        columns: Sequence[Column],
        titles: Mapping[Any, str] | None = None,
        shown: Any = _STORED,
        save: Callable[[list[Any]], object] | None = None,
        can_type: bool = True,
        **more: Any,
    ) -> list[Any]:
        """Draw a list of codes, with a field below for typing them. The list would take 9 for "9th grade"."""
        offered = code_titles(columns) if titles is None else titles
        stored = self.get(name) if shown is _STORED else shown
        chosen = list(dict.fromkeys(code for word in as_list(stored or []) for code in _named(word, columns, offered)))
        store = save or partial(self.set, name)
        with st.container(gap="xxsmall"):
            self.several(label, name, offered, chosen, save=store, filter_mode=None, **more)
            if can_type:
                self.typed(
                    f"Add to: {label}",
                    f"{name} typed",
                    parse_codes,
                    shown="",
                    save=lambda codes: store(list(dict.fromkeys([*chosen, *(codes or ())]))),
                    placeholder="Or type codes: 9, 90 thru 95",
                    label_visibility="collapsed",
                    step=change_to(label),
                )
        return chosen

    def keys(self, label: str, name: str | int, choices: Iterable[str], start: Any = None, **more: Any) -> list[str]:
        """Draw the list of a table's keys, each of which gets fields of its own. New entries start with `start`."""
        table = self.within(name)

        def store(keys: list[str]) -> None:
            for key in table.given.keys() - set(keys):
                table.set(key, None)
            self.set(name, {key: table.given.get(key, {} if start is None else start) for key in keys})

        return self.several(label, name, choices, list(table.given), save=store, **more)

    def section(self, label: str, names: Iterable[str], starts_open: bool = False) -> DeltaGenerator | None:
        """Draw a fold for these options. Give None while it is closed, since each list of columns is sent whole."""
        key = re.sub(r"[^A-Za-z0-9]", "-", f"section {self.address[0]} {label}")
        names = list(names)
        if key in tab().sections_to_open:
            tab().sections_to_open.discard(key)
            st.session_state[key] = True
        fold = st.expander(label, starts_open, key=key, on_change="rerun")
        if any(self.draft.get(*self.at(name)) not in (None, {}) for name in names):
            # A dot says that something is set inside. Changing the fold's label or icon would close it.
            st.html(f"<style>.st-key-{key} summary p::after {{ content: ' ●'; color: #0072B2; }}</style>")
        if fold.open:
            return fold
        tab().places |= {self.option(name): Place(label, None, key) for name in names}
        return None


def share_from(text: str) -> float:
    """Read a share, for which 0.95, 95 and 95% are the same."""
    number = parse_number(text.removesuffix("%"))
    return round(number / 100, 12) if text.endswith("%") or 1 < number <= 100 else number


def _titles(choices: Iterable[Any], stored: Sequence[Any]) -> dict[Any, str]:
    """Title the choices. A stored value that is none of them is offered too, so that it is refused and not lost."""
    titles = dict(choices) if isinstance(choices, Mapping) else {choice: str(choice) for choice in choices}
    return titles | {value: show(value) for value in stored if value not in titles}


def _named(word: Any, columns: Sequence[Column], offered: Iterable[Any]) -> list[Any]:
    """Find the codes that a study names by their label. Ranges and patterns stay as they are written."""
    if not isinstance(word, str) or not columns or ".." in word or "*" in word:
        return [word]
    return columns[0].variable.matching([word], offered) or [word]


def view(draft: Draft, label: str, name: str, choices: Iterable[Any], widget: Any = st.selectbox, **look: Any) -> Any:
    """Draw a choice of what to look at, which changes no result. It starts with the first."""
    titles = _titles(choices, [])
    key = f"view {draft.key} {name}"
    shown = draft.display[name] if draft.display.get(name) in titles else next(iter(titles), None)
    if st.session_state.get(key) != shown:
        st.session_state[key] = shown

    def remember() -> None:
        draft.display[name] = st.session_state[key]

    widget(label, list(titles), format_func=titles.get, key=key, on_change=later(remember), **look)
    return shown


def tabs(draft: Draft, name: str, titles: Iterable[str]) -> str:
    """Draw tabs, of which only the open one is worked out."""
    return str(view(draft, "Show", name, [*titles], st.segmented_control, required=True, label_visibility="collapsed"))


def pills(draft: Draft, name: str, titles: Mapping[str, str]) -> str:
    """Draw a choice within a tab."""
    return str(view(draft, "Which", name, titles, st.pills, required=True, label_visibility="collapsed"))
