"""The three ways that a scan can go: replayed, as an operator of PyTorch, or checked in full."""

from __future__ import annotations

import sys
from typing import Any

from . import _native, _ranks
from ._comms import Ranks, ranks_of
from ._durations import Durations, has_durations
from ._kinds import GLANCES
from ._request import Options, Request

Totals = tuple[Any, Any, Any, Any, Any, Any]  # as in a Result


def is_tensor(x: Any) -> bool:
    return hasattr(x, "requires_grad") and isinstance(x, sys.modules["torch"].Tensor)


def is_being_compiled(x: Any) -> bool:
    """torch.compile reads this code, and can follow it only to the operators."""
    if not hasattr(x, "requires_grad"):
        return False
    compiler: Any = getattr(sys.modules.get("torch"), "compiler", None)
    return hasattr(compiler, "is_dynamo_compiling") and bool(compiler.is_dynamo_compiling())


def by_operators(x: Any, op: str, axis: Any, comm: Any, options: Options, totals: bool) -> Any:
    """None unless the scan needs them."""
    if not is_tensor(x):
        return None
    from . import _tensors

    return _tensors.scan(x, op, axis, comm, options, totals)


def checked(
    ranks: Ranks, x: Any, op: str, axis: int | None, options: Options, totals: bool
) -> Request:
    def make() -> Request:
        request = (Durations if has_durations(x) else Request)(x, op, axis, options, totals)
        request.must_wait |= totals and request.has_total
        return request

    signature = ranks.size == 1 and not totals and _native.signature(GLANCES, x, op, axis, options)
    return _ranks.run(ranks, make, options.get("threads"), signature)


def values_of(x: Any, op: str, axis: int | None, comm: Any, options: Options) -> Any:
    if not is_being_compiled(x):
        ranks = ranks_of(comm) if type(x).__name__ != "DTensor" else None
        values = ranks and _native.replay(ranks.lock, ranks.routes, GLANCES, x, op, axis, options)
        if values is not None:
            return values
    if found := by_operators(x, op, axis, comm, options, False):
        return found[0]
    return checked(ranks_of(comm), x, op, axis, options, False).deliver()


def with_totals(x: Any, op: str, axis: int | None, comm: Any, options: Options) -> Totals:
    found: Totals | None = by_operators(x, op, axis, comm, options, True)
    if found:
        return found
    done = checked(ranks_of(comm), x, op, axis, options, True)
    finals = None if done.finals is None else done.hand_back(done.finals)
    return (
        done.deliver(),
        done.number("offset"),
        done.number("total"),
        done.first,
        done.count,
        finals,
    )
