"""What the codes of a status column mean, as far as their labels and values tell."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from pybridge.columns import Variable, show
from pybridge.guessing.guess import Guess
from pybridge.guessing.yes_no import is_negation_of, says_yes

# The first match wins, so negations come before what they negate.
_STATUS = {
    "ineligible": r"\b(died|dead|death|deceased)\b|verstorben|ineligible|not eligible",
    "out_by_design": r"rotated|ausrotiert",
    "exited": r"left the panel|not in panel|ausgeschieden|^withdr|^not issued|^dropped (after|by|from)",
    "not_invited": r"not invited|nicht eingeladen|^(inap\w*|not applicable)\b",
    "partial": r"^partial|^teilweise",
    "not_responded": r"refus|verweiger|non-?\s?resp|nicht teilgenommen|not (re)?interviewed|did not|^br(eak|oke).?off"
    r"|^(no|not|non|nicht|keine?)[- ]?(respon\w+|interview|contact\w*|reached|completed?|teilnahme|erreicht|befragt)$"
    r"|^(nr|miss(ed|ing)|lost|drop(ped)?[- ]?out|attrit\w+|ausfall|ausgefallen|abbruch)$",
    "responded": r"^(complete|responded|(re)?interviewed|took part|teilgenommen|vollständig)"
    r"|^(interview|resp(onse|ondent)?|participated|teilnahme|befragt|realisiert)$",
}
_KINDS = {
    "break_off": r"br(eak|oke).?off|abbruch",
    "refusal": r"refus|verweiger",
    "noncontact": r"no[nt]?[- ]?contact|not reached|nicht erreicht",
}
_QUALIFIED = re.compile(r"\b(but|not|aber|nicht)\b", re.IGNORECASE)
#: Straight before a status's words, these deny or doubt it: "no refusal", "unknown if dead".
_DENIED = re.compile(r"\b(no|not|nicht|keine?|if|whether|ob) $", re.IGNORECASE)
_NAMED_LIKE_STATUS = re.compile(
    r"responded|response|resp|participat[a-z]*|interviewed|teilnahme|teilgenommen|disposition|status|took_part",
    re.IGNORECASE,
)
_NAMED_FOR_MISSES = re.compile(r"no[nt]?_?resp|drop_?out|attrit|miss(ed|ing)|refus|ausfall|verweig", re.IGNORECASE)
_FLAG = {1: "responded", 0: "not_responded"}


def named_like_status(name: str) -> bool:
    return bool(_NAMED_LIKE_STATUS.fullmatch(name))


def mentions_status(name: str) -> bool:
    return bool(_NAMED_LIKE_STATUS.search(name))


def status_of_label(label: str) -> str | None:
    """The status that a label states, in a recipe's terms."""
    label = _main_words(label)
    fitting = {status: found for status, words in _STATUS.items() if (found := re.search(words, label, re.IGNORECASE))}
    if any(_DENIED.search(label[: found.start()]) for found in fitting.values()):
        return None
    if "ineligible" in fitting and kind_of_label(label) == "refusal":
        return None  # "refusal: death in the family"
    if "responded" in fitting and (len(fitting) > 1 or _QUALIFIED.search(label)):
        return None  # "completed after a refusal", "completed but not returned"
    if {"partial", "not_responded"} <= set(fitting):
        return None
    return next(iter(fitting), None)


def kind_of_label(label: str) -> str | None:
    """The kind of nonresponse that a label states, in a recipe's terms."""
    fitting = [kind for kind, words in _KINDS.items() if re.search(words, label, re.IGNORECASE)]
    return fitting[0] if len(fitting) == 1 else None


def statuses(variable: Variable, codes: Iterable[Any]) -> dict[Any, Guess[str]]:
    """Give the status of each of a status column's codes whose meaning is plain."""
    labels = {code: variable.label_of(code) for code in codes}
    found = {code: status for code, label in labels.items() if (status := status_of_label(label))}
    responses = [labels[code] for code, status in found.items() if status == "responded"]
    for code, label in labels.items():
        if code not in found and any(is_negation_of(label, response) for response in responses):
            found[code] = "not_responded"
    if _NAMED_FOR_MISSES.search(variable.name):  # there, 1 and "yes" are no response
        return _from_labels(found)
    for code, label in labels.items():
        if code not in found and (yes := says_yes(label)) is not None:
            found[code] = _FLAG[yes]
    guesses = _from_labels(found)
    if _is_flag(labels, found):
        return {code: Guess(_FLAG[code], "1 and 0 mean yes and no") for code in labels if code in _FLAG} | guesses
    return guesses


def _from_labels(found: Mapping[Any, str]) -> dict[Any, Guess[str]]:
    return {code: Guess(status, "its label says so", "wording") for code, status in found.items()}


def _is_flag(labels: Mapping[Any, str], found: Mapping[Any, str]) -> bool:
    """Whether 1 and 0 mean yes and no. They do, unless a label says otherwise or they are two of several outcomes."""
    if any(status in ("responded", "partial") and code != 1 for code, status in found.items()):
        return False
    if found.get(1, "responded") not in ("responded", "partial"):
        return False
    has_other_outcomes = any(not isinstance(code, str) and code > 1 for code in labels)
    return not (has_other_outcomes and any(labels.get(code, show(code)) != show(code) for code in _FLAG))


def _main_words(label: str) -> str:
    """Strip a label of a leading code, as in "1.resp", and of remarks in brackets."""
    return re.sub(r"^-?\d+[.:)]\s*(?=\D)|\s*\([^)]*\)", "", label).strip()
