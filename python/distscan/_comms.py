"""What `comm` can be: this process alone, a communicator of mpi4py, or a group of PyTorch's."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import functools
import pickle
import sys
import threading
import weakref
from ctypes import c_void_p
from typing import Any

from . import _library
from ._kept import Kept
from ._launch import is_under_mpi, mpi, processes_in_job, warn_of_scanning_alone
from ._library import c

BAD_COMM = (
    "comm must be an intracommunicator of mpi4py, a group of torch.distributed that holds this "
    "process, or distscan.LOCAL"
)


class Ranks(Kept):
    """One rank alone. The others give the library a transport."""

    rank, size = 0, 1

    def allgather(self, value: Any) -> list[Any]:
        return [value]

    def create_context(self, config: _library.Config, context: c_void_p) -> None:
        c.distscan_context_create_local(config, context)

    def __repr__(self) -> str:
        return "distscan.LOCAL"

    def __reduce__(self) -> str:  # so that a model which holds it can be copied and saved
        return "LOCAL"


LOCAL = Ranks()


def bytes_at(address: int | None, size: int) -> Any:
    return (ctypes.c_char * size).from_address(address) if address else bytearray(size)


class Linked(Ranks):
    """Has a channel of its own, so that no message meets one of the program's."""

    def __init__(self, rank: int, size: int) -> None:
        super().__init__()
        self.rank, self.size = rank, size
        self.transport = _library.Transport(
            rank=rank,
            ranks=size,
            allgather=_library.Allgather(self.guarded(self.on_allgather)),
            send_receive=_library.SendReceive(self.guarded(self.on_send_receive)),
        )

    def gather_bytes(self, mine: Any, every: Any) -> None:
        raise NotImplementedError

    def shift_bytes(self, to: int, sent: Any, source: int, received: Any) -> None:
        """A rank of -1 is none."""
        raise NotImplementedError

    def on_allgather(self, mine: int, every: int, size: int) -> None:
        self.gather_bytes(bytes_at(mine, size), bytes_at(every, size * self.size))

    def on_send_receive(self, to: int, sent: int, source: int, received: int, size: int) -> None:
        self.shift_bytes(to, bytes_at(sent, size), source, bytes_at(received, size))

    def guarded(self, callback: Any) -> Any:
        """No exception can cross the library, so it is kept until the call returns."""

        def call(_state: object, *arguments: int) -> int:
            try:
                callback(*arguments)
            except BaseException as error:
                self.failure = error
                return 1
            return 0

        return call

    def create_context(self, config: _library.Config, context: c_void_p) -> None:
        c.distscan_context_create_with_transport(self.transport, config, context)


class MpiRanks(Linked):
    def __init__(self, comm: Any) -> None:
        super().__init__(comm.Get_rank(), comm.Get_size())
        self.comm = mpi().Intracomm(comm).Dup()

    def allgather(self, value: Any) -> list[Any]:
        return list(self.comm.allgather(value))

    def gather_bytes(self, mine: Any, every: Any) -> None:
        self.comm.Allgather([mine, mpi().BYTE], [every, mpi().BYTE])

    def shift_bytes(self, to: int, sent: Any, source: int, received: Any) -> None:
        to, source = (mpi().PROC_NULL if rank < 0 else rank for rank in (to, source))
        self.comm.Sendrecv([sent, mpi().BYTE], to, 0, [received, mpi().BYTE], source, 0)

    def close(self) -> None:
        super().close()
        self.comm.Free()


