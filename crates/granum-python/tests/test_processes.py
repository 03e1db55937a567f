"""Signals, threads and other processes."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import probes
import pytest


@pytest.mark.parametrize("in_graph", [False, True])
def test_ctrl_c_stops_a_call_that_other_threads_run_beside(mutable, in_graph):
    counter = mutable.array(np.zeros(1, np.int64))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer's thread needs the GIL to send the signal.
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        probes.count_forever(counter, in_graph)
    signal.signal(signal.SIGINT, previous)
    assert list(probes.count(2)) == [0, 1]


def test_a_handler_may_call_kernels_and_raise_its_own_exception():
    def handler(_number, _frame):
        raise TimeoutError(probes.count(4).sum())

    previous = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    with pytest.raises(TimeoutError, match="6"):
        probes.count_forever(np.zeros(1, np.int64), False)
    signal.signal(signal.SIGALRM, previous)


def norm_squared(value):
    x = np.full((300, 300), value, np.float32)
    return probes.dot(x, x)


def test_threads_call_side_by_side():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(norm_squared, range(8))) == [90_000 * value**2 for value in range(8)]


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*fork")
def test_workers_run_kernels_and_send_back_their_faults(method):
    if method == "fork" and not probes.whereabouts(np.ones((1, 1), np.float32))[0].startswith(("cpu", "serial", "check")):
        pytest.skip("a forked child cannot use its parent's GPU")
    assert norm_squared(1) == 90_000
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(norm_squared, [2, 3]).get(60) == [360_000, 810_000]
        with pytest.raises(RuntimeError, match="out of bounds"):
            pool.apply_async(probes.tally, (np.zeros(1, np.int32), np.ones(1, np.int32))).get(60)
