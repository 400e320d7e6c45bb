"""Times whole jobs of the command, launch included, beside the tools that people use for them.

Each job is timed beside its peers, with its input in the page cache. With --growth it is also
timed from the disk, at that size and at ten times it.
The fastest run counts, since a disk that others share only ever adds time.
"""

import argparse
import importlib
import importlib.metadata
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from files import Bench, print_heading, print_row

ACCOUNTS = 10_000
GRID = 512, 1024
PANDAS = (
    "import pandas as pd; t = pd.read_csv('in.csv'); "
    "t['amount_sum'] = t.groupby('account', sort=False)['amount'].cumsum(); "
    "t.to_csv('peer', index=False)"
)
POLARS = (
    "import polars as pl; t = pl.read_csv('in.csv'); "
    "t.with_columns(amount_sum=pl.col('amount').cum_sum().over('account')).write_csv('peer')"
)
XARRAY = "import xarray as xr; xr.open_dataset('in.nc')['pr'].cumsum('time').to_netcdf('peer')"


@dataclass
class Job:
    title: str
    arguments: str
    output: str
    make: Callable[[Bench, int], None]  # at so many times the size
    check: Callable[[Bench], None]
    peers: dict[str, list[str]]


def draw_rows(million: int) -> tuple[list[int], list[int]]:
    random = np.random.default_rng(million)
    accounts, cents = random.integers(0, ACCOUNTS, 10**6), random.integers(-(10**5), 10**6, 10**6)
    return accounts.tolist(), cents.tolist()


def make_table(bench: Bench, times: int) -> None:
    with (bench.folder / "in.csv").open("w") as file:
        file.write("id,account,amount\n")
        for million in range(10 * times):
            rows = enumerate(zip(*draw_rows(million), strict=True), million * 10**6)
            file.writelines(f"{i},a{account},{cents / 100:.2f}\n" for i, (account, cents) in rows)


def check_table(bench: Bench) -> None:
    balances = [0] * ACCOUNTS
    with (bench.folder / "in.csv").open() as before, (bench.folder / "out.csv").open() as after:
        for row, written in zip(before, after, strict=True):
            _, account, amount = row[:-1].split(",")
            if account == "account":
                continue
            balances[int(account[1:])] += int(amount.replace(".", ""))
            if written != f"{row[:-1]},{balances[int(account[1:])] / 100:.2f}\n":
                sys.exit("distscan's result is wrong")


def make_rain(bench: Bench, times: int) -> None:
    random = np.random.default_rng(0)
    with importlib.import_module("netCDF4").Dataset(bench.folder / "in.nc", "w") as file:
        for name, length in zip(["time", "lat", "lon"], [512 * times, *GRID], strict=True):
            file.createDimension(name, length)
            file.createVariable(name, "f8", [name])[:] = np.arange(length)
        file["time"].units = "days since 2000-01-01"
        rain = file.createVariable("pr", "f4", ["time", "lat", "lon"], fill_value=-9999)
        for day in range(512 * times):
            values = random.standard_exponential(GRID, np.float32)
            rain[day] = np.where(values > 5, -9999, values)  # under 1% are missing


def check_rain(bench: Bench) -> None:
    dataset = importlib.import_module("netCDF4").Dataset
    with dataset(bench.folder / "in.nc") as before, dataset(bench.folder / "out.nc") as after:
        total = np.zeros(GRID)
        for day in range(len(before["time"])):
            total += before["pr"][day].filled(0)
            if not np.allclose(after["pr"][day].filled(np.nan), total, rtol=1e-7, atol=0):
                sys.exit("distscan's result is wrong")


def python_peers(**scripts: str) -> dict[str, list[str]]:
    peers = {}
    for name, script in scripts.items():
        try:
            peers[f"{name} {importlib.metadata.version(name)}"] = [sys.executable, "-c", script]
        except importlib.metadata.PackageNotFoundError:
            print(f"skipped: {name}, which is not installed")
    return peers


def list_jobs() -> dict[str, Job]:
    return {
        "table": Job(
            f"10 million rows, {ACCOUNTS:,} accounts",
            "in.csv --column amount --group-by account --append -o out.csv",
            "out.csv",
            make_table,
            check_table,
            python_peers(pandas=PANDAS, polars=POLARS),
        ),
        "netcdf": Job(
            "1 GiB of netCDF-4",
            "in.nc:pr --axis time --skip-nan -o out.nc:pr",
            "out.nc",
            make_rain,
            check_rain,
            python_peers(xarray=XARRAY),
        ),
        "npy": Job(
            "1 GiB of `int64`",
            "in.npy -o out.npy",
            "out.npy",
            lambda bench, times: bench.make_array(times * 2**27),
            Bench.check_array,
            {"`cp` and `sync`": ["sh", "-c", "cp --reflink=never in.npy peer && sync peer"]},
        ),
    }


def measure(bench: Bench, job: Job, growth: bool) -> None:
    print_heading(job.title, "seconds", "times as long", "resident MB")
    words = bench.command(1, "cpu", job.arguments)
    job.make(bench, 1)
    ours, megabytes = bench.measure(words, job.output)
    job.check(bench)
    print_row("distscan", f"{ours:.2f}", "1", f"{megabytes:.0f}")
    others = {"distscan `--resume`": [*words, "--resume"]} | job.peers
    for name, peer in others.items():
        seconds, megabytes = bench.measure(peer, "peer" if name in job.peers else job.output)
        print_row(name, f"{seconds:.2f}", f"{seconds / ours:.2f}", f"{megabytes:.0f}")
    if not growth:
        return
    cold = job.arguments.split()[0].split(":")[0]
    small, megabytes = bench.measure(words, job.output, cold)
    print_row("distscan, from the disk", f"{small:.2f}", "1", f"{megabytes:.0f}")
    (bench.folder / "peer").unlink(missing_ok=True)
    job.make(bench, 10)
    large, megabytes = bench.measure(words, job.output, cold)
    job.check(bench)
    print_row(
        "the same, ten times the size", f"{large:.1f}", f"{large / small:.1f}", f"{megabytes:.0f}"
    )


def main() -> None:
    jobs = list_jobs()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("distscan", type=Path, help="the command")
    parser.add_argument("--only", choices=jobs)
    parser.add_argument(
        "--folder", default=".", help="on a disk with 3 GB free, or 23 with --growth"
    )
    parser.add_argument("--growth", action="store_true")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    for name in [given.only] if given.only else jobs:
        with tempfile.TemporaryDirectory(dir=given.folder) as folder:
            bench = Bench(str(given.distscan.resolve()), Path(folder), given.repeats, min)
            measure(bench, jobs[name], given.growth)


if __name__ == "__main__":
    main()
