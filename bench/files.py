"""Times whole runs of the command from file to file, launch included, beside NumPy and pandas."""

import argparse
import importlib.util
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
PANDAS = (
    "import pandas as pd; t = pd.read_csv('in.csv'{}); "
    "t{}['amount'].cumsum().to_csv('peer.txt', index=False, header=False)"
)
# A small process of its own, because a child starts out with its parent's peak.
PEAK = (
    "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL);"
    "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
)


@dataclass
class Bench:
    distscan: str
    folder: Path
    repeats: int
    gib: float
    ranks: list[int]

    def command(self, ranks: int, backend: str, job: str) -> list[str]:
        launcher = ["mpirun", "--bind-to", "none", "-n", str(ranks)] if ranks > 1 else []
        return [*launcher, self.distscan, *job.split(), "--quiet", "--backend", backend]

    def run(self, words: list[str]) -> str:
        return subprocess.check_output(words, cwd=self.folder, text=True)

    def seconds(self, words: list[str], output: str) -> float:
        """The median. Each run writes a new file, so none pays for freeing the last one's."""
        runs = []
        for _ in range(self.repeats):
            (self.folder / output).unlink(missing_ok=True)
            began = time.perf_counter()
            self.run(words)
            runs.append(time.perf_counter() - began)
        return statistics.median(runs)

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

    def make_table(self, rows: int) -> None:
        random = np.random.default_rng(0)
        with (self.folder / "in.csv").open("w") as file:
            file.write("id,account,amount\n")
            for first in range(0, rows, 10**6):
                cents = random.integers(-(10**5), 10**6, min(10**6, rows - first)).tolist()
                file.writelines(
                    f"{i},a{i // 1000},{cent / 100}\n" for i, cent in enumerate(cents, first)
                )


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def speed(bench: Bench) -> None:
    bench.make_array(int(bench.gib * 2**27))
    print_heading(f"{bench.gib:g} GiB of `int64`", "seconds", "speed-up")
    peer = bench.seconds([sys.executable, "-c", NUMPY], "peer.npy")
    print_row(f"NumPy {np.__version__}: load, `cumsum`, save", f"{peer:.2f}", "1.0")
    copy = bench.seconds(["cp", "in.npy", "peer.npy"], "peer.npy")
    print_row("`cp`", f"{copy:.2f}", f"{peer / copy:.1f}")
    (bench.folder / "peer.npy").unlink()
    has_gpu = "cuda:" in bench.run([bench.distscan, "info"])
    for backend in ["cpu", "cuda"] if has_gpu else ["cpu"]:
        for ranks in bench.ranks:
            ours = bench.seconds(bench.command(ranks, backend, "in.npy -o out.npy"), "out.npy")
            bench.check_array()
            print_row(f"`--backend {backend}`, ranks: {ranks}", f"{ours:.2f}", f"{peer / ours:.1f}")


def memory(bench: Bench) -> None:
    print_heading("one CPU rank, `--memory 64M`", "resident MB", "seconds")

    def measure(name: str, job: str, output: str) -> None:
        words = bench.command(1, "cpu", f"{job} -o {output} --memory 64M")
        peak = 1024e-6 * int(bench.run([sys.executable, "-c", PEAK, *words]))
        print_row(name, f"{peak:.0f}", f"{bench.seconds(words, output):.2f}")

    for megabytes in [400, 4000]:
        bench.make_array(megabytes * 10**6 // 8)
        measure(f"{megabytes} MB of `int64`", "in.npy", "out.npy")
        bench.check_array()
    for millions in [10, 40]:
        bench.make_table(millions * 10**6)
        measure(f"{millions} million rows of CSV", "in.csv --column amount --by account", "out.txt")


def table(bench: Bench) -> None:
    if not importlib.util.find_spec("pandas"):
        print("\nskipped: the table, for want of pandas")
        return
    bench.make_table(10**7)
    print_heading("10 million rows of CSV, one CPU rank", "pandas, s", "distscan, s", "speed-up")
    for job, script in [
        ("--column amount", PANDAS.format(", usecols=['amount']", "")),
        ("--column amount --by account", PANDAS.format("", ".groupby('account', sort=False)")),
    ]:
        peer = bench.seconds([sys.executable, "-c", script], "peer.txt")
        ours = bench.seconds(bench.command(1, "cpu", f"in.csv {job} -o out.txt"), "out.txt")
        sums = [np.loadtxt(bench.folder / name) for name in ["out.txt", "peer.txt"]]
        if not np.allclose(sums[0], sums[1], rtol=1e-9, atol=1e-6):
            sys.exit("distscan's result is wrong")
        print_row(f"`{job}`", f"{peer:.1f}", f"{ours:.1f}", f"{peer / ours:.1f}")


def main() -> None:
    parts: dict[str, Callable[[Bench], None]] = {"speed": speed, "memory": memory, "table": table}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("distscan", type=Path, help="the command")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--folder", default="/dev/shm", help="needs room for twice --gib, or 10 GB")
    parser.add_argument("--gib", type=float, default=4)
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 4, 8])
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    for name in [given.only] if given.only else parts:
        with tempfile.TemporaryDirectory(dir=given.folder) as folder:
            command = str(given.distscan.resolve())
            parts[name](Bench(command, Path(folder), given.repeats, given.gib, given.ranks))


if __name__ == "__main__":
    main()
