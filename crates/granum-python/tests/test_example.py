"""The example package, which must be installed, against NumPy."""

import re
from pathlib import Path

import heat
import numpy as np
import pytest

ROOT = Path(__file__).parent / "../../.."
FIELD = np.random.default_rng(1).random((7, 9))


def laplacian(u):
    result = np.zeros_like(u)
    result[1:-1, 1:-1] = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]
    return result


def diffused(u, rate, steps):
    for _ in range(steps):
        u = u + rate * laplacian(u)
    return u


@pytest.mark.parametrize("rows", [0, 1, 7])
def test_laplacian(rows):
    np.testing.assert_array_equal(heat.laplacian(FIELD[:rows]), laplacian(FIELD[:rows]))


def test_diffuse(mutable):
    u = mutable.array(FIELD)
    assert heat.diffuse(u, 0.2, steps=3) == pytest.approx(diffused(FIELD, 0.2, 3).sum())
    mutable.assert_holds(u, diffused(FIELD, 0.2, 3))
    with pytest.raises(ValueError, match="0.3 is unstable"):
        heat.diffuse(u, 0.3)


def test_a_plate_stays_on_its_device(mutable):
    plate = heat.Plate(mutable.array(FIELD))
    plate.advance(0.1)
    plate.advance(0.1, 2)
    out = np.zeros(FIELD.shape, order="F")
    plate.copy_to(out)
    np.testing.assert_array_equal(out, diffused(FIELD, 0.1, 3))


def test_the_manual_shows_the_example():
    blocks = re.findall(r"```(\w+).*?\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert {"rust", "python"} <= {language for language, _ in blocks}
    for language, code in blocks:
        if language == "rust":
            assert code in (ROOT / "examples/python/src/lib.rs").read_text()
        elif language == "python":
            exec(code, {})  # noqa: S102 (it is our own manual)
