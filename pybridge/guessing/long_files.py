"""The person and the wave of a long file: the columns that together identify a row. Names only break ties."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np
import pandas as pd

from pybridge.arrays import Ints, Mask
from pybridge.columns import Column, plain
from pybridge.guessing.demographics import named_like
from pybridge.guessing.gaps import StatusColumn, answers_among, any_answer, are_empty_together, status_columns
from pybridge.guessing.identifiers import named_like_id
from pybridge.guessing.roles import may_be_person_id, named_like_wave
from pybridge.guessing.waves import own_periods
from pybridge.slips import RECODING_SLIPS, TIMING_SLIPS, is_absent

_MOST_WAVES = 1_000
#: People recur if they have this many rows on average.
_LEAST_ROWS_EACH = 1.15
#: Two columns identify rows if they repeat at most this share of the pairs that unrelated columns would.
_MOST_TIES_OF_EXPECTED = 0.2
_PEOPLE_TESTED = 500
#: A column with this many times the values of another that serves as the wave is an age or an interview date.
_TIMES_THE_WAVES = 3
#: Line numbers, and waves such as 0, 0.5 and 1, have no more values than this.
_FEW_VALUES = 30


@dataclass(frozen=True, eq=False)
class RowKey:
    """One column, or several, as a way to sort rows into groups."""

    columns: tuple[Column, ...]
    #: Each row's group from 0, and -1 where it has none.
    of_row: Ints

    @classmethod
    def of(cls, *columns: Column) -> "RowKey":
        first, *others = (pd.factorize(column.raw)[0] for column in columns)
        for other in others:
            combined = np.where((first < 0) | (other < 0), np.nan, first * (other.max() + 1) + other)
            first = pd.factorize(combined)[0]
        return cls(columns, first)

    @property
    def name(self) -> str:
        return "+".join(column.name for column in self.columns)

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.of_row[self.of_row >= 0])

    @property
    def count(self) -> int:
        return len(self.sizes)

    @property
    def recurs(self) -> bool:
        return self.count > 1 and self.sizes.mean() >= _LEAST_ROWS_EACH

    @cached_property
    def tested_rows(self) -> Ints:
        """The rows of a few hundred groups from all over the file, on which the keys are tested."""
        return np.flatnonzero((self.of_row >= 0) & (self.of_row % max(1, self.count // _PEOPLE_TESTED) == 0))

    def is_fixed_for_groups(self, column: Column) -> bool:
        """Whether a column differs between groups and not within them, as a year of birth does for people."""
        values = pd.factorize(column.cells.take(self.tested_rows).array())[0]
        groups = self.of_row[self.tested_rows][values >= 0]
        values = values[values >= 0]
        repeats = len(groups) - len(np.unique(groups))
        changes = _distinct_pairs(groups, values) - len(np.unique(groups))
        return bool(repeats and values.max() > 0 and changes <= TIMING_SLIPS * repeats)


@dataclass(frozen=True, eq=False)
class LongKeys:
    """One reading of a long file: the columns that give the person and the wave."""

    person: RowKey
    #: None where nothing but their order tells a person's rows apart.
    wave: RowKey | None
    #: Whether the wave's name or values say that it is one.
    is_named: bool = False
    #: Without a wave, the column that puts a person's rows in time, if the file's own order may not.
    time: Column | None = None


@dataclass(frozen=True, eq=False)
class EmptyRows:
    """The rows of a long file that hold no answers."""

    answers: list[Column]
    has_answer: Mask
    status: StatusColumn | None
    #: False if other answers vary in those rows, so that the empty ones may be a block of filtered questions.
    hold_nothing_else: bool


def long_keys(columns: Sequence[Column], person: RowKey | None, wave: RowKey | None) -> list[LongKeys]:
    """List the readings of a table as a long file, likeliest first.

    `person` and `wave` are those that the user named.
    """
    keys = [RowKey.of(column) for column in columns if _could_be_key(column)]
    people = [person] if person else [key for key in keys if key.recurs and _are_whole(key.columns[0])]
    waves = [wave] if wave else [key for key in keys if key.recurs and key.count <= _MOST_WAVES]
    pairs = [(one, time) for one in people for time in waves if _identify_rows(one, time)]
    pairs = [(one, time) for one, time in pairs if person or wave or not _are_swapped(one, time, columns)]
    if not pairs and not person:
        pairs = list(_with_line_numbers(people, waves, keys))
    if not pairs:
        return []
    best = max(dict.fromkeys(one for one, _ in pairs), key=lambda one: _rank_as_person(one, pairs, columns))
    return _likeliest_waves(best, [time for one, time in pairs if one is best])


def household_and_line(columns: Sequence[Column]) -> RowKey | None:
    """Find the columns that tell the rows of one wave apart: a household, and numbers that count within it."""
    keys = [RowKey.of(column) for column in columns if _could_be_key(column) and _are_whole(column)]
    lines = [key.columns[0] for key in keys if 1 < key.count <= _FEW_VALUES and _counts_from_one(key.columns[0])]
    households = [key for key in keys if _FEW_VALUES < key.count < len(key.of_row)]
    found = []
    for key in sorted(households, key=lambda key: -key.count)[:5] if lines else ():
        for _ in range(2):  # a dwelling may hold several households
            longer = max((RowKey.of(*key.columns, line) for line in lines), key=lambda one: one.count)
            key = longer if longer.count > key.count else key
        found += [key] * (key.count >= (1 - RECODING_SLIPS) * len(key.of_row))
    return max(found, key=lambda key: (named_like_id(key.columns[0].variable), key.count), default=None)


def person_without_wave(columns: Sequence[Column]) -> RowKey | None:
    """Find the person in a diary without a wave column: a recurring id, or blocks of rows whose times begin anew."""
    keys = [RowKey.of(column) for column in columns if _could_be_key(column) and _are_whole(column)]
    recurring = [key for key in keys if key.count >= 10 and np.median(key.sizes) >= 2]
    people = [key for key in recurring if may_be_person_id(key.columns[0].variable)]
    people = people or [key for key in recurring if _are_blocks_in_time(key, columns)]
    people = [key for key in people if not _differ_as_people(key, columns)]
    return max(people, key=lambda key: (sum(map(key.is_fixed_for_groups, columns)), key.count), default=None)


def time_stamp(columns: Sequence[Column], person: RowKey) -> Column | None:
    """The column that puts a person's rows in time, if the file's order does not. Exports may list misses last."""
    steps = _time_stamps(columns, person)

    def rank(column: Column) -> tuple[bool, bool, float]:
        # A number that never falls may be the row's own, which says nothing.
        return column.kind == "date", bool(np.any(steps[column] < 0)), float(np.mean(steps[column] > 0))

    best = max(steps, key=rank, default=None)
    return best if best is not None and np.any(steps[best] < 0) else None


def could_be_roster(keys: LongKeys, columns: Sequence[Column]) -> bool:
    """Whether the people and waves may as well be households and their members, whose numbers have no gaps."""
    if keys.is_named or not keys.wave:
        return False
    last_wave = pd.Series(keys.wave.columns[0].positions()).groupby(keys.person.of_row).max().drop(-1, errors="ignore")
    have_gaps = np.mean(last_wave >= keys.person.sizes) > RECODING_SLIPS
    thin_out = keys.wave.count > 2 and keys.person.sizes.min() < keys.wave.count
    return _differ_as_people(keys.person, columns) or (thin_out and not have_gaps)


def empty_rows(columns: Sequence[Column], person: RowKey, wave_of_row: Ints) -> EmptyRows | None:
    """The rows in which most of what changes from wave to wave is empty, if there are such."""
    if not columns:
        return None
    filled = np.column_stack([column.present for column in columns])
    core = answers_among(filled)
    if not len(core) or not are_empty_together(filled[:, core]):
        return None
    has_answer = any_answer(filled[:, core])
    answers = [columns[position] for position in core]
    others = [column for column in columns if column not in answers]
    statuses = status_columns(columns, has_answer)
    explaining = [status.column for status in statuses]
    changing = [column for column in columns if column not in explaining and _changes(column, person, wave_of_row)]
    elsewhere = [column for column in changing if column in others and len(column.take(~has_answer).levels) > 1]
    own = [column for column in changing if column in answers]
    status = statuses[0] if statuses else None
    if len(own) <= len(elsewhere) and not (status and status.is_worded):
        return None
    return EmptyRows(answers, has_answer, status, hold_nothing_else=not elsewhere)


def _time_stamps(columns: Sequence[Column], person: RowKey) -> dict[Column, Ints]:
    """The dates, and the numbers that mostly rise down a person's rows, each with its steps from row to row."""
    rows = person.tested_rows[np.argsort(person.of_row[person.tested_rows], kind="stable")]
    same_person = np.diff(person.of_row[rows]) == 0
    stamps = {}
    for column in columns:
        if column.valid == len(column) and (column.is_number or column.kind == "date"):
            steps = np.diff(column.positions()[rows])[same_person]
            is_distinct = np.mean(steps == 0) <= TIMING_SLIPS
            if is_distinct and (column.kind == "date" or np.mean(steps > 0) >= 1 - 2 * TIMING_SLIPS):
                stamps[column] = steps
    return stamps


