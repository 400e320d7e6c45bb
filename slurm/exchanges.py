#!/usr/bin/env python3
"""Turns a folder of bench-*.json, from distscan bench on all ranks, into a table and a plot."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from chart import line_chart, save_chart

BENCH_SCHEMA = 1


def read_speeds(folder: Path) -> dict[tuple[str, str], dict[int, float]]:
    """By the work and its exchange, and then by the number of ranks."""
    speeds: dict[tuple[str, str], dict[int, float]] = {}
    for path in sorted(folder.glob("bench-*.json")):
        try:
            run = json.loads(path.read_text())
            if run["schema"] != BENCH_SCHEMA:
                raise ValueError(f"its schema is {run['schema']}; this reads {BENCH_SCHEMA}")
            for row in (row for row in run["rows"] if row["name"] == "all_ranks"):
                work = f"{row['layout']}, {row['strategy']}"
                speeds.setdefault((work, row["exchange"]), {})[row["ranks"]] = row["of_copy"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            sys.exit(f"{path}: cannot use this as the JSON of distscan bench: {error!r}")
    return speeds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder: Path = parser.parse_args().folder
    speeds = read_speeds(folder)
    if not speeds:
        sys.exit(f"{folder}: there is no bench-*.json with the rows all_ranks")

    sizes = sorted({ranks for line in speeds.values() for ranks in line})
    print("speed on the slowest rank, as a fraction of a copy of its shard")
    print(f"{'work':22}{'exchange':9}", *(f"{ranks:7}" for ranks in sizes))
    best: dict[str, dict[int, float]] = {}
    for (work, exchange), line in sorted(speeds.items()):
        cells = (f"{line[ranks]:7.2f}" if ranks in line else f"{'-':>7}" for ranks in sizes)
        print(f"{work:22}{exchange:9}", *cells)
        fastest = best.setdefault(work, {})
        fastest.update((ranks, max(speed, fastest.get(ranks, 0))) for ranks, speed in line.items())
    save_chart(
        folder / "exchanges.svg", line_chart("Of a copy, by the fastest exchange", "ranks", best)
    )


if __name__ == "__main__":
    main()
