"""The backward pass of a scan.

Each step makes a state y from the one before it, p, and an element x. With d = dy/dp, the gradient
of p is m = d (g + the next element's m), where g is that of the output. That is `linear` from the
other end, over the same segments and ranks. Its exclusive form gives each element the next one's m.

The loss is the sum of the ranks' losses. So the gradients of the final states are summed over the
ranks, and a rank gets only its share of the gradient of a value that all have.
"""

from __future__ import annotations

import math
from typing import Any

import torch

from . import _adjoint
from ._comms import comm_named, ranks_of
from ._tensors import is_watched

NEUTRAL = {"prod": 1, "logsumexp": -math.inf}


def like(gradient: Any, shape: Any, dtype: torch.dtype) -> Any:
    if gradient.dtype == dtype and gradient.shape == shape:
        return gradient
    gradient = gradient if dtype.is_complex or not gradient.is_complex() else gradient.real
    if len(shape) > gradient.ndim:  # one number, in any shape
        return gradient.sum().reshape(shape).to(dtype)
    return gradient.sum_to_size(shape).to(dtype)


def needs_dispatcher(tensors: list[Any]) -> bool:
    """Autograd may hand on a tensor that stands for zeros, for its negative or for a batch."""
    is_batch = torch._C._functorch.is_legacy_batchedtensor
    return is_watched(tensors) or any(
        t._is_zerotensor() or t.is_neg() or is_batch(t) for t in tensors
    )