def _are_blocks_in_time(key: RowKey, columns: Sequence[Column]) -> bool:
    """Whether each group's rows stand together, with a time that begins anew, unlike the file's row number."""
    if np.count_nonzero(np.diff(key.of_row)) >= key.count:
        return False
    return any(np.any(np.diff(stamp.positions()) < 0) for stamp in _time_stamps(columns, key))


def _differ_as_people(key: RowKey, columns: Sequence[Column]) -> bool:
    """Whether a group's rows differ in sex or year of birth, and so are several people's."""
    facts = [column for column in columns if named_like(column.variable) in ("sex", "birth_year")]
    facts = [column for column in facts if len(column.levels) > 1 and column.valid > key.count]
    return bool(facts) and not any(map(key.is_fixed_for_groups, facts))


def _could_be_key(column: Column) -> bool:
    stored = column.stored
    is_filled = stored.counts.sum(where=stored.filled()) >= len(column) / 2
    return bool(is_filled and (_are_whole(column) or column.kind == "date" or len(column.levels) <= _FEW_VALUES))


def _are_whole(column: Column) -> bool:
    """Whether the values are texts or whole numbers, as ids are."""
    values = column.stored.table
    return column.kind != "date" and not (values.dtype.kind == "f" and np.any(values % 1 > 0))


