"""Compares the arrays that scipy.rs has written with what SciPy makes of their inputs."""

import sys
from pathlib import Path

import numpy as np
from scipy import linalg

N = 13


def load(name, columns=None):
    entries = np.load(Path(sys.argv[1]) / f"{name}.npy")
    return entries if columns is None else entries.reshape(-1, columns)


def compare(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12 * np.abs(expected).max())


factors, pivots = linalg.lu_factor(load("square", N))
compare(load("lu", N), factors)
np.testing.assert_array_equal(load("pivots"), pivots)

definite = load("definite", N)
compare(np.tril(load("cholesky", N)), linalg.cholesky(definite, lower=True))
compare(load("eigenvalues"), linalg.eigvalsh(definite))

(reflections, _), _ = linalg.qr(load("tall", N), mode="raw")
compare(load("qr", N), reflections)
fit, residual, *_ = linalg.lstsq(load("tall", N), load("side"))
compare(load("fit")[:N], fit)
compare(linalg.norm(load("fit")[N:]) ** 2, residual)

side, below, diagonal, above = load("bands", N)
compare(load("tridiagonal"), linalg.solve_banded((1, 1), [np.roll(above, 1), diagonal, below], side))
