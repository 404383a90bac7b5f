"""Which wave the name of a wide file's column points to. A miss would let later answers into a model.

Names are judged as series: mood1_1, mood1_2, mood2_1 share the shape mood#_#, and one of its numbers is the wave.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Ints, Mask
from pybridge.guessing.guess import Guess
from pybridge.guessing.waves import is_year, wave_value
from pybridge.slips import EVIDENCE, TIMING_SLIPS

WAVE = "{wave}"
#: A number with a word for wave before it: w4_income, incomeW4, income_t4, t4_income.
MARKED_WAVE = re.compile(
    r"(?:(?<![a-z])(?:wave|welle|w)_?|(?-i:(?<=[a-z])W)|[_.]t(?=\d+$)|^t(?=\d+[_.]))(\d+)", re.IGNORECASE
)
_NUMBER = re.compile(r"\d+")
_LETTER_PLACES = (r"^([a-z])[_.]", r"[_.]([a-z])$")
_MOST_PROBES = 8


@dataclass(frozen=True)
class WaveInName:
    wave: int | str
    #: The name with {wave} in the wave's place.
    template: str


#: A column's name -> the wave that its empty cells point to, if any.
ByGaps = Callable[[str], object]


def waves_in_names(
    names: Iterable[str], template: str, spellings: Collection[str], by_gaps: ByGaps = lambda name: None
) -> dict[str, Guess[WaveInName]]:
    """Find the wave in each name that has one.

    `template` is the status column's name with {wave} in it, and `spellings` are what fills that in.
    """
    if not all(spelling.isdecimal() for spelling in spellings):
        return _lettered(list(names), template, spellings)
    waves = sorted(map(int, spellings))
    found = {}
    for series in _by_shape(names).values():
        if place := _place_of_wave(series, template, waves, by_gaps):
            for name, numbers in series.items():
                number = numbers[place.value]
                in_name = WaveInName(_as_wave(number[0], waves), _with_wave(name, *number.span()))
                found[name] = Guess(in_name, place.reason, place.evidence)
    return found


def wave_by_gaps(filled: Mask, answered: Mask, silent: Mask) -> int | None:
    """The position of the last wave whose nonrespondents all leave a column empty, so that it was asked no earlier.

    `filled` has one entry a person. `answered` and `silent` are wave × person, among those who had joined before.
    """
    filled_share = _count(answered & filled) / np.maximum(_count(answered), 1)
    expected = filled_share * _count(silent)
    observed = _count(silent & filled)
    fitting = np.flatnonzero((expected >= EVIDENCE) & (observed <= TIMING_SLIPS * expected))
    return int(fitting[-1]) if len(fitting) else None


def series_in(names: Iterable[str]) -> dict[str, dict[str, str]]:
    """Find the sets of names that differ only in one number or one set-off letter, as template -> spelling -> name."""
    series: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        for template, spelling in templates_of(name):
            series[template][spelling] = name
    return {template: members for template, members in series.items() if len(members) > 1}


def templates_of(name: str) -> list[tuple[str, str]]:
    """Each way to read a wave into a name, as the template and the wave's spelling; the last number comes first."""
    spans = [number.span() for number in _NUMBER.finditer(name)][::-1]
    spans += [letter.span(1) for place in _LETTER_PLACES if (letter := re.search(place, name, re.IGNORECASE))]
    return [(_with_wave(name, start, end), name[start:end].lower()) for start, end in spans]


def stem(template: str) -> str:
    """Strip a template of its wave: age_{wave}, w{wave}_age and r{wave}age all give age."""
    return re.sub(r"((^|[_.])(w|wave|welle|t|r)?)?\{wave\}[_.]?", "", template, flags=re.IGNORECASE)


def unmarked(template: str) -> set[str]:
    """The names that a series' column may have where it is not marked with a wave: mood, of mood_w{wave}."""
    wave = re.escape(WAVE)
    marks = (rf"[\W_]?{wave}|{wave}[\W_]?", rf"[\W_][a-zA-Z]+{wave}|^[a-zA-Z]+{wave}[\W_]", rf"[a-zA-Z]{wave}")
    names = {re.sub(mark, "", template).strip("_. ") for mark in marks}
    return {name for name in names if name and WAVE not in name}


def _count(people_by_wave: Mask) -> Ints:
    """Count each wave's people. This runs for every column, and numpy takes twice as long when given an axis."""
    return np.array([np.count_nonzero(people) for people in people_by_wave])


def _with_wave(name: str, start: int, end: int) -> str:
    return name[:start] + WAVE + name[end:]


#: Name -> its numbers.
_Series = dict[str, list[re.Match[str]]]


def _by_shape(names: Iterable[str]) -> dict[str, _Series]:
    shapes: dict[str, _Series] = defaultdict(dict)
    for name in names:
        if numbers := list(_NUMBER.finditer(name)):
            shapes[_NUMBER.sub("#", name.casefold())][name] = numbers
    return shapes


