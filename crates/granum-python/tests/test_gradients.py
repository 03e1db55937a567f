"""Functions with a tape, against PyTorch's finite differences and its own derivatives."""

import threading

import heat
import numpy as np
import probes
import pytest

RANDOM = np.random.default_rng(1)
FIELD = RANDOM.random((4, 5))
RATE = 0.1 + 0.1 * RANDOM.random((4, 5))
POINTS = RANDOM.random((3, 2)) - 0.3


@pytest.fixture
def torch(library):
    if library.name != "torch":
        pytest.skip("it needs PyTorch; put `torch` or `torch:cuda` in GRANUM_TEST_ARRAYS")
    return library.module


def evolved(u, rate, steps):
    for _ in range(steps):
        change = 0 * u
        change[1:-1, 1:-1] = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]
        u = u + rate * change
    return u


def variables(library, *values):
    return [library.array(value).requires_grad_() for value in values]


def test_other_libraries_get_the_values_too(mutable):
    result = heat.evolve(mutable.array(FIELD), mutable.array(RATE), 3)
    np.testing.assert_allclose(mutable.to_numpy(result), evolved(FIELD, RATE, 3), rtol=1e-14)
    with pytest.raises(TypeError, match='"rate" holds float32'):
        heat.evolve(mutable.array(FIELD), mutable.array(RATE.astype(np.float32)), 3)


@pytest.mark.parametrize("steps", [0, 3])
def test_gradcheck(library, torch, steps):
    inputs = variables(library, FIELD, RATE)
    assert torch.autograd.gradcheck(lambda u, rate: heat.evolve(u, rate, steps), inputs, check_forward_ad=True)


def test_gradcheck_of_several_results_and_integers(library, torch):
    points, weight = variables(library, POINTS, 1.5)
    inputs = points, library.array([2, 0, 2, 2]), weight
    # The order of the additions to one element is open.
    assert torch.autograd.gradcheck(probes.picked, inputs, check_forward_ad=True, nondet_tol=1e-12)
    assert [result.requires_grad for result in probes.picked(*inputs)] == [True, True, False]


def test_a_checkpointed_loop_on_strides_and_broadcasts_between_other_operations(library, torch):
    u, rate = variables(library, FIELD, 0.2)
    found, expected = (
        torch.autograd.grad(evolve(u.sin().T, rate.expand(5, 4), 40).sum(), (u, rate))
        for evolve in (heat.evolve, evolved)
    )
    torch.testing.assert_close(found, expected, rtol=1e-11, atol=1e-13)


def test_one_tensor_for_two_arguments_and_a_backward_pass_on_another_thread(library, torch):
    (rate,) = variables(library, RATE)
    thread = threading.Thread(target=heat.evolve(rate, rate, 2).square().sum().backward)
    thread.start()
    thread.join()
    torch.testing.assert_close((rate.grad,), torch.autograd.grad(evolved(rate, rate, 2).square().sum(), rate))


def test_what_would_be_wrong_is_refused(library, torch):
    u, rate = variables(library, FIELD, RATE)
    (gradient,) = torch.autograd.grad(heat.evolve(u, rate, 2).sum(), rate, create_graph=True)
    with pytest.raises(NotImplementedError, match="no second derivative"):
        (gradient.sum() + rate.sum()).backward()
    with pytest.raises(ValueError, match='the tape has not seen "squares"'):
        probes.squared_on_the_queue(u[0]).sum().backward()
    with pytest.raises(TypeError, match="array 1 of the call is of the type ndarray"):
        heat.evolve(u, RATE, 1)

    changed = 2 * u
    result = heat.evolve(changed, rate, 1)
    changed += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()
