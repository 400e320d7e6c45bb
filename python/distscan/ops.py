"""Importing this defines torch.ops.distscan.scan and linear_backward, which a saved graph may hold.

Their arguments only ever grow, at the end and with a default.
"""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import torch

from . import _adjoint, _gradients
from ._adjoint import Pass, carry_dtype
from ._comms import comm_named
from ._kinds import Torch, torch_name
from ._numbers import default_dtype
from ._options import SWITCHES
from ._states import OnDevice
from ._ways import checked, replayed

KIND = Torch(torch)
PASSED_ON = "keys", "flags", "groups", "starts", "dtype", *SWITCHES
values_passed_on = operator.attrgetter(*PASSED_ON)
Tensors = tuple[torch.Tensor, torch.Tensor, torch.Tensor]


class Scan(NamedTuple):
    """`coeff`, `keys` and `flags` have as many dimensions as x. A 0 or None leaves a thing out."""

    x: Any
    coeff: Any = None
    init: Any = None
    keys: Any = None
    flags: Any = None
    groups: Any = None
    starts: Any = None
    constant_coeff: Any = None
    constant_init: Any = None
    op: str = "sum"
    axis: int = 0
    dtype: Any = None
    form: str = "inclusive"
    segment: int = 0
    reverse: bool = False
    skip_nan: bool = False
    exact: bool = False
    check_overflow: bool = False
    float32_carry: bool = False
    finals: bool = False
    threads: int = 0
    comm: str = "default"

    def run(self) -> Any:
        if KIND.is_transformed() and torch.is_grad_enabled():
            return Transformed.apply(*self)
        return torch.ops.distscan.scan.default(*self)

    def any_coeff(self) -> Any:
        return self.constant_coeff if self.coeff is None else self.coeff

    def is_divided(self) -> bool:
        """Into segments or groups that have no states."""
        return bool(self.segment) or any(
            t is not None for t in (self.keys, self.flags, self.groups)
        )

    def is_segmented(self) -> bool:
        return self.is_divided() or self.starts is not None

    def shape_of_states(self) -> list[Any]:
        segments = [] if self.starts is None else [self.starts.shape[0] - 1]
        return [*segments, *self.x.shape[: self.axis], *self.x.shape[self.axis + 1 :]]


def options_of(s: Scan) -> Any:
    """Only those that are set, since each costs a replay time."""
    options = {
        name: value
        for name, value in zip(PASSED_ON, values_passed_on(s), strict=True)
        if value is not None and value is not False
    }
    if (coeff := s.any_coeff()) is not None:
        options["coeff"] = coeff
    if s.init is not None:
        options["init"] = s.init if s.is_divided() else OnDevice(s.init)
    elif s.constant_init is not None:
        options["init"] = s.constant_init
    if s.segment:
        options["segment"] = s.segment
    if s.threads:
        options["threads"] = s.threads
    if s.form != "inclusive":
        options[s.form] = True
    return options


def evaluate(s: Scan) -> tuple[Any, Any, tuple[int, int]]:
    """Gives the values, the final states or None, and a Result's `first` and `count`."""
    call = s.x, s.op, s.axis, comm_named(s.comm), options_of(s)
    if not s.finals and (values := replayed(*call)) is not None:
        return values, None, (0, s.x.shape[s.axis])
    done = checked(*call, s.finals, waits=False)
    if s.finals and done.finals is None:
        raise ValueError("these segments have no finals, nor has a checked exclusive batch")
    return done.y, done.finals if s.finals else None, (done.first, done.count)


def forward(*arguments: Any) -> Tensors:
    values, finals, place = evaluate(Scan(*arguments))
    return (
        values,
        values.new_empty(0) if finals is None else finals,
        torch.tensor(place, device="cpu"),
    )


run_scan = torch.library.custom_op(
    "distscan::scan",
    forward,
    mutates_args=(),
    schema="(Tensor x, Tensor? coeff, Tensor? init, Tensor? keys, Tensor? flags, Tensor? groups, "
    "Tensor? starts, Scalar? constant_coeff, Scalar? constant_init, str op, int axis, "
    "ScalarType? dtype, str form, SymInt segment, bool reverse, bool skip_nan, bool exact, "
    "bool check_overflow, bool float32_carry, bool finals, int threads, str comm) "
    "-> (Tensor, Tensor, Tensor)",
)


