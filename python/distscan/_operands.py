"""The input of a scan and the arrays that lie beside it, as the library is to read them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ._call import Call, Gathering
from ._casts import cast
from ._groups import STRINGS, Groups, Strings, agree_on_type, as_integers, strings_in
from ._kinds import HOST
from ._library import DTYPES, SIZES
from ._options import Options
from ._views import least_expansion, lined_up, strides_of_broadcast, view_of


class Operands(Call):
    key_type = ""  # unless they are integers
    groups: Groups | None = None
    strings: Strings | None = None  # if the keys are

    def __init__(self, x: Any, axis: int | None, options: Options) -> None:
        self.must_wait = self.checked = bool(options.get("check_overflow"))
        super().__init__(x)
        self.x = self.adopted = self.adopt("x", x)
        self.description: dict[str, int | bytes] = {}
        self.operands: dict[str, Any] = {}  # the keys or flags, and the coefficients
        self.views: dict[str, tuple[int, int, int]] = {}  # the strides of those not packed
        self.reads_views = self.device != HOST and not options.get("exact")
        self.reads_views &= options.get("groups") is None

        self.lay_out(tuple(self.x.shape), axis)
        self.given_axis = None if axis is None else self.axis

    def keeps_view(self, name: str, array: Any, dtype: str) -> bool:
        """Whether it needs neither a cast nor packing, though it is not packed."""
        if not self.reads_views or self.kind.is_packed(array) or self.name_of(array.dtype) != dtype:
            return False
        strides = self.kind.strides(array)
        if strides and (view := view_of(array.shape, strides, SIZES[dtype], self.shape)):
            self.views[name] = view
        return name in self.views

    def add_array(self, name: str, array: Any, dtype: str) -> None:
        """`name` is "keys" for flags too."""
        shape = tuple(self.x.shape)
        steps = self.kind.strides(array) or ()
        if 0 in steps and 0 not in shape:  # it has been expanded
            array = array[tuple(slice(None if step else 1) for step in steps)]
        expanded, varies = least_expansion(array.shape, shape, self.given_axis)
        if self.groups and self.device != HOST:  # it is copied to the host, as a C array
            expanded, varies = list(shape), [True]
        if list(array.shape) != expanded:
            array = self.kind.module.broadcast_to(array, expanded)
        if not all(varies):
            self.views[name] = strides_of_broadcast(varies, SIZES[dtype], self.shape)
        is_kept = all(varies) and name == "coeff" and self.keeps_view(name, array, dtype)
        self.operands[name] = (
            array if is_kept else cast(self.kind, name, array, dtype, self.checked)
        )

    def add_marks(self, name: str, given: Any) -> None:
        array = lined_up(name, self.adopt_marks(name, given), tuple(self.x.shape), self.given_axis)
        dtype = self.name_of(array.dtype)
        dtype = "uint8" if dtype == "bool" and name == "keys" else dtype
        self.add_array("keys", array, dtype)
        self.description[f"{name[:-1]}_dtype"] = DTYPES[dtype]

    def add_keys(self, given: Any) -> None:
        given, self.key_type = as_integers("keys", given)
        if (found := strings_in(given)) is not None:
            self.strings, self.key_type = Strings("keys", found, "int64"), STRINGS
            given = self.strings.numbers
        self.add_marks("keys", given)
        self.has_labels = bool(self.key_type)

    def agree_on_keys(self, ranks: Gathering) -> None:
        """Collective. Only the strings at a shard's two ends can meet another rank's."""
        own = (self.key_type or "integers") if math.prod(self.shape) else None
        if agree_on_type(ranks, "keys", own) != STRINGS:
            return
        strings = self.strings or Strings("keys", [], "int64")
        ends: Any = []
        if own:
            shape = tuple(self.x.shape)
            numbers = np.broadcast_to(lined_up("", strings.numbers, shape, self.given_axis), shape)
            axis = self.given_axis
            ends = numbers.flat[[0, -1]] if axis is None else np.moveaxis(numbers, axis, 0)[[0, -1]]
        strings.renumber(ranks, np.unique(ends).tolist())
        if own:
            self.add_marks("keys", strings.numbers)

    def bytes_of(self, name: str, array: Any) -> range:
        start, size = self.kind.address(array), SIZES[self.name_of(array.dtype)]
        if name not in self.views:
            return range(start, start + math.prod(array.shape) * size)
        steps = zip(self.shape, self.views[name], strict=True)
        return range(start, start + size + sum((extent - 1) * stride for extent, stride in steps))
