"""The library's element types, by name, and single values of them."""

import math
from typing import Any

import numpy as np

from ._library import SIZES

Number = bool | int | float | complex
LOCATING = "argmin", "argmax"


def is_float(dtype: str) -> bool:
    return "float" in dtype


def is_complex(dtype: str) -> bool:
    return "complex" in dtype


def is_inexact(dtype: str) -> bool:
    return "float" in dtype or "complex" in dtype


def widens(dtype: str, out_dtype: str) -> bool:
    """Whether the library reads the one into the other as it goes."""
    if is_float(dtype) != is_float(out_dtype) or is_complex(dtype + out_dtype):
        return False
    keeps_sign = not (dtype.startswith("int") and out_dtype.startswith("uint"))
    return dtype in (out_dtype, "bool") or (SIZES[dtype] < SIZES[out_dtype] and keeps_sign)


def default_dtype(op: str, dtype: str, coeff: Any, unsigned_sum: str) -> str:
    if op in LOCATING:
        return "int64"
    of_coeff = "" if coeff is None else str(getattr(coeff, "dtype", type(coeff)))
    if is_complex(of_coeff) and not is_complex(dtype):
        return "complex64" if is_float(dtype) and SIZES[dtype] < 8 else "complex128"
    if is_inexact(dtype):
        return dtype
    if op == "logsumexp" or is_float(of_coeff):
        return "float64"
    if op in ("sum", "prod") or (op == "linear" and dtype == "bool"):
        return unsigned_sum if dtype.startswith("uint") else "int64"
    return dtype


def coeff_dtype_for(given: str, out_dtype: str) -> str:
    """The output's, which is fastest, unless that would round a float scan's coefficients."""
    if is_complex(out_dtype):
        return out_dtype if SIZES[given] < 4 or given in ("float32", "complex64") else "complex128"
    if not is_float(out_dtype):
        return out_dtype
    if is_float(given):
        return out_dtype if SIZES[given] < SIZES[out_dtype] else given
    return out_dtype if SIZES[given] < SIZES[out_dtype] else "float64"


def range_of(dtype: str) -> tuple[int, int]:
    return (0, 1) if dtype == "bool" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def pack(name: str, value: Any, dtype: str) -> bytes:
    if math.prod(shape := getattr(value, "shape", ())) != 1:
        raise TypeError(f"{name} must be one number, not an array of the shape {tuple(shape)}")
    number = value.item() if hasattr(value, "item") else value
    if not isinstance(number, Number):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    if is_complex(dtype):
        return np.array(number, dtype).tobytes()
    if isinstance(number, complex):
        raise TypeError(f"{name} is complex, but the output is {dtype}; see dtype")
    if dtype == "bfloat16":  # NumPy has none
        fraction, exponent = math.frexp(number)
        rounded = np.ldexp(np.rint(fraction * 256), exponent - 8).astype("float32")
        return np.uint16(rounded.view("uint32") >> 16).tobytes()
    if not is_float(dtype):
        least, most = range_of(dtype)
        if not least <= number <= most or number != int(number):
            raise ValueError(f"{name} {number} is no {dtype}, the output's type; see dtype")
    return np.array(number, dtype).tobytes()


def unpack(packed: bytes, dtype: str) -> Number:
    if dtype == "bfloat16":
        return float((np.frombuffer(packed, "uint16", 1).astype("uint32") << 16).view("float32")[0])
    number: Number = np.frombuffer(packed, dtype, 1).item()
    return number