@run_scan.register_fake
def describe_scan(*arguments: Any) -> Tensors:
    s = Scan(*arguments)
    name = default_dtype(s.op, torch_name(s.x.dtype), s.any_coeff(), "int64")
    shape = list(s.x.shape)
    shape[s.axis] += int(s.form == "offsets")
    values = s.x.new_empty(shape, dtype=s.dtype or getattr(torch, name))
    finals = values.new_empty(s.shape_of_states() if s.finals else 0)
    return values, finals, s.x.new_empty(2, dtype=torch.int64, device="cpu")


@run_scan.register_vmap
def map_scan(info: Any, mapped: Any, *arguments: Any) -> tuple[Tensors, tuple[int | None, ...]]:
    """The mapped dimension becomes one more before the axis."""
    s, dims = Scan(*arguments), Scan(*mapped)
    for name in "groups", "starts", *(["init"] if s.is_divided() else []):
        if getattr(dims, name) is not None:
            raise ValueError(f"vmap cannot map {name} here; it must be the same for all")

    def in_front(tensor: Any, dim: int | None) -> Any:
        if tensor is None:
            return None
        return tensor.unsqueeze(0) if dim is None else tensor.movedim(dim, 0)

    x, init = in_front(s.x, dims.x), s.init
    beside = {n: in_front(getattr(s, n), getattr(dims, n)) for n in ("coeff", "keys", "flags")}
    of_states = int(s.starts is not None)
    if init is not None and not s.is_divided():
        init = in_front(init, dims.init)
        for _ in range(x.ndim - 1 + of_states - init.ndim):
            init = init.unsqueeze(1)
        init = init.movedim(0, of_states)
    x = x.expand(info.batch_size, *x.shape[1:])
    results = torch.ops.distscan.scan(*s._replace(x=x, init=init, axis=s.axis + 1, **beside))
    return results, (0, of_states if s.finals else None, None)


TENSOR_COUNT = Scan._fields.index("constant_coeff")


def save_for_gradient(ctx: Any, inputs: Any, output: Any) -> None:
    s = Scan._make(inputs)
    # The gradients of a sum and of a recurrence need no more of x than its type.
    needs_x = s.skip_nan or s.op not in ("sum", "linear")
    ctx.settings, ctx.x_dtype = s[TENSOR_COUNT:], s.x.dtype
    ctx.save_for_backward(
        output[0] if ctx.needs_input_grad[1] else None,
        s.x if needs_x or (s.coeff is not None and s.is_segmented()) else None,
        *s[1:TENSOR_COUNT],
    )


def differentiate(ctx: Any, of_values: Any, of_finals: Any, _: Any) -> tuple[Any, ...]:
    values, *tensors = ctx.saved_tensors
    backward = _gradients.Backward(Scan(*tensors, *ctx.settings), values, of_values, of_finals)
    wanted = ctx.needs_input_grad
    return *backward.gradients(ctx.x_dtype, *wanted[:3]), *[None] * (len(wanted) - 3)


run_scan.register_autograd(differentiate, setup_context=save_for_gradient)


class Direct(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """The same where nothing watches the dispatcher, which takes 200 us over so many arguments.

    It takes the three that have gradients, and then the Scan. It gives what `evaluate` does.
    """

    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Any:
        save_for_gradient(ctx, arguments[-1], results := evaluate(arguments[-1]))
        return results

    backward = staticmethod(differentiate)


class Transformed(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """The same for torch.func, which cannot differentiate an operator of torch.library."""

    generate_vmap_rule = True

    @staticmethod
    def forward(*arguments: Any) -> Any:
        return torch.ops.distscan.scan.default(*arguments)

    setup_context, backward = staticmethod(save_for_gradient), staticmethod(differentiate)


@torch.library.custom_op(
    "distscan::linear_backward",
    mutates_args=(),
    schema="(Tensor dy, Tensor coeff, Tensor before, Tensor? entering, Tensor? initials, "
    "Tensor? keys, Tensor? flags, Tensor? starts, int axis, SymInt segment, bool reverse, "
    "bool finals, int threads, str comm, bool from_zero=False) -> (Tensor, Tensor, Tensor)",
)
def run_linear_backward(*arguments: Any) -> Tensors:
    dx, da, of_states = _adjoint.run(Pass(*arguments))
    return dx, da, dx.new_empty(0, dtype=carry_dtype(dx.dtype)) if of_states is None else of_states


@run_linear_backward.register_fake
def describe_linear_backward(*arguments: Any) -> Tensors:
    p = Pass(*arguments)
    dy, states = p.dy, Scan(p.dy, starts=p.starts, axis=p.axis).shape_of_states() if p.finals else 0
    of_states = dy.new_empty(states, dtype=carry_dtype(dy.dtype))
    return dy.new_empty(dy.shape), dy.new_empty(dy.shape), of_states
