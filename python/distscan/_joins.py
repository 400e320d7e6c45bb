"""A traced function as the library's join, with a load and a store for its arrays."""

from __future__ import annotations

import ctypes
import functools
import itertools
import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from ctypes import c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from . import _library
from ._call import Call, Gathering
from ._library import c
from ._trace import Scalar, Trace, c_type, sample

MAX_ARRAYS = 64  # whose addresses, in and out, fill a load's parameters
KINDS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}  # no result may go to a lesser one

Dtypes = Sequence[np.dtype[Any]]

SOURCE = """typedef struct {{ {fields} }} value;
typedef struct {{ void *in[{count}], *out[{count}]; }} arrays;
static value load(const arrays *given, uint64_t i) {{ value x; {loads} return x; }}
static void store(const arrays *given, uint64_t i, value x) {{ {stores} }}
static value join(value left, value right) {{
{join}
}}
"""
FOR_THE_HOST = """#include <math.h>
#include <stdbool.h>
#include "distscan_functions.h"
{source}
static int same(const void *one, const void *other) {{
  const value left = *(const value *)one, right = *(const value *)other;
{same}
}}
{macro}(joining, join, value);
DISTSCAN_LOAD(loading, load, value, arrays);
DISTSCAN_STORE(storing, store, value, arrays);
const void *const functions[] = {{&joining, &loading, &storing, (void *)same}};
"""


def fields_of(dtypes: Dtypes) -> Iterator[tuple[str, str, str]]:
    """The type and name of each, and its place in `in` or `out`. Widest first leaves no gaps."""
    for at, dtype in sorted(enumerate(dtypes), key=lambda field: -field[1].alignment):
        for part, index in enumerate(["2 * i", "2 * i + 1"] if dtype.kind == "c" else ["i"]):
            yield c_type(dtype), f"f{at}_{part}", f"[{at}])[{index}]"


def sides_of(trace: Trace, dtypes: Dtypes) -> list[tuple[Scalar, ...]]:
    def scalar(field: str, dtype: np.dtype[Any]) -> Scalar:
        if dtype.kind != "c":
            return Scalar(trace, dtype, f"{field}_0")
        parts = (Scalar(trace, np.finfo(dtype).dtype, f"{field}_{part}") for part in (0, 1))
        return Scalar(trace, dtype, parts=tuple(parts))

    return [
        tuple(scalar(f"{side}.f{at}", dtype) for at, dtype in enumerate(dtypes))
        for side in ("left", "right")
    ]


def trace_join(fn: Callable[..., Any], dtypes: Dtypes) -> str:
    trace = Trace()
    results = fn(*sides_of(trace, dtypes))
    if not isinstance(results, tuple | list) or len(results) != len(dtypes):
        raise TypeError(f"the function must return a tuple of {len(dtypes)}, one for each array")
    trace.lines.append("  value x;")
    for at, (result, dtype) in enumerate(zip(results, dtypes, strict=True)):
        if KINDS.get((own := np.result_type(sample(result))).kind, len(KINDS)) > KINDS[dtype.kind]:
            raise TypeError(f"the function gives {own} for array {at}, which is {dtype}")
        value = trace.cast(result, dtype)
        trace.lines += [f"  x.f{at}_{i} = {p.name};" for i, p in enumerate(value.parts or [value])]
    return "\n".join([*trace.lines, "  return x;"])


@functools.cache
def trace_same(dtypes: Dtypes) -> str:
    """Floats may differ in all but a third of their digits, which leaves room for cancellation."""
    trace = Trace()
    same = trace.cast(True, np.dtype(bool))
    for a, b in zip(*sides_of(trace, dtypes), strict=True):
        differs = a != b
        if a.dtype.kind in "fc":
            differs = abs(a - b) > np.cbrt(np.finfo(a.dtype).eps) * np.minimum(abs(a), abs(b))
        same &= ~differs
    return "\n".join([*trace.lines, f"  return {same.name};"])


def source_of(fn: Callable[..., Any], dtypes: Dtypes) -> str:
    fields = list(fields_of(dtypes))
    return SOURCE.format(
        count=len(dtypes),
        fields=" ".join(f"{kind} {name};" for kind, name, _ in fields),
        loads=" ".join(f"x.{name} = (({kind} *)given->in{at};" for kind, name, at in fields),
        stores=" ".join(f"(({kind} *)given->out{at} = x.{name};" for kind, name, at in fields),
        join=trace_join(fn, dtypes),
    )


