"""Casts that the library cannot do as it reads, and what they must not hide."""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np

from ._kinds import NumPy
from ._numbers import is_complex, is_float, is_inexact, range_of, widens


def check_floats_fit(name: str, array: Any, dtype: str) -> None:
    """A float that does not fit has no wrapped value: each device would make up its own."""
    least, most = range_of(dtype)
    for value in float(array.min()), float(array.max()):
        if math.isnan(value):
            raise ValueError(f"{name} has NaN, which is no {dtype}; see skip_nan")
        if not least - 1 < value < most + 1:
            raise OverflowError(f"{name} has {value}, which does not fit {dtype}")


def check_integers_fit(kind: NumPy, name: str, array: Any, cast: Any) -> None:
    own, dtype = kind.dtype_name(array.dtype), kind.dtype_name(cast.dtype)
    signed = [a for a in (array, cast) if kind.dtype_name(a.dtype).startswith("int")]
    changes_sign = len(signed) == 1 and bool((signed[0] < 0).any())
    if changes_sign or not bool((kind.packed(cast, own) == array).all()):
        raise OverflowError(f"{name} has a value that does not fit {dtype}")


def neutral_integer(op: str, dtype: str) -> int:
    least, most = range_of(dtype)
    return {"prod": 1, "min": most, "max": least, "and": -1 if least else most}.get(op, 0)


def cast(
    kind: NumPy, name: str, array: Any, dtype: str, checked: bool, skip_nan_for: str | None = None
) -> Any:
    """Packed. With an operator to skip NaN for, a NaN becomes the integer that changes nothing."""
    own = kind.dtype_name(array.dtype)
    if own != dtype and is_complex(own) and not is_complex(dtype):
        raise TypeError(f"{name} is complex, and {dtype} would lose its imaginary parts")
    if own == dtype or is_inexact(dtype) or widens(own, dtype) or 0 in array.shape:
        return kind.packed(array, dtype)
    with kind.on(kind.device_of(array)):
        gaps = kind.module.isnan(array) if skip_nan_for and is_float(own) else None
        if gaps is not None:
            array = kind.module.where(gaps, kind.module.zeros_like(array), array)
        if is_float(own) and dtype != "bool":
            check_floats_fit(name, array, dtype)
        result = kind.packed(array, dtype)
        if checked and not is_float(own) and dtype != "bool":
            check_integers_fit(kind, name, array, result)
        if gaps is not None and skip_nan_for:
            result[gaps] = neutral_integer(skip_nan_for, dtype)
    return result


def is_of_integers(given: Any) -> bool:
    """Of a list or a column, which NumPy turns into floats if it has a gap."""
    if isinstance(given, list | tuple):
        return all(isinstance(value, int) or value != value for value in given)
    declared = (getattr(given, name, None) for name in ("dtypes", "dtype", "type"))
    return "int" in str(next((d for d in declared if d is not None), "")).lower()


def warn_if_rounded(*arrays: Any) -> None:
    """A part of a sum is the difference of two results, so it may be twice their size."""
    for array in arrays:
        if array.dtype == np.float64 and np.any((abs(array) >= 2.0**52) & np.isfinite(array)):
            warnings.warn(
                "these integers are scanned as float64, as a gap in them makes NumPy do, and some "
                "are so large that they may be rounded; fill the gaps to keep them exact",
                RuntimeWarning,
                stacklevel=6,
            )
            return
