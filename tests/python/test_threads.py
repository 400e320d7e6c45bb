"""threads=, and the CPU's conversions of 16-bit floats."""

import distscan
import numpy as np
import pytest
from mpi4py import MPI


def test_no_result_depends_on_the_threads(random, part):
    x = random.normal(size=3_000_000).astype("float32")[part(3_000_000)]
    alone = distscan.cumsum(x, threads=1)
    for threads in None, 2, 5:
        assert distscan.cumsum(x, threads=threads).tobytes() == alone.tobytes()
    assert np.array_equal(distscan.compact(x, x > 0, threads=3).values, x[x > 0])


@pytest.mark.parametrize("threads", [0, -1, 1025, 2**70])
def test_an_absurd_count_is_refused(threads):
    with pytest.raises(ValueError, match="it takes 1 to 1024"):
        distscan.cumsum(np.ones(3), threads=threads)


def test_every_float16_sum_of_two_is_rounded_once(random):
    every = np.arange(65536, dtype="uint16").view("float16")
    pairs = np.stack([every, random.permutation(every)], axis=1)
    with np.errstate(all="ignore"):
        wanted = np.cumsum(pairs, 1, "float64").astype("float16")
    np.testing.assert_array_equal(distscan.cumsum(pairs, 1, comm=MPI.COMM_SELF), wanted)