def list_operands(dtypes: Dtypes) -> Any:
    """The `arrays` of SOURCE; or None. A complex number may be aligned only to its parts."""
    if len(dtypes) > _library.MAX_OPERANDS or any(dtype.kind == "c" for dtype in dtypes):
        return None
    uses = enumerate(itertools.product((_library.READ, _library.WRITE), dtypes))
    listed = [
        _library.Operand(access, at * ctypes.sizeof(c_void_p), dtype.itemsize)
        for at, (access, dtype) in uses
    ]
    return (_library.Operand * len(listed))(*listed)


@functools.cache
def compiled(text: str) -> tuple[int, ...]:
    """The addresses in its `functions`."""
    compiler = shlex.split(os.environ.get("CC") or "cc")
    flags = ["-std=c11", "-O2", "-fPIC", "-shared", "-I", str(Path(__file__).parent)]
    with tempfile.TemporaryDirectory() as folder:
        command = [*compiler, *flags, "-o", f"{folder}/join.so", "-x", "c", "-", "-lm"]
        try:
            subprocess.run(command, input=text, text=True, capture_output=True, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            reason = getattr(error, "stderr", None) or error
            raise RuntimeError(
                f"associative_scan needs a C compiler, cc or $CC: {reason}"
            ) from None
        return tuple((c_void_p * 4).in_dll(ctypes.CDLL(f"{folder}/join.so"), "functions"))


class Joining(Call):
    purpose = "associative_scan"

    def __init__(
        self, fn: Callable[..., Any], arrays: Sequence[Any], axis: int, reverse: bool, checks: bool
    ) -> None:
        if not 0 < len(arrays) <= MAX_ARRAYS:
            raise ValueError(f"there are {len(arrays)} arrays; there may be 1 to {MAX_ARRAYS}")
        super().__init__(arrays[0])
        arrays = [self.adopt(f"arrays[{at}]", array) for at, array in enumerate(arrays)]
        shape = tuple(arrays[0].shape)
        for at, array in enumerate(arrays):
            if tuple(array.shape) != shape:
                raise ValueError(f"array {at} has the shape {tuple(array.shape)}, not {shape}")
        self.lay_out(shape, axis)
        self.dtypes = [self.name_of(array.dtype) for array in arrays]
        worked = ["float32" if name.endswith("float16") else name for name in self.dtypes]
        dtypes = tuple(map(np.dtype, worked))
        if (size := sum(dtype.itemsize for dtype in dtypes)) > _library.MAX_VALUE_SIZE:
            raise ValueError(f"the tuple has {size} bytes; the limit is {_library.MAX_VALUE_SIZE}")
        source = source_of(fn, dtypes)
        rounds = any(dtype.kind in "fc" for dtype in dtypes)
        macro = "DISTSCAN_JOIN" if rounds else "DISTSCAN_EXACT_JOIN"
        join, load, store, same = compiled(
            FOR_THE_HOST.format(source=source, same=trace_same(dtypes), macro=macro)
        )
        self.description = _library.Description(
            source=source.encode(), join=join, load=load, store=store, reverse=bool(reverse)
        )
        self.description.check_associative = same if checks else None
        # On an H100 that gains a sixth down columns, and nothing along rows.
        if self.shape[2] > 1 and (operands := list_operands(dtypes)):
            self.operands = operands
            self.description.operands = ctypes.addressof(operands)
            self.description.operand_count = len(operands)
        self.ins = [self.kind.packed(*pair) for pair in zip(arrays, worked, strict=True)]
        self.outs = [self.kind.empty(shape, name, arrays[0]) for name in worked]

    def run(self, ranks: Gathering, context: c_void_p) -> None:
        addresses = [self.kind.address(array) for array in (*self.ins, *self.outs)]
        parameters = (c_void_p * len(addresses))(*addresses)
        arguments = _library.Arguments(
            self.shape, None, {}, stream=self.stream_handle, parameters=ctypes.addressof(parameters)
        )
        c.distscan_run_once(context, self.description, arguments, None)

    def deliver(self) -> list[Any]:
        outs = zip(self.outs, self.dtypes, strict=True)
        return [self.hand_back(self.kind.packed(*pair)) for pair in outs]
