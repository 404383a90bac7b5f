"""Which wave the name of a wide file's column points to. A miss would let later answers into a model."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

_MARKED = r"(?:(?<![a-z])(?:wave|welle|w)_?|(?-i:(?<=[a-z])W)|[_.]t(?=\d+$))(\d+)"
_YEAR = r"(?<!\d)((?:19|20)\d\d)(?!\d)"
_LAST_NUMBER = re.compile(r"(?<!\d)(\d+)\D*$")


def waves_in_names(names: Iterable[str], template: str, spellings: Collection[str]) -> dict[str, re.Match[str]]:
    """Name -> a match whose group is its wave. `template` is the status column's name, with {wave} in it."""
    names = list(names)
    patterns = [_placed_as_in(template, spellings)]
    found = {}
    if all(spelling.isdecimal() for spelling in spellings):
        are_years = all(re.fullmatch(_YEAR, spelling) for spelling in spellings)
        patterns.insert(0, _YEAR if are_years else _MARKED)
        found = _series(names, set(map(int, spellings)))
    for pattern in reversed(patterns):
        found |= {match.string: match for match in map(re.compile(pattern, re.IGNORECASE).search, names) if match}
    return found


def _placed_as_in(template: str, spellings: Collection[str]) -> str:
    before, after = template.split("{wave}", 1)
    wave = f"({'|'.join(map(re.escape, sorted(spellings, key=len, reverse=True)))})"
    whole_wave = rf"(?!(?<=\d)\d){wave}(?!(?<=\d)\d)"  # not a part of a longer number
    if not before:
        return "^" + whole_wave
    lead = "".join(map(re.escape, re.findall(r"[_.][A-Za-z]?$", before)))
    if not after:
        return lead + whole_wave + "$"
    return (lead or "^" + re.escape(before)) + whole_wave


def _series(names: list[str], waves: set[int]) -> dict[str, re.Match[str]]:
    """income1, income2, income3 in a panel of three waves, but not the items q1 to q20."""
    series = defaultdict(list)
    for match in filter(None, map(_LAST_NUMBER.search, names)):
        series[match.string[: match.start(1)], match.string[match.end(1) :]].append(match)
    return {
        match.string: match
        for members in series.values()
        if len(members) > 1 and all(min(waves) - 1 <= int(member[1]) <= max(waves) for member in members)
        for match in members
    }
