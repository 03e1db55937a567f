"""Arrays that go in and come out."""

import contextlib
import gc
import resource
import sys

import numpy as np
import probes
import pytest

VALUES = np.arange(-20, 28, dtype=np.float32).reshape(6, 8)
PARTS = {
    "whole": lambda a: a,
    "transposed": lambda a: a.T,
    "stepped": lambda a: a[1::2, 2::3],
    "row": lambda a: a[2:3],
    "column": lambda a: a[:, 5:6],
    "empty": lambda a: a[:0],
    "reversed": lambda a: a[::-1, ::-2],
}


@pytest.mark.parametrize("name", PARTS)
def test_any_part_is_written_in_place_and_nothing_beside_it(mutable, name):
    if (mutable.name, name) == ("torch", "reversed"):
        pytest.skip("PyTorch has no reversed views")
    part = PARTS[name]
    y = mutable.array(VALUES)
    probes.axpy(2, part(mutable.array(VALUES + 1)), part(y))
    expected = VALUES.copy()
    part(expected)[...] += 2 * part(VALUES + 1)
    mutable.assert_holds(y, expected)


def test_nothing_is_copied_on_the_way_in_or_out(library, in_place):
    x = library.array(VALUES)
    device = "cpu" if library.device == "cpu" else "cuda:0"
    assert probes.whereabouts(x) == (device, library.address(x))
    doubled, address, _ = probes.doubled_and_signs(x)
    # JAX keeps only row-major memory as it is.
    assert library.name == "jax" or library.address(doubled) == address


def test_results_are_of_the_callers_library_and_outlive_the_arguments(library):
    x = library.array(VALUES)
    doubled, _, signs = probes.doubled_and_signs(x)
    assert type(doubled) is type(x)
    assert doubled.__dlpack_device__() == x.__dlpack_device__()
    del x
    gc.collect()
    probes.doubled_and_signs(library.array(VALUES + 100))
    library.assert_holds(doubled, 2 * VALUES)
    library.assert_holds(signs, VALUES < 0)
    assert probes.dot(doubled, doubled) == 4 * (VALUES**2).sum()


@pytest.mark.parametrize("n", [0, 5])
def test_a_call_without_arrays_gives_one_of_numpy(n):
    count = probes.count(n)
    count += 1
    np.testing.assert_array_equal(count, np.arange(1, n + 1), strict=True)


def test_an_element_takes_the_last_axis(library):
    points = VALUES.reshape(16, 3)
    library.assert_holds(probes.rotated(library.array(points)[::2]), np.roll(points[::2], -1, axis=1))


def test_lists_options_and_rank_zero(mutable):
    table = mutable.array(np.zeros((3, 3), np.int32))
    probes.fill_all([table[:, 0], table[:, 2]], mutable.array(np.int32(7)))
    probes.fill_all([table[1]])
    mutable.assert_holds(table, np.array([[7, 0, 7], [-1, -1, -1], [7, 0, 7]], np.int32))


def test_any_byte_but_zero_is_true():
    odd = np.array([0, 1, 2, 255], np.uint8).view(bool)
    assert probes.count_both([odd, np.ones(4, bool)]) == (3, 4)


def test_a_function_can_ask_for_the_type(library):
    x = library.array(VALUES)
    others = [library.array(VALUES.astype(np.int32)), x[0], "text"]
    assert probes.takes_single_floats(x) and not any(map(probes.takes_single_floats, others))


def test_a_result_keeps_its_layout_on_any_device():
    doubled, _, signs = probes.doubled_and_signs(VALUES)
    assert doubled.flags.f_contiguous and signs.flags.c_contiguous


def test_broadcast_and_read_only_arrays_can_be_read():
    x = np.broadcast_to(VALUES[0], VALUES.shape)
    assert probes.dot(x, x) == (x**2).sum()


def test_a_producer_from_before_the_versioned_protocol_is_taken():
    class Old:
        array = VALUES.copy()

        def __dlpack_device__(self):
            return self.array.__dlpack_device__()

        def __dlpack__(self, stream=None):
            return self.array.__dlpack__(stream=stream)

    probes.axpy(1, VALUES, Old())
    np.testing.assert_array_equal(Old.array, 2 * VALUES)


def test_arguments_are_released_after_a_call_and_after_its_failure():
    x = VALUES.copy()
    references = sys.getrefcount(x)
    probes.dot(x, x)
    with pytest.raises(ValueError):
        probes.axpy(1, x, x)
    assert sys.getrefcount(x) == references
    probes.axpy(1, VALUES, x)


def test_results_are_freed(in_place):
    x = np.ones((1024, 1024), np.float32)
    probes.doubled_and_signs(x)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for _ in range(100):
        probes.doubled_and_signs(x)
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 100_000  # KiB, of the 500,000 that they took


@pytest.mark.parametrize("is_default", [True, False])
def test_kernels_keep_their_place_between_long_ones_of_the_library(mutable, is_default):
    if mutable.device == "cpu":
        pytest.skip("on the CPU the library queues nothing")
    xp = mutable.module
    identity = mutable.array(np.eye(4096, dtype=np.float32))
    other = xp.cuda.stream(xp.cuda.Stream()) if mutable.name == "torch" else xp.cuda.Stream(non_blocking=True)
    with contextlib.nullcontext() if is_default else other:
        y = identity * 3
        for _ in range(20):
            y = y @ identity
        # The library takes the memory of the first argument back at once, and uses it for the next product.
        probes.axpy(0.5, identity * 2, y)
        y = y @ identity
        doubled = probes.doubled_and_signs(y)[0]
        for _ in range(20):
            y = y @ identity
        total = y + doubled
        # Its memory must not be used again while the sum is still queued.
        del doubled
        probes.doubled_and_signs(identity)
        mutable.assert_holds(total, 12 * np.eye(4096, dtype=np.float32))


def test_a_result_is_made_and_used_between_long_kernels_of_the_library(library):
    if library.device == "cpu":
        pytest.skip("on the CPU the library queues nothing")
    identity = library.array(np.eye(4096, dtype=np.float32))
    y = identity
    for _ in range(3):
        for _ in range(20):
            y = y @ identity
        y = probes.doubled_and_signs(y)[0]
    library.assert_holds(y @ identity, 8 * np.eye(4096, dtype=np.float32))
