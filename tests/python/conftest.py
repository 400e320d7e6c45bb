"""Every rank runs every test, on the same random whole array, and takes its own shard of it."""

import importlib
import os

import numpy as np
import pytest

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


class Job:
    """The ranks of mpirun, or of torchrun."""

    device = DEVICE

    def __init__(self):
        if "TORCHELASTIC_RUN_ID" in os.environ:
            importlib.import_module("torch._dynamo")  # later, it would keep the group alive
            self.dist = importlib.import_module("torch.distributed")
            self.dist.init_process_group("gloo")
            self.comm = self.dist.group.WORLD
            self.rank, self.size = self.comm.rank(), self.comm.size()
        else:
            self.dist, self.comm = None, importlib.import_module("mpi4py.MPI").COMM_WORLD
            self.rank, self.size = self.comm.rank, self.comm.size

    def part(self, length, rank=None):
        """Uneven, and empty on rank 1 of more than two."""
        rank, size = self.rank if rank is None else rank, self.size
        shares = np.cumsum([0] + [0 if r == 1 and size > 2 else r + 2 for r in range(size)])
        return slice(*(int(length * s // shares[-1]) for s in shares[rank : rank + 2]))

    def shard(self, tensor, axis, length, rank=None, extra=0):
        own = self.part(length, rank)
        return tensor.narrow(axis, own.start, own.stop - own.start + extra)

    def sum(self, tensor):
        if not self.dist:
            return self.comm.allreduce(tensor)
        every = [None] * self.size
        self.dist.all_gather_object(every, tensor)
        return sum(every)


@pytest.fixture(scope="session")
def job():
    yield (made := Job())
    if made.dist:
        made.dist.destroy_process_group()
        del made.comm


@pytest.fixture
def part(job):
    """This rank's part of a length."""
    return job.part


@pytest.fixture
def alone(job):
    if job.size > 1:
        pytest.skip("only for one rank")
