"""Runs the example `solve` on SciPy's files. The arguments are its path, and a folder to work in."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from scipy import io, sparse
from scipy.sparse.linalg import spsolve

program, folder = sys.argv[1], Path(sys.argv[2])


def solve(name, matrix):
    source, result = folder / f"{name}.mtx", folder / f"{name}.npy"
    io.mmwrite(source, matrix)
    outcome = subprocess.run([program, source, result], capture_output=True, text=True, check=False)
    assert result.exists() == (outcome.returncode == 0), outcome
    return outcome, result


line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(20, 20))
poisson = sparse.csr_array(sparse.kronsum(line, line))
random = sparse.random_array(poisson.shape, density=0.01, rng=1)
cases = {
    "symmetric": (poisson, "CG"),
    "complex": (poisson + 1j * random, "GMRES"),
    "without_diagonal": (sparse.block_array([[None, line], [2 * line, None]]), "GMRES"),
}
for name, (matrix, method) in cases.items():
    outcome, result = solve(name, matrix)
    assert f"iterations of {method}" in outcome.stdout and "residual" in outcome.stderr, outcome
    x, ones = np.load(result), np.ones(matrix.shape[0])
    assert np.linalg.norm(matrix @ x - ones) <= 1e-8 * np.linalg.norm(ones), name
    np.testing.assert_allclose(x, spsolve(sparse.csc_array(matrix), ones), rtol=1e-5)

for name, matrix in {"singular": [[1.0, 2.0], [2.0, 4.0]], "wide": [[1.0, 2.0]]}.items():
    outcome, _ = solve(name, sparse.coo_array(matrix))
    assert outcome.returncode == 1 and "error: " in outcome.stderr, outcome