class Backward:
    """`s` is an ops.Scan. Its x, and the values `y`, are None unless they are needed."""

    def __init__(self, s: Any, y: Any, of_values: Any, of_finals: Any) -> None:
        self.s, self.y, self.g = s, y, of_values
        self.ranks = ranks_of(comm_named(s.comm))
        self.dtype = of_values.dtype  # of the work
        if s.op not in ("sum", "linear"):  # slopes are multiplied, and so are their errors
            least = torch.float64 if s.op == "logsumexp" else torch.float32
            self.dtype = torch.promote_types(self.dtype, least)
        self.of_finals = self.over_ranks(of_finals) if s.finals else None
        self.is_exclusive = s.form != "inclusive"

    # ---- Scans ----

    def scan(self, x: Any, op: str, **changes: Any) -> Any:
        """Over the same segments and ranks, and in the same direction unless that is changed."""
        blank = dict.fromkeys(("coeff", "init", "constant_coeff", "constant_init"))
        off = dict.fromkeys(("skip_nan", "check_overflow", "finals"), False)
        s = self.s._replace(x=x, op=op, dtype=x.dtype, form="exclusive", **blank, **off)
        s = s._replace(exact=s.exact and op == "sum", float32_carry=self.has_short_carry(x, op))
        return s._replace(**changes).run()

    def has_short_carry(self, x: Any, op: str) -> bool:
        return bool(self.s.float32_carry and op == "linear" and x.dtype != torch.float64)

    def over_ranks(self, states: Any) -> Any:
        if self.ranks.size == 1:
            return states
        whole = dict.fromkeys(("starts", "keys", "flags", "groups"))
        return self.scan(states.unsqueeze(0), "sum", axis=0, finals=True, **whole)[1]

    def padded(self, tensor: Any, value: float) -> Any:
        """The offsets form is the exclusive one of a shard that ends with a neutral element."""
        s = self.s
        if s.form != "offsets":
            return tensor
        shape = list(self.g.shape)
        shape[s.axis] -= 1
        parts = [tensor.expand(shape), torch.full_like(self.g.narrow(s.axis, 0, 1), value)]
        return torch.cat(parts[::-1] if s.reverse else parts, s.axis)

    def unpadded(self, tensor: Any) -> Any:
        s = self.s
        if s.form != "offsets":
            return tensor
        return tensor.narrow(s.axis, int(s.reverse), tensor.shape[s.axis] - 1)

    def earlier_states(self) -> Any:
        s = self.s
        if self.y is not None and self.is_exclusive:
            return self.y
        if self.y is not None and not s.is_segmented():
            rows = self.y.shape[s.axis]
            parts = [self.entering().unsqueeze(s.axis), self.y]
            joined = torch.cat(parts[::-1] if s.reverse else parts, s.axis)
            return joined.narrow(s.axis, int(s.reverse), rows)
        form = "offsets" if s.form == "offsets" else "exclusive"
        again = s._replace(dtype=self.dtype, form=form, finals=False, check_overflow=False)
        return again.run()[0]

    def entering(self) -> Any:
        """The state before this shard: that of the last row of the latest rank that has any."""
        s, rows = self.s, self.y.shape[self.s.axis]
        states = s._replace(x=self.y).shape_of_states()
        if s.init is None:
            init = self.y.new_full(states, s.constant_init or 0)
        else:
            init = (s.init.reshape(()) if s.init.numel() == 1 else s.init).to(self.dtype)
        if self.ranks.size == 1:
            return init.expand(states)
        last = self.y.narrow(s.axis, 0 if s.reverse else max(rows - 1, 0), min(rows, 1))
        return self.scan(last, "linear", constant_coeff=0.0, init=init)[0].sum(s.axis)

    # ---- Each operator's derivatives ----

    def slopes(self) -> tuple[Any, Any]:
        """Of y by p, and by x; None for 1."""
        s = self.s
        if s.op == "sum" or (s.op == "linear" and s.coeff is None):
            return None, None
        if s.op == "linear":
            return self.padded(s.coeff, 1).conj(), None
        x = s.x.to(self.dtype)
        if s.op == "fill":
            is_gap = self.padded(x, math.nan).isnan()
            return is_gap.to(self.dtype), (~is_gap).to(self.dtype)
        p = self.earlier_states()
        if s.op in ("min", "max"):
            wins = self.wins(x, self.unpadded(p)).to(self.dtype)
            return self.padded(1 - wins, 1), self.padded(wins, 0)
        x = torch.where(x.isnan(), NEUTRAL[s.op], x) if s.skip_nan else x
        x = self.padded(x, NEUTRAL[s.op])
        if s.op == "prod":
            return x.conj(), p.conj()
        # A term of -inf changes nothing, and of two of inf the later counts.
        lead = torch.where(x.isinf(), x.detach(), x - p)
        return torch.sigmoid(-lead), torch.sigmoid(lead)

    def wins(self, x: Any, p: Any) -> Any:
        """Of equal values the latest does, as in torch.cummax."""
        leads = x >= p if self.s.op == "max" else x <= p
        return (leads | p.isnan()) & ~x.isnan() if self.s.skip_nan else leads | x.isnan()

    # ---- The scan from the other end. These give the gradients of y, p, the states and a. ----

    def step_by_step(self, wants_init: bool) -> tuple[Any, Any, Any]:
        s, g = self.s, self.g.to(self.dtype)
        d, e = self.slopes()
        back = {"reverse": not s.reverse, "init": self.of_finals}
        back["finals"] = wants_init and not s.is_divided()
        if s.constant_coeff is not None and s.form == "offsets":
            d = self.padded(g.new_full((), s.constant_coeff).conj(), 1)
        if d is None:  # a slope that is the same everywhere needs no shift
            if s.op == "linear":
                back["constant_coeff"] = slope = s.constant_coeff.conjugate()
            else:
                slope = 1
            return self.with_one_slope(g, slope, back)
        of_p = g if self.is_exclusive else d * g
        later, of_states, _ = self.scan(of_p.to(self.dtype), "linear", coeff=d, **back)
        of_y = later if self.is_exclusive else g + later
        if wants_init and s.is_divided():
            of_states = self.at_heads(of_p + d * later)
        return of_y, of_y if e is None else of_y * e, of_states

    def with_one_slope(self, g: Any, slope: Any, back: dict[str, Any]) -> tuple[Any, Any, Any]:
        s, wants_heads = self.s, self.s.init is not None and self.s.is_divided()
        if self.is_exclusive or slope == 1:
            form = "exclusive" if self.is_exclusive else "inclusive"
            of_y, of_states, _ = self.scan(g, s.op, form=form, **back)
            of_p = g + slope * of_y if self.is_exclusive and wants_heads else of_y
        else:
            later, of_states, _ = self.scan(slope * g, s.op, **back)
            of_y = g + later
            of_p = slope * of_y if wants_heads else None
        return of_y, of_y, self.at_heads(of_p) if wants_heads else of_states

    def at_heads(self, of_p: Any) -> Any:
        follows = self.scan(torch.ones_like(of_p, dtype=torch.bool), "or")[0]
        return torch.where(follows, 0, of_p).sum()

    def can_fuse(self, wants_coeff: bool) -> bool:
        """The fused pass has no gradient of its own."""
        s, g = self.s, self.g
        if not wants_coeff or self.is_exclusive or torch.is_grad_enabled() or g.is_complex():
            return False
        if s.starts is not None and any(extent != 1 for extent in g.shape[: s.axis]):
            return False
        return bool(s.coeff.shape == g.shape and s.groups is None)

    def fused(self, wants_init: bool) -> tuple[Any, Any, Any]:
        s = self.s
        dtype = torch.promote_types(self.dtype, s.coeff.dtype)
        before, entering, from_zero = self.y, None, False
        if s.is_segmented():
            before = self.earlier_states()
        elif s.init is not None or s.constant_init or self.ranks.size > 1:
            entering = self.entering()
        else:
            from_zero = True
        dy, coeff, before = (
            t if t.dtype == dtype else t.to(dtype) for t in (self.g, s.coeff, before)
        )
        own = _adjoint.Pass(
            *(dy, coeff, before, entering, self.of_finals, s.keys, s.flags, s.starts, s.axis),
            *(s.segment, s.reverse, wants_init and not s.is_divided(), s.threads, s.comm),
            from_zero=from_zero,
        )
        of_y, of_coeff, of_states = (
            torch.ops.distscan.linear_backward.default(*own)
            if needs_dispatcher([dy, coeff, before])
            else _adjoint.run(own)
        )
        if wants_init and s.is_divided():
            of_states = self.at_heads(s.coeff * of_y)
        return of_y, of_coeff, of_states

    def gradients(
        self, x_dtype: torch.dtype, wants_x: bool, wants_coeff: bool, wants_init: bool
    ) -> tuple[Any, Any, Any]:
        s = self.s
        if self.can_fuse(wants_coeff):
            of_x, of_coeff, of_init = self.fused(wants_init)
        else:
            of_y, of_x, of_init = self.step_by_step(wants_init)
            of_x = self.unpadded(of_x)
            of_coeff = self.unpadded(of_y * self.earlier_states().conj()) if wants_coeff else None
        if s.skip_nan:
            of_x = torch.where(s.x.isnan(), 0, of_x)
        if wants_init and not s.is_divided():  # every rank has the whole, so only one may count it
            of_init = of_init if self.ranks.rank == 0 else of_init * 0
        return (
            like(of_x, of_x.shape, x_dtype) if wants_x else None,
            like(of_coeff, s.coeff.shape, s.coeff.dtype) if wants_coeff else None,
            like(of_init, s.init.shape, s.init.dtype) if wants_init else None,
        )