class GroupRanks(Linked):
    """Talks over gloo, also for a group of NCCL, whose messages would wait for the GPU."""

    USUAL_BYTES = 256  # an object that fits takes one message

    def __init__(self, group: Any) -> None:
        super().__init__(group.rank(), group.size())
        self.torch = sys.modules["torch"]
        dist = self.torch.distributed
        store = dist.PrefixStore("distscan", dist.distributed_c10d._get_process_group_store(group))
        self.gloo: Any = dist.ProcessGroupGloo(store, self.rank, self.size, dist.default_pg_timeout)
        atexit.register(self.hang_up)

    def hang_up(self) -> None:
        """Joins gloo's threads. One that frees a tensor while Python ends aborts the process."""
        self.gloo = None

    def close(self) -> None:
        super().close()
        self.hang_up()
        atexit.unregister(self.hang_up)

    def tensor_of(self, buffer: Any) -> Any:
        return self.torch.frombuffer(buffer, dtype=self.torch.uint8)

    def gather_bytes(self, mine: Any, every: Any) -> None:
        if len(mine):
            parts = self.tensor_of(every).chunk(self.size)
            self.gloo.allgather([parts], [self.tensor_of(mine)]).wait()

    def shift_bytes(self, to: int, sent: Any, source: int, received: Any) -> None:
        ways = (self.gloo.recv, received, source), (self.gloo.send, sent, to)
        for work in [go([self.tensor_of(data)], rank, 0) for go, data, rank in ways if rank >= 0]:
            work.wait()

    def gather_padded(self, mine: bytes, size: int) -> list[bytearray]:
        every = bytearray(size * self.size)
        self.gather_bytes(bytearray(mine[:size].ljust(size)), every)
        return [every[at : at + size] for at in range(0, len(every), size)]

    def allgather(self, value: Any) -> list[Any]:
        pickled = pickle.dumps(value)
        mine = len(pickled).to_bytes(8, "little") + pickled
        parts = self.gather_padded(mine, self.USUAL_BYTES)
        longest = 8 + max(int.from_bytes(part[:8], "little") for part in parts)
        if longest > self.USUAL_BYTES:
            parts = self.gather_padded(mine, longest)
        return [pickle.loads(part[8:]) for part in parts]


# ---- Each lives as long as its communicator or group ----

CREATING = threading.Lock()
GROUPS: weakref.WeakKeyDictionary[Any, Ranks] = weakref.WeakKeyDictionary()


@functools.cache
def attribute_key() -> int:
    def release(_comm: Any, _key: int, ranks: Ranks) -> None:
        if not mpi().Is_finalized():
            ranks.close()

    return int(mpi().Comm.Create_keyval(delete_fn=release))


def ranks_of_mpi(comm: Any) -> Ranks:
    if mpi().Is_finalized() or not mpi().Is_initialized():
        raise RuntimeError("call distscan between MPI's Init and Finalize")
    is_alone = comm.Get_size() == 1
    with CREATING:
        key = attribute_key()
    # To make one for several ranks waits for them, which no other thread should.
    with CREATING if is_alone else contextlib.nullcontext():
        ranks: Ranks | None = comm.Get_attr(key)
        if ranks is None:
            comm.Set_attr(key, ranks := Ranks() if is_alone else MpiRanks(comm))
    return ranks


def ranks_of_group(group: Any) -> Ranks:
    if group not in GROUPS:
        GROUPS[group] = GroupRanks(group) if group.size() > 1 else Ranks()
        closing: Any = weakref.finalize(group, GROUPS[group].close)
        closing.atexit = False  # the other ranks may have gone
    return GROUPS[group]


def is_group(comm: Any) -> bool:
    return isinstance(comm, getattr(sys.modules.get("torch.distributed"), "ProcessGroup", ()))


def is_mpi(comm: Any) -> bool:
    is_comm = isinstance(comm, getattr(sys.modules.get("mpi4py.MPI"), "Comm", ()))
    return is_comm and bool(comm) and not (mpi().Is_initialized() and comm.Is_inter())


def default_ranks() -> Ranks:
    if is_under_mpi() and (world := ranks_of_mpi(mpi().COMM_WORLD)).size > 1:
        return world
    if (processes := processes_in_job()) > 1:
        warn_of_scanning_alone(processes)
    return LOCAL


def ranks_of(comm: Any) -> Ranks:
    if comm is None:
        return default_ranks()
    if comm is LOCAL:
        return LOCAL
    if is_group(comm):
        return ranks_of_group(comm)
    if is_mpi(comm):
        return ranks_of_mpi(comm)
    raise TypeError(BAD_COMM)


# ---- By name, for a traced graph, which holds no objects ----


def name_of(comm: Any) -> str:
    if comm is None or comm is LOCAL:
        return "local" if comm is LOCAL else "default"
    if is_group(comm):
        return f"group:{comm.group_name}"
    if not isinstance(comm, getattr(sys.modules.get("mpi4py.MPI"), "Intracomm", ())):
        raise TypeError(BAD_COMM)
    # The compiler can read an attribute, which mpi4py has from 4.0 on, but not call a method.
    return f"mpi:{comm.handle}" if hasattr(comm, "handle") else f"fortran:{comm.py2f()}"


def comm_named(name: str) -> Any:
    kind, _, own = name.partition(":")
    if kind == "group":
        return sys.modules["torch.distributed.distributed_c10d"]._resolve_process_group(own)
    if kind in ("mpi", "fortran"):
        return (mpi().Comm.fromhandle if kind == "mpi" else mpi().Comm.f2py)(int(own))
    return {"local": LOCAL, "default": None}[name]
