"""Prints what a call costs, for each library of GRANUM_TEST_ARRAYS. It needs a release build of `probes`."""

import os
import statistics
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
import probes
from conftest import Library


def microseconds(call: Callable[[], object]) -> str:
    call()
    return f"{1000 * statistics.median(timeit.repeat(call, number=1000, repeat=21)):6.1f} µs"


for name in os.environ.get("GRANUM_TEST_ARRAYS", "numpy").split(","):
    library = Library(name)
    x, y = (library.array(np.ones((4, 4), np.float32)) for _ in range(2))
    calls = {"dot": partial(probes.dot, x, y), "two results": partial(probes.doubled_and_signs, x)}
    if library.name != "jax":
        calls["axpy"] = partial(probes.axpy, 0.5, x, y)
    print(f"{name:12}", *(f"{label} {microseconds(call)}" for label, call in calls.items()), sep="   ")
