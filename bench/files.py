"""Times whole runs of the command from file to file, launch included, beside NumPy."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

PIECE = 2**24
NUMPY = "import numpy as np; np.save('peer.npy', np.cumsum(np.load('in.npy')))"
# A small process of its own, because a child starts out with its parent's peak.
MEASURE = (
    "import resource as r, subprocess as s, sys, time; began = time.perf_counter(); "
    "s.run(sys.argv[1:], check=True, stdout=s.DEVNULL); "
    "print(time.perf_counter() - began, r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
)


@dataclass
class Bench:
    distscan: str
    folder: Path
    repeats: int
    summary: Callable[[list[float]], float] = statistics.median

    def command(self, ranks: int, backend: str, job: str) -> list[str]:
        launcher = ["mpirun", "--bind-to", "none", "-n", str(ranks)] if ranks > 1 else []
        return [*launcher, self.distscan, *job.split(), "--quiet", "--backend", backend]

    def run(self, words: list[str]) -> str:
        return subprocess.check_output(words, cwd=self.folder, text=True)

    def measure(self, words: list[str], output: str, cold: str = "") -> tuple[float, float]:
        """The seconds, and the peak MB. No run pays for what an earlier one has written.

        A `cold` input is dropped from the page cache first.
        """
        seconds, peaks = [], []
        for _ in range(self.repeats):
            (self.folder / output).unlink(missing_ok=True)
            os.sync()
            if cold:
                with (self.folder / cold).open() as file:
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
                time.sleep(3)  # a virtual machine keeps freed pages cheap for about two seconds
            elapsed, kilobytes = self.run([sys.executable, "-c", MEASURE, *words]).split()
            seconds.append(float(elapsed))
            peaks.append(1024e-6 * int(kilobytes))
        return self.summary(seconds), max(peaks)

    def make_array(self, count: int) -> None:
        random = np.random.default_rng(0)
        with (self.folder / "in.npy").open("wb") as file:
            header = {"descr": "<i8", "fortran_order": False, "shape": (count,)}
            np.lib.format.write_array_header_1_0(file, header)  # type: ignore[no-untyped-call]
            for first in range(0, count, PIECE):
                random.integers(-(2**30), 2**30, min(PIECE, count - first)).tofile(file)

    def check_array(self) -> None:
        values, sums = (
            np.load(self.folder / name, mmap_mode="r") for name in ["in.npy", "out.npy"]
        )
        for first in range(0, len(values), PIECE):
            before = sums[first - 1] if first else 0
            part = slice(first, first + PIECE)
            if not np.array_equal(sums[part], before + np.cumsum(values[part])):
                sys.exit("distscan's result is wrong")


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def speed(bench: Bench, gib: float, rank_counts: list[int]) -> None:
    bench.make_array(int(gib * 2**27))
    print_heading(f"{gib:g} GiB of `int64`", "seconds", "speed-up")
    peer, _ = bench.measure([sys.executable, "-c", NUMPY], "peer.npy")
    print_row(f"NumPy {np.__version__}: load, `cumsum`, save", f"{peer:.2f}", "1.0")
    copy, _ = bench.measure(["cp", "in.npy", "peer.npy"], "peer.npy")
    print_row("`cp`", f"{copy:.2f}", f"{peer / copy:.1f}")
    (bench.folder / "peer.npy").unlink()
    has_gpu = "cuda:" in bench.run([bench.distscan, "info"])
    for backend in ["cpu", "cuda"] if has_gpu else ["cpu"]:
        for ranks in rank_counts:
            ours, _ = bench.measure(bench.command(ranks, backend, "in.npy -o out.npy"), "out.npy")
            bench.check_array()
            print_row(f"`--backend {backend}`, ranks: {ranks}", f"{ours:.2f}", f"{peer / ours:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("distscan", type=Path, help="the command")
    parser.add_argument("--folder", default="/dev/shm", help="needs room for twice --gib")
    parser.add_argument("--gib", type=float, default=4)
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 4, 8])
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=given.folder) as folder:
        bench = Bench(str(given.distscan.resolve()), Path(folder), given.repeats)
        speed(bench, given.gib, given.ranks)


if __name__ == "__main__":
    main()
