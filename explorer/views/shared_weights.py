"""A study has one set of weights. Its options are kept once, under the weights, and shown on each page that uses it."""

from typing import Any

from pybridge.declarations.weights import SHARED
from views.draft import Address, Draft

#: The analyses beside the weights themselves that hand them out.
_OTHER_USERS = ("bias", "release")
USERS = ("weights", *_OTHER_USERS)
#: Each shared option's name in the weights, by its name in those analyses.
_NAME_IN_WEIGHTS = {name: name for name in SHARED} | {"weights_by": "by"}


def kept_at(address: Address) -> Address:
    """Give the address at which a draft keeps an option."""
    if len(address) > 1 and address[0] in _OTHER_USERS and address[1] in _NAME_IN_WEIGHTS:
        return ("weights", _NAME_IN_WEIGHTS[str(address[1])], *address[2:])
    return address


def own_options(draft: Draft, analysis: str, beside: list[str]) -> dict[str, Any]:
    """Give an analysis's table for a study file, with the weights' options if the file has no table for these."""
    options: dict[str, Any] = draft.get(analysis) or {}
    if analysis in _OTHER_USERS and "weights" not in beside:
        options |= {name: draft.get("weights", there) for name, there in _NAME_IN_WEIGHTS.items()}
    return options


def gather(draft: Draft) -> None:
    """Move the weights' options of a study file that was just opened to their one place."""
    for analysis in _OTHER_USERS:
        for name in _NAME_IN_WEIGHTS.keys() & (draft.get(analysis) or {}).keys():
            value, there = draft.get(analysis, name), draft.get(*kept_at((analysis, name)))
            if name == "key_variables":
                value = list(dict.fromkeys([*(there or ()), *value]))
            elif name == "totals":
                value = (there or {}) | value
            draft.set(kept_at((analysis, name)), value)
            draft.set((analysis, name), None)
