"""Draws the manual's plots from the JSON of distscan's commands, as SVG on standard output."""

import argparse
import json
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


def main() -> None:
    plots = {"tiles": plot_tiles}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plot", choices=plots)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    print(plots[arguments.plot](arguments.files), end="")


if __name__ == "__main__":
    main()
