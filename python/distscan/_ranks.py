"""The collective part of a call."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from . import _library
from ._call import Call
from ._comms import Ranks
from ._library import c
from ._request import Request

CANNOT_CAPTURE = (
    "a CUDA graph can capture a scan only if it is on one rank or over NCCL, need not wait for its "
    "result, and comes after another scan on this GPU"
)

Signing = Callable[[], object]
Made = TypeVar("Made")
SomeCall = TypeVar("SomeCall", bound=Call)


class Report(NamedTuple):
    """What each rank tells the others of its call."""

    device: int
    purpose: str
    other_axes: object
    length: int
    checks_output: bool
    has_labels: bool
    has_finals: bool
    is_captured: bool
    plan: object  # its key, or None if the call must wait


def agree(
    ranks: Ranks, make: Callable[[], Made], describe: Callable[[Made], Any]
) -> tuple[Made, list[Any]]:
    """Gives every rank's description too. If any rank fails, all raise the same error."""
    if ranks.size == 1:
        return (made := make()), [describe(made)]
    cause, failure = None, None
    try:
        made = make()
    except Exception as error:
        # As a built-in type, which every rank can rebuild.
        kinds = TypeError, ValueError, OverflowError, MemoryError
        cause = error
        failure = next((k for k in kinds if isinstance(error, k)), RuntimeError), str(error)
    reports = ranks.allgather((failure, None if cause else describe(made)))
    for rank, (failure, _) in enumerate(reports):
        if failure:
            raise failure[0](f"rank {rank}: {failure[1]}") from cause
    return made, [description for _, description in reports]


def agree_on_call(ranks: Ranks, make: Callable[[], SomeCall]) -> tuple[SomeCall, list[Report]]:
    def describe(call: Call) -> tuple[object, ...]:
        plan = ranks.key_of(call) if isinstance(call, Request) and not call.must_wait else None
        about = call.device, call.purpose, call.other_axes, call.shape[1]
        has = call.checks_output, call.has_labels, call.finals is not None
        return *about, *has, call.is_captured, plan

    call, described = agree(ranks, make, describe)
    reports = [Report(*fields) for fields in described]
    for rank, report in enumerate(reports):
        if report.purpose != reports[0].purpose:
            raise ValueError(
                f"rank {rank}: its {report.purpose} differs from rank 0's {reports[0].purpose}"
            )
        if report.other_axes != reports[0].other_axes:
            raise ValueError(
                f"rank {rank}: the axis, or the shape beside it, differs from rank 0's"
            )
    lengths = [report.length for report in reports]
    call.first, call.count = sum(lengths[: ranks.rank]), sum(lengths)
    call.has_labels = any(report.has_labels for report in reports)
    if any(report.has_finals for report in reports):
        call.add_finals()
    return call, reports


def can_enqueue(ranks: Ranks, reports: list[Report], devices: tuple[int, ...]) -> bool:
    """Ranks that differ in their plans could not tell which of them has to make one."""
    plans = {(report.plan, report.is_captured) for report in reports}
    is_linked = ranks.size == 1 or devices in ranks.with_nccl
    return is_linked and len(plans) == 1 and reports[0].plan is not None


def check_threads(threads: int | None) -> None:
    if threads is not None and not 0 < operator.index(threads) <= _library.MAX_THREADS:
        raise ValueError(f"threads cannot be {threads}; it takes 1 to {_library.MAX_THREADS}")


def run(
    ranks: Ranks, make: Callable[[], SomeCall], threads: int | None, sign: Signing = lambda: None
) -> SomeCall:
    """If `sign` gives a signature, later calls with the same may be replayed."""

    def prepare() -> SomeCall:
        check_threads(threads)
        return make()

    with ranks.lock:
        try:
            call, reports = agree_on_call(ranks, prepare)
            run_agreed(ranks, call, reports, operator.index(threads or 0), sign)
        except RuntimeError:
            failure, ranks.failure = ranks.failure, None
            if failure:
                raise failure from None
            raise
    return call


def run_agreed(
    ranks: Ranks, call: Call, reports: list[Report], threads: int, sign: Signing
) -> None:
    devices = tuple(report.device for report in reports)
    is_captured = any(report.is_captured for report in reports)
    if is_captured and not (devices in ranks.contexts and can_enqueue(ranks, reports, devices)):
        raise RuntimeError(CANNOT_CAPTURE)
    context, plan = ranks.context(devices, call), None
    if isinstance(call, Request) and can_enqueue(ranks, reports, devices):
        plan = ranks.enqueue(context, call, ranks.size == 1)
    else:
        c.distscan_context_set_threads(context, threads)
        call.run(ranks, context)
        if any(report.checks_output for report in reports):
            agree(ranks, call.check_output, bool)
    if ranks.size > 1 or not isinstance(call, Request):
        return
    if (signature := sign()) and call.can_be_replayed():
        ranks.remember(signature, context, call, plan, threads)


def fail_together(ranks: Ranks, error: Exception) -> None:
    """In place of a call that this rank cannot make, so that no other waits for it."""

    def make() -> Call:
        raise error

    run(ranks, make, None)
