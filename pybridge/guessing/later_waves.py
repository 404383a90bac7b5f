"""Which columns of a wide file were measured too late to be controls, as far as their names tell."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from string import ascii_lowercase

from pybridge.errors import InputError
from pybridge.guessing.status_words import mentions_status, named_like_status
from pybridge.guessing.wave_names import MARKED_WAVE, WAVE, series_in, stem, templates_of, waves_in_names
from pybridge.guessing.waves import MONTH_NAME, in_time_order, is_year

_Names = tuple[str, ...]

_GESIS = re.compile(r"^(?:([a-z]1[12])[a-z]|([a-z][a-f])[a-z]{2})\d{3}[a-z]$", re.IGNORECASE)
_YEAR = re.compile(r"[a-z_.]((?:19[5-9]|20[0-4])\d)$", re.IGNORECASE)
_ANY_WAVE = re.compile(r"\d+|^[a-z](?=[_.])|(?<=[_.])[a-z]$", re.IGNORECASE)
_AFTER_WAVE = re.compile(r"(after|nach)[_.]?[a-z]*[_.]?\d+$", re.IGNORECASE)
_BARE_NUMBER = re.compile(r"w_?\d+", re.IGNORECASE)
#: The stems of numbered questions, such as q5 and item_12, whose numbers are no waves.
_QUESTION = re.compile(r"[a-z]{0,2}[\d_.]*|(item|var|question|frage)[\d_.]*", re.IGNORECASE)
#: Letters after this one are more often x_, y_ and z_ for kinds of variables than waves.
_LAST_WAVE_LETTER = "t"
_MONTH = re.compile(rf"(?<![^_.])({MONTH_NAME})(?![^_.])", re.IGNORECASE)


@dataclass(frozen=True)
class _WaveNaming:
    """One way in which a file's column names give waves, such as a suffix _w2 or a year."""

    #: Each name's wave, as text that sorts in time. A month follows its place and a colon, as in 01:feb.
    waves: dict[str, str]
    #: Whether the treatments' wave says what is late when the outcome's name has none.
    follows_treatments: bool = True
    #: Whether its first wave is a recruitment interview, after which everything is late.
    starts_with_recruitment: bool = False


@dataclass(frozen=True)
class Timeline:
    """The columns whose names place them before or after the outcome."""

    #: The columns of a wave before the outcome's.
    early: set[str]
    #: The columns of the outcome's wave or a later one.
    late: set[str]
    #: The columns of the wave in the outcome's name, where the outcome comes after that wave, as in dropout_after_w1.
    preceding: set[str]


def timeline(
    names: Sequence[str], outcome: Sequence[str], treatments: Sequence[str], stated: str | None = None
) -> Timeline:
    """Sort the columns into those before and those after the outcome, by the waves in their names.

    `outcome` and `treatments` are the columns that these are made from. The outcome's wave is the one stated, or the
    one in its name. Failing both, it is the one after the treatments'.
    """
    found = Timeline(set(), set(), set())
    understood = stated is None
    for naming in _wave_namings(tuple(names), tuple(outcome), tuple(treatments)):
        waves = naming.waves
        if stated is None:
            outcome_waves = [waves[name] for name in outcome if name in waves]
        else:
            outcome_waves = [wave for wave in waves.values() if _shown(wave) == stated.lower()]
            if not outcome_waves and any(_have_same_form(stated, wave) for wave in waves.values() if ":" not in wave):
                outcome_waves = [_sortable(stated)]
            understood |= bool(outcome_waves)
        treatment_waves = [waves[name] for name in treatments if name in waves and naming.follows_treatments]
        if outcome_waves:
            own = min(outcome_waves)
            # Nobody drops out at the first wave.
            is_first = _shown(own) in ("0", "1", "a") and own == min(waves.values())
            follows = stated is None and (is_first or any(map(_AFTER_WAVE.search, outcome)))
            found.early.update(name for name, wave in waves.items() if wave < own)
            (found.preceding if follows else found.late).update(name for name, wave in waves.items() if wave == own)
            found.late.update(name for name, wave in waves.items() if wave > own)
        elif stated is None and (treatment_waves or (naming.starts_with_recruitment and waves)):
            last_early = max(treatment_waves, default=min(waves.values()))
            found.late.update(name for name, wave in waves.items() if wave > last_early)
    if not understood:
        raise InputError(
            f"No column name points to a wave like {stated}. Drop the outcome's wave, and exclude the later columns.",
            option="effects.outcome_wave",
        )
    return found


