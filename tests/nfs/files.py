"""Usage: files.py make|check FOLDER. The guest's input, and whether its outputs are right."""

import sys
from pathlib import Path

import h5py
import numpy as np

VALUES = np.random.default_rng(0).integers(1, 1 << 40, 300_001)
SUMS = VALUES.cumsum()


def make(folder):
    np.save(folder / "x.npy", VALUES)
    with h5py.File(folder / "old.h5", "w") as file:
        file["kept"] = VALUES[:1001]


def read(path, dataset):
    if dataset:
        with h5py.File(path) as file:
            return file[dataset][()]
    return np.load(path) if path.suffix == ".npy" else np.fromfile(path, "int64")


def fault_in(path, dataset, expected):
    try:
        got = read(path, dataset)
    except (OSError, KeyError, ValueError) as error:
        return error
    if got.shape != expected.shape:
        return f"its shape is {got.shape}"
    wrong = np.flatnonzero(got != expected)
    return len(wrong) and f"{len(wrong)} elements are wrong, from {wrong[0]} on"


def check(folder):
    outputs = [("verified.npy", "", SUMS), ("rounds.bin", "", SUMS), ("old.h5", "y", SUMS)]
    outputs += [("old.h5", "kept", VALUES[:1001]), ("twice.npy", "", SUMS.cumsum())]
    outputs += [("shared.h5", str(job), SUMS) for job in range(4)]
    cases = [(version, *output) for version in ["4.2", "3"] for output in outputs]
    failed = 0
    for version, name, dataset, expected in cases:
        fault = fault_in(folder / version / name, dataset, expected)
        print(f"NFS {version}, {name}{dataset and ':/'}{dataset}: {fault or 'right'}")
        failed += bool(fault)
    print(f"nfs: {len(cases) - failed} passed, {failed} failed")
    sys.exit(failed > 0)


if __name__ == "__main__":
    {"make": make, "check": check}[sys.argv[1]](Path(sys.argv[2]))
