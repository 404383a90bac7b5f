"""What a column's codes mean: as the recipe lists them, or as their labels plainly say."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pybridge.arrays import Array
from pybridge.columns import Column, Variable, distinct, plain, show
from pybridge.disclosure import SMALLEST_GROUP
from pybridge.errors import InputError, listing, spell
from pybridge.guessing.demographics import category_of_label
from pybridge.guessing.kinds import MOST_CATEGORIES
from pybridge.guessing.status_words import kind_of_label, status_of_label, statuses
from pybridge.options import Code
from pybridge.panels.notes import Notes
from pybridge.panels.recipe import StatusCodes

#: Text that so few rows hold may be a remark about one person, even if it is repeated at each of their waves.
_RARE_ROWS = 30
_RARE_SHARE = 0.02
#: Rare text is read, and quoted, only if it is one word or its negation.
_PLAIN_WORDS = re.compile(r"((did )?not |non? |nicht |keine? )?[^\W\d]+(-[^\W\d]+)?", re.IGNORECASE)


def status_of_codes(column: Column, codes: Array, stated: StatusCodes) -> dict[Any, str]:
    """Give each code the status that the recipe lists it under, and refuse one that it does not list."""
    assigned = listed_codes(column.variable, codes.tolist(), stated.groups, "status")
    if unknown := [code for code in codes.tolist() if code not in assigned]:
        raise InputError(
            f"{column.name} holds codes that the recipe does not know: {described(column, unknown)}. "
            f"Add each to one of {', '.join(stated.groups)} in {spell('panel.status')}.",
            option="panel.status",
        )
    return assigned


def check_against_labels(column: Column, assigned: Mapping[Any, str], key: str) -> None:
    """Refuse a code whose label contradicts the recipe. This serves recipes whose codes nobody has verified.

    `key` is "status", or "demographics.sex" and the like.
    """
    for code, group in assigned.items():
        label = column.variable.label_of(code)
        read_as = status_of_label(label) if key == "status" else category_of_label(key.rpartition(".")[2], label)
        if read_as and group != "other" and _side(read_as) != _side(group):
            raise InputError(
                f"The recipe takes code {described(column, [code])} of {column.name} as {group}, but its label "
                f"reads as {read_as}. Correct {spell(f'panel.{key}')}, or use "
                f"{spell('panel.check_labels', False)} if it is right.",
                option="panel.check_labels",
                value=False,
            )


def listed_codes(
    variable: Variable, codes: list[Any], groups: Mapping[str, Sequence[Code]], key: str
) -> dict[Any, str]:
    """Give each code the group that names it. Codes that no group names are absent."""
    assigned: dict[Any, str] = {}
    for breadth in range(3):
        claims: dict[Any, str] = {}
        for group, words in groups.items():
            for code in variable.matching((word for word in words if _breadth(word) == breadth), codes):
                if code not in assigned and claims.setdefault(code, group) != group:
                    raise InputError(
                        f"A code of {variable.name} is under both {claims[code]} and {group} in {key}. Keep one."
                    )
        assigned |= claims
    return assigned


def described(column: Column, codes: Sequence[Any]) -> str:
    """Word some codes and their labels for a message. Rare text is given by its rows, and amounts by their count."""
    unlabelled = [code for code in codes if code not in column.variable.value_labels]
    if column.is_number and len(unlabelled) > MOST_CATEGORIES:
        return f"{len(unlabelled):,} different numbers, which suggests another column than was meant"
    rare = _rare_texts(column).intersection(codes)
    parts = [listing(_with_label(column.variable, code) for code in codes if code not in rare)]
    if rare:
        rows = np.flatnonzero([cell in rare for cell in column.raw]) + 1
        parts.append(f"rare text in rows {listing(rows)}")
    return ", and ".join(filter(None, parts))


def plain_statuses(columns: Iterable[Column]) -> dict[str, list[Code]]:
    """List under each status the codes that plainly mean it in every column, by their labels or as 1 and 0."""
    readings: dict[Any, set[str]] = defaultdict(set)
    for column in columns:
        remarks = {text for text in _rare_texts(column) if not _PLAIN_WORDS.fullmatch(text)}
        codes = [code for code in distinct(column.raw).tolist() if code not in remarks]
        for code, guess in statuses(column.variable, codes).items():
            readings[plain(code)].add(guess.value)
    groups: dict[str, list[Code]] = {"responded": [], "not_responded": []}
    for code, meanings in readings.items():
        if len(meanings) == 1:
            groups.setdefault(meanings.pop(), []).append(code)
    return groups


def completed(stated: StatusCodes, columns: Sequence[Column], notes: Notes) -> StatusCodes:
    """Fill the lists that the user left empty with the codes whose meaning is plain, and note those read from words."""
    if stated.responded and (stated.not_responded or "*" in stated.responded):
        return stated
    holder: dict[Any, Column] = {}
    for column in columns:
        codes = distinct(column.raw).tolist()
        listed = listed_codes(column.variable, codes, stated.groups, "status")
        holder |= {plain(code): column for code in codes if code not in listed}
    added = {
        status: [code for code in codes if code in holder]
        for status, codes in plain_statuses(columns).items()
        if not stated.groups[status]
    }
    understood = {code: status for status, codes in added.items() for code in codes}
    name = stated.column[0]
    if not stated.responded and (unclear := [code for code in holder if code not in understood]):
        column = holder[unclear[0]]
        raise InputError(
            f"{name} holds codes whose meaning is not plain: "
            f"{described(column, [code for code in unclear if holder[code] is column])}. Name those of a response, "
            f"as in {spell('panel.responded', f'{name}={_commonest(column)}')}, or list every code with "
            f"{spell('panel.status')}.",
            option="panel.responded",
        )
    if not understood.items() <= {1: "responded", 0: "not_responded"}.items():
        worded = [f"{_with_label(holder[code].variable, code)} as {status}" for code, status in understood.items()]
        notes.add(f"{name} is read by its words: {listing(worded, 20)}.")
    return stated.but(**added)


def with_plain_kinds(stated: StatusCodes, columns: Sequence[Column], notes: Notes) -> StatusCodes:
    """Take the kinds of nonresponse from the status column's labels, where the recipe lists none."""
    if stated.kinds.given():
        return stated
    kinds: dict[str, dict[Code, str]] = defaultdict(dict)
    for column in columns:
        codes = distinct(column.raw).tolist()
        rare = _rare_texts(column)
        for code, status in listed_codes(column.variable, codes, stated.groups, "status").items():
            kind = kind_of_label(column.variable.label_of(code))
            if kind and status == "not_responded" and (code not in rare or _PLAIN_WORDS.fullmatch(code)):
                kinds[kind][plain(code)] = _with_label(column.variable, code)
    if not kinds or max(Counter(code for codes in kinds.values() for code in codes).values()) > 1:
        return stated
    worded = [f"{text} as {kind.replace('_', '-')}" for kind, codes in kinds.items() for text in codes.values()]
    notes.add(f"The kinds of nonresponse are read from the labels: {listing(worded, 20)}.")
    return stated.but(kinds={kind: list(codes) for kind, codes in kinds.items()})


