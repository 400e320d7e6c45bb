"""The collective part of a call, and the contexts and plans that each communicator keeps."""

from __future__ import annotations

import functools
import importlib
import os
import threading
from collections import OrderedDict
from collections.abc import Callable
from ctypes import c_void_p
from typing import Any

from . import _library
from ._kinds import HOST
from ._library import c
from ._request import Request

MOST_PLANS = 8
NO_RESULT = _library.Result()


@functools.cache
def mpi() -> Any:
    """Starts MPI, unless the program has."""
    isolated = "OMPI_MCA_ess_singleton_isolated"
    was_set = isolated in os.environ
    os.environ.setdefault(isolated, "1")  # with no launcher, Open MPI 4 would look for ssh
    try:
        module = importlib.import_module("mpi4py.MPI")
    finally:
        if not was_set:
            del os.environ[isolated]
    ours, theirs = _library.mpi_version(), module.Get_library_version().rstrip("\0")
    if ours != theirs:
        raise ImportError(
            f"distscan was built with {ours[:30]!r}, but mpi4py uses {theirs[:30]!r}; "
            "install both with the same MPI"
        )
    return module


class Kept:
    """Lives as long as its communicator."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.contexts: dict[tuple[int, ...], c_void_p] = {}  # by every rank's device
        self.plans: OrderedDict[object, tuple[c_void_p, object]] = OrderedDict()

    def context(self, comm: Any, devices: tuple[int, ...], request: Request) -> c_void_p:
        if devices not in self.contexts:
            backend = _library.BACKEND_CPU if request.device == HOST else _library.BACKEND_CUDA
            config = _library.Config(backend=backend, binding=_library.BIND_CURRENT)
            context = c_void_p()
            with request.kind.on(request.device):
                c.distscan_context_create(mpi()._handleof(comm), config, context)
            self.contexts[devices] = context
        return self.contexts[devices]

    def enqueue(self, context: c_void_p, request: Request) -> None:
        """Planning waits for the stream, so plans are kept: frameworks reuse their addresses."""
        buffers = request.buffers()
        key = request.device, buffers, *request.fields.items()
        kept = self.plans.get(key)
        if kept is None:
            if len(self.plans) == MOST_PLANS:  # first, so that the new one gets its scratch memory
                oldest = next(iter(self.plans))
                c.distscan_plan_destroy(self.plans[oldest][0])  # while its stream still lives
                del self.plans[oldest]
            plan, options = c_void_p(), _library.Options(enqueue_only=1, **request.fields)
            c.distscan_plan_create(context, *buffers, options, plan)
            kept = self.plans[key] = plan, request.stream
        c.distscan_start(kept[0])
        self.plans.move_to_end(key)

    def close(self) -> None:
        for plan, _ in self.plans.values():
            c.distscan_plan_destroy(plan)
        for context in self.contexts.values():
            c.distscan_context_destroy(context)


@functools.cache
def attribute_key() -> int:
    def release(_comm: Any, _key: int, kept: Kept) -> None:
        if not mpi().Is_finalized():
            kept.close()

    return int(mpi().Comm.Create_keyval(delete_fn=release))


CREATING = threading.Lock()


def kept_by(comm: Any) -> Kept:
    with CREATING:
        kept: Kept | None = comm.Get_attr(attribute_key())
        if kept is None:
            comm.Set_attr(attribute_key(), kept := Kept())
        return kept


def agree(comm: Any, make_request: Callable[[], Request]) -> tuple[Request, tuple[int, ...]]:
    """Gives every rank's device too. If any rank's arguments are bad, all raise the same error."""
    cause, report = None, None
    try:
        request = make_request()
    except Exception as error:
        # As a built-in type, which every rank can rebuild.
        kinds = TypeError, ValueError, MemoryError
        cause, report = (
            error,
            (next((k for k in kinds if isinstance(error, k)), RuntimeError), str(error)),
        )
    reports = comm.allgather((report, None if cause else (request.device, request.other_axes)))
    for rank, (failure, _) in enumerate(reports):
        if failure:
            raise failure[0](f"rank {rank}: {failure[1]}") from cause
    for rank, (_, (_, other_axes)) in enumerate(reports):
        if other_axes != reports[0][1][1]:
            raise ValueError(
                f"rank {rank}: the axis, or the shape beside it, differs from rank 0's"
            )
    return request, tuple(device for _, (device, _) in reports)


def run(
    comm: Any, make_request: Callable[[], Request], wants_result: bool
) -> tuple[Request, _library.Result]:
    module = mpi()
    if module.Is_finalized() or not module.Is_initialized():
        raise RuntimeError("call distscan between MPI's Init and Finalize")
    comm = module.COMM_WORLD if comm is None else comm
    if not isinstance(comm, module.Comm) or not comm or comm.Is_inter():
        raise TypeError("comm must be an intracommunicator of mpi4py")
    kept = kept_by(comm)
    with kept.lock:
        if comm.Get_size() > 1:
            request, devices = agree(comm, make_request)
        else:
            request = make_request()
            devices = (request.device,)
        context = kept.context(comm, devices, request)
        if request.device == HOST or request.must_wait or wants_result or len(devices) > 1:
            options, result = _library.Options(**request.fields), _library.Result()
            c.distscan_scan(context, *request.buffers(), options, result)
            return request, result
        kept.enqueue(context, request)
        return request, NO_RESULT
