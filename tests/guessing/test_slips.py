"""Neither a few miscoded cells nor a column's name changes what is decided about its codes and its kind."""

import numpy as np
import pandas as pd
import pytest

from pybridge import read_archive
from pybridge.archive import Upload
from pybridge.archive.decoding import decode_column
from pybridge.columns import Variable
from pybridge.guessing.conventions import Conventions
from tests.archive.samples import csv_data

ENDS = {1: "low", 5: "high"}
#: Name -> how its answers are drawn, its missing codes, its labels, and its kind.
COLUMNS = {
    "scale": (lambda r, n: r.integers(1, 6, n), [98, 99], {}, "numeric"),
    "far": (lambda r, n: r.integers(0, 11, n), [6666, 9999], {}, "numeric"),
    "unshaped": (lambda r, n: r.integers(0, 11, n), [4321], {}, "numeric"),
    "below": (lambda r, n: r.integers(1, 6, n), [-1, -2], {}, "numeric"),
    "age": (lambda r, n: r.integers(18, 90, n), [-1, 999], {}, "numeric"),
    "income": (lambda r, n: r.lognormal(7.5, 0.6, n).round(), [-1, -2, 999999], {}, "numeric"),
    "visits": (lambda r, n: r.negative_binomial(1, 0.25, n), [-9], {}, "numeric"),
    "bipolar": (lambda r, n: r.integers(-3, 4, n), [-9], {}, "numeric"),
    "worse": (lambda r, n: r.integers(-1, 2, n), [], {}, "numeric"),
    "change": (lambda r, n: r.normal(0.3, 2, n).round(), [], {}, "numeric"),
    "degrees": (lambda r, n: r.normal(12, 7, n).round(), [], {}, "numeric"),
    "wealth": (lambda r, n: r.normal(500, 900, n).round(), [-99999], {}, "numeric"),
    "ends": (lambda r, n: r.integers(1, 6, n), [8, 9], ENDS | {8: "EOS", 9: "EVV"}, "numeric"),
    "foreign": (lambda r, n: r.integers(1, 6, n), [98, -7], ENDS | {98: "Nie wiem", -7: "brak"}, "numeric"),
    "region": (
        lambda r, n: r.integers(1, 4, n),
        [99],
        {1: "north", 2: "east", 3: "west", 99: "Refused"},
        "categorical",
    ),
    "key": (lambda r, n: 5000 + r.permutation(n), [], {}, "identifier"),
}
#: How cells are miscoded: as other cells of the column, as small numbers, as typing errors, or all as one number.
SLIPS = {
    "swapped": lambda r, cells, n: r.choice(cells, n),
    "small": lambda r, cells, n: r.integers(-4, 13, n),
    "typed": lambda r, cells, n: r.choice([0, 6, 12, 23, 45, 120, 1000, -12, 2.5], n),
    "same": lambda r, cells, n: np.full(n, r.choice([0, 6, 50, 100, -10])),
}


def drawn(name, random, rows):
    answers, codes, _, _ = COLUMNS[name]
    cells = answers(random, rows).astype(float)
    for place, code in enumerate(codes):
        cells[place :: 25 + place] = code
    return cells


@pytest.mark.parametrize("name", COLUMNS)
def test_half_a_percent_of_miscoded_cells_flips_no_decision(name):
    _, codes, labels, kind = COLUMNS[name]
    for seed, rows in enumerate([400, 1000, 3000, 20_000] * 3):
        random = np.random.default_rng(seed)
        clean = drawn(name, random, rows)
        for slip, draw in {"none": None, **SLIPS}.items():
            cells = clean.copy()
            places = random.choice(rows, rows // 200 if draw else 0, replace=False)
            cells[places] = draw(random, clean, len(places)) if draw else []
            column = decode_column(Variable("v", value_labels=labels), cells, Conventions(may_hide_codes=True))
            is_wrong = column.present == np.isin(clean, codes)
            assert not np.delete(is_wrong, places).any(), (seed, slip, column.missing)
            assert column.kind == kind, (seed, slip)


@pytest.mark.parametrize("slip", ["x", "007", "1,5", "see note", "1234567890123456789"])
def test_a_few_odd_texts_leave_numbers_numbers_and_categories_categories(slip):
    random = np.random.default_rng(0)
    numbers = random.integers(1, 6, 30_000).astype(object)
    shares = np.array([f"{share:.3f}" for share in 3 * random.random(30_000)], dtype=object)
    words = random.choice(["web", "paper", "phone"], 30_000).astype(object)
    numbers[::200] = shares[::200] = slip
    words[::200] = [f"{slip}{typo}" for typo in range(150)]
    data = csv_data(numbers=numbers, shares=shares, words=words)
    assert data.describe()["kind"].tolist()[1:] == ["numeric", "numeric", "categorical"]
    assert data.frame["shares"].median() == pytest.approx(1.5, abs=0.05)


@pytest.mark.parametrize(("mean", "spread"), [(12, 7), (12, 5), (12, 4), (5, 3), (0, 1), (1, 1.5), (0.5, 3)])
@pytest.mark.parametrize("rows", [500, 10_000])
def test_the_lower_tail_of_a_measurement_is_never_lost(mean, spread, rows):
    for seed in range(20):
        cells = np.random.default_rng(seed).normal(mean, spread, rows).round()
        assert decode_column(Variable("v"), cells, Conventions(may_hide_codes=True)).missing == {}, seed


@pytest.mark.parametrize(("refusals", "kept"), [(0, 3000), (1, 3000), (15, 3000), (150, 2000)])
def test_stray_codes_in_one_column_show_nothing_about_another(refusals, kept):
    age = np.resize(np.arange(18, 80), 3000)
    age[:refusals] = -1
    data = csv_data(age=age, change=np.resize([-1, 0, 1], 3000))
    assert (data.column("age").valid, data.column("change").valid) == (3000 - refusals, kept)


@pytest.mark.parametrize("name", ["id", "pid", "party_id", "hhnr", "weight", "stratum", "wave", "year", "dropout"])
def test_a_name_changes_no_value_and_no_kind(name):
    random = np.random.default_rng(1)
    for cells in [*(drawn(other, random, 600) for other in COLUMNS), random.integers(0, 400, 600)]:
        frame = pd.DataFrame({name: cells, "v": cells})
        data = read_archive(Upload("f.csv", frame.to_csv(index=False).encode()))
        assert data.column(name).kind == data.column("v").kind
        np.testing.assert_array_equal(data.column(name).values, data.column("v").values)


@pytest.mark.parametrize(
    ("shares", "missing"),
    [
        ({-2: 2, -1: 3, 0: 50, 1: 25, 2: 12, 3: 8}, [-2, -1]),
        ({-2: 40, -1: 3, 0: 20, 1: 15, 2: 12, 3: 6, 4: 4}, [-2, -1]),
        ({-2: 10, -1: 5, 1: 45, 2: 40}, [-2, -1]),
        ({-2: 6, -1: 20, 0: 40, 1: 22, 2: 9, 3: 3}, []),
        ({-2: 4, -1: 8, 0: 18, 1: 40, 2: 30}, []),
    ],
)
def test_in_a_file_with_codes_a_short_scale_loses_them_and_a_change_keeps_its_decreases(shares, missing):
    cells = np.repeat(list(shares), 10 * np.array(list(shares.values())))
    data = csv_data(age=np.resize([*range(18, 50), -1, -2], len(cells)), v=cells)
    assert sorted(data.column("v").missing) == missing
