"""Line charts as SVG. Needs nothing but Python, since a cluster may have nothing else."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from html import escape
from pathlib import Path

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 800, 400, 60, 560, 40, 350
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000", "#999"]


def label(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#222") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}">{escape(words)}</text>'


def line_chart(
    title: str,
    x_title: str,
    lines: dict[str, dict[int, float]],
    spell_x: Callable[[int], str] = str,
    y_step: float = 0,
    spell_y: Callable[[float], str] = "{:.2f}".format,
) -> str:
    """Each line maps x, on a logarithmic axis, to a y from 0 up: by default a fraction."""
    xs = sorted({x for line in lines.values() for x in line})
    highest = max(1.0, *(y for line in lines.values() for y in line.values()))
    step = y_step or 0.25 * math.ceil(highest / 1.5)
    steps = math.ceil(highest / step)

    def across(x: int) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(x / xs[0]) / (math.log(xs[-1] / xs[0]) or 1)

    def down(y: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * y / (step * steps)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        label(LEFT, TOP - 18, title, "start"),
        label((LEFT + RIGHT) / 2, BOTTOM + 40, x_title),
        *(label(across(x), BOTTOM + 20, spell_x(x)) for x in xs),
    ]
    for y in (step * i for i in range(steps + 1)):
        parts.append(f'<path d="M{LEFT} {down(y):.1f}H{RIGHT}" stroke="#ddd"/>')
        parts.append(label(LEFT - 8, down(y) + 4, spell_y(y), "end"))
    for index, (name, line) in enumerate(lines.items()):
        colour = COLOURS[index % len(COLOURS)]
        points = [(f"{across(x):.1f}", f"{down(y):.1f}") for x, y in sorted(line.items())]
        path = " ".join(",".join(point) for point in points)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += [f'<circle cx="{x}" cy="{y}" r="3" fill="{colour}"/>' for x, y in points]
        parts.append(label(RIGHT + 16, TOP + 10 + 20 * index, name, "start", colour))
    return "\n".join([*parts, "</svg>\n"])


def save_chart(path: Path, chart: str) -> None:
    try:
        path.write_text(chart)
    except OSError as error:
        sys.exit(f"cannot write {path}: {error.strerror}")
    print(f"plot: {path}")
