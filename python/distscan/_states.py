"""A scan's `starts`, its states at the beginning, and those at the end."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ._call import Call
from ._casts import cast
from ._kinds import is_on_host
from ._numbers import is_inexact


class OnDevice:
    """An `init` that is to be read in stream order, though it may be one number."""

    def __init__(self, array: Any) -> None:
        self.array = array


def is_one_number(init: Any) -> bool:
    if isinstance(init, list | tuple | OnDevice):
        return False
    return bool(math.prod(getattr(init, "shape", ())) == 1)


def read_starts(given: Any) -> Any:
    """The library reads them on the host, and checks their order."""
    starts = np.asarray(given if is_on_host(given) else given.tolist())
    if starts.ndim != 1 or len(starts) < 2:
        raise ValueError(
            f"starts has the shape {starts.shape}; it needs each segment's start, and then the end"
        )
    if starts.dtype.kind not in "iu":
        raise TypeError(f"starts must be integers, not {starts.dtype}")
    if starts.min() < 0:
        raise ValueError(f"starts cannot hold {starts.min()}")
    return starts.astype(np.uint64)


def shape_of_states(other_axes: tuple[tuple[int, ...], ...], starts: Any) -> tuple[int, ...]:
    before, after = other_axes
    return (*(() if starts is None else (len(starts) - 1,)), *before, *after)


def read_initials(call: Call, init: Any, shape: tuple[int, ...], dtype: str) -> Any:
    array = call.adopt_operand("init", getattr(init, "array", init), "numbers")
    if math.prod(array.shape) == 1:
        array = array.reshape(())
    own = tuple(array.shape)
    pairs = zip(reversed(own), reversed(shape), strict=False)
    if len(own) > len(shape) or any(extent not in (1, wanted) for extent, wanted in pairs):
        raise ValueError(
            f"init has the shape {own}, which is neither one number nor {shape}, a state for "
            "each scan"
        )
    if is_inexact(call.name_of(array.dtype)) and not is_inexact(dtype):
        raise TypeError(f"init has floats, but the output is {dtype}; see dtype")
    with call.kind.on(call.device):
        return cast(call.kind, "init", call.kind.module.broadcast_to(array, shape), dtype, True)
