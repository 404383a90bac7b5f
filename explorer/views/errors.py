"""Errors in place and in the explorer's terms, and text that stays text."""

import logging
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from pybridge.errors import InputError

#: The library's messages name an option as the command line and Python spell it; here it is a field.
_FIELDS = {
    "answered-within": "Pass over people",
    "budget": "Budget",
    "decimal": "Decimal mark",
    "encoding": "Text encoding",
    "event": "The event",
    "id": "Person id",
    "interaction": "Interactions",
    "kind": "Kind",
    "missing": "Codes that count as missing",
    "model": "Model",
    "responded": "Who responded",
    "sheet": "Sheet",
    "variable": "Baseline variables",
    "wave": "Wave",
    "weight": "Design weight",
}
_FLAG = re.compile(rf"--({'|'.join(_FIELDS)})\b(?!-)")
_PYTHON_SPELLING = re.compile(r""" \((?:in Python, )?\w+=(?:"[^"]*"|\d+)?\)|, \w+=(?=\))""")


def literal(text: str) -> str:
    """For the places where Streamlit insists on Markdown."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))


def in_own_terms(message: str) -> str:
    return _FLAG.sub(lambda flag: f"“{_FIELDS[flag[1]]}”", _PYTHON_SPELLING.sub("", message))


@contextmanager
def errors_in_place() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        st.error(literal(in_own_terms(str(error))))
    except MemoryError:
        st.error("There is not enough memory. Choose fewer columns, or close other programs.")
    except OSError as error:
        st.error(literal(f"{error.filename or 'A file'}: {error.strerror}. Check the path and its permissions."))
    except Exception as error:  # its text may quote a cell, so only its place is logged
        place = "".join(traceback.format_tb(error.__traceback__))
        logging.getLogger("pybridge").error("%s\n%s", type(error).__name__, place)
        st.error(f"pybridge failed here ({type(error).__name__}). Please report it, with the lines in the terminal.")
