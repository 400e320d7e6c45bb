#!/usr/bin/env python3
"""Turns a folder of strong-*.json and weak-*.json logs into a table and scaling.svg."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path
from statistics import median
from typing import NamedTuple

from chart import line_chart, save_chart

LOG_SCHEMA = 1
HEADER = "ranks  nodes         count   total ms  kernels ms  exchange ms  efficiency  of kernels"


class Run(NamedTuple):
    scan: str
    ranks: int
    nodes: int
    elements: int
    total: float
    kernels: float
    exchange: float


def read_run(path: Path) -> Run:
    try:
        log = json.loads(path.read_text())
        if log["schema"] != LOG_SCHEMA:
            raise ValueError(f"its schema is {log['schema']}, and this script reads {LOG_SCHEMA}")
        if log["count"] == 0:
            raise ValueError("it scanned nothing")
        phases = [rank["seconds"] for rank in log["ranks"]]
        return Run(
            scan=f"{log['op']} of {log['dtype']} by {log['strategy']}",
            ranks=len(phases),
            nodes=len({rank["host"] for rank in log["ranks"]}),
            elements=log["count"],
            total=log["seconds"],
            kernels=max(rank["reduce"] + rank["scan"] + rank["fixup"] for rank in phases),
            # The last rank to arrive waits for no other.
            exchange=min(rank["exchange"] for rank in phases),
        )
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(f"{path}: cannot use this as a distscan log: {error!r}")


def median_run(repeats: list[Run]) -> Run:
    return repeats[0]._replace(
        total=median(run.total for run in repeats),
        kernels=median(run.kernels for run in repeats),
        exchange=median(run.exchange for run in repeats),
    )


def read_sweep(folder: Path, kind: str) -> list[Run]:
    """One run for each rank count, in rising order."""
    runs = [read_run(path) for path in folder.glob(f"{kind}-*.json")]
    if len({(run.scan, run.elements // (run.ranks if kind == "weak" else 1)) for run in runs}) > 1:
        sys.exit(f"{folder}: the {kind} logs differ in their scan or its size; keep one sweep's")
    sizes = sorted({run.ranks for run in runs})
    return [median_run([run for run in runs if run.ranks == size]) for size in sizes]


def efficiency(sweep: list[Run], times: list[float]) -> dict[int, float]:
    """Elements per second on each rank, as a fraction of that in the smallest run."""
    rates = {run.ranks: run.elements / run.ranks / times[i] for i, run in enumerate(sweep)}
    return {ranks: rate / rates[sweep[0].ranks] for ranks, rate in rates.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder: Path = parser.parse_args().folder
    sweeps = {kind: read_sweep(folder, kind) for kind in ("strong", "weak")}
    if not any(sweeps.values()):
        sys.exit(f"{folder}: there is no strong-*.json or weak-*.json")

    lines: dict[str, dict[int, float]] = {}
    for kind, sweep in sweeps.items():
        if not sweep:
            continue
        total = lines[f"{kind}, total"] = efficiency(sweep, [run.total for run in sweep])
        kernels = lines[f"{kind}, kernels"] = efficiency(sweep, [run.kernels for run in sweep])
        print(f"{kind} scaling: {sweep[0].scan}\n{HEADER}")
        for run in sweep:
            print(
                f"{run.ranks:5} {run.nodes:6} {run.elements:13} {1e3 * run.total:10.3f}"
                f" {1e3 * run.kernels:11.3f} {1e3 * run.exchange:12.3f}"
                f" {total[run.ranks]:11.2f} {kernels[run.ranks]:11.2f}"
            )
        print()
    save_chart(folder / "scaling.svg", line_chart("Parallel efficiency", "ranks", lines))


if __name__ == "__main__":
    main()
