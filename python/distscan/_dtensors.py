"""A DTensor is scanned where it lies, among the ranks that its scanned axis is sharded over."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, placement_types

from ._comms import LOCAL
from ._views import lined_up

# Not in the order of the ranks. In some versions it is a Shard.
STRIDED = getattr(placement_types, "_StridedShard", ())


def dims_of(x: Any) -> list[int | None]:
    """The one that each dimension of the mesh shards."""
    for placement in x.placements:
        if isinstance(placement, STRIDED) or not isinstance(placement, (Shard, Replicate)):
            raise ValueError(f"x is placed as {placement}; redistribute it to Shard or Replicate")
    return [p.dim % x.ndim if isinstance(p, Shard) else None for p in x.placements]


def as_dtensor(local: Any, mesh: Any, dims: Sequence[int | None], shape: Sequence[int]) -> Any:
    placements = [Replicate() if dim is None else Shard(dim) for dim in dims]
    strides = tuple(math.prod(shape[at + 1 :]) for at in range(len(shape)))
    return DTensor.from_local(local, mesh, placements, shape=torch.Size(shape), stride=strides)


def local_part(tensor: Any, x: Any, dims: Sequence[int | None]) -> Any:
    """Of a tensor that is to be sharded along `dims`. A plain one is the same on every rank."""
    if not isinstance(tensor, DTensor):
        tensor = as_dtensor(tensor, x.device_mesh, [None] * len(dims), tensor.shape)
    wanted = [Replicate() if d is None or tensor.shape[d] == 1 else Shard(d) for d in dims]
    # Where only x is sharded, each rank has a share of the gradient.
    of_gradient = [
        Partial() if own.is_replicate() and theirs.is_shard() else own
        for own, theirs in zip(wanted, x.placements, strict=True)
    ]
    return tensor.redistribute(placements=wanted).to_local(grad_placements=of_gradient)


def scan(
    scan_locally: Callable[..., Any],
    x: Any,
    op: str,
    axis: Any,
    comm: Any,
    options: Any,
    totals: bool,
) -> Any:
    for name in "out", "groups":
        if options.get(name) is not None:
            raise TypeError(f"a scan of a DTensor takes no {name}")
    if comm is not None:
        raise TypeError("a scan of a DTensor takes no comm; its mesh has the ranks")
    if (axis is None and x.ndim != 1) or not -x.ndim <= (axis or 0) < x.ndim:
        raise ValueError(f"axis cannot be {axis} for a DTensor of {x.ndim} dimensions")
    axis, mesh, dims = (axis or 0) % x.ndim, x.device_mesh, dims_of(x)
    across = [at for at, dim in enumerate(dims) if dim == axis]
    if len(across) > 1:
        raise ValueError("x is sharded along the axis by several dimensions of its mesh")
    if across and options.get("offsets"):
        raise ValueError("offsets would give each shard of x one more, which no DTensor can hold")

    own, starts = dict(options), options.get("starts")
    states = [*([] if starts is None else [len(starts) - 1]), *x.shape[:axis], *x.shape[axis + 1 :]]
    of_states = [
        None if dim is None or dim == axis else dim - (dim > axis) + (starts is not None)
        for dim in dims
    ]
    for name in "coeff", "keys", "flags", "init":
        value = options.get(name)
        if value is None or isinstance(value, (int, float, complex)):
            continue
        if not isinstance(value, torch.Tensor):
            raise TypeError(f"{name} must be a tensor in a scan of a DTensor")
        if value.ndim == 0:
            own[name] = local_part(value, x, [None] * len(dims))
        elif name == "init":
            ones = [1] * (len(states) - value.ndim)
            own[name] = local_part(value.reshape(*ones, *value.shape), x, of_states)
        else:
            own[name] = local_part(lined_up(name, value, tuple(x.shape), axis), x, dims)
    if isinstance(starts, DTensor):
        own["starts"] = starts.full_tensor()

    group = mesh.get_group(across[0]) if across else LOCAL
    values, *rest = scan_locally(x.to_local(), op, axis, group, own, totals)
    shape = [
        extent + (at == axis and bool(own.get("offsets"))) for at, extent in enumerate(x.shape)
    ]
    values = as_dtensor(values, mesh, dims, shape)
    if not totals:
        return (values,)
    _, _, first, count, finals = rest
    if finals is not None:
        if across:  # each rank gets their whole gradient, and the backward pass sums the ranks'
            is_first = finals.new_full((), mesh.get_local_rank(across[0]) == 0, dtype=torch.bool)
            finals = torch.where(is_first, finals, finals.detach())
        finals = as_dtensor(finals, mesh, of_states, states)
    return values, None, None if states else finals, first, count, finals
