"""The backward pass of `linear` as one scan, by the functions of native/adjoint.c."""

from __future__ import annotations

import ctypes
import struct
from ctypes import c_uint64
from typing import Any

import torch

from . import _library, _native
from ._library import DTYPES
from ._request import Request
from ._states import shape_of_states


def carry_dtype(dtype: torch.dtype) -> torch.dtype:
    return torch.promote_types(dtype, torch.float32)


class Adjoint(Request):
    """It is laid out as a sum of `dy` would be. `reverse` is of the forward pass.

    `before` holds each element's earlier state. Or it is the forward pass's output, and the state
    before this shard is `entering`, or is 0 `from_zero`. `initials` is the gradient of the final
    states.
    """

    purpose = "backward pass of linear"

    def __init__(
        self,
        dy: Any,
        coeff: Any,
        before: Any,
        entering: Any,
        initials: Any,
        keys: Any,
        flags: Any,
        starts: Any,
        axis: int,
        segment: int,
        reverse: bool,
        finals: bool,
        from_zero: bool,
    ) -> None:
        options: Any = {"keys": keys, "flags": flags, "starts": starts, "reverse": not reverse}
        super().__init__(dy.contiguous(), "sum", axis, options | {"segment": segment or None})
        for name, tensor in ("coeff", coeff), ("before", before):
            if (tensor.shape, tensor.dtype, tensor.device) != (dy.shape, dy.dtype, dy.device):
                raise ValueError(f"{name} must have the shape, type and device of dy")
        self.entering, self.edge = entering, -1 if reverse else 0
        self.of_coeff = torch.empty_like(self.y)
        self.arrays = self.x, coeff.contiguous(), before.contiguous(), self.y, self.of_coeff
        self.parameters = (c_uint64 * 5)(*(array.data_ptr() for array in self.arrays))

        reads_next = from_zero or entering is not None
        self.purpose += " from its output" * reads_next  # which tells their plans apart
        del self.description["dtype"], self.description["out_dtype"]
        self.description.update(_native.adjoint(DTYPES[self.dtype], reads_next))
        # A map is its slope and its value.
        carry = carry_dtype(dy.dtype)
        self.description["form"] = _library.EXCLUSIVE
        self.description["init"] = struct.pack("2d" if carry == torch.float64 else "2f", 1, 0)
        maps = *shape_of_states(self.other_axes, self.starts), 2
        if initials is not None:
            self.initials = dy.new_ones(maps, dtype=carry)
            self.initials[..., 1] = initials
        if finals:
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

    def results(self) -> tuple[Any, Any, Any]:
        """The gradients of x, the coefficients and the initial states."""
        if self.entering is not None and self.shape[1] > 0:
            of_x, of_coeff = (t.select(self.axis, self.edge) for t in (self.y, self.of_coeff))
            torch.mul(of_x, self.entering, out=of_coeff)
        if self.finals is None:
            return self.y, self.of_coeff, self.y.new_empty(0, dtype=carry_dtype(self.y.dtype))
        return self.y, self.of_coeff, self.finals[..., 1].clone()
