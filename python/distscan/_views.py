"""Views on a GPU that its kernels read where they lie. The array's own library packs any other."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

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
