"""The two ways in which a scan reaches the library."""

from __future__ import annotations

from typing import Any

from . import _native, _ranks
from ._comms import LOCAL, ranks_of
from ._durations import Durations, has_durations
from ._kinds import GLANCES
from ._options import Options
from ._request import Request


def replayed(x: Any, op: str, axis: int | None, comm: Any, options: Options) -> Any:
    """None unless one rank alone has had such a call checked. By default that is LOCAL."""
    ranks = LOCAL if comm is None or comm is LOCAL else ranks_of(comm)
    return _native.replay(ranks.lock, ranks.routes, GLANCES, x, op, axis, options, comm is None)


def checked(
    x: Any, op: str, axis: int | None, comm: Any, options: Options, totals: bool, waits: bool = True
) -> Request:
    """With `totals` it has final states and, if it `waits`, an offset and a total."""

    def make() -> Request:
        request = (Durations if has_durations(x) else Request)(x, op, axis, options, totals)
        request.must_wait |= totals and waits and request.has_total
        return request

    def sign() -> object:
        return not totals and _native.signature(GLANCES, x, op, axis, options, comm is None)

    return _ranks.run(ranks_of(comm), make, options.get("threads"), sign)
