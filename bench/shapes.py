"""Times the shapes that users bring, on one GPU, beside a copy and the peers that are installed.

    shapes.py > today.json                       # the distscan that Python finds
    shapes.py --random 100 --seed 7              # sums of random shapes, types and axes
    shapes.py --builds OLD/python NEW/python     # two builds in turn, compared
    shapes.py --compare old.json new.json

Every result is checked. The table goes to standard error, and the JSON to standard output.
"""

from __future__ import annotations

import argparse
import importlib
import json
import os
import re
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from shape_cases import CASES, Case, Work, draw_cases, prepare

SCHEMA = 1
LARGE_BYTES = 1 << 26  # past the GPU's cache, and long enough to hide the call
SLOWER = 0.97  # a comparison names the rows below this

Report = dict[str, Any]


def time_calls(torch: Any, call: Callable[[], object], calls: int) -> float:
    """Of one among so many that are queued back to back."""
    began, ended = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    began.record()
    for _ in range(calls):
        call()
    ended.record()
    ended.synchronize()
    return float(began.elapsed_time(ended)) / 1e3 / calls


def median_seconds(torch: Any, call: Callable[[], object]) -> float:
    """Each of five samples takes about 5 ms. A very slow call has one."""
    time_calls(torch, call, 1)
    once = time_calls(torch, call, 1)
    calls = max(4, min(200, round(0.005 / once)))
    return (
        once if once > 0.02 else statistics.median(time_calls(torch, call, calls) for _ in range(5))
    )


def time_peers(torch: Any, work: Work) -> dict[str, float]:
    """A peer that is absent is left out, and one whose result is far off is marked."""
    seconds = {}
    for name, call in work.peers.items():
        try:
            mark = "" if work.is_right(call(), loosely=True) else " (wrong)"
            seconds[name + mark] = median_seconds(torch, call)
        except ImportError as error:
            print(f"  {name} is left out: {error}", file=sys.stderr)
    return seconds


def measure(torch: Any, case: Case, with_peers: bool) -> dict[str, Any]:
    torch.manual_seed(0)
    work = prepare(torch, case)
    result = work.scan()
    right, moved = work.is_right(result), work.bytes_read + result.nbytes
    del result
    source, target = torch.randint(256, (2, moved // 2), dtype=torch.uint8, device="cuda").unbind()
    source, target = source.clone(), target.clone()  # each aligned
    copy, seconds = (
        median_seconds(torch, lambda: target.copy_(source)),
        median_seconds(torch, work.scan),
    )
    return {
        "name": case.name,
        "right": right,
        "large": moved > LARGE_BYTES,
        "bytes": moved,
        "seconds": seconds,
        "copy_seconds": copy,
        "of_copy": copy / seconds,
        "peer_seconds": time_peers(torch, work) if with_peers else {},
    }


def print_row(row: dict[str, Any]) -> None:
    peers = ", ".join(
        f"{name} {row['copy_seconds'] / s:.2f}" for name, s in row["peer_seconds"].items()
    )
    figures = f"{1e6 * row['seconds']:10.1f} us {row['of_copy']:5.2f} of a copy"
    print(f"{row['name']:58}{figures}  {'' if row['right'] else 'WRONG  '}{peers}", file=sys.stderr)


def run(cases: list[Case], only: str, with_peers: bool) -> Report:
    torch, distscan = map(importlib.import_module, ["torch", "distscan"])
    rows = []
    for case in filter(lambda case: re.search(only, case.name), cases):
        rows.append(measure(torch, case, with_peers))
        print_row(rows[-1])
        torch.cuda.empty_cache()
    large = [row["of_copy"] for row in rows if row["large"]]
    mean = statistics.geometric_mean(large) if large else None
    print("the slowest large cases:", file=sys.stderr)
    for row in sorted((row for row in rows if row["large"]), key=lambda row: row["of_copy"])[:5]:
        print_row(row)
    print(f"geometric mean of {len(large)} large cases: {mean or 0:.3f}", file=sys.stderr)
    return {
        "schema": SCHEMA,
        "version": distscan.__version__,
        "device": torch.cuda.get_device_name(),
        "torch": torch.__version__,
        "geometric_mean": mean,
        "rows": rows,
    }


def compare(old: Report, new: Report) -> Report:
    """By each one's share of its own copy, which takes out some of the difference between runs."""
    for report in old, new:
        if report.get("schema") != SCHEMA:
            raise SystemExit(f"this reads schema {SCHEMA}, not {report.get('schema')}")
    before = {row["name"]: row["of_copy"] for row in old["rows"]}
    speedups = {
        r["name"]: r["of_copy"] / before[r["name"]] for r in new["rows"] if r["name"] in before
    }
    if not speedups:
        raise SystemExit("the two have no row in common")
    for name, speedup in speedups.items():
        figures = f"{before[name]:6.3f} to {before[name] * speedup:5.3f}, {speedup:5.2f} times"
        print(f"{name:58}{figures}{'  slower' if speedup < SLOWER else ''}", file=sys.stderr)
    return {"schema": SCHEMA, "old": old, "new": new, "speedups": speedups}


def run_build(folder: Path, only: str) -> Report:
    """In a process of its own, which finds that package first."""
    if not (folder / "distscan").is_dir():
        raise SystemExit(f"{folder} does not hold the distscan package")
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    words = [sys.executable, __file__, "--no-peers", "--only", only]
    done = subprocess.run(
        words, env=os.environ | {"PYTHONPATH": path}, stdout=subprocess.PIPE, check=False
    )
    if done.returncode:
        raise SystemExit(f"the run of {folder} failed")
    report: Report = json.loads(done.stdout)
    return report


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", default="", help="a regular expression for the names of rows")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--seed", type=int, default=0, help="of the random cases")
    pair = parser.add_mutually_exclusive_group()
    pair.add_argument("--random", type=int, metavar="COUNT", help="in place of the usual cases")
    pair.add_argument("--builds", type=Path, nargs=2, help="folders that each hold the package")
    pair.add_argument("--compare", type=Path, nargs=2, help="the JSON of two runs")
    arguments = parser.parse_args()
    if arguments.builds:
        report = compare(*(run_build(folder, arguments.only) for folder in arguments.builds))
    elif arguments.compare:
        report = compare(*(json.loads(file.read_text()) for file in arguments.compare))
    else:
        cases = draw_cases(arguments.seed, arguments.random) if arguments.random else CASES
        report = run(cases, arguments.only, not arguments.no_peers)
    print(json.dumps(report, indent=1))
    if not all(row["right"] for row in report.get("rows", [])):
        raise SystemExit("a result is wrong")


if __name__ == "__main__":
    main()
