"""The backward pass of `linear` as one scan, by the functions of native/adjoint.c."""

from __future__ import annotations

import ctypes
import struct
from ctypes import c_void_p
from typing import Any, NamedTuple

import torch

from . import _library, _native, _ranks
from ._comms import comm_named, ranks_of
from ._kinds import GLANCES
from ._library import DTYPES
from ._request import Request
from ._states import shape_of_states


class Pass(NamedTuple):
    """The arguments of distscan::linear_backward. `reverse` is of the forward pass.

    `before` holds each element's earlier state. Or it is the forward pass's output, and the state
    before this shard is `entering`, or is 0 `from_zero`. `initials` is the gradient of the final
    states, and `finals` asks for that of the initial ones.
    """

    dy: Any
    coeff: Any
    before: Any
    entering: Any
    initials: Any
    keys: Any
    flags: Any
    starts: Any
    axis: int
    segment: int
    reverse: bool
    finals: bool
    threads: int
    comm: str
    from_zero: bool = False

    def reads_next(self) -> bool:
        return self.from_zero or self.entering is not None

    def has_only_operands(self) -> bool:
        is_unmarked = self.keys is None and self.flags is None and self.starts is None
        return is_unmarked and self.initials is None and not self.finals


def carry_dtype(dtype: torch.dtype) -> torch.dtype:
    return torch.promote_types(dtype, torch.float32)


class Adjoint(Request):
    """It is laid out as a sum of `dy` would be. `operands` are dy, coeff, before, dx and da."""

    purpose = "backward pass of linear"

    def __init__(self, p: Pass, operands: tuple[Any, ...]) -> None:
        dy = operands[0]
        options: Any = {"keys": p.keys, "flags": p.flags, "starts": p.starts, "exclusive": True}
        options.update(reverse=not p.reverse, segment=p.segment or None, out=operands[3])
        super().__init__(dy, "sum", p.axis, options)
        for name, tensor in ("coeff", p.coeff), ("before", p.before):
            if (tensor.shape, tensor.dtype, tensor.device) != (dy.shape, dy.dtype, dy.device):
                raise ValueError(f"{name} must have the shape, type and device of dy")
        self.parameters = (c_void_p * len(operands))(*(array.data_ptr() for array in operands))
        self.has_only_operands = p.has_only_operands()

        self.purpose += " from its output" * p.reads_next()  # which tells their plans apart
        del self.description["dtype"], self.description["out_dtype"]
        self.description.update(_native.adjoint(DTYPES[self.dtype], p.reads_next()))
        # A map is its slope and its value.
        carry = carry_dtype(dy.dtype)
        self.description["init"] = struct.pack("2d" if carry == torch.float64 else "2f", 1, 0)
        maps = *shape_of_states(self.other_axes, self.starts), 2
        if p.initials is not None:
            self.initials = dy.new_ones(maps, dtype=carry)
            self.initials[..., 1] = p.initials
        if p.finals:
            self.finals = dy.new_empty(maps, dtype=carry)

    def arguments(self) -> _library.Arguments:
        arrays = {**self.operands, "initials": self.initials, "finals": self.finals}
        addresses = {name: a.data_ptr() for name, a in arrays.items() if a is not None}
        addresses["parameters"] = ctypes.addressof(self.parameters)
        arguments = _library.Arguments(
            self.shape, self.starts, self.views, stream=self.stream_handle, **addresses
        )
        arguments.given += tuple(self.parameters)
        return arguments

    def can_be_replayed(self) -> bool:
        return self.has_only_operands and not self.is_captured


def run(p: Pass) -> tuple[Any, Any, Any]:
    """Gives the gradients of x, of the coefficients and, if it is asked for, of the states."""
    ranks, dy, finals = ranks_of(comm_named(p.comm)), p.dy.contiguous(), None
    dx, da = torch.empty_like(dy), torch.empty_like(dy)
    operands = dy, p.coeff.contiguous(), p.before.contiguous(), dx, da
    kind = Adjoint, p.reverse, p.segment, p.threads, p.reads_next()
    call = GLANCES, dy, kind, p.axis, {"operands": operands}, False
    if not p.has_only_operands() or _native.replay(ranks.lock, ranks.routes, *call) is None:
        finals = _ranks.run(
            ranks, lambda: Adjoint(p, operands), p.threads or None, lambda: _native.signature(*call)
        ).finals
    if p.entering is not None and dy.shape[p.axis] > 0:
        edge = -1 if p.reverse else 0
        torch.mul(dx.select(p.axis, edge), p.entering, out=da.select(p.axis, edge))
    return dx, da, None if finals is None else finals[..., 1].clone()
