"""The loops that take several rows, blocks or columns at once equal the plain formulas, whatever is left over."""

import numpy as np
import pytest

from pybridge.numerics import kernels
from pybridge.numerics.algebra import independent
from pybridge.numerics.kernels import CELLS, LANES
from pybridge.numerics.regression import fit_logit


@pytest.mark.parametrize(("rows", "blocks"), [(5, 1), (64, 4), (8203, 11)])
def test_sums_over_cells_and_over_blocks(rows, blocks):
    random = np.random.default_rng(0)
    codes = random.integers(CELLS, size=(blocks, rows), dtype=np.uint8)
    dummies = np.eye(CELLS)[codes]
    values = random.standard_normal((2, rows, LANES))
    by_cell = np.zeros((2, blocks, CELLS, LANES))
    for share in ((0, blocks // 2), (blocks // 2, blocks)):
        kernels.add_to_cells(codes, values, by_cell, *share)
    np.testing.assert_allclose(by_cell, np.einsum("brc,srl->sbcl", dummies, values), atol=1e-10)
    by_row = np.zeros(values.shape)
    for share in ((0, 3), (3, rows)):
        kernels.add_to_rows(codes, by_cell, by_row, *share)
    np.testing.assert_allclose(by_row, np.einsum("brc,sbcl->srl", dummies, by_cell), atol=1e-10)


def test_standardising_clips_and_puts_gaps_at_the_mean():
    values = np.array([-9e200, np.nan, 1e200, np.inf, 2e200, 7e200])
    kernels.standardise(values, 0.0, 5e200)
    np.testing.assert_allclose(values, np.array([-2, 0, -1, 0, 0, 3]) / np.sqrt(14 / 6), atol=1e-12)


@pytest.mark.parametrize(("noise", "aliased"), [(0, [140]), (1e-6, [140]), (1e-2, [])])
def test_an_aliased_column_is_found_among_many(noise, aliased):
    x = np.random.default_rng(0).standard_normal((400, 150))
    x[:, 140] = x[:, 3] - x[:, 70] + noise * x[:, 140]
    assert np.flatnonzero(~independent(x.T @ x)).tolist() == aliased


def test_firths_score_vanishes_with_many_correlated_columns():
    random = np.random.default_rng(0)
    x = random.standard_normal((600, 70)) + random.standard_normal((600, 1))
    outcome = (random.random(600) < 0.3) * 1.0
    fit = fit_logit(x, outcome, np.ones(600), firth=True)
    fitted = outcome - fit.residuals
    hat = np.square(np.linalg.qr(x * np.sqrt(fitted * (1 - fitted))[:, None])[0]).sum(axis=1)
    np.testing.assert_allclose(x.T @ (fit.residuals + hat * (0.5 - fitted)), 0, atol=1e-4)
