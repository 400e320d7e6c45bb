"""Times CPU scans beside NumPy, SciPy and PyTorch, checks each result, and prints Markdown tables.

A figure is the peer's time over distscan's, so over 1 distscan is the faster.
"""

import argparse
import functools
import importlib
import re
import time
from collections.abc import Callable
from typing import Any

import distscan
import numpy as np

INTEGERS = ["int8", "int16", "int32", "int64"]
FLOATS = ["float16", "float32", "float64"]
COMPLEX = ["complex64", "complex128"]
TYPES = ["bool", *INTEGERS, *FLOATS, *COMPLEX]
OPERATORS: dict[str, tuple[Any, list[str]]] = {
    "sum": (np.add, TYPES),
    "prod": (np.multiply, TYPES),
    "min": (np.minimum, ["bool", *INTEGERS, *FLOATS]),
    "max": (np.maximum, ["bool", *INTEGERS, *FLOATS]),
    "and": (np.bitwise_and, ["bool", *INTEGERS]),
    "or": (np.bitwise_or, ["bool", *INTEGERS]),
    "xor": (np.bitwise_xor, ["bool", *INTEGERS]),
    "logsumexp": (np.logaddexp, FLOATS),
}
# Each is a shape, in which -1 takes the rest of the elements, and its scanned axis.
SHAPES = {
    "one line": ((-1,), 0),
    "rows of 3": ((-1, 3), 1),
    "rows of 100": ((-1, 100), 1),
    "3 columns": ((-1, 3), 0),
    "1000 columns": ((-1, 1000), 0),
    "2 rows, down": ((2, -1), 0),
    "middle of 5 x 7": ((-1, 5, 7), 1),
}
ROUNDS = 3


def fastest(*calls: Callable[[], object], rounds: int = ROUNDS) -> list[float]:
    """They take turns, so that a busy machine slows each alike."""
    best = [float("inf")] * len(calls)
    for _ in range(rounds):
        for i, call in enumerate(calls):
            began = time.perf_counter()
            call()
            best[i] = min(best[i], time.perf_counter() - began)
    return best


@functools.lru_cache(maxsize=1)
def make_input(kind: str, dtype: str, count: int) -> Any:
    random = np.random.default_rng(0)
    if dtype in ("bool", *INTEGERS):
        bits = random.integers(-(2**63), 2**63, count)
        return bits > 0 if dtype == "bool" else (bits | (kind == "prod")).astype(dtype)
    uniform = random.random(count)
    if kind == "probabilities":
        return uniform.astype(dtype)
    drawn = uniform + 1j * uniform[::-1] if dtype in COMPLEX else uniform
    if kind == "subnormal":
        return (drawn * float(np.finfo(dtype).smallest_normal)).astype(dtype)
    centred = drawn - (0.5 + 0.5j if dtype in COMPLEX else 0.5)
    return (1 + centred / 4096 if kind == "prod" else centred).astype(dtype)


def expect_close(name: str, got: Any, wanted: Any) -> None:
    if got.dtype.kind in "fc":
        limits = np.finfo(got.dtype)
        slack = max(4 * float(limits.eps), 1e-9)
        bound = slack * np.abs(wanted).max() + float(limits.smallest_subnormal)
        is_right = ((np.abs(got - wanted) <= bound) | (got == wanted.astype(got.dtype))).all()
    else:
        is_right = np.array_equal(got, wanted)
    if not is_right:
        raise SystemExit(f"{name}: the result is wrong")


def against_numpy(op: str, dtype: str, case: str, kind: str, mebibytes: int) -> float:
    shape, axis = SHAPES[case]
    out_dtype = "int64" if dtype == "bool" and op in ("sum", "prod") else dtype
    count = (mebibytes << 20) // max(np.dtype(out_dtype).itemsize, 4)
    kind = "prod" if (op, kind) == ("prod", "plain") else kind
    x = make_input(kind, dtype, count)[: count - count % 21000].reshape(shape)
    ours, theirs = np.ones(x.shape, out_dtype), np.ones(x.shape, out_dtype)
    accumulate = OPERATORS[op][0].accumulate
    seconds = fastest(
        lambda: distscan.scan(x, op, axis, out=ours, threads=1),
        lambda: accumulate(x, axis, out_dtype, theirs),
    )
    if ours.dtype.kind in "fc" and dtype not in ("float64", "complex128"):  # NumPy's have drifted
        theirs = accumulate(x, axis, np.result_type(x, np.float64))
    expect_close(f"{op} of {dtype}, {case}", ours, theirs)
    return seconds[1] / seconds[0]


def cases_of(dtype: str) -> list[tuple[str, str]]:
    """Each is a shape and a kind of data."""
    kinds = ["plain", "subnormal"] if dtype in FLOATS + COMPLEX else ["plain"]
    cases = [(shape, kind) for kind in kinds for shape in SHAPES]
    return [*cases, ("one line", "probabilities")] if dtype in FLOATS else cases


