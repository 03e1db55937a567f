"""Mistakes are exceptions that name both sides, and leave the module working."""

import numpy as np
import probes
import pytest

X = np.ones((4, 6), np.float32)


def assert_raises(kind, parts, function, *arguments):
    with pytest.raises(kind) as raised:
        function(*arguments)
    assert all(part in str(raised.value) for part in parts), raised.value


def test_a_wrong_type_or_rank(library):
    x = library.array(X)
    assert_raises(TypeError, ['"y" holds int32', "must hold float32"], probes.dot, x, library.array(X.astype(np.int32)))
    assert_raises(TypeError, ['"x" has rank 1', "must have rank 2"], probes.dot, x[0], x)
    assert_raises(TypeError, ["[4, 6]", "must end with [3]"], probes.rotated, x)
    assert_raises(TypeError, ['"y"', "`list`", "must be an array"], probes.dot, x, [[1.0]])


def test_an_array_of_a_list_is_named_by_its_position():
    assert_raises(TypeError, ['"targets[1]" holds float32'], probes.fill_all, [np.zeros(2, np.int32), X[0].copy()])


def test_arrays_on_two_devices(library):
    if library.device == "cpu":
        pytest.skip("it needs a GPU")
    assert_raises(ValueError, ['"y" is on cuda:0', '"x" on cpu'], probes.dot, X, library.array(X))


def test_a_device_that_granum_cannot_reach():
    class OnMetal:
        def __dlpack_device__(self):
            return (8, 0)

    assert_raises(ValueError, ['"y"', "device type 8", "CPU, CUDA or ROCm"], probes.dot, X, OnMetal())


def test_overlap_is_refused_just_where_an_element_is_shared(mutable):
    a = mutable.array(X)
    assert_raises(ValueError, ['"y" overlaps "x"', "copy"], probes.axpy, 1, a, a)
    assert_raises(ValueError, ['"y" overlaps "x"'], probes.axpy, 1, a[:, 1:], a[:, :-1])
    mutable.assert_holds(a, X)
    probes.axpy(1, a[:, ::2], a[:, 1::2])
    mutable.assert_holds(a, X * np.array([1, 2] * 3, np.float32))


def test_what_numpy_cannot_lend_for_writing():
    frozen = X.copy()
    frozen.flags.writeable = False
    assert_raises(ValueError, ['"y" is read-only'], probes.axpy, 1, X, frozen)
    folded = np.lib.stride_tricks.as_strided(X.copy(), X.shape, (4, 4))
    assert_raises(ValueError, ["[1, 1]", "two indices may give one element"], probes.axpy, 1, X, folded)
    misaligned = np.frombuffer(bytearray(97), np.float32, offset=1).reshape(X.shape)
    assert_raises(ValueError, ['"y"', "multiple of 4"], probes.axpy, 1, X, misaligned)
    assert_raises(BufferError, ['"y"', "byte order"], probes.axpy, 1, X, X.astype(">f4"))
    assert_raises(ValueError, ["whole elements", "all its axes"], probes.rotated, X[:3].T)


def test_a_mask_is_not_passed_over():
    assert_raises(TypeError, ['"y" has a mask', "filled"], probes.dot, X, np.ma.masked_equal(X, 1))


def test_jax_neither_changes_an_array_nor_cuts_a_result(library):
    if library.name != "jax":
        pytest.skip("it is about JAX")
    x = library.array(X)
    assert_raises(TypeError, ['"y" is an array of JAX', "new array"], probes.axpy, 1, x, library.array(X))
    assert_raises(TypeError, ["`u64`", "would hold uint32", "jax_enable_x64"], probes.count_both, [x[0] > 0] * 2)
    assert_raises(Exception, ["pure_callback"], library.module.jit(probes.dot), x, x)


def test_pytorch_gets_no_wrong_value_or_gradient(library):
    if library.name != "torch":
        pytest.skip("it is about PyTorch")
    x = library.array(X)
    weights = library.array(X).requires_grad_()
    assert_raises(ValueError, ['"y"', "resolve_neg"], probes.dot, x, (1j * x).conj().imag)
    assert_raises(ValueError, ['"y"', "detach"], probes.dot, x, weights)
    loss = (weights * x).sum()
    with library.module.no_grad():
        probes.axpy(1, weights, x)
    assert_raises(RuntimeError, ["modified by an inplace operation"], loss.backward)
    with library.module.inference_mode():
        probes.axpy(1, x, x.clone())


def test_a_fault_is_raised_by_its_own_call(mutable):
    counts = mutable.array(np.zeros(3, np.int32))
    bad = mutable.array(np.array([3], np.int32))
    assert_raises(RuntimeError, ['"tally"', "lib.rs:", 'index 3 is out of bounds for "counts"'], probes.tally, counts, bad)
    with pytest.raises(BaseException, match="the body gives up"):
        probes.tally(counts, bad, then_panic=True)
    probes.tally(counts, mutable.array(np.array([2, 0, 2], np.int32)))
    mutable.assert_holds(counts, np.array([1, 0, 2], np.int32))
