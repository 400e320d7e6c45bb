"""Times the first call of scans whose kernels are not built ahead: with an empty cache, and again
in a later process. CUDA has started, and CuPy has loaded NVRTC, before the clock starts.
"""

import importlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import distscan

CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "max of float32": ("float32", {"op": "max"}),
    "sum of float16": ("float16", {}),
    "logsumexp of float64": ("float64", {"op": "logsumexp"}),
    "linear of float32": ("float32", {"op": "linear", "coeff": 0.5}),
    "exact sum of float64": ("float64", {"exact": True}),
}


def first_call(name: str) -> float:
    cupy = importlib.import_module("cupy")
    dtype, options = CASES[name]
    x = cupy.ones(1000, dtype)
    distscan.scan(x.astype("float32"))
    cupy.cuda.runtime.deviceSynchronize()
    began = time.perf_counter()
    distscan.scan(x, **options)
    cupy.cuda.runtime.deviceSynchronize()
    return time.perf_counter() - began


def main() -> None:
    print(f"{'scan':24} {'first, s':>8} {'later, ms':>10} {'kernels':>8}")
    for name in CASES:
        with tempfile.TemporaryDirectory() as cache:
            words, env = [sys.executable, __file__, name], os.environ | {"DISTSCAN_CACHE": cache}
            first, later = (float(subprocess.check_output(words, env=env)) for _ in range(2))
            kernels = len(list(Path(cache).glob("*.kernel")))
        print(f"{name:24} {first:8.2f} {1e3 * later:10.1f} {kernels:8}")


if __name__ == "__main__":
    if sys.argv[1:]:
        print(first_call(sys.argv[1]))
    else:
        main()
