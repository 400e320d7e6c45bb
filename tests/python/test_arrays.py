"""Arrays as they come: strided, shared, foreign, or still being computed."""

import array
import threading
import time
import tracemalloc

import distscan
import numpy as np
import pytest
from mpi4py import MPI
from numpy.testing import assert_array_equal

ALONE = MPI.COMM_SELF


def test_views_that_are_not_contiguous(kind, random):
    values = random.integers(0, 99, (30, 40))
    x = kind.make(values)
    for view in lambda a: a.T, lambda a: a[::2, 1::3], lambda a: a[3:], lambda a: a[:, 5]:
        for axis in None, 0:
            result = distscan.cumsum(view(x), axis, keys=view(x) * 0, comm=ALONE)
            assert_array_equal(kind.read(result), view(values).cumsum(axis))
    assert_array_equal(kind.read(x), values)


def test_views_along_each_axis_with_coefficients_that_are_views(kind, random):
    values, factors = random.integers(-9, 9, (2, 70, 66, 80))
    x, coeff = kind.make(values), kind.make(factors)
    for view in (
        lambda a: a[..., ::2],
        lambda a: a[1:, :, 3:],
        lambda a: a.swapaxes(1, 2),
        lambda a: a.swapaxes(0, 2),
        lambda a: a[5].T,
    ):
        for axis in range(view(values).ndim):
            result = distscan.scan(view(x), "linear", axis, coeff=view(coeff), comm=ALONE)
            expected = view(values).copy()
            rows, row_factors = np.moveaxis(expected, axis, 0), np.moveaxis(view(factors), axis, 0)
            for row in range(1, len(rows)):
                rows[row] += row_factors[row] * rows[row - 1]
            assert_array_equal(kind.read(result), expected)


def test_out_may_be_the_memory_of_a_view(kind, random):
    values = random.integers(0, 99, (300, 300))
    x = kind.make(values)
    distscan.cumsum(x.T, 1, out=x, comm=ALONE)
    assert_array_equal(kind.read(x), values.T.cumsum(1))


def test_out_may_be_anything_of_the_shape(kind):
    values = np.arange(20)
    for source, target in [
        (slice(10), slice(10)),
        (slice(10), slice(10, 20)),
        (slice(10), slice(3, 13)),
        (slice(10), slice(0, 20, 2)),
    ]:
        x, expected = kind.make(values), values.copy()
        expected[target] = values[source].cumsum()
        out = x[target]
        assert distscan.cumsum(x[source], out=out, comm=ALONE) is out
        assert_array_equal(kind.read(x), expected)
    keys = kind.make([4, 4, 5])
    distscan.cumsum(kind.make([1, 1, 1]), keys=keys, out=keys, comm=ALONE)
    assert_array_equal(kind.read(keys), [1, 2, 1])


def test_numpy_arrays_that_lie_oddly():
    values = np.arange(9.0)
    unaligned = np.frombuffer(b"." + values.tobytes(), offset=1)
    for x in values.astype(">f8"), values[::-1], unaligned, np.broadcast_to(2.0, 9):
        assert_array_equal(distscan.cumsum(x, comm=ALONE), x.cumsum())
    out = np.zeros(9, ">f8")
    assert_array_equal(distscan.cumsum(values, out=out, comm=ALONE), values.cumsum())


def test_nothing_is_copied():
    x = np.ones(10**6, "int32")
    out = np.empty(10**6, "int64")
    for given in x, memoryview(x):
        tracemalloc.start()
        distscan.cumsum(given, out=out, comm=ALONE)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert out[-1] == 10**6
        assert peak < x.nbytes / 4


class Foreign:
    """An array of some other library, which speaks only DLPack."""

    def __init__(self, held):
        self.held = held

    def __dlpack__(self, **keywords):
        return self.held.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.held.__dlpack_device__()

    def __array_namespace__(self):
        return self

    def from_dlpack(self, other):
        return Foreign(other)


def test_other_libraries(kind):
    result = distscan.cumsum(Foreign(kind.make([1, 2, 3])), comm=ALONE)
    assert isinstance(result, Foreign)
    assert result.held.tolist() == [1, 3, 6]
    assert distscan.cumsum(array.array("h", [1, 2]), comm=ALONE).tolist() == [1, 3]


def test_host_and_device_shards_together(kind):
    rank = MPI.COMM_WORLD.rank
    for on_host in range(2):
        x = np.ones(5) if rank % 2 == on_host else kind.make(np.ones(5))
        assert distscan.cumsum(x).tolist() == [5 * rank + i + 1 for i in range(5)]


def test_work_follows_the_current_stream(kind):
    if not kind.on_gpu:
        pytest.skip("needs a GPU")
    cuda = kind.module.cuda
    busy = cuda.stream(cuda.Stream()) if kind.name == "torch" else cuda.Stream(non_blocking=True)
    with busy:
        x = kind.make(np.zeros(2**24, "int32"))
        y = x + 0
        for lap in range(1, 4):  # the later ones find their plan, and so wait for nothing
            for _ in range(100):
                x += 1
            distscan.scan(x, "max", out=y, comm=ALONE)
            assert int(y.min()) == int(y.max()) == 100 * lap


def test_a_stream_that_its_owner_destroys(kind):
    if not kind.on_gpu:
        pytest.skip("needs a GPU")
    runtime, cuda = pytest.importorskip("cupy").cuda.runtime, kind.module.cuda
    x, handle = kind.make([1, 1]), runtime.streamCreate()
    stream = cuda.ExternalStream(handle)
    with cuda.stream(stream) if kind.name == "torch" else stream:
        distscan.cumsum(x, out=x, comm=ALONE)
    runtime.streamDestroy(handle)
    for init in range(20):  # which would drop a plan that was kept for it
        assert distscan.cumsum(x, init=init, comm=ALONE).tolist() == [init + 1, init + 3]


def test_more_calls_than_plans_are_kept(kind):
    x = kind.make(np.ones(5000, int))
    results = [distscan.cumsum(x[: n % 20 + 1], init=n % 3, comm=ALONE) for n in range(70)]
    assert [int(y[-1]) for y in results] == [n % 20 + 1 + n % 3 for n in range(70)]


def test_other_threads_run_meanwhile():
    x, ticks, done = np.random.default_rng(0).random(2**22), [], threading.Event()

    def tick():
        while not done.wait(0.001):
            ticks.append(time.monotonic())

    def ticks_in_the_middle():
        began = time.monotonic()
        distscan.scan(x, "logsumexp", out=x, comm=ALONE)
        quarter = (time.monotonic() - began) / 4
        return any(began + quarter < moment < began + 3 * quarter for moment in ticks)

    thread = threading.Thread(target=tick)
    thread.start()
    ran = any(ticks_in_the_middle() for _ in range(5))  # a busy machine may starve it once
    done.set()
    thread.join()
    assert ran
