"""Scalars that write down, as C, what a Python function does with them. Types follow NumPy's."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from ._formulas import COMPLEX, MATH, OPERATORS, REAL, WRAPPING

BRANCH = (
    "the function branches on a value, with if, and, or, not, max or min, but it is traced only "
    "once; use numpy.where(condition, one, other), numpy.maximum, or & | ~"
)
NO_NUMBER = (
    "the function needs a number, but it is traced with stand-ins; use NumPy's functions in place "
    "of math's, and x.astype(dtype) to convert"
)
TORCH_NAMES = {"pow": "power", "clamp": "clip", "sub": "subtract", "mul": "multiply"}


def c_type(dtype: np.dtype[Any]) -> str:
    """Of a real value, or of each part of a complex one."""
    if dtype.kind in "fc":
        return "double" if np.finfo(dtype).bits == 64 else "float"
    return "bool" if dtype.kind == "b" else f"{dtype.name}_t"


def literal(value: Any) -> str:
    number = value.item()
    if not isinstance(number, float):
        return f"{number % 2**64}u"
    if math.isfinite(number):
        return number.hex()
    return "NAN" if math.isnan(number) else "-" * (number < 0) + "INFINITY"


def sample(operand: Any) -> Any:
    """From which NumPy can tell a result's type."""
    if isinstance(operand, Scalar):
        return np.ones(1, operand.dtype)
    if not isinstance(operand, int | float | complex | np.generic | np.ndarray) or np.ndim(operand):
        raise TypeError(f"the function works on scalars, not on {type(operand).__name__}")
    return operand


