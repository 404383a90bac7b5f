"""The waves of a wide file: groups of columns that are empty together. Names suggest groups, and put them in order."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from string import ascii_lowercase

import numpy as np

from pybridge.arrays import Ints, Mask
from pybridge.columns import Column
from pybridge.guessing.gaps import answers_among, any_answer, are_empty_together, fewest_columns, groups_empty_together
from pybridge.guessing.wave_names import MARKED_WAVE, WAVE, unmarked
from pybridge.guessing.waves import in_time_order, is_year, own_periods, wave_value
from pybridge.slips import RECODING_SLIPS, TIMING_SLIPS

#: The spelling of a first wave whose names have no suffix.
_UNMARKED = ""
_OUTER_WORD = (
    r"(?<=[\W_])[^\W_]+$",
    r"^[^\W_]+(?=[\W_])",
    r"(?<=[a-z])[A-Z][a-z]+$",
    r"^[A-Za-z][a-z]+(?=[A-Z])",
    r"(?<=[a-zA-Z]{3})[a-zA-Z]$",
    r"^[a-zA-Z](?=[a-zA-Z]{3})",
)
#: These break the tie between mood_post, which is a later wave's, and mood_partner, which is not.
_TIME_WORD = re.compile(r"pre|post|bl|fu|(base|mid|end)(line)?|follow(up)?")
_MOST_PATTERNS = 12
_MOST_SERIES = 40
#: A first wave holds at least this share of the file's people, unless its name says that it is the first.
_NEARLY_ALL = 0.9
#: Rosters and filtered questions mostly keep less than this share of the people from one step to the next.
_LEAST_RETENTION = 0.5
#: A wave this many times the size of the one before has a refreshment sample, or is no wave.
_MOST_GROWTH = 1.5

#: Template -> spelling of the wave -> name.
_Series = dict[str, dict[str, str]]
#: Names -> those columns.
Load = Callable[[Sequence[str]], list[Column]]


@dataclass(frozen=True, eq=False)
class WideWaves:
    """One reading of a wide file: its waves, and who answered each."""

    #: The waves in order, each with the rows that have an answer.
    has_answer: dict[str, Mask]
    #: A few of the questions that between them show every response: templates, or the names in `columns`.
    answers: list[str] = field(default_factory=list)
    columns: dict[str, list[str]] = field(default_factory=dict)
    #: The number of columns that fit this reading.
    support: int = 0
    #: False if filtered questions, or questions about each child, could look the same.
    is_certain: bool = False
    #: Whether the names hold years, or a word for wave.
    is_marked: bool = False


def waves_by_series(names: Sequence[str], load: Load) -> list[WideWaves]:
    """List the readings in which waves repeat questions, as mood_1, mood_2 or mood, mood_post do. The best is first."""
    patterns = _by_spellings(names)
    likeliest = sorted(patterns, key=lambda spellings: -len(patterns[spellings]))[:_MOST_PATTERNS]
    samples = {spellings: _some_series(patterns[spellings]) for spellings in likeliest}
    load([name for series in samples.values() for members in series.values() for name in members.values()])
    found = [
        (spellings, waves) for spellings in likeliest if (waves := _waves_of_series(samples[spellings], names, load))
    ]
    readings: list[WideWaves] = []
    for spellings, waves in sorted(found, key=lambda pair: (-len(pair[0]), -pair[1].support)):
        # Questions that only some waves ask show responses too.
        shorter = {key: own for other, _ in found if other < spellings for key, own in samples[other].items()}
        fuller = _waves_of_series(samples[spellings] | shorter, names, load) if shorter else None
        best = fuller if fuller and _is_part_of(waves, fuller) else waves
        if not any(_is_part_of(best, reading) for reading in readings):
            readings.append(best)
    readings.sort(key=lambda reading: (not reading.is_certain, -reading.support))
    return [reading for reading in readings if _is_rival(reading, readings[0])]


def _is_rival(reading: WideWaves, best: WideWaves) -> bool:
    """Whether a reading is likely enough to offer beside the best.

    Suffixes that are words also mark derived columns, so they never rival numbers.
    """
    has_numbers = [any(wave.isdecimal() for wave in one.has_answer) for one in (reading, best)]
    return 2 * reading.support > best.support and has_numbers[0] >= has_numbers[1]


def waves_by_gaps(columns: Sequence[Column]) -> list[WideWaves]:
    """The readings in which everyone was in the first wave, and later waves ask other questions.

    Filtered questions and break-offs leave the same gaps in a single survey, so only names such as w2_trust settle it.
    """
    filled = np.column_stack([column.present for column in columns])
    groups = groups_empty_together(filled)
    groups = [group for group in groups if 0.2 < any_answer(filled[:, group]).mean() < 1 - TIMING_SLIPS]
    groups.sort(key=len, reverse=True)
    if not groups:
        return []
    large = sorted((group for group in groups if 2 * len(group) >= len(groups[0])), key=lambda group: group[0])
    choices = [large, *([group] for group in groups[:2] if len(large) > 1 or group is not groups[0])]
    readings = []
    for choice in choices:
        has_answer = {"1": np.ones(len(filled), dtype=bool)}
        questions: dict[str, list[str]] = {"1": []}
        marked = _marked_waves([[columns[at].name for at in group] for group in choice])
        for wave, group in zip(map(str, marked or range(2, len(choice) + 2)), choice, strict=True):
            has_answer[wave] = any_answer(filled[:, group])
            questions[wave] = [columns[group[at]].name for at in fewest_columns(filled[:, group])]
        readings.append(WideWaves(has_answer, [], questions, sum(map(len, choice)), is_certain=bool(marked)))
    return readings[:1] if readings[0].is_certain else [replace(one, is_certain=False) for one in readings]


def _marked_waves(groups: list[list[str]]) -> list[int]:
    """The wave that most names in each group mark, if every group has one and these rise from 2."""
    waves = []
    for names in groups:
        marks = Counter(int(found[1]) for name in names if (found := MARKED_WAVE.search(name)))
        waves += [wave for wave, count in marks.items() if 2 * count > len(names)]
    are_rising = all(earlier < later for earlier, later in pairwise([1, *waves]))
    return waves if len(waves) == len(groups) and are_rising else []


def _possible_waves(name: str) -> Iterator[tuple[str, str]]:
    """Yield each way to read a wave into a name, as a template and a spelling.

    That is a number, or the first or last word or letter. If a word for wave marks a number, only that one counts.
    """
    spans = [number.span() for number in re.finditer(r"\d+", name)]
    spans += [word.span() for pattern in _OUTER_WORD if (word := re.search(pattern, name))]
    marked = MARKED_WAVE.search(name)
    for start, end in spans:
        if not marked or start <= marked.start(1) < end:
            yield name[:start] + WAVE + name[end:], name[start:end].lower()


def _by_spellings(names: Sequence[str]) -> dict[frozenset[str], _Series]:
    """The series of names that differ in one place, sorted by what they have there."""
    spelled = {name.casefold(): name for name in names}
    written: dict[str, str] = {}
    series: _Series = defaultdict(dict)
    for name in names:
        for template, spelling in _possible_waves(name):
            if re.search(r"[^\W\d_]", template.replace(WAVE, "")):
                series[written.setdefault(template.casefold(), template)][spelling] = name
    patterns: dict[frozenset[str], _Series] = defaultdict(dict)
    for template, members in series.items():
        bare = {spelled[name.casefold()] for name in unmarked(template) if name.casefold() in spelled}
        # A letter that is joined to a name marks what is derived from it, as in dwage or lwage.
        is_derived = template.startswith(WAVE) and all(len(one) == 1 and one.isalpha() for one in members)
        if (bare := bare - set(members.values())) and not is_derived:
            members[_UNMARKED] = max(bare, key=len)
        if len(members) > 1 and not _are_item_numbers(list(members)):
            patterns[frozenset(members)][template] = members
    return patterns


def _are_item_numbers(spellings: list[str]) -> bool:
    """Whether the spellings are long numbers that count questions, and no dates."""
    long_numbers = [spelling for spelling in spellings if spelling.isdecimal() and len(spelling) > 4]
    return bool(long_numbers) and not own_periods(long_numbers)


def _some_series(series: _Series) -> _Series:
    return dict(list(series.items())[:: -(-len(series) // _MOST_SERIES)])


def _waves_of_series(series: _Series, names: Sequence[str], load: Load) -> WideWaves | None:
    """The waves of these series, if each wave's columns are empty together and the waves differ as a panel's do."""
    if 2 * sum(_ask_the_same(load(list(members.values()))) for members in series.values()) <= len(series):
        return None
    spellings = list(dict.fromkeys(spelling for members in series.values() for spelling in members))
    has_answer = {}
    answers: list[str] = []
    with_gaps: set[str] = set()
    for spelling in spellings:
        templates = [template for template in series if spelling in series[template]]
        filled = np.column_stack([column.present for column in load([series[one][spelling] for one in templates])])
        core = _answers(filled, is_first=spelling == (_UNMARKED if _UNMARKED in spellings else spellings[0]))
        has_answer[spelling] = any_answer(filled[:, core])
        if are_empty_together(filled[:, core]):
            with_gaps.update(templates[at] for at in core)
        answers += [templates[core[at]] for at in fewest_columns(filled[:, core])]
    order, is_ordered = _in_order(has_answer, next(iter(series.values())), names)
    masks = [has_answer[spelling] for spelling in order]
    is_marked = 2 * sum(_marks_waves(template, order) for template in series) > len(series)
    if not _gaps_differ([series[template] for template in with_gaps], load):
        return None
    if not _could_be_waves(masks, is_marked, len(series)):
        return None
    is_ordinal = _could_count_time(order)
    if len(series) == 1 and not is_ordinal:
        return None
    support = sum(map(len, series.values()))
    # One question alone shows waves only if those who miss one stay away.
    is_supported = 10 * support >= len(names) and (len(series) > 1 or (len(order) > 2 and _are_nested(masks)))
    first = _first_wave(order[1:]) if order[0] == _UNMARKED else order[0]
    return WideWaves(
        dict(zip([first, *order[1:]], masks, strict=True)),
        answers=list(dict.fromkeys(answers)),
        support=support,
        is_certain=is_ordered and (is_marked or (is_ordinal and is_supported and _thin_out_like_a_panel(masks))),
        is_marked=is_marked,
    )


def _answers(filled: Mask, is_first: bool) -> Ints:
    """Find the positions of the columns whose values show a response.

    In the first wave, any column does. In a later one, a column without gaps may be a fact that was carried over.
    """
    core = answers_among(filled)
    is_complete = is_first or filled.all(axis=0).mean() > 0.5
    return core if not is_complete and len(core) and are_empty_together(filled[:, core]) else np.arange(filled.shape[1])


def _gaps_differ(series: list[dict[str, str]], load: Load) -> bool:
    """Whether the questions are empty for other people from wave to wave. A filter empties them for the same."""
    by_wave: dict[str, list[Mask]] = defaultdict(list)
    for members in series:
        for spelling, column in zip(members, load(list(members.values())), strict=True):
            by_wave[spelling].append(column.present)
    masks = [any_answer(np.column_stack(filled)) for filled in by_wave.values()]
    return not all(_are_the_same(*pair) for pair in pairwise(masks))


def _could_count_time(spellings: list[str]) -> bool:
    """Whether these are numbers, letters in a row or words for a time. Others may be persons, as mother and father."""
    marked = [spelling for spelling in spellings if spelling != _UNMARKED]
    are_letters = len(marked) > 1 and "".join(marked) in ascii_lowercase
    return are_letters or any(re.search(r"\d", spelling) or _TIME_WORD.fullmatch(spelling) for spelling in marked)


def _marks_waves(template: str, spellings: list[str]) -> bool:
    return all(is_year(one) or MARKED_WAVE.search(template.replace(WAVE, one)) for one in spellings if one != _UNMARKED)


def _could_be_waves(masks: list[Mask], is_marked: bool, series: int) -> bool:
    """Whether these sets of respondents could be waves.

    A battery's items all have the same, and filters come and go.
    """
    pairs = list(pairwise(masks))
    share_people = all((earlier & later).sum() > 0.1 * min(earlier.sum(), later.sum()) for earlier, later in pairs)
    if not share_people or all(_are_the_same(*pair) for pair in pairs):
        return False
    repeats = sum(_are_the_same(earlier, later) and not later.all() for earlier, later in pairs)
    growths = sum(later.sum() > _MOST_GROWTH * earlier.sum() for earlier, later in pairs)
    starts_whole = masks[0].mean() >= _NEARLY_ALL and masks[-1].mean() < masks[0].mean() - 0.05
    return bool(is_marked or (growths < 2 and 3 * repeats < len(pairs) and (series > 1 or starts_whole)))


def _thin_out_like_a_panel(masks: list[Mask]) -> bool:
    """Whether the respondents dwindle as a panel's do. A roster of household members or of jobs dwindles faster."""
    ratios = [later.sum() / earlier.sum() for earlier, later in pairwise(masks)]
    mostly_differ = 2 * sum(_are_the_same(*pair) for pair in pairwise(masks)) < len(ratios)
    return bool(mostly_differ and max(ratios) <= _MOST_GROWTH and np.median(ratios) > _LEAST_RETENTION)


