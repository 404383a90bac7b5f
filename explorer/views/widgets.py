"""Widgets that show the session's choices, and change one only when the visitor does."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy, deepcopy
from typing import Any, Self

import streamlit as st
import tomli_w

from pybridge.archive import Column, Dataset
from pybridge.archive.column import plain, show
from pybridge.options import Options, parse_toml
from views.errors import errors_in_place
from views.session import session

_MOST_CODES = 100
_EMPTY: tuple[object, ...] = (None, "", [], {})

Titles = Mapping[Any, str]


class Form:
    """The widgets of one topic. What they cannot show of a loaded study stays as the study has it."""

    def __init__(self, topic: str, options: type[Options] | None = None, refits: bool = True) -> None:
        self._topic, self._refits = topic, refits
        self._path: tuple[str, ...] = ()
        fields = options.model_fields if options else {}
        self._defaults = {name: field.get_default() for name, field in fields.items() if not field.is_required()}

    def within(self, name: str) -> Self:
        """The form of a table within this one."""
        inner = copy(self)
        inner._path, inner._defaults = (*self._path, name), {}
        return inner

    @property
    def choices(self) -> dict[str, Any]:
        table = session().topic(self._topic)
        for name in self._path:
            table = table.get(name) or {}
        return table

    def get(self, name: str) -> Any:
        return self.choices.get(name, deepcopy(self._defaults.get(name)))

    def set(self, name: str, value: Any) -> None:
        """An empty value brings the default back, unless that is a list which the visitor is emptying."""
        table = session().topic(self._topic)
        for outer in self._path:
            table[outer] = table.get(outer) or {}
            table = table[outer]
        if value in _EMPTY and not (value == [] and self._defaults.get(name)):
            table.pop(name, None)
        else:
            table[name] = value

    def ask(
        self,
        widget: Callable[..., Any],
        label: str,
        name: str,
        shown: Any = None,
        save: Callable[[Any], None] | None = None,
        then: Callable[[], None] | None = None,
        **more: Any,
    ) -> Any:
        """`shown` and `save` stand in for reading and writing the choice; `then` follows a change."""
        key = repr((self._topic, *self._path, name, label, session().generation))
        st.session_state[key] = self.get(name) if shown is None else shown

        def changed() -> None:
            with errors_in_place():
                if save:
                    save(st.session_state[key])
                else:
                    self.set(name, st.session_state[key])
                if self._refits:
                    session().forget(self._topic)
                if then:
                    then()

        return widget(label, key=key, on_change=changed, **more)

    def check(self, label: str, name: str, **more: Any) -> bool:
        return bool(self.ask(st.checkbox, label, name, bool(more.pop("shown", self.get(name))), **more))

    def text(self, label: str, name: str, **more: Any) -> str:
        return str(self.ask(st.text_input, label, name, str(self.get(name) or ""), **more))

    def number(self, label: str, name: str, least: float, **more: Any) -> Any:
        """Whole or not as `least` is."""
        value = self.get(name)
        shown = None if value is None else type(least)(value)
        return self.ask(st.number_input, label, name, shown, min_value=least, value=None, **more)

    def one(self, label: str, name: str, options: Iterable[Any], **more: Any) -> Any:
        """The stored choice if it is among the options, else the first."""
        titles = _titles(options)
        stored = more.pop("shown", self.get(name))
        shown = stored if stored in titles else next(iter(titles), None)
        widget = more.pop("widget", st.selectbox)
        return self.ask(widget, label, name, shown, options=list(titles), format_func=titles.get, **more)

    def maybe(self, label: str, name: str, options: Iterable[Any], placeholder: str = "None", **more: Any) -> Any:
        """One option or none. A recipe may list candidates, of which the first is shown."""
        stored = next(iter(_listed(self.get(name))), None)
        titles = _titles(options, [stored] if stored is not None else [])
        look: dict[str, Any] = {
            "options": list(titles),
            "format_func": titles.get,
            "placeholder": placeholder,
            "index": None,
        }
        return self.ask(st.selectbox, label, name, stored, filter_mode="contains", **look, **more)

    def several(
        self, label: str, name: str, options: Iterable[Any], placeholder: str = "None", **more: Any
    ) -> list[Any]:
        shown = _listed(more.pop("shown", self.get(name)))
        titles = _titles(options, shown)
        # The default filter is fuzzy, so that "select all matches" would take columns that nobody asked for.
        look: dict[str, Any] = {
            "options": list(titles),
            "placeholder": placeholder,
            "filter_mode": "contains",
            "wrap": True,
        }
        more["format_func"] = lambda option: titles.get(option, option)
        return list(self.ask(st.multiselect, label, name, shown, **look, **more))

    def codes(self, label: str, name: str, column: Column, options: Titles, **more: Any) -> list[Any]:
        """Codes of a column. A study may name them by label or range, and so may the visitor."""
        words = _listed(self.get(name))
        shown = [code for word in words for code in column.variable.matching([word], options) or [word]]
        return self.several(label, name, options, shown=list(dict.fromkeys(shown)), accept_new_options=True, **more)

    def tables(self, label: str, name: str, options: Iterable[str], **more: Any) -> list[str]:
        """The keys of a table, each of which gets widgets of its own. Their entries start as None."""

        def save(keys: list[str]) -> None:
            self.set(name, {key: self.within(name).get(key) for key in keys})

        return self.several(label, name, options, shown=list(self.within(name).choices), save=save, **more)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _titles(options: Iterable[Any], stored: Sequence[Any] = ()) -> dict[Any, str]:
    """A stored choice that is no option is offered too, so that it is refused by name and not silently dropped."""
    titles = dict(options) if isinstance(options, Mapping) else {option: str(option) for option in options}
    return titles | {value: str(value) for value in stored if value not in titles}


def filled(choices: dict[str, Any]) -> dict[str, Any]:
    """The choices without the entries that `Form.tables` has only begun."""
    return {
        name: filled(value) if isinstance(value, dict) else value
        for name, value in choices.items()
        if value is not None
    }


def column_titles(data: Dataset) -> dict[str, str]:
    """Each column by name and label, so that either finds it."""
    book = data.codebook
    pairs = zip(book["name"].tolist(), book["label"].tolist(), strict=True)
    return {name: f"{name} · {label}" if label else name for name, label in pairs}


def code_titles(column: Column, codes: Iterable[Any] | None = None) -> dict[Any, str]:
    """Code -> label, by default of the column's values. Empty for ids, free text and columns of many values."""
    codes = list(column.levels if codes is None else codes)
    if len(codes) > _MOST_CODES or column.kind in ("identifier", "text"):
        return {}
    keys = [plain(code) if isinstance(code, float | int | str) else show(code) for code in codes]
    return dict(zip(keys, column.variable.labels_of(codes), strict=True))


def opened(label: str) -> Any:
    """An expander that is true when open. Closed ones are left empty, since each list of columns is sent whole."""
    expander = st.expander(label, key=f"expander {label}", on_change="rerun")
    return expander if expander.open else None


def edited_toml(label: str, values: dict[str, Any], **more: Any) -> dict[str, Any] | None:
    """The values as the visitor has rewritten them, once they apply that."""
    text = tomli_w.dumps(filled(values))
    with st.form(f"{label} {hash(text)}", border=False):
        edited = st.text_area(label, text, **more)
        return parse_toml(edited.encode(), "The text") if st.form_submit_button("Apply") else None


def needs(what: str, page: str = "data") -> None:
    st.info(what)
    st.page_link(session().pages[page], label=f"Go to {page.capitalize()}", icon=":material/arrow_forward:")