def _commonest(column: Column) -> str:
    """The code to show in an example; 1 where even the commonest is rare, and so may be one person's own."""
    tally = column.stored.tally()
    return show(tally.idxmax()) if tally.max() >= SMALLEST_GROUP and tally.idxmax() not in _rare_texts(column) else "1"


def _rare_texts(column: Column) -> set[str]:
    if column.levels.dtype != object:
        return set()
    counts = Counter(column.raw.tolist())
    least_rows = max(SMALLEST_GROUP, min(_RARE_ROWS, _RARE_SHARE * len(column)))
    return {text for text, rows in counts.items() if isinstance(text, str) and rows < least_rows}


def _breadth(word: Code) -> int:
    """Rank how much a word covers: 0 for one code or label, 1 for a range or pattern, and 2 for "*".

    The narrower wins.
    """
    return 2 if word == "*" else int(isinstance(word, str) and (".." in word or "*" in word))


def _with_label(variable: Variable, code: Any) -> str:
    label = variable.label_of(code)
    return show(code) if label == show(code) else f"{show(code)} '{label}'"


def _side(group: str) -> str:
    """Reduce a status to answered or not, since panels differ on who among the silent is still at risk."""
    silent = dict.fromkeys(("not_invited", "exited", "ineligible", "out_by_design"), "not_responded")
    return (silent | {"partial": "responded"}).get(group, group)
