"""The cases of shapes.py: what each scans, what it must give, and who else can do it."""

from __future__ import annotations

import importlib
import itertools
import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

F16, BF16, F32, F64 = "float16", "bfloat16", "float32", "float64"
VOCABULARY, HOURS_IN_A_YEAR = 128256, 8760
SEGMENT = 100
MAX_DECAY = 0.9
RANDOM_TYPES = {F16: 2, BF16: 2, F32: 4, F64: 8, "bool": 1, "uint8": 1, "int32": 4, "int64": 8}
MOST_RANDOM_BITS = 28  # of the count, since each result is checked in float64
SERIAL_IN_TORCH = 1 << 21  # a longer axis of an N-d tensor takes it many seconds


@dataclass(frozen=True)
class Case:
    op: str  # an operator; or "exact" or "keys", for such a sum
    dtype: str
    shape: tuple[int, ...]
    axis: int = 0
    data: str = "uniform"  # or "lognormal" or "softmax"; or a view: "transposed" or "strided"

    @property
    def name(self) -> str:
        data = "" if self.data == "uniform" else f" {self.data}"
        return f"{self.op} {self.dtype}{data} {'x'.join(map(str, self.shape))} axis {self.axis}"


def each(
    op: str, dtypes: list[str], shapes: list[tuple[int, ...]], axis: int = 0, data: str = "uniform"
) -> list[Case]:
    return [Case(op, dtype, shape, axis, data) for shape in shapes for dtype in dtypes]


CASES = [
    # One long array, and sampling from a language model.
    *each("sum", [F32], [(1 << bits,) for bits in (10, 16, 20, 22, 24, 28)]),
    *each("sum", [F32, BF16], [(batch, VOCABULARY) for batch in (1, 32, 1024)], 1),
    # Short rows.
    *each("sum", [F32], [(1 << 26, 3), (1 << 24, 16), (1 << 22, 64), (1 << 18, 1001)], 1),
    Case("sum", BF16, (1 << 22, 64), 1),
    Case("sum", F16, (1 << 16, 4096), 1),
    # Down the columns: tracks of points, tables, and grids through time.
    *each("sum", [F32], [(1 << 26, 3), (1 << 24, 8), (1 << 22, 64), (1 << 20, 256)]),
    *each("sum", [F32], [(1 << 16, 4096), (HOURS_IN_A_YEAR, 32580), (8, 1 << 25)]),
    Case("sum", F64, (1 << 25, 3)),
    Case("sum", "int64", (1 << 21, 64)),
    # A middle axis: sequences, and samples along rays.
    *each("sum", [F32, BF16], [(8, 8192, 4096), (4096, 1024, 16), (1 << 18, 192, 3)], 1),
    # Masks and images.
    Case("sum", "bool", (1 << 27,)),
    *(Case("sum", "uint8", (8192, 8192), axis) for axis in (0, 1)),
    Case("sum", F32, (8192, 16384), 1, "transposed"),
    Case("sum", F32, (1 << 27,), 0, "strided"),
    # Other operators.
    Case("max", BF16, (1 << 28,)),
    Case("max", F32, (1 << 20, 256)),
    Case("prod", F32, (1 << 20, 192), 1),
    *each("logsumexp", [F32, F64, BF16], [(1 << 27,)]),
    Case("logsumexp", F32, (4096, 32768), 1),
    *each("keys", [F32, F16], [(1 << 27,)]),
    # State-space layers, with time last and in the middle; discounted returns.
    *each("linear", [F32, BF16], [(8, 1536, 8192)], 2),
    *each("linear", [F32, BF16], [(8, 8192, 1536)], 1),
    Case("linear", F32, (2048, 4096)),
    Case("linear", BF16, (1 << 27,)),
    *(
        Case("exact", t, (1 << 27,), 0, data)
        for data in ("uniform", "lognormal", "softmax")
        for t in (F32, F64)
    ),
    Case("exact", F32, (1024, VOCABULARY), 1, "softmax"),
    Case("exact", F32, (HOURS_IN_A_YEAR, 16384)),
]


def draw_case(draws: random.Random) -> Case:
    """A sum of 128 to 512 MiB of input, whose size in bits is cut among up to four dimensions."""
    dtype, size = draws.choice(list(RANDOM_TYPES.items()))
    bits = min(draws.uniform(27, 29) - math.log2(size), MOST_RANDOM_BITS)
    cuts = sorted(draws.uniform(0, bits) for _ in range(draws.randrange(4)))
    shape = tuple(round(2 ** (end - start)) for start, end in itertools.pairwise([0, *cuts, bits]))
    return Case("sum", dtype, shape, draws.randrange(len(shape)))


def draw_cases(seed: int, count: int) -> list[Case]:
    draws = random.Random(seed)
    return [draw_case(draws) for _ in range(count)]


