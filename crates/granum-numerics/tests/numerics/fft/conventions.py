"""Compares the transforms that numpy.rs has written with those of NumPy and SciPy."""

import sys
from pathlib import Path

import numpy as np
import scipy.fft

for folder in Path(sys.argv[1]).iterdir():
    complex_input = np.load(folder / "complex.npy")
    real_input = np.load(folder / "real.npy")
    results = list(folder.glob("*-*.npy"))
    assert len(results) == 36
    for path in results:
        function, norm, digits = path.stem.split("-")
        axes = [int(digit) for digit in digits]
        lengths = [real_input.shape[axis] for axis in axes]
        # Both libraries cut a spectrum that is too long for the lengths.
        given = real_input if function == "rfftn" else complex_input
        for library in (np.fft, scipy.fft):
            expected = getattr(library, function)(given, s=lengths, axes=axes, norm=norm)
            np.testing.assert_allclose(np.load(path), expected, rtol=0, atol=1e-13, err_msg=str(path), strict=True)
