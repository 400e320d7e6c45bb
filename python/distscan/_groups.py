"""The keys of `groups`. The library takes integers, so strings are numbered first."""

from __future__ import annotations

import collections
import itertools
import math
from typing import Any

import numpy as np

from ._call import Call
from ._kinds import NumPy, is_on_host
from ._library import DTYPES

STRINGS = "strings"


def strings_in(given: Any) -> tuple[Any, tuple[int, ...]] | None:
    """And their shape. NumPy would turn a list's 1 into "1", so it sees no list of strings."""
    if isinstance(given, list | tuple) and any(isinstance(key, str | bytes) for key in given):
        return given, (len(given),)
    if hasattr(given, "__dlpack__") and not isinstance(given, np.ndarray):
        return None
    array = np.asarray(given)
    if array.dtype.kind == "O":  # to list them would cost two more cache misses each
        return array.ravel(), array.shape
    return (array.ravel().tolist(), array.shape) if array.dtype.kind in "STU" else None


class Groups:
    def __init__(self, call: Call, given: Any, shapes: list[tuple[int, ...]]) -> None:
        if isinstance(given, np.ma.MaskedArray):
            raise TypeError("the mask of groups would be ignored; pass the array's filled()")
        self.strings: dict[Any, int] = collections.defaultdict(itertools.count().__next__)
        if found := strings_in(given):
            self.number_strings(*found)
        else:  # they are read on the host, so none is sent to a GPU
            owner = Call(given) if is_on_host(given) else call
            self.kind, keys = owner.kind, owner.adopt_marks("groups", given)
            self.dtype = owner.name_of(keys.dtype).replace("bool", "uint8")
            self.keys = self.kind.packed(keys, self.dtype)
        if (shape := tuple(self.keys.shape)) not in shapes:
            raise ValueError(f"groups has the shape {shape}, not {shapes[0]}")

    def number_strings(self, keys: Any, shape: tuple[int, ...]) -> None:
        self.kind, self.dtype = NumPy(np), STRINGS
        numbers = np.fromiter(map(self.strings.__getitem__, keys), np.uint32, len(keys))
        self.keys = numbers.reshape(shape)
        for kind in set(map(type, self.strings)):
            if not issubclass(kind, str | bytes | int | np.integer):
                key = next(key for key in self.strings if type(key) is kind)
                raise TypeError(f"groups must be integers or strings, but one is {key!r}")

    def agree(self, comm: Any) -> tuple[int, int]:
        """Collective. Gives the address and the type of keys that mean the same on every rank."""
        own = self.dtype if math.prod(self.keys.shape) else None
        dtypes = sorted(set(filter(None, comm.allgather(own)))) or ["int64"]
        if len(dtypes) > 1:
            raise TypeError(f"the ranks' groups differ in type: {' and '.join(dtypes)}")
        if dtypes == [STRINGS] and comm.Get_size() > 1:
            every = comm.allreduce(dict.fromkeys(self.strings), op=dict.__or__)
            number_of = {key: number for number, key in enumerate(every)}
            if own:
                self.keys = np.fromiter(map(number_of.get, self.strings), np.uint32)[self.keys]
        return self.kind.address(self.keys), DTYPES[dtypes[0].replace(STRINGS, "uint32")]
