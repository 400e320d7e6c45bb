"""Sends a scan its way: it is replayed, is an operator of PyTorch's, or is checked in full."""

from __future__ import annotations

import sys
from typing import Any

from ._options import Options
from ._ways import checked, replayed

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


def outside_graph(x: Any, function: Any) -> Any:
    return sys.modules["torch"].compiler.disable(function) if is_being_compiled(x) else function


def checked_values(x: Any, op: str, axis: int | None, comm: Any, options: Options) -> Any:
    return checked(x, op, axis, comm, options, False).deliver()


def checked_totals(x: Any, op: str, axis: int | None, comm: Any, options: Options) -> Totals:
    done = checked(x, op, axis, comm, options, True)
    finals = None if done.finals is None else done.hand_back(done.finals)
    offset, total = done.number("offset"), done.number("total")
    return done.deliver(), offset, total, done.first, done.count, finals


def values_of(x: Any, op: str, axis: int | None, comm: Any, options: Options) -> Any:
    values = None if is_being_compiled(x) else replayed(x, op, axis, comm, options)
    if values is not None:
        return values
    if found := by_operators(x, op, axis, comm, options, False):
        return found[0]
    return outside_graph(x, checked_values)(x, op, axis, comm, options)


def with_totals(x: Any, op: str, axis: int | None, comm: Any, options: Options) -> Totals:
    found: Totals = by_operators(x, op, axis, comm, options, True)
    return found or outside_graph(x, checked_totals)(x, op, axis, comm, options)
