"""Prefix scans of NumPy, CuPy and PyTorch arrays that are sharded over MPI ranks.

The whole array is the ranks' shards in rank order. Every call is collective.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from . import _library, _ranks
from ._numbers import Number
from ._request import Operator, Options, Request

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm
    from typing_extensions import Unpack

__all__ = ["Operator", "Options", "Result", "cumprod", "cumsum", "scan", "scan_with_totals"]
__version__: str = _library.version()

Array = TypeVar("Array")


@dataclass(frozen=True)
class Result(Generic[Array]):
    """With segments, or several scans along an axis, there is no one offset or total."""

    values: Array
    offset: Number | None  # init and all that precedes this rank's shard, combined
    total: Number | None  # init and the whole array, combined
    first: int  # where this rank's shard starts along the scanned axis
    count: int  # the length of the whole array along it


def scan(
    x: Array,
    op: Operator | str = "sum",
    axis: int | None = None,
    *,
    comm: Intracomm | None = None,
    **options: Unpack[Options],
) -> Array:
    """Gives this rank's shard of the scan, as an array of the kind of `x` and on its device.

    `axis` is the one that is scanned and sharded; with none, each shard is flattened. `comm` is
    MPI.COMM_WORLD by default. `Options` lists the other keywords.
    """
    request, _ = _ranks.run(comm, lambda: Request(x, op, axis, options), wants_result=False)
    values: Array = request.deliver()
    return values


def cumsum(
    x: Array, axis: int | None = None, *, comm: Intracomm | None = None, **options: Unpack[Options]
) -> Array:
    """scan with op="sum"."""
    return scan(x, "sum", axis, comm=comm, **options)


def cumprod(
    x: Array, axis: int | None = None, *, comm: Intracomm | None = None, **options: Unpack[Options]
) -> Array:
    """scan with op="prod"."""
    return scan(x, "prod", axis, comm=comm, **options)


def scan_with_totals(
    x: Array,
    op: Operator | str = "sum",
    axis: int | None = None,
    *,
    comm: Intracomm | None = None,
    **options: Unpack[Options],
) -> Result[Array]:
    """As scan, and also gives the total and this rank's place. On a GPU it waits for them."""
    request, found = _ranks.run(comm, lambda: Request(x, op, axis, options), wants_result=True)
    offset, total = (request.number_of(bytes(value)) for value in (found.offset, found.total))
    return Result(request.deliver(), offset, total, found.first, found.count)
