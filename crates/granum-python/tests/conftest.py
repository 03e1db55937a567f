"""Each test runs on the arrays of every library that GRANUM_TEST_ARRAYS names. CONTRIBUTING.md has the commands."""

import importlib
import os

import numpy as np
import pytest


class Library:
    """`name` is `numpy`, `cupy`, `torch` or `jax`, and the last two may end with `:cuda`."""

    def __init__(self, name):
        self.name, _, device = name.partition(":")
        self.device = "cuda" if self.name == "cupy" else device or "cpu"
        self.module = importlib.import_module(self.name)

    def array(self, values):
        values = np.array(values, order="C")
        if self.name == "torch":
            return self.module.tensor(values, device=self.device)
        if self.name == "jax":
            return self.module.device_put(values, self.module.devices(self.device)[0])
        return self.module.array(values)

    def to_numpy(self, array):
        if self.name == "torch":
            return array.cpu().numpy()
        return array.get() if self.name == "cupy" else np.asarray(array)

    def address(self, array):
        if self.name == "torch":
            return array.data_ptr()
        if self.name == "jax":
            return array.unsafe_buffer_pointer()
        return array.data.ptr if self.name == "cupy" else array.ctypes.data

    def assert_holds(self, array, expected):
        np.testing.assert_array_equal(self.to_numpy(array), expected, strict=True)


@pytest.fixture(params=os.environ.get("GRANUM_TEST_ARRAYS", "numpy").split(","))
def library(request):
    return Library(request.param)


@pytest.fixture
def mutable(library):
    if library.name == "jax":
        pytest.skip("the arrays of JAX never change")
    return library


@pytest.fixture
def in_place():
    if os.environ.get("GRANUM_DEVICE"):
        pytest.skip("GRANUM_DEVICE may have the arrays copied")
