"""Measures the error of four cumulative sums of uniform numbers, and prints JSON for plot.py.

CUB is reached through torch.cumsum, so this needs PyTorch and a GPU.
"""

import argparse
import importlib
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

Floats = npt.NDArray[np.floating[Any]]
UPPER_BITS = 25  # of each value, so that their sum is exact in a double


def by_cub(values: Floats) -> Floats:
    torch = importlib.import_module("torch")
    on_gpu = torch.from_numpy(values).cuda()
    with torch.profiler.profile() as profile:
        sums: Floats = on_gpu.cumsum(0).cpu().numpy()
    if not any("DeviceScan" in event.name for event in profile.events()):
        raise SystemExit("this PyTorch does not scan with CUB")
    return sums


def by_distscan(command: str, values: Floats, *options: str) -> Floats:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "values.npy")
        np.save(path, values)
        words = [
            command,
            str(path),
            "-o",
            str(path),
            "--backend",
            "cuda",
            "--memory",
            "8G",
            "--quiet",
        ]
        subprocess.run([*words, *options], check=True, stdout=subprocess.DEVNULL)
        sums: Floats = np.load(path)
        return sums


def measure(command: str, dtype: str, bits: int) -> dict[str, Any]:
    values: Floats = np.random.default_rng(0).random(2**bits, np.dtype(dtype))
    # They are multiples of 2^-53, so sums of integers give the truth.
    whole = (values.astype(float) * 2**53).astype(np.int64)
    upper = np.cumsum(whole >> (53 - UPPER_BITS)) * 2.0**-UPPER_BITS
    lower = np.cumsum(whole % 2 ** (53 - UPPER_BITS)) * 2.0**-53
    last_place = np.spacing((upper + lower).astype(dtype))
    found = {}
    for name, sums in {
        "NumPy": np.cumsum(values),
        "CUB": by_cub(values),
        "distscan": by_distscan(command, values),
        "distscan --exact": by_distscan(command, values, "--exact"),
    }.items():
        errors = np.abs(sums - upper - lower) / last_place
        found[name] = {
            "worst": {2**k: errors[: 2**k].max() for k in range(6, bits + 1, 2)},
            "decreases": int(np.count_nonzero(sums[1:] < sums[:-1])),
        }
    return {"dtype": dtype, "sums": found}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("distscan", help="the command")
    parser.add_argument("dtype", choices=["float32", "float64"])
    parser.add_argument("--bits", type=int, default=26, help="of the number of elements")
    given = parser.parse_args()
    print(json.dumps(measure(given.distscan, given.dtype, given.bits)))


if __name__ == "__main__":
    main()
