"""A scan by a built-in operator: one rank's arguments, checked and put in the library's terms."""

from __future__ import annotations

import operator
from ctypes import c_void_p
from typing import Any

import numpy as np

from . import _library
from ._call import Gathering
from ._casts import cast, is_of_integers, warn_if_rounded
from ._groups import Groups
from ._library import DTYPES, OPERATORS, c
from ._numbers import (
    LOCATING,
    Number,
    coeff_dtype_for,
    default_dtype,
    is_complex,
    is_float,
    is_inexact,
    pack,
    unpack,
    widens,
)
from ._operands import Operands
from ._options import DIVIDERS, SWITCHES, Operator, Options, check_keywords
from ._states import is_one_number, read_initials, read_starts, shape_of_states
from ._views import lined_up


def is_scalar(value: Any) -> bool:
    return isinstance(value, Number) or getattr(value, "ndim", None) == 0


class Request(Operands):
    def __init__(
        self, x: Any, op: Operator | str, axis: int | None, options: Options, totals: bool = False
    ) -> None:
        check_keywords(options)
        if op not in OPERATORS:
            raise ValueError(f"op cannot be {op!r}; it takes one of: {', '.join(OPERATORS)}")
        self.options = options
        self.out: Any = options.get("out")
        super().__init__(x, axis, options)
        self.description["op"] = OPERATORS[op]
        self.description.update((name, 1) for name in SWITCHES if options.get(name))
        out_shape = self.choose_form(options)
        self.coeff = self.adopt_coeff(options.get("coeff"))
        self.choose_types(op, options)
        self.add_segments(options)
        self.add_states(options, totals)
        if self.coeff is not None:
            self.add_coeff(self.coeff)
        self.prepare_output(self.out, out_shape)

    def why_no_gradient(self) -> str:
        if self.out is not None:
            return "a scan with out has no gradient"
        if not hasattr(self.given, "requires_grad"):
            return "a scan has no gradient unless x is a tensor"
        return "a scan has no gradient before PyTorch 2.5"

    def pack(self, name: str, value: Any, dtype: str) -> bytes:
        self.refuse_gradient(name, value)
        return pack(name, value, dtype)

    def adopt_coeff(self, coeff: Any) -> Any:
        if (coeff is not None) != (self.description["op"] == OPERATORS["linear"]):
            raise ValueError("op='linear' needs coeff, and no other takes it")
        if coeff is None or is_scalar(coeff):
            return coeff
        return self.adopt_operand("coeff", coeff, "real numbers or complex ones")

    def choose_form(self, options: Options) -> tuple[int, ...]:
        """Gives the output's shape."""
        offsets = bool(options.get("offsets"))
        if offsets:
            self.description["form"] = _library.OFFSETS
        elif options.get("exclusive"):
            self.description["form"] = _library.EXCLUSIVE
        before, after = self.other_axes
        return (*before, self.shape[1] + offsets, *after)

    def choose_types(self, op: Operator | str, options: Options) -> None:
        dtype, named, out = self.name_of(self.x.dtype), options.get("dtype"), options.get("out")
        if out is not None and not (
            self.kind.owns(out) and self.kind.device_of(out) == self.device
        ):
            raise TypeError("out must be an array of the input's kind, on its device")
        if named is None and (out is None or op in LOCATING):
            self.dtype = default_dtype(op, dtype, self.coeff, self.kind.unsigned_sum)
        else:
            self.dtype = self.name_of(out.dtype if named is None and out is not None else named)
        if dtype != self.dtype and op not in LOCATING and not widens(dtype, self.dtype):
            if named is None and is_float(dtype) and not is_inexact(self.dtype):
                raise TypeError(f"out is {self.dtype}, which would cut off fractions; see dtype")
            dtype = self.dtype
        skip_nan_for = op if options.get("skip_nan") else None
        if not self.keeps_view("x", self.x, dtype):
            self.x = cast(self.kind, "x", self.x, dtype, self.checked, skip_nan_for)
        self.description["dtype"], self.description["out_dtype"] = DTYPES[dtype], DTYPES[self.dtype]

    def add_segments(self, options: Options) -> None:
        self.dividers = [name for name in DIVIDERS if options.get(name) is not None]
        if "keys" in self.dividers:
            self.add_keys(options["keys"])
        if "flags" in self.dividers:
            self.add_marks("flags", options["flags"])
        if (segment := options.get("segment")) is not None:
            if not 0 < operator.index(segment) < 2**63:
                raise ValueError(f"segment cannot be {segment}; it takes a length from 1 up")
            self.description["segment_length"] = int(segment)
        if (groups := options.get("groups")) is not None:
            shapes = [(self.shape[1],), *([] if any(self.other_axes) else [tuple(self.x.shape)])]
            self.groups, self.purpose = Groups(self, groups, shapes), "scan of groups"
            self.must_wait = True

    def add_states(self, options: Options, totals: bool) -> None:
        starts, init = options.get("starts"), options.get("init")
        if starts is not None and self.dividers:
            raise ValueError(f"choose one of starts and {self.dividers[0]}")
        self.starts = None if starts is None else read_starts(starts)
        self.initials: Any = None
        shape = shape_of_states(self.other_axes, self.starts)
        is_one = self.shape[0] * self.shape[2] == 1
        self.has_total = is_one and not self.dividers and starts is None
        if init is not None and is_one_number(init):
            self.description["init"] = self.pack("init", init, self.dtype)
        elif init is not None and self.dividers:
            raise TypeError(f"with {self.dividers[0]}, init must be one number; see starts")
        elif init is not None:
            self.initials = read_initials(self, init, shape, self.dtype)
        if totals:
            self.add_finals()

    def add_finals(self) -> None:
        """Every rank must have them if one does."""
        # An exclusive scan of a batch may overflow in a last step that it does not show.
        is_unseen = self.checked and self.options.get("exclusive") and not self.has_total
        if self.finals is None and not self.dividers and not is_unseen:
            shape = shape_of_states(self.other_axes, self.starts)
            self.finals = self.kind.empty(shape, self.dtype, self.x)

    def add_coeff(self, coeff: Any) -> None:
        given = "float64" if is_scalar(coeff) else self.name_of(coeff.dtype)
        dtype = coeff_dtype_for(given, self.dtype)
        self.description["coeff_dtype"] = DTYPES[dtype]
        if is_scalar(coeff):
            self.description["constant_coeff"] = self.pack("coeff", coeff, dtype)
        elif is_float(given) and not is_inexact(dtype):
            raise TypeError(f"coeff has floats, but the output is {self.dtype}")
        else:
            coeff = lined_up("coeff", coeff, tuple(self.x.shape), self.given_axis)
            self.add_array("coeff", coeff, dtype)

    def can_write_directly(self, out: Any) -> bool:
        if not self.kind.is_packed(out) or self.name_of(out.dtype) != self.dtype:
            return False
        written = self.bytes_of("out", out)
        for name, array in self.inputs().items():
            read = self.bytes_of(name, array)
            in_place = name == "x" and read == written and out.dtype == array.dtype
            in_place &= name not in self.views
            if read.start < written.stop and written.start < read.stop and not in_place:
                return False
        return True

    def check_out(self, out: Any, shape: tuple[int, ...]) -> None:
        if tuple(out.shape) != shape:
            raise ValueError(f"out has the shape {tuple(out.shape)}, not {shape}")
        self.refuse_gradient("out", out)
        self.kind.will_write(out)

    def prepare_output(self, out: Any, shape: tuple[int, ...]) -> None:
        if out is not None:
            self.check_out(out, shape)
            if is_complex(self.dtype) and not is_complex(self.name_of(out.dtype)):
                raise TypeError(f"out is {out.dtype}, which would lose the imaginary parts")
        direct = out is not None and self.can_write_directly(out)
        self.y = out if direct else self.kind.empty(shape, self.dtype, self.x)
        self.checks_output = (
            self.checked and out is not None and self.name_of(out.dtype) != self.dtype
        )

    def inputs(self) -> dict[str, Any]:
        initials = {} if self.initials is None else {"initials": self.initials}
        return {"x": self.x, **self.operands, **initials}

    def arguments(self) -> _library.Arguments:
        arrays = {**self.inputs(), "out": self.y, "finals": self.finals}
        addresses = {name: self.kind.address(a) for name, a in arrays.items() if a is not None}
        return _library.Arguments(
            self.shape, self.starts, self.views, stream=self.stream_handle, **addresses
        )

    def can_be_replayed(self) -> bool:
        """Whether the library has had the caller's own arrays, and nothing else."""
        given: Any = {"x": self.given, "keys": self.options.get("flags"), **self.options}
        is_plain = not self.views and not self.is_captured and self.starts is None
        if self.out is not None:  # a replay that fails is run again, on the same input
            is_plain &= self.y is self.out and not self.checked
        return is_plain and all(given.get(name) is array for name, array in self.inputs().items())

    def run(self, ranks: Gathering, context: c_void_p) -> None:
        if ranks.size > 1 and self.has_labels:
            self.agree_on_keys(ranks)
        description, self.found = _library.Description(**self.description), _library.Result()
        if self.groups:
            keys = self.groups.agree(ranks)
            c.distscan_scan_groups(context, description, self.arguments(), *keys, self.found)
        else:
            c.distscan_run_once(context, description, self.arguments(), self.found)

    def has_lost_integers(self) -> bool:
        is_real = isinstance(self.adopted, np.ndarray) and self.adopted.dtype.kind == "f"
        return is_real and is_of_integers(self.given)

    def number(self, field: str) -> Any:
        """The offset or the total, once it has waited."""
        if not self.has_total:
            return None
        return unpack(bytes(getattr(self.found, f"{field}_bytes")), self.dtype)

    def check_output(self) -> None:
        """Once the scan has run: that the results fit an `out` of another type."""
        if self.checks_output:
            self.y = cast(self.kind, "the result", self.y, self.name_of(self.out.dtype), True)

    def deliver(self) -> Any:
        """Once the scan has run, or is on the stream."""
        if self.adopted is not self.given and self.has_lost_integers():
            warn_if_rounded(self.adopted, self.y)
        if self.out is not None:
            if self.y is not self.out:
                with self.kind.on(self.device):
                    self.out[...] = self.y
            return self.out
        return self.hand_back(self.y)
