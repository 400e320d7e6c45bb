"""Every rank runs every test, on the same random whole array, and takes its own shard of it."""

import importlib
import os

import numpy as np
import pytest
from mpi4py import MPI

DEVICE = os.environ.get("DISTSCAN_DEVICE", "cpu")


class Kind:
    """One framework's arrays, to and from NumPy's."""

    def __init__(self, name):
        self.name, self.on_gpu = name, DEVICE == "cuda"
        required = self.on_gpu and "DISTSCAN_REQUIRE_GPU" in os.environ
        self.module = (importlib.import_module if required else pytest.importorskip)(name)

    def make(self, array):
        array = np.array(array)
        if self.name == "torch":
            return self.module.from_numpy(array).to(DEVICE)
        return self.module.asarray(array)

    def read(self, array):
        model = self.make([])
        assert type(array) is type(model)
        assert array.__dlpack_device__() == model.__dlpack_device__()
        if self.name == "torch":
            return array.cpu().numpy()
        return array.get() if self.name == "cupy" else array


@pytest.fixture(params=["cupy", "torch"] if DEVICE == "cuda" else ["numpy", "torch"])
def kind(request):
    return Kind(request.param)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def part():
    """This rank's part of a length: uneven, and empty on rank 1 of more than two."""
    rank, size = MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size
    shares = np.cumsum([0] + [0 if r == 1 and size > 2 else r + 2 for r in range(size)])
    return lambda length: slice(*(int(length * s // shares[-1]) for s in shares[rank : rank + 2]))
