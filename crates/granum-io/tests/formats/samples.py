"""What the scripts share. Each checks the folders that Granum has filled, and fills one for Granum to read."""

import sys
from pathlib import Path

import numpy as np

ODD_NAME = sys.argv[1]
THEIRS = Path(sys.argv[2])
OURS = [Path(folder) for folder in sys.argv[3:]]
assert OURS

CUBE = np.fromfunction(lambda i, j, k: 100 * i + 10 * j + k, (4, 3, 2))
VECTORS = np.arange(6.0).reshape(2, 3)

REAL_TYPES = ["bool", "float16", "float32", "float64"]
REAL_TYPES += [f"{kind}{bits}" for kind in ["int", "uint"] for bits in [8, 16, 32, 64]]
TYPES = {name: np.array([0, 1, 100]).astype(name) for name in REAL_TYPES}
TYPES |= {name: np.array([2j, 1 + 2j, 100 + 2j], name) for name in ["complex64", "complex128"]}
BIG_TYPES = {f"big {name}": values.astype(values.dtype.newbyteorder(">")) for name, values in TYPES.items()}


def assert_same(actual, expected):
    """Compares the types and the shapes too."""
    np.testing.assert_array_equal(actual, expected, strict=True)
