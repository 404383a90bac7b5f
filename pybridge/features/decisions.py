"""The record of what pybridge decided for its user, which every result holds as `decisions`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pandas as pd

from pybridge.archive import Dataset
from pybridge.columns import show
from pybridge.errors import listing, spell
from pybridge.panels import Panel
from pybridge.wording import as_clause

LEFT_OUT = "left out"


@dataclass(frozen=True)
class Decision:
    """One thing that pybridge decided, with its reason."""

    #: Empty if the decision concerns no single column.
    column: str
    #: What was done, such as "left out".
    decision: str
    #: A clause that completes "because". It never quotes one person's value.
    reason: str
    #: The option that decides otherwise, as "table.name"; None if there is none.
    option: str | None = None


def decision_table(decisions: Iterable[Decision]) -> pd.DataFrame:
    """A row for each distinct decision, with its option spelled for the interface in use."""
    rows = [
        (each.column, each.decision, each.reason, spell(each.option) if each.option else "")
        for each in dict.fromkeys(decisions)
    ]
    return pd.DataFrame(rows, columns=["column", "decision", "reason", "option"])


def reading_decisions(files: Iterable[Dataset]) -> Iterator[Decision]:
    """Yield the decisions on how the files were read, and on those of their columns that have been asked for."""
    for file in files:
        yield from map(from_sentence, file.remarks)
        for name, guesses in list(file.decisions.items()):
            for guess in guesses:
                codes = f" ({listing(map(show, guess.codes), 10)})" if guess.codes else ""
                option = guess.option and f"reading.{guess.option}"
                yield Decision(name, as_clause(guess.conclusion) + codes, guess.reason, option)


def panel_decisions(panel: Panel) -> Iterator[Decision]:
    """What was inferred while the panel was built."""
    options = {offer.sentence: offer.option for offer in panel.offers}
    return (from_sentence(note, option=options.get(note)) for note in panel.notes)


def from_sentence(sentence: str, column: str = "", option: str | None = None) -> Decision:
    """Split a note into the decision and its reason."""
    conclusion, *reason = re.split(", (?:because|since) ", sentence, maxsplit=1)
    return Decision(column, conclusion, "".join(reason), option)
