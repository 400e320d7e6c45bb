"""Views that the kernels read where they lie. The array's own library packs any other."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

from ._library import Shape, Strides

MOST_SPREAD = 4  # neighbours that lie further apart, in elements, waste most of each load


def stride_of(extents: Sequence[int], strides: Sequence[int]) -> int | None:
    """That walks along all these dimensions as one, if there is one."""
    steps = [
        (extent, stride) for extent, stride in zip(extents, strides, strict=True) if extent > 1
    ]
    for (_, stride), (extent, inner_stride) in itertools.pairwise(steps):
        if stride != extent * inner_stride:
            return None
    return steps[-1][1] if steps else 0


def view_of(extents: Sequence[int], strides: Sequence[int], size: int, shape: Shape) -> Strides:
    """The array's strides as one of that shape; or None, if it is to be packed."""
    if 0 in shape or any(stride < 0 or stride % size for stride in strides):
        return None
    found, start = [], 0
    for wanted in shape:
        end = start
        while math.prod(extents[start:end]) < wanted:
            end += 1
        if (stride := stride_of(extents[start:end], strides[start:end])) is None:
            return None
        found.append(stride)
        start = end
    outer, row, column = found
    is_near = min(row, column if shape[2] > 1 else outer) <= MOST_SPREAD * size
    return (outer, row, column) if is_near else None


def lined_up(name: str, array: Any, shape: tuple[int, ...], axis: int | None) -> Any:
    """With as many dimensions as `shape`, each of its extent or of 1."""
    own = tuple(array.shape)
    if len(own) == len(shape) and all(a in (1, b) for a, b in zip(own, shape, strict=True)):
        return array
    along = math.prod(shape) if axis is None else shape[axis]
    if own != (along,):
        raise ValueError(
            f"{name} has the shape {own}, which is not ({along},) and does not broadcast to {shape}"
        )
    if axis is None:
        return array.reshape(shape)
    return array.reshape([along if at == axis % len(shape) else 1 for at in range(len(shape))])


def least_expansion(
    own: Sequence[int], shape: Sequence[int], axis: int | None
) -> tuple[list[int], list[bool]]:
    """Of an array that broadcasts, such that each of the library's three axes has one stride.

    Gives its shape, and whether it varies along each of those.
    """
    cuts = (0, 0, len(shape), len(shape)) if axis is None else (0, axis, axis + 1, len(shape))
    expanded: list[int] = []
    varies = []
    for start, end in itertools.pairwise(cuts):
        varies.append(math.prod(own[start:end]) != 1 or math.prod(shape[start:end]) == 1)
        expanded += (shape if varies[-1] else own)[start:end]
    return expanded, varies


def strides_of_broadcast(varies: Sequence[bool], size: int, shape: Shape) -> tuple[int, int, int]:
    column = size
    row = column * (shape[2] if varies[2] else 1)
    outer = row * (shape[1] if varies[1] else 1)
    return outer * varies[0], row * varies[1], column * varies[2]