def _place_of_wave(series: _Series, template: str, waves: list[int], by_gaps: ByGaps) -> Guess[int] | None:
    """Which of the numbers in a series' names is the wave, counted from the left."""
    first_name, first_numbers = next(iter(series.items()))
    places = range(len(first_numbers))
    spelled = [{numbers[place][0] for numbers in series.values()} for place in places]
    if all(map(is_year, waves)):
        for place in places:
            if all(map(is_year, spelled[place])):
                return Guess(place, "its name holds a year", "wording")
    elif marked := MARKED_WAVE.search(first_name):
        place = [number.start() for number in first_numbers].index(marked.start(1))
        return Guess(place, "its name marks a wave", "wording")

    held = [{_as_wave(spelling, waves) for spelling in spelled[place]} for place in places]
    within = [place for place in places if waves[0] - 1 <= min(held[place]) and max(held[place]) <= waves[-1]]
    like_status = [place for place in places if _placed_as_in(template, first_numbers[place])]
    likely = [place for place in within if len(held[place]) > 1 or (place in like_status and held[place] & set(waves))]
    if len(likely) == 1:
        return Guess(likely[0], "its name belongs to a series that runs with the waves", "wording")

    # Either two numbers could be the wave, or one runs on past the waves, as the items of a battery do.
    possible = likely or [place for place in places if len(held[place] & set(waves)) > 1]
    votes: Counter[int] = Counter()
    for name in _names_to_test(series, possible, waves):
        wave = by_gaps(name)
        votes.update(place for place in possible if _as_wave(series[name][place][0], waves) == wave)
    if votes:
        return Guess(votes.most_common(1)[0][0], "its series is empty for those who missed the wave in each name")
    if likely:
        best = max(likely, key=lambda place: (len(held[place]), place in like_status))
        return Guess(best, "its name belongs to a series that runs with the waves", "wording")
    return None


def _names_to_test(series: _Series, places: list[int], waves: list[int]) -> list[str]:
    """A few names whose numbers at `places` differ and include a wave after the first, which somebody can miss."""
    probes = []
    for name, numbers in series.items():
        candidates = {_as_wave(numbers[place][0], waves) for place in places}
        if len(candidates) == len(places) and candidates & set(waves[1:]):
            probes.append(name)
    return probes[:: max(1, len(probes) // _MOST_PROBES)]


def _as_wave(spelling: str, waves: list[int]) -> int:
    """Read a number as one of the waves: 18 is 2018 where they are years, and 2018 is 18 where they are short years."""
    number = int(spelling)
    if len(spelling) == 2 and is_year(waves[0]):
        return min((1900 + number, 2000 + number), key=lambda year: abs(year - waves[0]))
    return number % 100 if is_year(number) and number % 100 in waves and waves[0] > 1 else number


def _placed_as_in(template: str, number: re.Match[str]) -> bool:
    """Whether a number stands in its name as the wave does in the status column's."""
    before, after = template.casefold().split(WAVE, 1)
    own_before = number.string[: number.start()].casefold()
    if not before:
        return not own_before
    separator = "".join(re.findall(r"[_.][a-z]?$", before))
    if not after:
        return own_before.endswith(separator) and number.end() == len(number.string)
    return own_before.endswith(separator) if separator else own_before == before


def _lettered(names: list[str], template: str, spellings: Collection[str]) -> dict[str, Guess[WaveInName]]:
    """Find waves such as a, b, or ba, bb, or jan, feb. They are looked for only where the status column has them."""
    before, after = template.split(WAVE, 1)
    lead = re.escape("".join(re.findall(r"[_.][A-Za-z]?$", before)))
    trail = re.escape("".join(re.findall(r"^[_.]", after)))
    single_letters = all(len(spelling) == 1 for spelling in spellings)
    known = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    wave = "([a-z])" if single_letters and "".join(spellings).isalpha() else rf"(?!(?<=\d)\d)({known})(?!(?<=\d)\d)"
    if not before:
        pattern = "^" + wave + trail
    elif not after:
        pattern = lead + wave + "$"
    else:
        pattern = (lead or "^" + re.escape(before)) + wave + trail
    placed = {
        match.string: WaveInName(wave_value(match[1]), _with_wave(match.string, *match.span(1)))
        for match in map(re.compile(pattern, re.IGNORECASE).search, names)
        if match
    }
    if single_letters:
        # "age" beside aresp and bresp, or n_children beside a_resp, is no wave's column unless it has siblings.
        siblings = Counter(in_name.template.casefold() for in_name in placed.values() if str(in_name.wave) in spellings)
        set_off = bool(lead or trail)
        placed = {
            name: in_name
            for name, in_name in placed.items()
            if siblings[in_name.template.casefold()] > (0 if set_off else 1)
        }
    reason = "its name holds a wave where the status column's does"
    return {name: Guess(in_name, reason, "wording") for name, in_name in placed.items()}