def _distinct_pairs(first: Ints, second: Ints) -> int:
    return len(np.unique(first * (second.max(initial=0) + 1) + second))


def _ties(person: RowKey, wave: RowKey) -> tuple[int, int]:
    """Among the tested rows: how many repeat another's person and wave, and how many rows have both."""
    rows = person.tested_rows[wave.of_row[person.tested_rows] >= 0]
    return len(rows) - _distinct_pairs(person.of_row[rows], wave.of_row[rows]), len(rows)


def _identify_rows(person: RowKey, wave: RowKey) -> bool:
    """Whether a person and a wave together pick out one row, slips aside, and chance does not explain that."""
    if wave.columns[0] in person.columns or np.quantile(person.sizes, 0.8) > wave.count:
        return False
    is_named = may_be_person_id(person.columns[0].variable) and named_like_wave(wave.columns[0].variable)
    if not is_named and np.mean((person.of_row < 0) | (wave.of_row < 0)) > TIMING_SLIPS:
        return False
    ties, rows = _ties(person, wave)
    if ties > TIMING_SLIPS * rows:
        return False
    sizes = np.bincount(person.of_row[person.tested_rows])
    expected = np.sum(sizes * (sizes - 1) / 2) * np.sum((wave.sizes / wave.sizes.sum()) ** 2)
    return bool(is_named or is_absent(np.array(ties), expected, _MOST_TIES_OF_EXPECTED))


def _are_swapped(person: RowKey, wave: RowKey, columns: Sequence[Column]) -> bool:
    """Whether the two keys fit better the other way round.

    People outnumber waves, except in a diary. There the names decide, or the facts that stay the same for a person.
    """
    if not _are_whole(wave.columns[0]):
        return False
    could_be_diary = min(person.count, wave.count) >= 10

    def likeness(key: RowKey) -> tuple[int, int, int]:
        by_name = may_be_person_id(key.columns[0].variable) - _is_time(key)
        return by_name, could_be_diary and sum(map(key.is_fixed_for_groups, columns)), key.count

    return likeness(person) < likeness(wave)