def after_treatment(names: Sequence[str], outcome: Sequence[str], treatment: Sequence[str]) -> set[str]:
    """The names that point to a wave after that of the columns a treatment is made from."""
    late: set[str] = set()
    for naming in _wave_namings(tuple(names), tuple(outcome), tuple(treatment)):
        own_waves = [naming.waves[name] for name in treatment if name in naming.waves]
        if own_waves and (naming.follows_treatments or any(name in naming.waves for name in outcome)):
            late.update(name for name, wave in naming.waves.items() if wave > max(own_waves))
    return late


def _wave_namings(names: _Names, outcome: _Names, treatments: _Names) -> Iterator[_WaveNaming]:
    """Yield the ways to read waves from these names: the explicit ones, then at most one like the outcome's own."""
    gesis, marked, years = _explicit_namings(names)
    yield from (gesis, marked, years)
    if any(name in gesis.waves or name in marked.waves for name in outcome):
        return
    has_year = any(name in years.waves for name in outcome)
    for template, spellings in _own_series(names, outcome, treatments):
        if not spellings[0].isdecimal():
            yield _WaveNaming(_by_letter(names, template, spellings))
            return
        if not has_year or is_year(spellings[0]):
            found = waves_in_names(names, template, spellings)
            waves = {name: str(guess.value.wave) for name, guess in found.items()}
            waves |= {
                name: wave
                for name, wave in _waves_placed_like(names, template, True).items()
                if _wave_comes_first(template)
            }
            yield _WaveNaming({name: _sortable(wave) for name, wave in waves.items()})
            return
    for name in outcome:
        if waves := _by_month(names, name) or _by_first_letter(names, name):
            yield _WaveNaming(waves)
            return


@lru_cache(maxsize=8)  # one fit asks several times about the same names
def _explicit_namings(names: _Names) -> tuple[_WaveNaming, _WaveNaming, _WaveNaming]:
    """The waves in GESIS names, after a word for wave, and as years."""
    return (
        _WaveNaming(_waves_matching(_GESIS, names), starts_with_recruitment=True),
        _WaveNaming(_waves_matching(MARKED_WAVE, [name for name in names if not _BARE_NUMBER.fullmatch(name)])),
        _WaveNaming(_waves_matching(_YEAR, names), follows_treatments=False),  # the year in vote2012 is its subject
    )


@lru_cache(maxsize=8)
def _series_like(names: _Names, outcome: _Names) -> dict[str, dict[str, str]]:
    """Find the series of names that the outcome belongs to, and those that may be a status."""
    shapes = {_shape(name) for name in outcome}
    return series_in(name for name in names if mentions_status(name) or _shape(name) in shapes)


def _own_series(names: _Names, outcome: _Names, treatments: _Names) -> Iterator[tuple[str, list[str]]]:
    """The series that the outcome's name belongs to, or else a status column's, as a template and its waves."""
    series = _series_like(names, outcome)
    for template, spelling in (found for name in outcome for found in templates_of(name)):
        if _QUESTION.fullmatch(stem(template)):
            continue
        alike = _waves_placed_like(names, template, spelling.isdecimal())
        earlier = [alike[name] for name in treatments if name in alike and _sortable(alike[name]) < _sortable(spelling)]
        if not spelling.isdecimal():
            if spelling <= _LAST_WAVE_LETTER and (template in series or earlier):
                before = [letter for letter in alike.values() if letter < spelling]
                yield template, [*before, *_run_of_letters(set(alike.values()), spelling)]
        elif template in series:
            yield template, [*earlier, *series[template]]
        elif earlier or (_wave_comes_first(template) and min(map(int, alike.values()), default=99) < int(spelling)):
            # dropout_2 beside online_1: the waves run on as far as names are numbered in this manner
            yield template, list(set(alike.values()))
    for template, members in series.items():
        if named_like_status(stem(template)):
            yield template, list(members)


