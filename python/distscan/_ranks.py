"""The collective part of a call, and the contexts and plans that each communicator keeps."""

from __future__ import annotations

import functools
import operator
import threading
from collections.abc import Callable
from ctypes import c_void_p
from typing import Any, TypeVar

from . import _library
from ._call import Call
from ._kinds import HOST
from ._launch import mpi, processes_in_job, warn_of_scanning_alone
from ._library import c
from ._request import Request

MAX_PLANS = 8
CANNOT_CAPTURE = (
    "a CUDA graph can capture a scan only if it is on one rank, need not wait for its result, and "
    "comes after another scan on this GPU"
)

Made = TypeVar("Made")
SomeCall = TypeVar("SomeCall", bound=Call)


class Plan:
    """Enqueues scans of one description on one stream."""

    def __init__(self, context: c_void_p, request: Request) -> None:
        self.handle, self.stream = c_void_p(), request.stream  # which must outlive the handle
        self.arguments = _library.Arguments(request.stream_handle)
        self.latest: object = None
        description = _library.Description(enqueue_only=1, **request.description)
        c.distscan_prepare(context, description, self.handle)

    def start(self, addresses: _library.Addresses, layout: _library.Layout) -> None:
        if self.latest != (addresses, layout):
            self.latest = None
            c.distscan_set_arguments(self.handle, self.arguments.of(addresses, layout))
            self.latest = addresses, layout
        c.distscan_start(self.handle)


class Kept:
    """Lives as long as its communicator."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.contexts: dict[tuple[int, ...], c_void_p] = {}  # by every rank's device
        self.plans: dict[object, Plan] = {}  # the latest last
        self.captured: dict[object, Plan] = {}  # a graph may replay these

    def context(self, comm: Any, devices: tuple[int, ...], call: Call) -> c_void_p:
        if devices not in self.contexts:
            backend = _library.BACKEND_CPU if call.device == HOST else _library.BACKEND_CUDA
            config = _library.Config(backend=backend, binding=_library.BIND_CURRENT)
            context = c_void_p()
            with call.kind.on(call.device):
                c.distscan_context_create(mpi()._handleof(comm), config, context)
            self.contexts[devices] = context
        return self.contexts[devices]

    def enqueue(self, context: c_void_p, request: Request) -> None:
        """A plan's first run waits for the stream, so plans are kept."""
        addresses, layout = request.addresses(), request.layout()
        # A line, rows, columns and views each have kernels of their own.
        outer, _, inner = request.shape
        key = request.device, request.stream_handle, outer > 1, inner > 1, bool(request.views)
        described = key, *request.description.items()
        if request.is_captured:  # graphs may be replayed side by side, so they share no plan
            own = described, addresses, layout
            plan = self.captured[own] = self.captured.get(own) or Plan(context, request)
        else:
            kept = self.plans.pop(described, None)
            plan = self.plans[described] = kept or self.new_plan(context, request)
        plan.start(addresses, layout)

    def new_plan(self, context: c_void_p, request: Request) -> Plan:
        if len(self.plans) == MAX_PLANS:  # first, so that the new one gets its scratch memory
            oldest = self.plans.pop(next(iter(self.plans)))
            c.distscan_plan_destroy(oldest.handle)
        return Plan(context, request)

    def close(self) -> None:
        for plan in *self.plans.values(), *self.captured.values():
            c.distscan_plan_destroy(plan.handle)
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


def agree(
    comm: Any, make: Callable[[], Made], describe: Callable[[Made], Any]
) -> tuple[Made, list[Any]]:
    """Gives every rank's description too. If any rank fails, all raise the same error."""
    cause, failure = None, None
    try:
        made = make()
    except Exception as error:
        # As a built-in type, which every rank can rebuild.
        kinds = TypeError, ValueError, OverflowError, MemoryError
        cause = error
        failure = next((k for k in kinds if isinstance(error, k)), RuntimeError), str(error)
    reports = comm.allgather((failure, None if cause else describe(made)))
    for rank, (failure, _) in enumerate(reports):
        if failure:
            raise failure[0](f"rank {rank}: {failure[1]}") from cause
    return made, [description for _, description in reports]


def agree_on_call(comm: Any, make: Callable[[], SomeCall]) -> tuple[SomeCall, Any, bool]:
    """Gives every rank's device too, and whether any has an output to check."""
    call, reports = agree(
        comm, make, lambda r: (r.device, r.purpose, r.other_axes, r.checks_output)
    )
    devices, purposes, other_axes, check_outputs = zip(*reports, strict=True)
    for rank, (purpose, axes) in enumerate(zip(purposes, other_axes, strict=True)):
        if purpose != purposes[0]:
            raise ValueError(f"rank {rank}: its {purpose} differs from rank 0's {purposes[0]}")
        if axes != other_axes[0]:
            raise ValueError(
                f"rank {rank}: the axis, or the shape beside it, differs from rank 0's"
            )
    return call, devices, any(check_outputs)


def communicator(comm: Any) -> Any:
    module = mpi()
    if module.Is_finalized() or not module.Is_initialized():
        raise RuntimeError("call distscan between MPI's Init and Finalize")
    if comm is None:
        comm = module.COMM_WORLD
        if comm.Get_size() == 1 and (processes := processes_in_job()) > 1:
            warn_of_scanning_alone(processes)
    if not isinstance(comm, module.Comm) or not comm or comm.Is_inter():
        raise TypeError("comm must be an intracommunicator of mpi4py")
    return comm


def check_threads(threads: int | None) -> None:
    if threads is not None and not 0 < operator.index(threads) <= _library.MAX_THREADS:
        raise ValueError(f"threads cannot be {threads}; it takes 1 to {_library.MAX_THREADS}")


def run(
    comm: Any, make: Callable[[], SomeCall], threads: int | None, wants_result: bool = True
) -> SomeCall:
    comm = communicator(comm)
    kept, alone = kept_by(comm), comm.Get_size() == 1

    def prepare() -> SomeCall:
        check_threads(threads)
        call = make()
        call.must_wait |= call.device == HOST or wants_result or not alone
        if call.is_captured and (call.must_wait or (call.device,) not in kept.contexts):
            raise RuntimeError(CANNOT_CAPTURE)
        return call

    with kept.lock:
        if alone:
            call = prepare()
            devices, checks_output = (call.device,), call.checks_output
        else:
            call, devices, checks_output = agree_on_call(comm, prepare)
        context = kept.context(comm, devices, call)
        if isinstance(call, Request) and not call.must_wait:
            kept.enqueue(context, call)
        else:
            c.distscan_context_set_threads(context, threads or 0)
            call.run(comm, context)
            if checks_output:
                agree(comm, call.check_output, bool)
        return call