def print_numpy(only: str, mebibytes: int) -> None:
    """Each cell is the least of its cases. A slow one is named."""
    found: dict[tuple[str, str], tuple[float, str]] = {}
    for dtype in TYPES:
        for shape, kind in cases_of(dtype):
            case = shape if kind == "plain" else f"{shape}, {kind}"
            for op in sorted(OPERATORS, key=lambda op: op == "prod"):
                if dtype in OPERATORS[op][1] and re.search(only, name := f"{op} {dtype} {case}"):
                    ratio = against_numpy(op, dtype, shape, kind, mebibytes)
                    print(f"{name}: {ratio:.2f}", flush=True)
                    found[op, dtype] = min(found.get((op, dtype), (ratio, case)), (ratio, case))
    if not found:
        return
    print(f"\n| NumPy {np.__version__} |", *(f"`{dtype}` |" for dtype in TYPES))
    print("|---" * (1 + len(TYPES)) + "|")
    for op in OPERATORS:
        cells = (f"{found[op, t][0]:.1f} |" if (op, t) in found else "|" for t in TYPES)
        print(f"| `{op}` |", *cells)
    (op, dtype), (ratio, case) = min(found.items(), key=lambda item: item[1])
    print(f"\nThe least is {ratio:.2f}, for {op} of {dtype}: {case}.\n")


def against_lfilter(dtype: str, mebibytes: int) -> list[float]:
    lfilter = importlib.import_module("scipy.signal").lfilter
    x = make_input("plain", dtype, (mebibytes << 20) // np.dtype(dtype).itemsize)
    top, bottom = np.array([1], dtype), np.array([1, -0.875], dtype)
    ours = functools.partial(distscan.scan, x, "linear", coeff=0.875, threads=1)
    expect_close("linear", ours(), lfilter(top, bottom, x.astype("float64")))
    return fastest(ours, lambda: lfilter(top, bottom, x))


def against_torch(dtype: str, threads: int) -> list[float]:
    torch = importlib.import_module("torch")
    torch.set_num_threads(threads)
    x = make_input("plain", dtype, 32 * 128000).reshape(32, 128000)
    ours = np.empty_like(x)
    tensor, theirs = torch.from_numpy(x), torch.from_numpy(x.copy())
    # Not in turn: PyTorch's idle threads spin for a while.
    seconds = fastest(lambda: distscan.cumsum(x, 1, out=ours, threads=threads), rounds=30)
    seconds += fastest(lambda: torch.cumsum(tensor, 1, out=theirs), rounds=30)
    expect_close("rows", ours, theirs.numpy())
    return seconds


def exact_against_numpy(dtype: str, case: str, mebibytes: int) -> list[float]:
    count = (mebibytes << 20) // np.dtype(dtype).itemsize
    x = np.random.default_rng(0).standard_normal(count - count % 8).astype(dtype)
    x = x.reshape(-1, 8) if case == "rows of 8" else np.abs(x) if case == "positive" else x
    if case == "after a NaN":
        x[0] = np.nan
    ours, theirs = x.copy(), x.copy()
    seconds = fastest(
        lambda: distscan.cumsum(x, -1, out=ours, exact=True, threads=1),
        lambda: np.cumsum(x, -1, out=theirs),
    )
    expect_close(case, np.nan_to_num(ours), np.nan_to_num(np.cumsum(x, -1, np.float64)))
    return seconds


def print_others(only: str, mebibytes: int, threads: int) -> None:
    rows: dict[str, Callable[[], list[float]]] = {}
    for dtype in "float32", "float64":
        rows[f"`linear` of `{dtype}` | `scipy.signal.lfilter`"] = functools.partial(
            against_lfilter, dtype, mebibytes
        )
        for count in sorted({1, threads}):
            rows[f"`sum` of (32, 128000) `{dtype}`, threads: {count} | `torch.cumsum`"] = (
                functools.partial(against_torch, dtype, count)
            )
        for case in "positive", "both signs", "rows of 8", "after a NaN":
            rows[f"exact `sum` of `{dtype}`, {case} | `numpy.cumsum`, not exact"] = (
                functools.partial(exact_against_numpy, dtype, case, mebibytes)
            )
    print("| work | peer | distscan, ms | peer, ms | speed-up |\n|---|---|---|---|---|")
    for name in filter(re.compile(only).search, sorted(rows)):
        try:
            ours, theirs = rows[name]()
            print(f"| {name} | {1e3 * ours:.2f} | {1e3 * theirs:.2f} | {theirs / ours:.2f} |")
        except ImportError as error:
            print(f"| {name} | skipped, for want of {error.name} | | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="chooses rows by name")
    parser.add_argument("--mebibytes", type=int, default=64, help="of a 4-byte or wider output")
    parser.add_argument("--threads", type=int, default=1, help="a second count, beside PyTorch")
    arguments = parser.parse_args()
    with np.errstate(all="ignore"):
        print_numpy(arguments.only, arguments.mebibytes)
        print_others(arguments.only, arguments.mebibytes, arguments.threads)


if __name__ == "__main__":
    main()
