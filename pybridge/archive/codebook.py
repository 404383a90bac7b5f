"""The codebook of a file, and searching it."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from pybridge.arrays import Floats
from pybridge.columns import Variable, show

#: What people search for -> how surveys name or label it. This only orders search results; it decides no number.
_TOPICS = (
    "education educ school schooling degree qualification bildung schulabschluss abschluss isced casmin",
    "gender sex female geschlecht",
    "age birth birthyear alter geburtsjahr",
    "income earnings wage salary einkommen nettoeinkommen verdienst",
    "employment employed labor labour wrkstat erwerbsstatus erwerbstätigkeit",
    "marital married familienstand",
    "citizenship citizen nationality staatsangehörigkeit",
    "race ethnicity",
    "region state bundesland",
    "children kids childs kinder",
    "weight wgt gewicht hochrechnungsfaktor",
    "health gesundheit gesundheitszustand",
)
_SHORTEST_ABBREVIATION = 4


def tabulate(variables: Iterable[Variable]) -> pd.DataFrame:
    spelled: dict[tuple[Any, ...], str] = {}  # thousands of columns share a few label sets
    rows = []
    for variable in variables:
        pairs = tuple(variable.value_labels.items())
        if pairs not in spelled:
            spelled[pairs] = "; ".join(f"{show(code)} = {variable.label_of(code)}" for code, _ in pairs)
        rows.append((variable.name, variable.label, spelled[pairs]))
    return pd.DataFrame(rows, columns=["name", "label", "value_labels"])


def search(codebook: pd.DataFrame, words: str) -> pd.DataFrame:
    """The rows that fit every word, the most relevant first and otherwise in the file's order."""
    if not words.split():
        return codebook.copy()
    lower_case = codebook.apply(lambda texts: texts.str.lower())
    scores = np.array([_relevance(lower_case, word) for word in words.lower().split()])
    order = np.argsort(-scores.sum(axis=0), kind="stable")
    fits_every_word = scores.min(axis=0) > 0
    return codebook.take(order[fits_every_word[order]])


def _relevance(codebook: pd.DataFrame, word: str) -> Floats:
    """Score each row by its best fit to a word.

    A name beats a label, a whole word a part, and the word its synonyms.
    """
    names, labels = codebook["name"], codebook["label"]
    itself = re.escape(word)
    abbreviations = [re.escape(word[:end]) for end in range(_SHORTEST_ABBREVIATION, len(word))]
    related = [other for topic in _TOPICS if word in topic.split() for other in topic.split()]

    def has(texts: pd.Series, pattern: str) -> Floats:
        return texts.str.contains(pattern).to_numpy(dtype=float)

    def as_word(options: list[str]) -> str:
        return rf"(?:^|[^a-zäöüß])(?:{'|'.join(options)})(?:$|[^a-zäöüß])"

    def as_stem(options: list[str]) -> str:
        return rf"^(?:{'|'.join(options)})(?:$|[^a-zäöüß])"

    # A label that says little else is more likely to be about the word.
    brevity = 1 / (1 + labels.str.len().to_numpy(dtype=float) / 20)
    fits = [
        100 * has(names, f"^{itself}$"),
        60 * has(names, as_stem([itself])),
        40 * has(names, as_word([itself])),
        (30 + 20 * brevity) * has(labels, as_word([itself])),
        30 * has(names, f"^{itself}"),
        (12 + 10 * brevity) * has(labels, itself),
        10 * has(names, itself),
        5 * has(codebook["value_labels"], itself),
    ]
    if abbreviations:
        fits.append(15 * has(names, as_stem(abbreviations)))
    if related:
        fits.append(50 * has(names, as_stem(related)))
        fits.append(20 * has(names, as_word(related)))
        fits.append((10 + 20 * brevity) * has(labels, as_word(related)))
    return np.asarray(np.max(fits, axis=0))
