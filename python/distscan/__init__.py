"""Prefix scans of NumPy, CuPy and PyTorch arrays that are sharded over ranks.

The whole array is the ranks' shards in rank order. Every call is collective.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from . import _library, _ranks, _scans
from ._after import Compaction, Partition
from ._comms import LOCAL, ranks_of
from ._joins import Joining
from ._numbers import Number
from ._options import Operator, Options

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from typing_extensions import Unpack

__all__ = [
    "LOCAL",
    "Operator",
    "Options",
    "Result",
    "associative_scan",
    "compact",
    "cumprod",
    "cumsum",
    "partition",
    "scan",
    "scan_with_totals",
]
__version__: str = _library.version()

Array = TypeVar("Array")
Arrays = TypeVar("Arrays")


@dataclass(frozen=True)
class Result(Generic[Array]):
    """With segments, groups or several scans along an axis, there is no one offset or total."""

    values: Array
    offset: Number | None  # init and all that precedes this rank's shard, combined
    total: Number | None  # init and the whole array, combined
    first: int  # where this rank's shard starts along the scanned axis
    count: int  # the length of the whole array along it
    finals: Array | None = None  # each scan's last state, on every rank


def scan(
    x: Array,
    op: Operator | str = "sum",
    axis: int | None = None,
    *,
    comm: Any = None,
    **options: Unpack[Options],
) -> Array:
    """Gives this rank's shard of the scan, as an array of the kind of `x` and on its device.

    `axis` is the one that is scanned and sharded; with none, each shard is flattened. `comm` is a
    communicator of mpi4py, a group of torch.distributed or LOCAL; by default, MPI's world.
    `Options` lists the other keywords.
    """
    values: Array = _scans.values_of(x, op, axis, comm, options)
    return values


def cumsum(
    x: Array, axis: int | None = None, *, comm: Any = None, **options: Unpack[Options]
) -> Array:
    """scan with op="sum"."""
    values: Array = _scans.values_of(x, "sum", axis, comm, options)
    return values


def cumprod(
    x: Array, axis: int | None = None, *, comm: Any = None, **options: Unpack[Options]
) -> Array:
    """scan with op="prod"."""
    values: Array = _scans.values_of(x, "prod", axis, comm, options)
    return values


def scan_with_totals(
    x: Array,
    op: Operator | str = "sum",
    axis: int | None = None,
    *,
    comm: Any = None,
    **options: Unpack[Options],
) -> Result[Array]:
    """As scan, and also gives the total, the final states and this rank's place."""
    return Result(*_scans.with_totals(x, op, axis, comm, options))


def associative_scan(
    fn: Callable[[Any, Any], Any],
    arrays: Arrays,
    axis: int = 0,
    reverse: bool = False,
    comm: Any = None,
    *,
    check_associative: bool = False,
    threads: int | None = None,
) -> Arrays:
    """The inclusive scan of a tuple of arrays of one shape, by an operator of your own.

    `fn(left, right)` takes two tuples of scalars and returns one; `left` is what the scan met
    first. It is traced and compiled, so it may use arithmetic and NumPy's functions, but not
    branch on a value. With one array in place of a tuple, `fn` takes and returns scalars.
    """
    is_tuple = isinstance(arrays, tuple | list)
    wrap: Any = getattr(arrays, "_make", tuple) if is_tuple else lambda items: items[0]

    def join(left: Any, right: Any) -> Any:
        result = fn(wrap(left), wrap(right))
        return result if is_tuple else (result,)

    every: Any = arrays if is_tuple else (arrays,)
    call = _ranks.run(
        ranks_of(comm), lambda: Joining(join, every, axis, reverse, check_associative), threads
    )
    results: Arrays = wrap(call.deliver())
    return results


def compact(x: Array, keep: Any, *, comm: Any = None, threads: int | None = None) -> Result[Array]:
    """Gives `x[keep]`, the index of its first element among all ranks', and the count of those.

    `keep` has the shape of `x`, or of its first axes. Any integer in it but 0 is true.
    """
    call = _ranks.run(ranks_of(comm), lambda: Compaction(x, keep), threads)
    kept = call.kept
    return Result(call.hand_back(call.y[: kept.own]), None, None, kept.first, kept.count)


def partition(
    weights: Any, parts: int, *, comm: Any = None, threads: int | None = None
) -> NDArray[np.int64]:
    """Gives every rank the `parts + 1` bounds that cut the whole array into parts of equal weight.

    Element i lies in part min(parts - 1, floor(parts * the weight before i / the total)).
    """
    return _ranks.run(ranks_of(comm), lambda: Partition(weights, parts), threads).bounds