def _with_line_numbers(
    households: list[RowKey], waves: list[RowKey], keys: list[RowKey]
) -> Iterator[tuple[RowKey, RowKey]]:
    """Try ids of two columns, a household and a number that counts its members, and yield those that fit a wave."""
    counters = [key for key in keys if 1 < key.count <= _FEW_VALUES and _counts_from_one(key.columns[0])]
    times = [wave for wave in waves if _is_time(wave)] or waves[:10]
    for household in sorted(households, key=lambda key: -key.count)[:5]:
        for line in counters[:20]:
            person = RowKey.of(*household.columns, *line.columns)
            if line.count < household.count < person.count and person.recurs:
                yield from ((person, time) for time in times if _identify_rows(person, time))


def _counts_from_one(column: Column) -> bool:
    """Whether the values behave like line numbers: whole numbers from 1, each no commoner than the last."""
    if not column.is_number or column.levels[:1].tolist() != [1]:
        return False
    counts = np.bincount(column.positions() + 1)[1:]
    return bool(np.all(counts[1:4] <= 1.2 * counts[:-1][:3]))


def _rank_as_person(person: RowKey, pairs: list[tuple[RowKey, RowKey]], columns: Sequence[Column]) -> tuple[float, ...]:
    """A sort key for the possible person ids, under which the likeliest is the largest."""
    waves = [wave for one, wave in pairs if one is person]
    fewest = min(waves, key=lambda wave: wave.count)
    is_named = may_be_person_id(person.columns[0].variable)
    lasting = sum(map(person.is_fixed_for_groups, columns))
    return any(map(_is_time, waves)), is_named, -_ties(person, fewest)[0], lasting, -person.count


def _likeliest_waves(person: RowKey, waves: list[RowKey]) -> list[LongKeys]:
    """Choose among the columns that tell a person's rows apart, as an age, a tenure and an interview date also do.

    Several remain only if no name or value settles it.
    """
    fewest = min(wave.count for wave in waves)
    ranks = {wave: named_like_wave(wave.columns[0].variable) for wave in waves}
    few = [wave for wave in waves if wave.count < _TIMES_THE_WAVES * fewest or ranks[wave] == 1]
    few.sort(key=lambda wave: (not _is_time(wave), ranks[wave] or np.inf, wave.count))
    if _is_time(few[0]):
        return [LongKeys(person, few[0], is_named=True)]
    repeated = {later for earlier, later in permutations(few, 2) if _repeats(later, earlier, few)}
    return [LongKeys(person, wave) for wave in few if wave not in repeated]


def _repeats(wave: RowKey, other: RowKey, order: list[RowKey]) -> bool:
    """Whether a column sorts the rows just as an earlier one does."""
    return order.index(other) < order.index(wave) and np.array_equal(wave.of_row, other.of_row)


def _is_time(key: RowKey) -> bool:
    column = key.columns[0]
    if named_like_wave(column.variable):
        return True
    periods = own_periods([plain(level) for level in column.levels]) if key.count <= _MOST_WAVES else None
    return bool(periods and not periods.is_inferred and not _is_year_of_birth(key))


def _is_year_of_birth(key: RowKey) -> bool:
    return key.columns[0].is_number and key.count > 50


def _changes(column: Column, person: RowKey, wave_of_row: Ints) -> bool:
    """Whether a column rises for some and falls for others at one wave, as answers do and ages and dates do not."""
    rows = person.tested_rows[column.present[person.tested_rows]]
    rows = rows[np.lexsort((wave_of_row[rows], person.of_row[rows]))]
    steps = np.sign(np.diff(column.take(rows).positions()))
    same_person = np.diff(person.of_row[rows]) == 0
    wave_pairs = wave_of_row[rows[:-1]] * (wave_of_row.max() + 1) + wave_of_row[rows[1:]]
    rising, falling = (wave_pairs[same_person & (steps == sign)] for sign in (1, -1))
    against = min(np.isin(rising, falling).sum(), np.isin(falling, rising).sum())
    return bool(against > 0.01 * same_person.sum())
