"""NumPy's functions, by name, for a trace: as C, or in terms of one another.

The operands of each have one type, and are never plain numbers.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

OPERATORS = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "negative": "-{}",
    "equal": "{} == {}",
    "not_equal": "{} != {}",
    "less": "{} < {}",
    "less_equal": "{} <= {}",
    "greater": "{} > {}",
    "greater_equal": "{} >= {}",
    "bitwise_and": "{} & {}",
    "bitwise_or": "{} | {}",
    "bitwise_xor": "{} ^ {}",
    "logical_and": "{} && {}",
    "logical_or": "{} || {}",
    "logical_xor": "!{} != !{}",
    "logical_not": "!{}",
}
WRAPPING = "add", "subtract", "multiply", "negative"

# In math.h, for floats.
MATH_NAMES = """exp exp2 expm1 log log2 log10 log1p sqrt cbrt power hypot sin cos tan sinh cosh tanh
    arcsin arccos arctan arctan2 arcsinh arccosh arctanh fabs copysign rint"""
MATH = {name: name.replace("arc", "a").replace("power", "pow") for name in MATH_NAMES.split()}


def is_real(x: Any) -> bool:
    return bool(x.dtype.kind == "f")


def of_floats(name: str, *operands: Any) -> Any:
    suffix = "f" * (operands[0].dtype == np.float32)
    return operands[0].in_c(f"{name}{suffix}({', '.join('{}' for _ in operands)})", *operands[1:])


def fmod(a: Any, b: Any) -> Any:
    """The processor would trap on 0, and on -1 with the least integer."""
    if is_real(a):
        return of_floats("fmod", a, b)
    return a.in_c("{0} % {1}", np.where((b == 0) | is_minus_one(b), 1, b))


def is_minus_one(x: Any) -> Any:
    return x == -1 if x.dtype.kind == "i" else False


def rounds_down(rest: Any, b: Any) -> Any:
    """Whether Python's quotient is one less than C's."""
    return (rest != 0) & ((rest < 0) != (b < 0))


def remainder(a: Any, b: Any) -> Any:
    rest = fmod(a, b)
    return np.where(rounds_down(rest, b), rest + b, rest)


def floor_divide(a: Any, b: Any) -> Any:
    rest = fmod(a, b)
    if is_real(a):
        return np.where(b == 0, a / b, np.rint((a - rest) / b) - rounds_down(rest, b))
    quotient = a.in_c("{} / {}", np.where((b == 0) | is_minus_one(b), 1, b))
    return np.where(b == 0, 0, np.where(is_minus_one(b), -a, quotient - rounds_down(rest, b)))


def left_shift(a: Any, b: Any) -> Any:
    return a.in_c(f"(uint64_t){{1}} < {8 * a.dtype.itemsize} ? (uint64_t){{0}} << {{1}} : 0", b)


def right_shift(a: Any, b: Any) -> Any:
    bits = 8 * a.dtype.itemsize
    return a.in_c(f"(uint64_t){{1}} < {bits} ? {{0}} >> {{1}} : {{0}} >> {bits - 1} >> 1", b)


def logaddexp(a: Any, b: Any) -> Any:
    apart = np.maximum(a, b) + np.log1p(np.exp(-abs(a - b)))
    return np.where(a == b, a + math.log(2), apart)  # which infinities need


REAL: dict[str, Callable[..., Any]] = {
    "positive": lambda x: x,
    "conjugate": lambda x: x,
    "absolute": lambda x: np.fabs(x) if is_real(x) else x.in_c("{0} > 0 ? {0} : -(uint64_t){0}"),
    "sign": lambda x: x.in_c("{0} > 0 ? 1 : {0} == 0 ? 0 : {0} == {0} ? -1 : {0}"),
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "invert": lambda x: x.in_c("!{}" if x.dtype.kind == "b" else "~{}"),
    "maximum": lambda a, b: a.in_c("{0} >= {1} || {0} != {0} ? {0} : {1}", b),
    "minimum": lambda a, b: a.in_c("{0} <= {1} || {0} != {0} ? {0} : {1}", b),
    "fmax": lambda a, b: a.in_c("{0} >= {1} || {1} != {1} ? {0} : {1}", b),
    "fmin": lambda a, b: a.in_c("{0} <= {1} || {1} != {1} ? {0} : {1}", b),
    "isnan": lambda x: x != x,
    "isinf": lambda x: abs(x) == math.inf,
    "isfinite": lambda x: abs(x) < math.inf,
    "floor": lambda x: of_floats("floor", x) if is_real(x) else x,
    "ceil": lambda x: of_floats("ceil", x) if is_real(x) else x,
    "trunc": lambda x: of_floats("trunc", x) if is_real(x) else x,
    "fmod": fmod,
    "remainder": remainder,
    "floor_divide": floor_divide,
    "left_shift": left_shift,
    "right_shift": right_shift,
    "logaddexp": logaddexp,
}


def complex_product(a: Any, b: Any) -> tuple[Any, Any]:
    return a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real


def complex_quotient(a: Any, b: Any) -> tuple[Any, Any]:
    """By way of a divisor of size 1, whose square cannot overflow."""
    size = abs(b)
    turned = a * (b.real / size - 1j * (b.imag / size))
    return turned.real / size, turned.imag / size


# A complex result is given as its two parts.
COMPLEX: dict[str, Callable[..., Any]] = {
    "add": lambda a, b: (a.real + b.real, a.imag + b.imag),
    "subtract": lambda a, b: (a.real - b.real, a.imag - b.imag),
    "multiply": complex_product,
    "square": lambda x: complex_product(x, x),
    "divide": complex_quotient,
    "positive": lambda x: (x.real, x.imag),
    "negative": lambda x: (-x.real, -x.imag),
    "conjugate": lambda x: (x.real, -x.imag),
    "absolute": lambda x: np.hypot(x.real, x.imag),
    "exp": lambda x: (np.exp(x.real) * np.cos(x.imag), np.exp(x.real) * np.sin(x.imag)),
    "log": lambda x: (np.log(abs(x)), np.arctan2(x.imag, x.real)),
    "equal": lambda a, b: (a.real == b.real) & (a.imag == b.imag),
    "not_equal": lambda a, b: (a.real != b.real) | (a.imag != b.imag),
    "isnan": lambda x: np.isnan(x.real) | np.isnan(x.imag),
}