class Trace:
    """The statements of one C function."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def define(self, dtype: Any, expression: str) -> Scalar:
        dtype, name = np.dtype(dtype), f"v{len(self.lines)}"
        self.lines.append(f"  const {c_type(dtype)} {name} = ({c_type(dtype)})({expression});")
        return Scalar(self, np.dtype(np.float32) if dtype == np.float16 else dtype, name)

    def pair(self, dtype: np.dtype[Any], real: Any, imag: Any) -> Scalar:
        part = np.finfo(dtype).dtype
        return Scalar(self, dtype, parts=(self.cast(real, part), self.cast(imag, part)))

    def cast(self, operand: Any, dtype: np.dtype[Any]) -> Scalar:
        if dtype.kind not in "biufc" or (dtype.kind in "fc" and np.finfo(dtype).bits > 64):
            raise TypeError(f"the function cannot work in {dtype}")
        if isinstance(operand, Scalar) and operand.trace is not self:
            raise TypeError("the function has kept a value from an earlier call")
        if dtype.kind == "c":
            return self.pair(dtype, operand.real, operand.imag)
        if np.iscomplexobj(sample(operand)):
            raise TypeError(f"{dtype} would lose a complex value's imaginary part")
        if not isinstance(operand, Scalar):
            return self.define(dtype, literal(np.array(operand, dtype)))
        return operand if operand.dtype == dtype else self.define(dtype, operand.name)

    def where(self, condition: Any, one: Any, other: Any) -> Scalar:
        dtype = np.result_type(sample(one), sample(other))
        if dtype.kind == "c":
            real = self.where(condition, one.real, other.real)
            return self.pair(dtype, real, self.where(condition, one.imag, other.imag))
        chosen = self.cast(condition, np.dtype(bool)).name
        one, other = self.cast(one, dtype).name, self.cast(other, dtype).name
        return self.define(dtype, f"{chosen} ? {one} : {other}")

    def apply(self, ufunc: np.ufunc, operands: tuple[Any, ...]) -> Scalar:
        name, samples = ufunc.__name__, [sample(operand) for operand in operands]
        with np.errstate(all="ignore"):
            dtype = np.asarray(ufunc(*samples)).dtype
        common = np.result_type(*samples)
        if name == "power" and isinstance(operands[1], int) and operands[1] > 0:
            return self.raise_to(self.cast(operands[0], dtype), operands[1])
        works_in = common if dtype.kind == "b" or common.kind == "c" else dtype
        terms = [self.cast(operand, works_in) for operand in operands]
        if formula := (COMPLEX if common.kind == "c" else REAL).get(name):
            result = formula(*terms)
            return self.pair(dtype, *result) if dtype.kind == "c" else self.cast(result, dtype)
        names = [term.name for term in terms]
        if name in OPERATORS and common.kind != "c":
            if name in WRAPPING and dtype.kind in "iu":  # C lets only unsigned integers wrap
                names = [f"(uint64_t){each}" for each in names]
            return self.define(dtype, OPERATORS[name].format(*names))
        if name in MATH and works_in.kind == "f":
            suffix = "f" * (c_type(works_in) == "float")
            return self.define(dtype, f"{MATH[name]}{suffix}({', '.join(names)})")
        raise TypeError(f"the function cannot use numpy.{name} of {common}")

    def raise_to(self, base: Scalar, exponent: int) -> Scalar:
        if exponent == 1:
            return base
        even = self.raise_to(base * base, exponent // 2)
        return even * base if exponent % 2 else even


class Scalar(np.lib.mixins.NDArrayOperatorsMixin):
    """A real one is a variable in C, and a complex one has two for its parts."""

    shape, ndim = (), 0

    def __init__(
        self, trace: Trace, dtype: np.dtype[Any], name: str = "", parts: tuple[Scalar, ...] = ()
    ) -> None:
        self.trace, self.dtype, self.name, self.parts = trace, dtype, name, parts

    @property
    def real(self) -> Scalar:
        return self.parts[0] if self.parts else self

    @property
    def imag(self) -> Scalar:
        return self.parts[1] if self.parts else self.trace.cast(0, self.dtype)

    def conjugate(self) -> Scalar:
        return self.trace.apply(np.conjugate, (self,))

    conj = conjugate

    def astype(self, dtype: Any) -> Scalar:
        return self.trace.cast(self, np.dtype(dtype))

    def in_c(self, template: str, *others: Scalar) -> Scalar:
        """A value of this one's type."""
        return self.trace.define(self.dtype, template.format(*(x.name for x in (self, *others))))

    def __bool__(self) -> NoReturn:
        raise TypeError(BRANCH)

    def __index__(self) -> NoReturn:
        raise TypeError(NO_NUMBER)

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(NO_NUMBER)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if options.get("out", [None])[0] is operands[0]:  # x += y, which rebinds a scalar
            del options["out"]
        if method != "__call__" or options:
            raise TypeError(f"the function can only call numpy.{ufunc.__name__}, with no keywords")
        return self.trace.apply(ufunc, operands)

    def __array_function__(self, function: Any, _: object, operands: Any, options: Any) -> Any:
        return self.function(function.__name__)(*operands, **options)

    @classmethod
    def __torch_function__(
        cls, function: Any, _: object, operands: Any, options: Any = None
    ) -> Any:
        scalar = next(operand for operand in operands if isinstance(operand, cls))
        name = TORCH_NAMES.get(function.__name__, function.__name__)
        return scalar.function(name)(*operands, **options or {})

    def function(self, name: str) -> Callable[..., Any]:
        others: dict[str, Callable[..., Any]] = {
            "where": self.trace.where,
            "clip": clip,
            "real": lambda x: x.real,
            "imag": lambda x: x.imag,
            "zeros_like": lambda x: self.trace.cast(0, x.dtype),
            "ones_like": lambda x: self.trace.cast(1, x.dtype),
        }
        if isinstance(ufunc := getattr(np, name, None), np.ufunc):
            return ufunc
        if name not in others:
            raise TypeError(f"the function cannot use {name}")
        return others[name]


def clip(x: Any, min: Any = None, max: Any = None) -> Any:  # as NumPy names them
    x = x if min is None else np.maximum(x, min)
    return x if max is None else np.minimum(x, max)
