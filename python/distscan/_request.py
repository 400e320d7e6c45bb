"""A scan by a built-in operator: one rank's arguments, checked and put in the library's terms."""

from __future__ import annotations

import math
import operator
from ctypes import c_void_p
from typing import Any, Literal, TypedDict

import numpy as np

from . import _library
from ._call import Call
from ._casts import cast, is_of_integers, warn_if_rounded
from ._groups import Groups
from ._kinds import HOST, kind_of
from ._library import DTYPES, OPERATORS, SIZES, c
from ._numbers import (
    Number,
    coeff_dtype_for,
    is_complex,
    is_float,
    is_inexact,
    pack,
    unpack,
    widens,
)
from ._views import view_of

# For editors to offer. The library has the last word.
Operator = Literal[
    "sum",
    "prod",
    "min",
    "max",
    "and",
    "or",
    "xor",
    "logsumexp",
    "fill",
    "linear",
    "argmin",
    "argmax",
]
LOCATING = "argmin", "argmax"


class Options(TypedDict, total=False):
    """None, where it is allowed, is the same as leaving a keyword out."""

    dtype: Any  # of the output; by default that of `out`, or as numpy.cumsum chooses
    out: Any  # an array of the input's kind to write to, which may be the input
    init: Number | None  # goes before the whole array, or before each segment
    exclusive: bool  # each output leaves out its own element
    offsets: bool  # one value more on each rank: the exclusive scan, then the next rank's first
    reverse: bool
    skip_nan: bool
    exact: bool  # round each float sum once
    check_overflow: bool  # raise OverflowError where integers would wrap
    keys: Any  # start again at each change of these integers
    flags: Any  # start again at each of these that is not zero
    segment: int | None  # start again every so many elements
    groups: Any  # one scan for each of these integers or strings, wherever its elements lie
    coeff: Any  # the a of "linear": a number or an array
    float32_carry: bool  # "linear" works in float32, not float64
    threads: int | None  # on the CPU; by default, this rank's share of the cores


KEYWORDS = frozenset(Options.__annotations__)
SWITCHES = "reverse", "skip_nan", "exact", "check_overflow", "float32_carry"


def is_scalar(value: Any) -> bool:
    return isinstance(value, Number) or getattr(value, "ndim", None) == 0


def pack_scalar(name: str, value: Any, dtype: str) -> bytes:
    if hasattr(value, "requires_grad"):
        kind_of(value).refuse_gradient(value)
    return pack(name, value, dtype)


