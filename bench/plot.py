"""Draws the manual's plots from the JSON of distscan's commands, as SVG on standard output."""

import argparse
import json
import math
from pathlib import Path

from chart import line_chart


def plot_tiles(files: list[Path]) -> str:
    lines: dict[str, dict[int, float]] = {}
    device = ""
    for file in files:
        tiles = json.loads(file.read_text())
        size = tiles["serial"]["adds"] + 1
        for name, tile in tiles.items():
            for chain in ["three-phase", "lookback"] if "measured" in tile else []:
                device = tile["measured"]["device"]
                line = lines.setdefault(f"{name}, {chain}", {})
                line[size] = tile["measured"][chain]["of_copy"]
    return line_chart(f"Speed, as a fraction of a copy's: {device}", "elements in a tile", lines)


def plot_sizes(files: list[Path]) -> str:
    lines: dict[str, dict[int, float]] = {}
    device = ""
    for file in files:
        bench = json.loads(file.read_text())
        device = bench["device"]
        for row in bench["rows"]:
            ours = lines.setdefault(f"distscan, {row['dtype']}", {})
            ours[row["count"]] = row["of_copy"]
            cub = lines.setdefault(f"CUB, {row['dtype']}", {})
            cub[row["count"]] = row["of_copy"] / row["vs_cub"]
    title = f"Speed, as a fraction of a copy's: {device}"
    return line_chart(
        title, "log2 of the number of elements", lines, lambda n: str(n.bit_length() - 1)
    )


def plot_errors(files: list[Path]) -> str:
    measured = json.loads(files[0].read_text())
    lines = {
        name: {int(n): math.log2(max(2 * error, 1)) for n, error in sums["worst"].items()}
        for name, sums in measured["sums"].items()
    }
    return line_chart(
        f"The worst error so far, in units of the last place: uniform {measured['dtype']}",
        "log2 of the number of elements",
        lines,
        lambda n: str(n.bit_length() - 1),
        y_step=4,
        spell_y=lambda y: f"{2 ** (y - 1):.7g}",
    )


def main() -> None:
    plots = {"tiles": plot_tiles, "sizes": plot_sizes, "errors": plot_errors}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plot", choices=plots)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    print(plots[arguments.plot](arguments.files), end="")


if __name__ == "__main__":
    main()
