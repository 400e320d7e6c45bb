"""The contexts, plans and routes that some ranks keep from one call to the next."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable
from ctypes import c_void_p
from typing import Any, NamedTuple

from . import _library
from ._call import Call
from ._kinds import HOST
from ._library import c
from ._request import Request

MAX_PLANS, MAX_ROUTES = 8, 256
# These differ between ranks. The source and the purpose tell them apart.
ADDRESSES = "join", "load", "store", "operands"


class Route(NamedTuple):
    """How to repeat a scan on other arrays. native/replay.c reads the fields by their place."""

    context: int
    description: int
    plan: int  # 0 if the call waits
    threads: int
    empty: Callable[[tuple[int, ...]], Any]
    empty_like: Callable[[Any], Any] | None  # if that gives the output's type
    address_of: Callable[[Any], int] | None  # None for NumPy
    will_write: Callable[[Any], None]
    owned: _library.Description


class Plan:
    """Enqueues scans of one description on one stream."""

    def __init__(self, context: c_void_p, request: Request) -> None:
        self.handle, self.stream = c_void_p(), request.stream  # which must outlive the handle
        description = _library.Description(enqueue_only=1, **request.description)
        c.distscan_prepare(context, description, self.handle)


class Kept:
    exchange = 0  # the library's choice

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.failure: BaseException | None = None  # of the transport
        self.contexts: dict[tuple[int, ...], c_void_p] = {}  # by every rank's device
        self.with_nccl: set[tuple[int, ...]] = set()  # of those
        self.streams: dict[tuple[int, int], int] = {}  # numbers, which ranks can compare
        self.plans: dict[object, Plan] = {}  # the latest last
        self.captured: dict[object, Plan] = {}  # a graph may replay these
        self.routes: dict[object, Route] = {}

    def create_context(self, config: _library.Config, context: c_void_p) -> None:
        raise NotImplementedError

    def context(self, devices: tuple[int, ...], call: Call) -> c_void_p:
        if devices not in self.contexts:
            backend = _library.BACKEND_CPU if call.device == HOST else _library.BACKEND_CUDA
            config = _library.Config(
                backend=backend, binding=_library.BIND_CURRENT, exchange=self.exchange
            )
            context, info = c_void_p(), _library.Info()
            with call.kind.on(call.device):
                self.create_context(config, context)
            self.contexts[devices] = context
            c.distscan_context_info(context, info)
            if info.exchange == _library.EXCHANGE_NCCL:
                self.with_nccl.add(devices)
        return self.contexts[devices]

    def key_of(self, request: Request) -> object:
        """Of its plan. One line, rows and columns each have kernels of their own."""
        stream = self.streams.setdefault((request.device, request.stream_handle), len(self.streams))
        outer, _, inner = request.shape
        described = (item for item in request.description.items() if item[0] not in ADDRESSES)
        return stream, request.purpose, outer > 1, inner > 1, *described

    def enqueue(self, context: c_void_p, request: Request, is_alone: bool) -> Plan:
        """A plan's first run waits for the stream, so plans are kept. All ranks keep the same."""
        key = context.value, self.key_of(request), is_alone and bool(request.views)
        arguments = request.arguments()
        if request.is_captured:  # graphs may be replayed side by side, so they share no plan
            own = (key, arguments.identity()) if is_alone else len(self.captured)
            plan = self.captured[own] = self.captured.get(own) or Plan(context, request)
        else:
            plan = self.plans.pop(key) if key in self.plans else self.new_plan(context, request)
            self.plans[key] = plan
        c.distscan_set_arguments(plan.handle, arguments)
        c.distscan_start(plan.handle)
        return plan

    def new_plan(self, context: c_void_p, request: Request) -> Plan:
        if len(self.plans) == MAX_PLANS:  # first, so that the new one gets its scratch memory
            oldest = self.plans.pop(next(iter(self.plans)))  # held, since it holds its stream
            for key, route in list(self.routes.items()):
                if route.plan == oldest.handle.value:
                    del self.routes[key]
            c.distscan_plan_destroy(oldest.handle)
        return Plan(context, request)

    def remember(
        self,
        signature: object,
        context: c_void_p,
        request: Request,
        plan: Plan | None,
        threads: int,
    ) -> None:
        if len(self.routes) == MAX_ROUTES:
            self.routes.clear()
        description, kind = _library.Description(**request.description), request.kind
        empty, address_of = kind.allocator(request.dtype, request.device)
        self.routes[signature] = Route(
            context.value or 0,
            ctypes.addressof(description),
            (plan and plan.handle.value) or 0,
            threads,
            empty,
            kind.module.empty_like if kind.dtype_name(request.x.dtype) == request.dtype else None,
            address_of,
            kind.will_write,
            description,
        )

    def close(self) -> None:
        self.routes.clear()
        for plan in *self.plans.values(), *self.captured.values():
            c.distscan_plan_destroy(plan.handle)
        for context in self.contexts.values():
            c.distscan_context_destroy(context)
        for kept in self.plans, self.captured, self.contexts, self.with_nccl:
            kept.clear()