def _shape(name: str) -> str:
    """The name without whatever could be its wave."""
    return _ANY_WAVE.sub("", name)


def _waves_placed_like(names: Sequence[str], template: str, numbered: bool) -> dict[str, str]:
    """Give each name the number or letter that it has at the same end as the template, and set off by the same sign."""
    wave = r"(\d{1,2})" if numbered else "([a-z])"
    if set_off := re.match(re.escape(WAVE) + "([_.])", template):
        pattern = "^" + wave + re.escape(set_off[1])
    elif set_off := re.search("([_.])" + re.escape(WAVE) + "$", template):
        pattern = re.escape(set_off[1]) + wave + "$"
    elif not numbered:
        return {}
    elif _wave_comes_first(template):
        pattern = "^" + re.escape(template.partition(WAVE)[0]) + wave + r"(?=[a-z_.])"
    elif template.endswith(WAVE):
        pattern = "[a-z]{3}" + wave + "$"
    else:
        pattern = "[_.]" + wave + "[_.]"
    return {name: found[1].lower() for name in names if (found := re.search(pattern, name, re.IGNORECASE))}


def _wave_comes_first(template: str) -> bool:
    """Whether the wave comes before the stem, as in r2dropout. After a q, the number is a question's."""
    return bool(re.match(r"[a-pr-z]?" + re.escape(WAVE) + ".", template, re.IGNORECASE))


def _run_of_letters(letters: set[str], first: str) -> list[str]:
    """Keep the letters that follow `first` without a gap: b, c, d of a, b, c, d, n, since the n of n_children is no
    wave.
    """
    return list(takewhile(letters.__contains__, ascii_lowercase[ascii_lowercase.index(first) :]))


def _by_letter(names: Sequence[str], template: str, spellings: list[str]) -> dict[str, str]:
    return {name: letter for name, letter in _waves_placed_like(names, template, False).items() if letter in spellings}


def _by_month(names: Sequence[str], outcome: str) -> dict[str, str]:
    """Give each name its month, where the outcome is one of a series such as resp_jan, resp_feb."""
    if not _MONTH.search(outcome):
        return {}
    month_of = {name: found[1].lower() for name in names if (found := _MONTH.search(name))}
    series = [name for name in month_of if _MONTH.sub(WAVE, name) == _MONTH.sub(WAVE, outcome)]
    if outcome not in series or len(series) < 2:
        return {}
    months = list(dict.fromkeys(month_of.values()))
    # Months that could begin anywhere in the year are taken in the order of their columns.
    months = in_time_order(months) or months
    return {name: f"{months.index(month):02}:{month}" for name, month in month_of.items()}


def _by_first_letter(names: Sequence[str], outcome: str) -> dict[str, str]:
    """Give each name its first letter as its wave, where the outcome is one of a series such as bresp, cresp."""
    held = {name[0].lower() for name in names if name[1:] == outcome[1:]}
    letters = _run_of_letters(held | {"a"}, "a")  # the first wave needs no status
    if outcome[0].lower() not in letters or len(held.intersection(letters)) < 2 or _QUESTION.fullmatch(outcome):
        return {}
    return {name: str(guess.value.wave) for name, guess in waves_in_names(names, WAVE + outcome[1:], letters).items()}


def _waves_matching(pattern: re.Pattern[str], names: Sequence[str]) -> dict[str, str]:
    return {name: _sortable(found[found.lastindex or 0]) for name in names if (found := pattern.search(name))}


def _have_same_form(stated: str, wave: str) -> bool:
    """Whether both are years, both other numbers, both single letters, or both longer codes."""

    def form(text: str) -> tuple[bool, bool]:
        return text.isdecimal(), len(text.lstrip("0")) == (4 if text.isdecimal() else 1)

    return form(stated) == form(wave)


def _shown(wave: str) -> str:
    return wave.rpartition(":")[2].lstrip("0") or "0"


def _sortable(wave: str) -> str:
    return wave.zfill(8) if wave.isdecimal() else wave.lower()
