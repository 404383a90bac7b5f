"""Widgets that remember their choices, and text that stays text."""

import logging
import re
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import streamlit as st

from pybridge.archive import Dataset
from pybridge.errors import InputError
from pybridge.options import Options
from views.session import session


def literal(text: str) -> str:
    """For the places where Streamlit insists on Markdown."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))


@contextmanager
def errors_in_place() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        st.error(literal(str(error)))
    except Exception as error:  # its text may quote a cell, so only its place is logged
        logging.getLogger("pybridge").error(
            "%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
        )
        st.error(f"pybridge failed here ({type(error).__name__}). Please report it, with the lines in the terminal.")


class Form:
    """Widgets for one topic. Each starts from the stored choice, or else from the option's declared default."""

    def __init__(self, topic: str, options: type[Options] | None = None) -> None:
        self.choices, self._topic, self._fields = session().topic(topic), topic, options.model_fields if options else {}

    def stored(self, name: str, default: Any = None) -> Any:
        field = self._fields.get(name)
        return self.choices.get(name, field.get_default() if field and not field.is_required() else default)

    def ask(
        self,
        widget: Callable[..., Any],
        label: str,
        name: str,
        default: Any = None,
        fit: Callable[[Any], Any] | None = None,
        **more: Any,
    ) -> Any:
        key = f"{self._topic}.{name}.{session().generation}"
        value = st.session_state.get(key, self.stored(name, default))
        st.session_state[key] = fit(value) if fit else value
        self.choices[name] = widget(label, key=key, **more)
        return self.choices[name]

    def one(
        self, label: str, name: str, options: Sequence[Any], default: Any = None, optional: bool = False, **more: Any
    ) -> Any:
        fallback = None if optional or not options else options[0]
        more |= {"index": None} if optional else {}
        return self.ask(
            more.pop("widget", st.selectbox),
            label,
            name,
            default,
            lambda value: value if value in options else fallback,
            options=options,
            **more,
        )

    def several(
        self, label: str, name: str, options: Sequence[Any], default: Sequence[Any] = (), **more: Any
    ) -> list[Any]:
        known = set(options)

        def fit(values: Any) -> list[Any]:
            return [value for value in values or () if value in known or more.get("accept_new_options")]

        return list(self.ask(st.multiselect, label, name, list(default), fit, options=options, wrap=True, **more))


def titled(data: Dataset) -> Callable[[str], str]:
    """Shows a column by name and label, so that either finds it."""
    book = data.codebook
    labels = dict(zip(book["name"].tolist(), book["label"].tolist(), strict=True))
    return lambda name: f"{name} · {labels[name][:80]}" if labels.get(name) else name


def needs(what: str) -> None:
    st.info(what)
    st.page_link(session().pages["data"], label="Go to Data")
