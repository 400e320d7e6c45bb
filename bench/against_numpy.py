"""Times each operator on one CPU core beside NumPy's accumulate, and prints a Markdown table."""

import argparse
import json
import statistics
import subprocess
import timeit

import numpy as np
import numpy.typing as npt

INTEGERS = ["int8", "int16", "int32", "int64"]
FLOATS = ["float16", "float32", "float64"]
OPERATORS: dict[str, tuple[np.ufunc, list[str]]] = {
    "sum": (np.add, INTEGERS + FLOATS),
    "prod": (np.multiply, INTEGERS + FLOATS),
    "min": (np.minimum, INTEGERS + FLOATS),
    "max": (np.maximum, INTEGERS + FLOATS),
    "and": (np.bitwise_and, INTEGERS),
    "or": (np.bitwise_or, INTEGERS),
    "xor": (np.bitwise_xor, INTEGERS),
    "logsumexp": (np.logaddexp, FLOATS),
}


def make_input(op: str, dtype: str, count: int) -> npt.NDArray[np.generic]:
    """Of the kind that distscan bench makes."""
    random = np.random.default_rng(0)
    if dtype in INTEGERS:
        return (random.integers(-(2**63), 2**63, count) | (op == "prod")).astype(dtype)
    centred = random.random(count) - 0.5
    if op == "prod":
        return (1 + centred / 4096).astype(dtype)
    return (centred if dtype == "float16" else centred + 0.5).astype(dtype)


def time_numpy(op: str, dtype: str, count: int) -> float:
    values = make_input(op, dtype, count)
    out = values.copy()  # so that no page is first touched while it is timed
    scan = OPERATORS[op][0].accumulate
    runs = timeit.repeat(lambda: scan(values, dtype=dtype, out=out), number=1, repeat=5)
    return statistics.median(runs)


def time_distscan(command: str, op: str, dtype: str, count: int) -> float:
    options = f"bench --backend cpu --only scan --json --op {op} --dtype {dtype} --count {count}"
    done = subprocess.run([command, *options.split()], capture_output=True, text=True, check=True)
    return float(json.loads(done.stdout)["rows"][0]["seconds"])


def compare_exact(command: str, count: int) -> None:
    options = f"bench --backend cpu --exact --only scan,normal --json --count {count}"
    done = subprocess.run([command, *options.split()], capture_output=True, text=True, check=True)
    print(f"| input | ns an element | times as long as NumPy {np.__version__} |\n|---|---|---|")
    for row in json.loads(done.stdout)["rows"]:
        kind = "uniform" if row["name"] == "scan" else row["name"]
        ratio = row["seconds"] / time_numpy("sum", row["dtype"], count)
        print(f"| {kind} `{row['dtype']}` | {1e9 * row['seconds'] / count:.1f} | {ratio:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("distscan", help="the command")
    parser.add_argument("--count", type=int, default=2**25)
    parser.add_argument("--exact", action="store_true", help="time the exact sums instead")
    arguments = parser.parse_args()
    if arguments.exact:
        compare_exact(arguments.distscan, arguments.count)
        return
    columns = INTEGERS + FLOATS
    print(f"| speed-up over NumPy {np.__version__} |", *(f"`{dtype}` |" for dtype in columns))
    print("|---" * (1 + len(columns)) + "|")
    for op, (_, dtypes) in OPERATORS.items():
        cells = dict.fromkeys(columns, "|")
        for dtype in dtypes:
            ours = time_distscan(arguments.distscan, op, dtype, arguments.count)
            cells[dtype] = f"{time_numpy(op, dtype, arguments.count) / ours:.1f} |"
        print(f"| `{op}` |", *cells.values(), flush=True)


if __name__ == "__main__":
    main()