@dataclass
class Work:
    scan: Callable[[], Any]
    bytes_read: int
    expected: Any  # in float64
    tolerance: float
    peers: dict[str, Callable[[], Any]] = field(default_factory=dict)

    def is_right(self, result: Any, loosely: bool = False) -> bool:
        """A peer may carry in its own type, so its result is held only to the right size."""
        error = (result.double() - self.expected).abs()
        if loosely:
            return bool(error.norm() <= 0.1 * self.expected.norm())
        return bool((error <= self.tolerance * (self.expected.abs() + 1e-3)).all())


def make_input(torch: Any, case: Case) -> Any:
    views = {"transposed": case.shape[::-1], "strided": (*case.shape, 2)}
    x = torch.rand(views.get(case.data, case.shape), dtype=torch.float64, device="cuda")
    if case.data == "lognormal":
        x = x.normal_(std=3).exp()
    elif case.data == "softmax":
        x = x.normal_(std=4).softmax(case.axis)
    elif case.dtype == F16:
        x -= 0.5  # or the sums would overflow
    elif "float" not in case.dtype:
        x = x.round() if case.dtype == "bool" else 100 * x
    x = x.to(getattr(torch, case.dtype))
    if case.data in views:
        return x.T if case.data == "transposed" else x[..., 0]
    return x


def by_doubling(torch: Any, x: Any, axis: int, combine: Any, reach: int) -> Any:
    """A scan by Hillis and Steele's steps, which take PyTorch no serial loop."""
    y = x.movedim(axis, 0).to(torch.float64, copy=True)
    for step in (1 << bit for bit in range((min(reach, len(y)) - 1).bit_length())):
        y[step:] = combine(y[:-step], y[step:], step)
    return y.movedim(0, axis)


def expect_recurrence(torch: Any, coeff: Any, x: Any, axis: int, reach: int) -> Any:
    products = coeff.movedim(axis, 0).to(torch.float64, copy=True)

    def combine(earlier: Any, later: Any, step: int) -> Any:
        joined = products[step:] * earlier + later
        products[step:] = products[step:] * products[:-step]
        return joined

    return by_doubling(torch, x, axis, combine, reach)


def recurrence_peers(case: Case, coeff: Any, x: Any) -> dict[str, Callable[[], Any]]:
    def find(module: str, name: str) -> Any:
        return getattr(importlib.import_module(module), name)

    if len(case.shape) != 3:
        return {}
    if case.axis == 2:
        return {"accelerated-scan": lambda: find("accelerated_scan.scalar", "scan")(coeff, x)}
    logs = coeff.log()
    return {
        "fla recurrent": lambda: find("fla.ops.hgrn", "fused_recurrent_hgrn")(x, logs)[0],
        "fla chunked": lambda: find("fla.ops.hgrn", "chunk_hgrn")(x, logs)[0],
    }


def prepare(torch: Any, case: Case) -> Work:
    scan = importlib.import_module("distscan").scan
    x, axis = make_input(torch, case), case.axis
    # Twice the rounding of the output, but logsumexp's own bound is wider.
    tolerance = max(torch.finfo(x.dtype).eps, 1e-12) if x.is_floating_point() else 0
    if case.op == "linear":
        coeff = (MAX_DECAY * torch.rand(case.shape, device="cuda")).to(x.dtype)
        expected = expect_recurrence(torch, coeff, x, axis, 512)  # no earlier term still shows
        return Work(
            lambda: scan(x, "linear", axis, coeff=coeff),
            2 * x.nbytes,
            expected,
            tolerance,
            {"float32_carry": lambda: scan(x, "linear", axis, coeff=coeff, float32_carry=True)}
            | recurrence_peers(case, coeff, x),
        )
    if case.op == "keys":
        places = torch.arange(len(x), device="cuda")
        keys, expected = (
            (places // SEGMENT).int(),
            expect_recurrence(torch, places % SEGMENT > 0, x, 0, SEGMENT),
        )
        return Work(lambda: scan(x, keys=keys), x.nbytes + keys.nbytes, expected, tolerance)

    op, exact = ("sum", True) if case.op == "exact" else (case.op, False)
    join, peer = {
        "sum": (torch.add, torch.cumsum),
        "prod": (torch.mul, torch.cumprod),
        "max": (torch.maximum, lambda values, dim: values.cummax(dim).values),
        "logsumexp": (torch.logaddexp, torch.logcumsumexp),
    }[op]
    expected = by_doubling(torch, x, axis, lambda left, right, _: join(left, right), x.shape[axis])
    if op == "logsumexp" and x.element_size() >= 4:
        tolerance *= 100
    has_peer = x.shape[axis] <= SERIAL_IN_TORCH or (x.ndim == 1 and op != "max")
    peers = {"PyTorch": lambda: peer(x, axis)} if has_peer else {}
    options = {"exact": True} if exact else {}
    return Work(lambda: scan(x, op, axis, **options), x.nbytes, expected, tolerance, peers)
