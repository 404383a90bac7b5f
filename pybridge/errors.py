"""The one error that users see, and the phrases its messages share."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches


class InputError(ValueError):
    """A refusal: the message names the cause and the remedy."""

    def __init__(self, message: str, *, option: str | None = None, value: object = None) -> None:
        super().__init__("T" + message[1:] if message.startswith("the data frame") else message)
        #: The option at fault, as "table.name": "weights.trim", "panel.responded" or "reading.kinds".
        self.option = option
        #: A value of that option which would mend the fault, if one is known.
        self.value = value


class NotEstimableError(InputError):
    """The request is sound, but the data hold too little to answer it. One model of several may fail so."""


#: From an option, as "table.name", and a value for it or None, to the words that a user would type or see.
Spelling = Callable[[str, object], str]


def as_keyword(option: str, value: object) -> str:
    """An option within a table is a key of a dictionary, as in status={'absent': 'not_responded'}."""
    name, *keys = option.partition(".")[2].split(".")
    text = repr(value) if value is not None else "..." if keys else ""
    for key in reversed(keys):
        text = f"{{{key!r}: {text}}}"
    return f"{name}={text}"


_spelling: ContextVar[Spelling] = ContextVar("spelling", default=as_keyword)


def spell(option: str, value: object = None) -> str:
    """An option, such as "weights.trim", as this interface spells it: as an argument, a flag or a field."""
    return _spelling.get()(option, value)


@contextmanager
def spelled(spelling: Spelling) -> Iterator[None]:
    """Each interface does its work inside this, so that messages and notes speak its language."""
    previous = _spelling.set(spelling)
    try:
        yield
    finally:
        _spelling.reset(previous)


def listing(items: Iterable[object], most: int = 6) -> str:
    """Join the first few items and count the rest."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence offering the known names closest to a mistyped one."""
    spelled = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(name.casefold(), spelled, n=3, cutoff=0.5)
    if close:
        return f"Did you mean {listing(spelled[match] for match in close)}?"
    return f"Choose from {listing(spelled.values(), 10)}."
