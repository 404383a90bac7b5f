"""Which columns of a wide file were measured too late to be controls, as far as their names tell."""

import re
from collections.abc import Sequence

from pybridge.errors import InputError

_GESIS = re.compile(r"^(?:([a-z]1[12])[a-z]|([a-z][a-f])[a-z]{2})\d{3}[a-z]$", re.IGNORECASE)
_WAVE = re.compile(r"(?!^w_?\d+$)(?:^|[_.])(?:w|wave|welle)_?(\d+)(?=$|[_.])|[_.]t(\d+)$", re.IGNORECASE)
_YEAR = re.compile(r"[a-z_.]((?:19[5-9]|20[0-4])\d)$", re.IGNORECASE)


def too_late(names: Sequence[str], outcome: Sequence[str], treatments: Sequence[str], stated: str | None) -> set[str]:
    """The names that point to the outcome's wave or a later one.

    The outcome's wave is the one stated, or the one in its name. Failing both, it follows the treatments' wave.
    """
    late: set[str] = set()
    understood = stated is None
    for scheme in (_GESIS, _WAVE, _YEAR):
        waves = {name: wave for name in names if (wave := _wave(scheme, name))}
        own = [waves[name] for name in outcome if name in waves]
        if stated is not None:
            fits = (scheme is _GESIS) != stated.isdecimal() and (scheme is _YEAR) == (len(stated) == 4)
            own = [_sortable(stated)] if fits and waves else []
            understood |= bool(own)
        if own:
            late |= {name for name, wave in waves.items() if wave >= min(own)}
        elif scheme is not _YEAR and stated is None:  # a year in a name may be the subject: vote2012
            known = [waves[name] for name in treatments if name in waves]
            if known or (scheme is _GESIS and waves):
                last = max(known, default=min(waves.values()))
                late |= {name for name, wave in waves.items() if wave > last}
    if not understood:
        raise InputError(f"No column name points to a wave like {stated}. Drop outcome_wave, and use exclude instead.")
    return late


def _wave(scheme: re.Pattern[str], name: str) -> str | None:
    found = scheme.search(name)
    return _sortable(found[found.lastindex or 0]) if found else None


def _sortable(wave: str) -> str:
    return wave.zfill(8) if wave.isdecimal() else wave.lower()
