"""Decides whether a scan of tensors goes through the operators, and puts it in their terms.

torch.compile reads this code, so it keeps to plain Python: the earliest knows no union types.
"""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
import torch

from . import _ranks
from ._comms import name_of, ranks_of
from ._kinds import Torch
from ._options import DIVIDERS, SWITCHES, check_keywords
from ._views import lined_up

HAS_OPERATORS = hasattr(torch.library, "register_vmap")  # from 2.5 on
KIND = Torch(torch)
TENSORS = "coeff", "init", "keys", "flags", "groups", "starts"


def is_dtensor(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and hasattr(value, "device_mesh")


def is_watched(tensors: list[Any]) -> bool:
    """By a compiler, a tracer, a transform or a mode, which must all see an operator."""
    c = torch._C
    if torch.compiler.is_dynamo_compiling() or KIND.is_transformed() or tensors[0].is_meta:
        return True
    if c._len_torch_dispatch_stack() or KIND.is_traced():
        return True
    subclassed = [t for t in tensors if type(t) is not torch.Tensor]
    return any(c._dispatch_keys(t).has(c.DispatchKey.Python) for t in subclassed)


def tensors_in(x: Any, options: Any) -> list[Any]:
    return [value for value in (x, *options.values()) if isinstance(value, torch.Tensor)]


def needs_gradient(tensors: list[Any]) -> bool:
    return torch.is_grad_enabled() and any(t.requires_grad for t in tensors)


def needs_python(x: Any, axis: Any, options: Any, totals: bool) -> bool:
    """For keys that may be strings, or for the numbers `offset` and `total`."""
    for labels in options.get("keys"), options.get("groups"):
        first = labels[0] if isinstance(labels, (list, tuple)) and labels else labels
        if first is not None and not isinstance(first, (int, torch.Tensor)):
            return True
    if not totals or any(options.get(name) is not None for name in (*DIVIDERS, "starts")):
        return False
    is_one = axis is None or (-x.ndim <= axis < x.ndim and x.numel() == x.shape[axis])
    return bool(is_one and not KIND.is_transformed())


def scan(x: Any, op: str, axis: Any, comm: Any, options: Any, totals: bool) -> Any:
    """Gives the fields of a Result, or None."""
    if not HAS_OPERATORS:
        return None
    if is_dtensor(x):
        from . import _dtensors

        return _dtensors.scan(scan_locally, x, op, axis, comm, options, totals)
    if options.get("out") is not None:
        return None
    tensors = tensors_in(x, options)
    if not needs_gradient(tensors) and (
        not is_watched(tensors) or needs_python(x, axis, options, totals)
    ):
        return None
    return scan_locally(x, op, axis, comm, options, totals)


def scan_locally(x: Any, op: str, axis: Any, comm: Any, options: Any, totals: bool) -> Any:
    from . import ops

    try:
        arguments = arguments_of(x, op, axis, options)
    except (TypeError, ValueError) as error:
        if not torch.compiler.is_dynamo_compiling():
            _ranks.fail_together(ranks_of(comm), error)
        raise
    has_finals = totals and all(arguments[name] is None for name in ("keys", "flags", "groups"))
    has_finals = has_finals and not arguments["segment"]
    s = ops.Scan(**arguments, finals=has_finals, comm=name_of(comm))
    is_direct = not is_watched(tensors_in(x, options))
    values, finals, place = ops.Direct.apply(s.x, s.coeff, s.init, s) if is_direct else s.run()
    if not totals:
        return (values,)
    if not is_direct:
        place = place.unbind() if torch.compiler.is_compiling() else place.tolist()
    first, count = place
    total = finals if has_finals and finals.ndim == 0 else None
    return values, None, total, first, count, finals if has_finals else None


def as_tensor(name: str, value: Any, device: Any) -> Any:
    if isinstance(value, torch.Tensor):
        if is_dtensor(value):
            raise TypeError(f"{name} is a DTensor, but x is not")
        if not torch.compiler.is_dynamo_compiling():
            KIND.refuse_tangent(name, value)
        return value if value.device == device else value.to(device)
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError(f"the mask of {name} would be ignored; pass the array's filled()")
    try:  # PyTorch would read Python's floats as float32
        return torch.as_tensor(value if hasattr(value, "dtype") else np.asarray(value)).to(device)
    except TypeError:
        raise TypeError(f"{name} must be numbers in a scan with a gradient or a tracer") from None


def beside(name: str, tensor: Any, x: Any, axis: int | None) -> Any:
    """With a dimension for each of those that x has once it is flattened."""
    if tensor.ndim == 0 and name == "coeff":
        return tensor.reshape([1] * (1 if axis is None else x.ndim))
    tensor = lined_up(name, tensor, tuple(x.shape), axis)
    return tensor if axis is not None else tensor.expand(x.shape).reshape(-1)


def arguments_of(x: Any, op: str, axis: Any, options: Any) -> dict[str, Any]:
    check_keywords(options)
    if axis is not None and not -x.ndim <= operator.index(axis) < x.ndim:
        raise ValueError(f"axis cannot be {axis}: the array has {x.ndim} dimensions")
    for name in "segment", "threads":
        if options.get(name) is not None and operator.index(options[name]) < 1:
            raise ValueError(f"{name} cannot be {options[name]}; it takes a number from 1 up")
    form = "exclusive" if options.get("exclusive") else "inclusive"
    x = as_tensor("x", x, x.device)
    arguments = {
        "x": x.reshape(-1) if axis is None else x,
        "op": op,
        "axis": 0 if axis is None else operator.index(axis) % x.ndim,
        "dtype": torch_dtype(options.get("dtype")),
        "form": "offsets" if options.get("offsets") else form,
        "segment": options.get("segment") or 0,
        "threads": options.get("threads") or 0,
        **{name: bool(options.get(name)) for name in SWITCHES},
        **dict.fromkeys(TENSORS),
    }
    for name in TENSORS:
        value = options.get(name)
        if name in ("coeff", "init") and isinstance(value, (int, float, complex, torch.SymFloat)):
            arguments[f"constant_{name}"] = value
        elif value is not None:
            tensor = as_tensor(name, value, "cpu" if name in ("starts", "groups") else x.device)
            is_beside = name in ("coeff", "keys", "flags")
            arguments[name] = beside(name, tensor, x, axis) if is_beside else tensor
    if axis is None and arguments["groups"] is not None:
        arguments["groups"] = arguments["groups"].reshape(-1)
    return arguments


def torch_dtype(named: Any) -> Any:
    if named is None or isinstance(named, torch.dtype):
        return named
    name = KIND.dtype_name(named)
    if not isinstance(getattr(torch, name, None), torch.dtype):
        raise TypeError(f"dtype cannot be {name}")
    return getattr(torch, name)
