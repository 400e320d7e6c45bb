"""Times distscan.cumsum beside PyTorch's and CuPy's on one GPU, and prints a Markdown table."""

import argparse
import importlib
import statistics
import time
from collections.abc import Callable
from typing import Any

import distscan

WARM_UPS, ROUNDS = 3, 41


def compare(name: str, module: Any, x: Any, wait: Callable[[], None]) -> None:
    """By the host's clock, from an idle GPU to an idle GPU; each call allocates its result."""
    truth = module.cumsum(x, 0, dtype=module.float64)
    if float(abs(distscan.cumsum(x) - truth).max() / truth[-1]) > 2**-23:
        raise SystemExit("distscan's result is wrong")
    theirs: list[float] = []
    ours: list[float] = []
    for _ in range(WARM_UPS + ROUNDS):
        for runs, cumsum in (theirs, module.cumsum), (ours, distscan.cumsum):
            wait()
            began = time.perf_counter()
            cumsum(x, 0)
            wait()
            runs.append(1e3 * (time.perf_counter() - began))
    peer, own = (statistics.median(runs[WARM_UPS:]) for runs in (theirs, ours))
    print(f"| {name} {module.__version__} | {len(x)} | {peer:.3f} | {own:.3f} | {peer / own:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts", type=int, nargs="+", default=[2**28])
    counts = parser.parse_args().counts
    torch, cupy = importlib.import_module("torch"), importlib.import_module("cupy")
    print("| array | `float32` elements | its `cumsum`, ms | `distscan.cumsum`, ms | speed-up |")
    print("|---" * 5 + "|")
    for count in counts:
        compare("PyTorch", torch, torch.rand(count, device="cuda"), torch.cuda.synchronize)
        values = cupy.random.default_rng(0).random(count, dtype="float32")
        compare("CuPy", cupy, values, cupy.cuda.runtime.deviceSynchronize)


if __name__ == "__main__":
    main()
