"""One rank's part in a collective call. Making one checks its arguments, and is not collective."""

from __future__ import annotations

import math
import operator
from ctypes import c_void_p
from typing import Any, Protocol

import numpy as np

from ._kinds import HOST, kind_of, numpy_name
from ._library import DTYPES
from ._numbers import is_inexact


class Gathering(Protocol):
    size: int

    def allgather(self, value: Any) -> list[Any]: ...


class Call:
    """Its first array says where it runs, and what kind of array comes back."""

    purpose = "scan"  # these two must be the same on every rank
    other_axes: tuple[tuple[int, ...], tuple[int, ...]] = (), ()
    shape = 1, 0, 1
    first = count = 0  # where the shard starts along the axis, and its whole length
    must_wait = True
    finals: Any = None
    checks_output = False
    has_labels = False  # keys that are no integers; after the agreement, on any rank

    def __init__(self, first: Any) -> None:
        self.given, self.kind = first, kind_of(first)
        self.kind.refuse_tracing()
        self.device = self.kind.device_of(first)
        self.stream_handle, self.stream = self.kind.stream(self.device)
        self.must_wait |= self.stream is None or self.device == HOST
        # The default stream cannot be captured.
        self.is_captured = bool(self.stream_handle) and self.kind.is_capturing(self.device)

    def refuse_gradient(self, name: str, value: Any) -> None:
        if hasattr(value, "requires_grad"):
            kind_of(value).refuse_gradient(name, value, self.why_no_gradient())

    def why_no_gradient(self) -> str:
        return f"{self.purpose} has no gradient"

    def adopt(self, name: str, array: Any) -> Any:
        self.refuse_gradient(name, array)
        # Another library knows nothing of this stream, and may reuse the memory once we return.
        if not self.kind.owns(array):
            self.must_wait = True
        return self.kind.adopt(array, self.device)

    def adopt_operand(self, name: str, given: Any, wanted: str) -> Any:
        if isinstance(given, list | tuple | str):
            given = np.asarray(given)
            self.must_wait = True
        if not isinstance(given, np.ndarray) or numpy_name(given.dtype) in DTYPES:
            given = self.adopt(name, given)
        if self.kind.dtype_name(given.dtype) not in DTYPES:
            raise TypeError(f"{name} must be {wanted}, not {given.dtype}")
        return given

    def adopt_marks(self, name: str, given: Any) -> Any:
        array = self.adopt_operand(name, given, "integers or bool")
        if not is_inexact(dtype := self.name_of(array.dtype)):
            return array
        if 0 in array.shape:  # NumPy takes an empty list for floats
            return self.kind.packed(array, "int64")
        raise TypeError(f"{name} must be integers or bool, not {dtype}")

    def name_of(self, dtype: Any) -> str:
        name = self.kind.dtype_name(dtype)
        if name not in DTYPES:
            raise TypeError(f"cannot scan {name}; the types are: {', '.join(DTYPES)}")
        return name

    def lay_out(self, shape: tuple[int, ...], axis: int | None) -> None:
        """The library sees three axes, and scans the middle one."""
        if axis is None:
            shape, axis = (math.prod(shape),), 0
        elif not -len(shape) <= operator.index(axis) < len(shape):
            raise ValueError(f"axis cannot be {axis}: the array has {len(shape)} dimensions")
        self.axis = axis % len(shape)
        self.other_axes = before, after = shape[: self.axis], shape[self.axis + 1 :]
        self.shape = math.prod(before), shape[self.axis], math.prod(after)

    def run(self, ranks: Gathering, context: c_void_p) -> None:
        """Collective and blocking."""
        raise NotImplementedError

    def add_finals(self) -> None:
        """If any rank has `finals`."""

    def check_output(self) -> None:
        """After the run, if any rank `checks_output`."""

    def hand_back(self, array: Any) -> Any:
        if self.kind.owns(self.given) or not hasattr(self.given, "__array_namespace__"):
            return array
        return self.given.__array_namespace__().from_dlpack(array)
