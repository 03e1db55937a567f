"""Writes each kind of Matrix Market file with its general twin, and the Gram matrix of `a.mtx`."""

import sys
from pathlib import Path

import numpy as np
from scipy import io, sparse

folder = Path(sys.argv[1])
a = sparse.csr_array(io.mmread(folder / "a.mtx"))
io.mmwrite(folder / "gram.mtx", a.conj().T @ a, symmetry="general")

generator = np.random.default_rng(1)
whole = generator.integers(-9, 10, (7, 7)) * (generator.random((7, 7)) < 0.4)
real = whole * generator.random((7, 7))
both = real + 1j * whole.T
kinds = [
    ("integer", "general", whole[:5]),
    ("integer", "symmetric", whole + whole.T),
    ("real", "general", real[:, :4]),
    ("real", "skew-symmetric", real - real.T),
    ("complex", "symmetric", both + both.T),
    ("complex", "skew-symmetric", both - both.T),
    ("complex", "hermitian", both + both.conj().T),
    ("pattern", "general", 1.0 * (whole != 0)),
    ("pattern", "symmetric", 1.0 * (whole + whole.T != 0)),
]
names = []
for field, symmetry, dense in kinds:
    for matrix in [sparse.coo_array(dense)] + ([] if field == "pattern" else [dense]):
        name = f"{field} {symmetry} {type(matrix).__name__}"
        io.mmwrite(folder / f"{name}.mtx", matrix, comment="two\nlines", field=field, symmetry=symmetry)
        io.mmwrite(folder / f"{name} in full.mtx", sparse.coo_array(dense + 0j), symmetry="general")
        names.append(name)
(folder / "names.txt").write_text("\n".join(names))
