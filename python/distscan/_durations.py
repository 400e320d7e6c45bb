"""NumPy's timedelta64, as integers. A second scan finds which results are NaT."""

from __future__ import annotations

from ctypes import c_void_p
from typing import Any

import numpy as np

from ._call import Gathering
from ._kinds import NumPy
from ._options import Options
from ._request import Request

NOT_A_TIME, LONGEST = np.iinfo(np.int64).min, np.iinfo(np.int64).max
AS_FOR_GAPS = "exclusive", "offsets", "reverse", "keys", "flags", "segment", "groups", "starts"


def has_durations(x: Any) -> bool:
    first = x[0] if isinstance(x, list | tuple) and x else x
    return getattr(getattr(first, "dtype", None), "kind", None) == "m"


def in_unit(name: str, given: Any, unit: np.dtype[Any]) -> Any:
    array = NumPy(np).adopt(given, 0)
    if array.dtype.kind != "m":
        raise TypeError(f"{name} must be timedelta64, not {array.dtype}")
    array = array.astype(array.dtype.name, copy=False)  # in this machine's byte order
    converted = array.astype(unit, casting="same_kind", copy=False)
    if converted is not array and converted.astype(array.dtype).tobytes() != array.tobytes():
        raise ValueError(f"{name} has a value that {unit} cannot hold")
    return converted


class Durations(Request):
    def __init__(self, x: Any, op: str, axis: int | None, options: Options, totals: bool) -> None:
        if op not in ("sum", "min", "max", "fill"):
            raise TypeError(f"op cannot be {op!r} for timedelta64; it takes sum, min, max or fill")
        own = options.copy()
        self.target, named = own.pop("out", None), own.pop("dtype", None)
        if self.target is not None and not (
            isinstance(self.target, np.ndarray) and has_durations(self.target)
        ):
            raise TypeError("out must be an array of timedelta64, as x is")
        x = NumPy(np).adopt(x, 0)
        self.unit = np.dtype(np.dtype(named or getattr(self.target, "dtype", x.dtype)).name)
        if self.unit.kind != "m":
            raise TypeError(f"dtype is {self.unit}, but x is {x.dtype}")
        x = in_unit("x", x, self.unit)

        # NaT is the least integer. `min` passes it on by itself, and `max` passes over it.
        skips = bool(own.pop("skip_nan", False)) or op == "fill"
        stand_in = LONGEST if op == "min" and skips else 0 if op in ("sum", "fill") else NOT_A_TIME
        gaps = np.isnat(x)
        of_gaps: Any = {name: value for name, value in own.items() if name in AS_FOR_GAPS}
        if own.get("init") is not None:
            init = in_unit("init", own["init"], self.unit)
            of_gaps["init"] = np.isnat(init)
            own["init"] = np.where(of_gaps["init"], stand_in, init.view(np.int64))
        if op == "fill":
            own["coeff"] = gaps
        integers = np.where(gaps, stand_in, x.view(np.int64))
        super().__init__(integers, "linear" if op == "fill" else op, axis, own, totals)
        self.purpose += f" of {self.unit}"
        self.gaps = None
        if not (skips and op == "sum"):
            self.gaps = Request(gaps, "and" if skips else "or", axis, of_gaps)
        if self.target is not None:
            self.check_out(self.target, self.y.shape)

    def can_be_replayed(self) -> bool:
        return False

    def run(self, ranks: Gathering, context: c_void_p) -> None:
        super().run(ranks, context)
        if self.gaps:
            self.gaps.has_labels = self.has_labels
            if self.finals is not None:
                self.gaps.add_finals()
            self.gaps.run(ranks, context)
            np.putmask(self.y, self.gaps.y, NOT_A_TIME)
            if self.finals is not None:
                np.putmask(self.finals, self.gaps.finals, NOT_A_TIME)
        if self.finals is not None:
            self.finals = self.finals.view(self.unit)

    def number(self, field: str) -> Any:
        if not self.has_total:
            return None
        is_gap = self.gaps and self.gaps.number(field)
        return np.int64(NOT_A_TIME if is_gap else super().number(field)).view(self.unit)

    def deliver(self) -> Any:
        if self.target is None:
            return self.y.view(self.unit)
        self.target[...] = self.y.view(self.unit)
        return self.target
