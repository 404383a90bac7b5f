"""What a column's codes mean: as the recipe lists them, checked against their labels, or as the labels plainly say."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pybridge.archive import Column, Variable
from pybridge.archive.column import distinct, plain, show
from pybridge.arrays import Array
from pybridge.errors import InputError, listing
from pybridge.options import Code
from pybridge.panels.recipe import StatusCodes
from pybridge.panels.vocabulary import meaning

_FLAGS = {1: "responded", 0: "not_responded"}
#: In a column with such a name, 1 or "yes" is no response.
_NAMED_FOR_MISSES = re.compile(r"no[nt]?_?resp|drop_?out|attrit|miss(ed|ing)|refus|ausfall|verweig", re.IGNORECASE)


def classify(
    column: Column, codes: Array, groups: Mapping[str, Sequence[Code]], key: str, check_labels: bool
) -> dict[Any, str]:
    """Code -> the group that names it; none is guessed."""
    variable = column.variable
    assigned = _listed(variable, codes.tolist(), groups, key)
    if unknown := [_with_label(variable, code) for code in codes.tolist() if code not in assigned]:
        raise InputError(
            f"{column.name} holds codes that the recipe does not know: {listing(unknown)}. "
            f"Add each to one of {', '.join(groups)} under [{key}] in the recipe."
        )
    for code, group in assigned.items() if check_labels else ():
        read_as = meaning(key.rpartition(".")[2], variable.label_of(code))
        if read_as and group != "other" and _side(read_as) != _side(group):
            raise InputError(
                f"The recipe takes code {_with_label(variable, code)} of {column.name} as {group}, but its label "
                f"reads as {read_as}. Correct [{key}] in the recipe, or set check_labels = false if it is right."
            )
    return assigned


def plain_statuses(columns: Iterable[Column]) -> dict[str, list[Code]]:
    """Status -> the codes that plainly mean it, by their labels or as 1 and 0, in every column that holds them."""
    readings: dict[Any, set[str | None]] = defaultdict(set)
    for column in columns:
        for code, status in _read_statuses(column).items():
            readings[plain(code)].add(status)
    groups: dict[str, list[Code]] = {"responded": [], "not_responded": []}
    for code, statuses in readings.items():
        if len(known := [status for status in statuses if status]) == 1:
            groups.setdefault(known[0], []).append(code)
    return groups


def completed(stated: StatusCodes, columns: Sequence[Column]) -> tuple[StatusCodes, list[str]]:
    """Fill the lists that the user left empty with the codes whose meaning is plain, and note those read from words."""
    if stated.responded and (stated.not_responded or "*" in stated.responded):
        return stated, []
    unlisted: dict[Any, str] = {}
    for column in columns:
        codes = distinct(column.raw).tolist()
        listed = _listed(column.variable, codes, stated.groups, "status")
        unlisted |= {plain(code): _with_label(column.variable, code) for code in codes if code not in listed}
    added = {
        status: [code for code in codes if code in unlisted]
        for status, codes in plain_statuses(columns).items()
        if not stated.groups[status]
    }
    understood = {code: status for status, codes in added.items() for code in codes}
    name = stated.column[0]
    if not stated.responded and (unclear := [text for code, text in unlisted.items() if code not in understood]):
        raise InputError(
            f"{name} holds codes whose meaning is not plain: {listing(unclear)}. Name those of a response, as in "
            f'--responded "{name}=CODE,CODE" (responded=), or list every code under [status] in a recipe.'
        )
    worded = [f"{unlisted[code]} as {status}" for code, status in understood.items()]
    is_flag = understood.items() <= _FLAGS.items()
    notes = [] if is_flag else [f"{name} is read by its words: {listing(worded, 20)}."]
    return stated.but(**added), notes


def _read_statuses(column: Column) -> dict[Any, str | None]:
    labels = {code: column.variable.label_of(code) for code in distinct(column.raw).tolist()}
    statuses = {code: meaning("status", label) for code, label in labels.items()}
    if _NAMED_FOR_MISSES.search(column.name):
        return statuses
    statuses = {code: statuses[code] or meaning("yes or no", label) for code, label in labels.items()}
    # 1 and 0 are a flag, unless a label contradicts it or gives the response to another code.
    agree = all(_side(statuses.get(code) or status) == status for code, status in _FLAGS.items())
    if agree and not any(status == "responded" and code != 1 for code, status in statuses.items()):
        return {code: status or _FLAGS.get(code) for code, status in statuses.items()}
    return statuses


def _listed(variable: Variable, codes: list[Any], groups: Mapping[str, Sequence[Code]], key: str) -> dict[Any, str]:
    assigned: dict[Any, str] = {}
    for rank in range(3):
        claims: dict[Any, str] = {}
        for group, words in groups.items():
            for code in variable.matching((word for word in words if _rank(word) == rank), codes):
                if code not in assigned and claims.setdefault(code, group) != group:
                    raise InputError(f"Code {show(code)} is under both {claims[code]} and {group} in {key}. Keep one.")
        assigned |= claims
    return assigned


def _rank(word: Code) -> int:
    """A single code or label outranks a range or pattern, and these outrank "*", which takes the rest."""
    return 2 if word == "*" else int(isinstance(word, str) and (".." in word or "*" in word))


def _with_label(variable: Variable, code: Any) -> str:
    label = variable.label_of(code)
    return show(code) if label == show(code) else f"{show(code)} '{label}'"


def _side(group: str) -> str:
    """Panels differ on who among the silent is still at risk, so a status is checked only for answered or not."""
    silent = dict.fromkeys(("not_invited", "exited", "ineligible"), "not_responded")
    return (silent | {"partial": "responded"}).get(group, group)
