"""Keys and groups that are not integers. The library takes only those, so these are numbered."""

from __future__ import annotations

import datetime
import itertools
import math
from typing import Any

import numpy as np

from . import _native
from ._call import Call, Gathering
from ._kinds import NumPy, is_on_host
from ._library import DTYPES

STRINGS = "strings"


def strings_in(given: Any) -> Any:
    """As an array of objects, or None. By itself NumPy would turn a list's 1 into "1"."""
    if isinstance(given, list | tuple) and any(isinstance(key, str | bytes) for key in given):
        return np.fromiter(given, object, len(given))
    if hasattr(given, "__dlpack__") and not isinstance(given, np.ndarray):
        return None
    array = np.asarray(given)
    return array.astype(object, copy=False) if array.dtype.kind in "OSTU" else None


def as_integers(name: str, given: Any) -> tuple[Any, str]:
    """Dates as their counts of a unit, and that unit; anything else as it is."""
    if isinstance(given, np.ma.MaskedArray):
        raise TypeError(f"the mask of {name} would be ignored; pass the array's filled()")
    first = given[0] if isinstance(given, list | tuple) and given else given
    if isinstance(first, datetime.date) and not getattr(first, "tzinfo", None):
        given = first = np.array(given, "datetime64[us]")
    if getattr(getattr(first, "dtype", None), "kind", None) not in ("M", "m"):
        return given, ""
    dates = np.asarray(getattr(given, "values", given))  # pandas keeps a zone's dates in UTC there
    return dates.astype(np.int64), dates.dtype.name


class Strings:
    """Each is numbered as this rank first meets it."""

    def __init__(self, name: str, keys: Any, dtype: str) -> None:
        objects = np.require(keys, object, ["C", "ALIGNED"])
        numbers = np.empty(objects.shape, np.uint32)
        self.seen = _native.number_strings(objects.reshape(-1), numbers.reshape(-1))
        self.numbers = numbers.astype(dtype, copy=False)
        for kind in set(map(type, self.seen)):
            if not issubclass(kind, str | bytes | int | np.integer):
                key = next(key for key in self.seen if type(key) is kind)
                raise TypeError(f"{name} must be integers, dates or strings, but one is {key!r}")

    def renumber(self, ranks: Gathering, shared: Any) -> None:
        """Collective. The strings with these numbers get the same ones on every rank."""
        every = itertools.chain(*ranks.allgather([self.seen[number] for number in shared]))
        agreed = {key: number for number, key in enumerate(dict.fromkeys(every))}
        numbers = map(agreed.get, self.seen, itertools.count(len(agreed)))
        self.numbers = np.fromiter(numbers, self.numbers.dtype, len(self.seen))[self.numbers]


class Groups:
    def __init__(self, call: Call, given: Any, shapes: list[tuple[int, ...]]) -> None:
        given, self.unit = as_integers("groups", given)
        found = strings_in(given)
        self.strings = Strings("groups", [] if found is None else found, "uint32")
        if found is not None:
            self.kind, self.dtype, self.keys = NumPy(np), STRINGS, self.strings.numbers
        else:  # they are read on the host, so none is sent to a GPU
            owner = Call(given) if is_on_host(given) else call
            self.kind, keys = owner.kind, owner.adopt_marks("groups", given)
            self.dtype = owner.name_of(keys.dtype).replace("bool", "uint8")
            self.keys = self.kind.packed(keys, self.dtype)
        if (shape := tuple(self.keys.shape)) not in shapes:
            raise ValueError(f"groups has the shape {shape}, not {shapes[0]}")

    def agree(self, ranks: Gathering) -> tuple[int, int]:
        """Collective. Gives the address and the type of keys that mean the same on every rank."""
        own = (self.unit or self.dtype) if math.prod(self.keys.shape) else None
        dtype = agree_on_type(ranks, "groups", own)
        if dtype == STRINGS and ranks.size > 1:
            self.strings.renumber(ranks, range(len(self.strings.seen)))
            self.keys = self.strings.numbers if own else self.keys
        code = DTYPES.get(dtype.replace(STRINGS, "uint32"), DTYPES["int64"])
        return self.kind.address(self.keys), code


def agree_on_type(ranks: Gathering, name: str, own: str | None) -> str:
    """Collective. An empty shard gives none: its type says nothing, as it may have been a list."""
    dtypes = sorted(set(filter(None, ranks.allgather(own)))) or ["int64"]
    if len(dtypes) > 1:
        raise TypeError(f"the ranks' {name} differ in type: {' and '.join(dtypes)}")
    return str(dtypes[0])