class Request(Call):
    def __init__(self, x: Any, op: Operator | str, axis: int | None, options: Options) -> None:
        if not KEYWORDS.issuperset(options):
            raise TypeError(f"unexpected keyword {min(options.keys() - KEYWORDS)!r}")
        if op not in OPERATORS:
            raise ValueError(f"op cannot be {op!r}; it takes one of: {', '.join(OPERATORS)}")
        self.must_wait = self.checked = bool(options.get("check_overflow"))
        super().__init__(x)
        self.x = self.adopted = self.adopt(x)
        self.description: dict[str, int | bytes] = {"op": OPERATORS[op]}
        self.groups: Groups | None = None
        self.operands: dict[str, Any] = {}  # the keys or flags, and the coefficients
        self.views: dict[str, tuple[int, int, int]] = {}  # the strides of those not packed
        self.reads_views = self.device != HOST and not options.get("exact")
        self.reads_views &= options.get("groups") is None

        self.lay_out(tuple(self.x.shape), axis)
        self.has_total = self.shape[0] * self.shape[2] == 1
        out_shape = self.choose_form(options)
        self.coeff = self.adopt_coeff(options.get("coeff")) if options or op == "linear" else None
        self.choose_types(op, options)
        if options or op == "linear":
            self.description.update((name, 1) for name in SWITCHES if options.get(name))
            self.add_operands(options)
        self.prepare_output(options.get("out"), out_shape)

    def adopt_coeff(self, coeff: Any) -> Any:
        if (coeff is not None) != (self.description["op"] == OPERATORS["linear"]):
            raise ValueError("op='linear' needs coeff, and no other takes it")
        if coeff is None or is_scalar(coeff):
            return coeff
        return self.adopt_operand("coeff", coeff, "real numbers or complex ones")

    def choose_form(self, options: Options) -> tuple[int, ...]:
        """Gives the output's shape."""
        offsets = bool(options.get("offsets"))
        if offsets and options.get("exclusive"):
            raise ValueError("choose one of exclusive and offsets")
        if offsets:
            self.description["form"] = _library.OFFSETS
        elif options.get("exclusive"):
            self.description["form"] = _library.EXCLUSIVE
        before, after = self.other_axes
        return (*before, self.shape[1] + offsets, *after)

    def default_dtype(self, op: Operator | str, dtype: str) -> str:
        if op in LOCATING:
            return "int64"
        coeff = "" if self.coeff is None else str(getattr(self.coeff, "dtype", type(self.coeff)))
        if is_complex(coeff) and not is_complex(dtype):
            return "complex64" if is_float(dtype) and SIZES[dtype] < 8 else "complex128"
        if is_inexact(dtype):
            return dtype
        if op == "logsumexp" or is_float(coeff):
            return "float64"
        if op in ("sum", "prod") or (op == "linear" and dtype == "bool"):
            return self.kind.unsigned_sum if dtype.startswith("uint") else "int64"
        return dtype

    def choose_types(self, op: Operator | str, options: Options) -> None:
        dtype, named, out = self.name_of(self.x.dtype), options.get("dtype"), options.get("out")
        if out is not None and not (
            self.kind.owns(out) and self.kind.device_of(out) == self.device
        ):
            raise TypeError("out must be an array of the input's kind, on its device")
        if named is None and (out is None or op in LOCATING):
            self.dtype = self.default_dtype(op, dtype)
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

    def keeps_view(self, name: str, array: Any, dtype: str) -> bool:
        """Whether it needs neither a cast nor packing, though it is not packed."""
        if not self.reads_views or self.kind.is_packed(array) or self.name_of(array.dtype) != dtype:
            return False
        strides = self.kind.gpu_strides(array)
        if strides and (view := view_of(array.shape, strides, SIZES[dtype], self.shape)):
            self.views[name] = view
        return name in self.views

    def spread(self, name: str, array: Any) -> Any:
        """Gives it an element for each of the input's."""
        shape = tuple(self.x.shape)
        if tuple(array.shape) == shape:
            return array
        before, after = self.other_axes
        along = shape[self.axis] if before or after else math.prod(shape)
        if tuple(array.shape) != (along,):
            raise ValueError(
                f"{name} has the shape {tuple(array.shape)}, not {shape} or ({along},)"
            )
        if not before and not after:
            return array
        return self.kind.module.broadcast_to(array.reshape(along, *(1 for _ in after)), shape)

    def add_array(self, name: str, array: Any, dtype: str) -> None:
        array = self.spread(name, array)
        is_kept = name == "coeff" and self.keeps_view(name, array, dtype)
        self.operands[name] = (
            array if is_kept else cast(self.kind, name, array, dtype, self.checked)
        )

    def add_operands(self, options: Options) -> None:
        for field, given in ("keys", options.get("keys")), ("flags", options.get("flags")):
            if given is None:
                continue
            array = self.adopt_marks(field, given)
            dtype = self.name_of(array.dtype)
            dtype = "uint8" if dtype == "bool" and field == "keys" else dtype
            self.add_array(field, array, dtype)
            self.description[f"{field[:-1]}_dtype"] = DTYPES[dtype]
            self.has_total = False
        if (segment := options.get("segment")) is not None:
            if not 0 < operator.index(segment) < 2**63:
                raise ValueError(f"segment cannot be {segment}; it takes a length from 1 up")
            self.description["segment_length"], self.has_total = int(segment), False
        if (groups := options.get("groups")) is not None:
            shapes = [(self.shape[1],), *([] if any(self.other_axes) else [tuple(self.x.shape)])]
            self.groups, self.purpose = Groups(self, groups, shapes), "scan of groups"
            self.must_wait, self.has_total = True, False
        if (init := options.get("init")) is not None:
            self.description["init"] = pack_scalar("init", init, self.dtype)
        if self.coeff is not None:
            self.add_coeff(self.coeff)

    def add_coeff(self, coeff: Any) -> None:
        given = "float64" if is_scalar(coeff) else self.name_of(coeff.dtype)
        dtype = coeff_dtype_for(given, self.dtype)
        self.description["coeff_dtype"] = DTYPES[dtype]
        if is_scalar(coeff):
            self.description["constant_coeff"] = pack_scalar("coeff", coeff, dtype)
        elif is_float(given) and not is_inexact(dtype):
            raise TypeError(f"coeff has floats, but the output is {self.dtype}")
        else:
            self.add_array("coeff", coeff, dtype)

    def bytes_of(self, name: str, array: Any) -> range:
        start, size = self.kind.address(array), SIZES[self.name_of(array.dtype)]
        if name not in self.views:
            return range(start, start + math.prod(array.shape) * size)
        steps = zip(self.shape, self.views[name], strict=True)
        return range(start, start + size + sum((extent - 1) * stride for extent, stride in steps))

    def can_write_directly(self, out: Any) -> bool:
        if not self.kind.is_packed(out) or self.name_of(out.dtype) != self.dtype:
            return False
        written = self.bytes_of("out", out)
        for name, array in ("x", self.x), *self.operands.items():
            read = self.bytes_of(name, array)
            in_place = name == "x" and read == written and out.dtype == array.dtype
            in_place &= name not in self.views
            if read.start < written.stop and written.start < read.stop and not in_place:
                return False
        return True

    def prepare_output(self, out: Any, shape: tuple[int, ...]) -> None:
        self.out = out
        if out is not None:
            if tuple(out.shape) != shape:
                raise ValueError(f"out has the shape {tuple(out.shape)}, not {shape}")
            if is_complex(self.dtype) and not is_complex(self.name_of(out.dtype)):
                raise TypeError(f"out is {out.dtype}, which would lose the imaginary parts")
            self.kind.will_write(out)
        direct = out is not None and self.can_write_directly(out)
        self.y = out if direct else self.kind.empty(shape, self.dtype, self.x)
        self.checks_output = (
            self.checked and out is not None and self.name_of(out.dtype) != self.dtype
        )

    def addresses(self) -> _library.Addresses:
        address, keys, coeffs = self.kind.address, 0, 0
        for name, array in self.operands.items():
            if name == "coeff":
                coeffs = address(array)
            else:
                keys = address(array)
        return address(self.x), address(self.y), keys, coeffs

    def layout(self) -> _library.Layout:
        return self.shape, self.views.get("x"), self.views.get("coeff")

    def run(self, comm: Any, context: c_void_p) -> None:
        description, self.found = _library.Description(**self.description), _library.Result()
        arguments = _library.Arguments(self.stream_handle).of(self.addresses(), self.layout())
        if self.groups:
            keys = self.groups.agree(comm)
            c.distscan_scan_groups(context, description, arguments, *keys, self.found)
        else:
            c.distscan_run_once(context, description, arguments, self.found)

    def has_lost_integers(self) -> bool:
        is_real = isinstance(self.adopted, np.ndarray) and self.adopted.dtype.kind == "f"
        return is_real and is_of_integers(self.given)

    def number_of(self, packed: Any) -> Number | None:
        return unpack(bytes(packed), self.dtype) if self.has_total else None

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
