"""Fails unless includes run one way: between folders, and between modules.

A module is a header and the source files of the same name.
"""

import graphlib
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SUFFIXES = ".c", ".h", ".cu", ".cuh"

# What each folder may include besides itself, and besides what those may.
BELOW = {
    "base": [],
    "kernels": ["base"],
    "comm": ["base"],
    "comm/mpi": ["comm"],
    "engine": ["comm", "kernels"],
    "engine/mpi": ["comm/mpi", "engine"],
    "fortran": ["base"],
    "python": ["base"],
    "app/common": ["engine/mpi"],
    "app/files": ["app/common"],
    "app/formats": ["app/files"],
    "app/options": ["app/formats"],
    "app/verify": ["app/common"],
    "app/report": ["app/options"],
    "app/stream": ["app/report", "app/verify"],
    "app/bench": ["app/report", "app/verify"],
    "app/cli": ["app/bench", "app/stream"],
}
WITHOUT_MPI = "base", "kernels", "comm", "engine", "app/formats"
# The command scans through the public API. Only its benchmarks and diagnostics look inside.
LOOK_INSIDE = "app/options", "app/report", "app/bench", "app/cli"
INSIDE = {"engine", "engine/mpi", "kernels"}
BRINGS_MPI = "mpi.h", "distscan.h"

Includes = dict[str, list[str]]


def read_includes() -> Includes:
    tops = {folder.split("/")[0] for folder in BELOW}
    files = (path for top in tops for path in (ROOT / top).rglob("*") if path.suffix in SUFFIXES)
    pattern = re.compile(r'^#include ["<](.+)[">]', re.MULTILINE)
    return {str(path.relative_to(ROOT)): pattern.findall(path.read_text()) for path in files}


def folder_of(file: str) -> str:
    return max((folder for folder in BELOW if file.startswith(f"{folder}/")), key=len, default="")


def module_of(file: str) -> str:
    return file.rpartition(".")[0]


def reached_from(start: str, edges: Includes) -> set[str]:
    found, pending = {start}, [start]
    while pending:
        new = set(edges.get(pending.pop(), [])) - found
        found |= new
        pending += new
    return found


def folder_faults(includes: Includes) -> list[str]:
    faults = []
    for file, names in sorted(includes.items()):
        folder = folder_of(file)
        allowed = reached_from(folder, BELOW)
        if folder.startswith("app/") and folder not in LOOK_INSIDE:
            allowed -= INSIDE
        if not folder:
            faults.append(f"{file} is in no folder that {Path(__file__).name} lists")
        faults += [
            f"{file} may not include {name}"
            for name in names
            if name in includes and folder_of(name) not in allowed
        ]
        if folder in WITHOUT_MPI and reached_from(file, includes).intersection(BRINGS_MPI):
            faults.append(f"{file} may not come to include mpi.h")
    return faults


def cycle_faults(includes: Includes) -> list[str]:
    modules: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for file, names in includes.items():
        others = {module_of(name) for name in names if name in includes} - {module_of(file)}
        modules.add(module_of(file), *sorted(others))
    try:
        modules.prepare()
    except graphlib.CycleError as error:
        return [f"these include each other: {' -> '.join(reversed(error.args[1]))}"]
    return []


if __name__ == "__main__":
    found = read_includes()
    sys.exit("\n".join(folder_faults(found) + cycle_faults(found)) or None)
