"""The steps that follow a scan."""

from __future__ import annotations

import math
import operator
from ctypes import c_void_p
from typing import Any

import numpy as np

from . import _library
from ._call import Call, Gathering
from ._library import DTYPES, c


class Compaction(Call):
    purpose = "compact"

    def __init__(self, x: Any, keep: Any) -> None:
        super().__init__(x)
        x, keep = self.adopt("x", x), self.adopt_marks("keep", keep)
        if getattr(x.dtype, "hasobject", False):
            raise TypeError(f"cannot compact {x.dtype}, which refers to other objects")
        shape, marked = tuple(x.shape), tuple(keep.shape)
        if not marked or shape[: len(marked)] != marked:
            raise ValueError(f"keep has the shape {marked}, which is not how {shape} begins")
        self.other_axes = (), shape[len(marked) :]
        self.keep = self.kind.packed(keep, "bool")
        with self.kind.on(self.device):
            self.x = self.kind.contiguous(x).reshape(math.prod(marked), *self.other_axes[1])
            self.y = self.kind.module.empty_like(self.x)
        self.kept = _library.Kept()

    def run(self, ranks: Gathering, context: c_void_p) -> None:
        x, keep, y = map(self.kind.address, (self.x, self.keep, self.y))
        size = self.kind.item_size(self.x) * math.prod(self.other_axes[1])
        c.distscan_compact(context, x, keep, y, len(self.x), size, self.stream_handle, self.kept)


class Partition(Call):
    purpose = "partition"

    def __init__(self, weights: Any, parts: int) -> None:
        super().__init__(weights)
        weights = self.adopt("weights", weights)
        self.dtype = self.name_of(weights.dtype)
        self.weights = self.kind.packed(weights, self.dtype)
        if not 0 < operator.index(parts) < 2**31:
            raise ValueError(f"parts cannot be {parts}; it takes 1 to 2^31 - 1")
        self.bounds = np.empty(parts + 1, np.int64)

    def run(self, ranks: Gathering, context: c_void_p) -> None:
        # An empty shard's type says nothing: it may have been a list.
        count = math.prod(self.weights.shape)
        dtype = next(filter(None, ranks.allgather(count and self.dtype)), "int64")
        c.distscan_partition(
            context,
            self.kind.address(self.weights),
            DTYPES[self.dtype if count else dtype],
            count,
            len(self.bounds) - 1,
            self.stream_handle,
            self.bounds.ctypes.data,
        )