def _ask_the_same(columns: list[Column]) -> bool:
    """Whether columns could be one question at several waves: of one type, and if numbers, over ranges that meet."""
    levels = [column.levels for column in columns if column.valid]
    if len(levels) < 2 or len({own.dtype for own in levels}) > 1:
        return False
    return (
        levels[0].dtype.kind != "f"
        or sum(one[0] <= other[-1] and other[0] <= one[-1] for one, other in pairwise(levels)) > 0
    )


def _in_order(has_answer: dict[str, Mask], members: dict[str, str], names: Sequence[str]) -> tuple[list[str], bool]:
    """Put the spellings in the order of time, and say whether that order is certain."""
    first = [_UNMARKED] if _UNMARKED in has_answer else []
    marked = [spelling for spelling in has_answer if spelling != _UNMARKED]
    by_size = sorted(marked, key=lambda spelling: -has_answer[spelling].sum())
    by_place = sorted(
        marked, key=lambda spelling: names.index(members[spelling]) if spelling in members else len(names)
    )
    spelling_of = {wave_value(spelling): spelling for spelling in marked}
    by_name = [spelling_of[wave] for wave in in_time_order(list(spelling_of)) or []]
    # 1216, 0617 are months, and bl, fu or pre, post only look like codes that run with the alphabet.
    counts_plainly = all(is_year(one) or len(one) == 1 or (one.isdecimal() and int(one) < 100) for one in marked)
    if len(by_name) == len(marked) and (counts_plainly or by_name == by_place):
        return first + by_name, True
    numbers = [int(spelling) for spelling in by_place if spelling.isdecimal()]
    if len(numbers) > 1 and numbers == sorted(numbers):  # k, 1, 2, 3: the columns stand in time
        return first + by_place, True
    if by_place == by_size or _are_nested([has_answer[spelling] for spelling in by_size]):
        return first + by_size, True
    return first + by_place, False


def _first_wave(later: list[str]) -> str:
    """A name for the wave before these."""
    is_counted = all(spelling.isdecimal() for spelling in later) and 0 < int(later[0]) < 3
    return str(int(later[0]) - 1) if is_counted else "first"


def _are_nested(masks: list[Mask]) -> bool:
    return all((later & ~earlier).mean() <= RECODING_SLIPS for earlier, later in pairwise(masks))


def _are_the_same(one: Mask, other: Mask) -> bool:
    return bool((one != other).mean() <= RECODING_SLIPS)


def _is_part_of(reading: WideWaves, larger: WideWaves) -> bool:
    """Whether each of a reading's waves is one of the larger's, but for item nonresponse."""

    def is_within(own: Mask, other: Mask) -> bool:
        return bool((own & ~other).mean() <= RECODING_SLIPS and own.sum() >= 0.75 * other.sum())

    waves = larger.has_answer.values()
    return all(any(is_within(own, other) for other in waves) for own in reading.has_answer.values())
