"""Times calls on small arrays, back to back, beside NumPy's and on a GPU PyTorch's `cumsum`."""

from __future__ import annotations

import argparse
import importlib
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import distscan
import numpy as np

CALLS, ROUNDS = 500, 9
SHAPES = (2**10,), (2**16,), (2**20,), (2**22,), (1, 128256), (32, 128256)


def compare(name: str, theirs: Any, arrays: Sequence[Any], wait: Callable[[], None]) -> None:
    last = arrays[-1]
    if (distscan.cumsum(last, -1) != theirs(last, -1)).any():
        raise SystemExit("distscan's result is wrong")
    times: tuple[list[float], list[float]] = [], []
    for _ in range(ROUNDS):
        for runs, cumsum in zip(times, (theirs, distscan.cumsum), strict=True):
            wait()
            began = time.perf_counter()
            for x in arrays:
                cumsum(x, -1)
            wait()
            runs.append(1e6 * (time.perf_counter() - began) / len(arrays))
    peer, own = map(statistics.median, times)
    print(f"| {name} | {peer:.1f} | {own:.1f} | {peer / own:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true")
    on_gpu = parser.parse_args().gpu
    print("| array | its `cumsum`, µs | `distscan.cumsum`, µs | speed-up |\n" + "|---" * 4 + "|")
    compare("NumPy, 100", np.cumsum, [np.ones(100)] * CALLS, lambda: None)
    for shape in SHAPES if on_gpu else ():
        torch = importlib.import_module("torch")
        x = torch.ones(shape, device="cuda")
        rows = x.numel() // shape[-1]
        each = [x.view(-1)[rows * n :].view(*shape[:-1], -1) for n in range(CALLS)]
        for name, arrays in ("", [x] * CALLS), (", a new length each time", each):
            compare(f"PyTorch, {shape}{name}", torch.cumsum, arrays, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
