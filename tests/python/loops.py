"""Scans of tensors as plain loops, which PyTorch differentiates by itself."""

import itertools
import math

import torch

START = {"sum": 0, "prod": 1, "min": math.inf, "max": -math.inf, "logsumexp": -math.inf}
START |= {"fill": math.nan, "linear": 0}
STEPS = {
    "sum": lambda p, x, a: p + x,
    "prod": lambda p, x, a: p * x,
    "min": lambda p, x, a: torch.where(x <= p, x, p),
    "max": lambda p, x, a: torch.where(x >= p, x, p),
    "logsumexp": lambda p, x, a: torch.logaddexp(p, x),
    "fill": lambda p, x, a: torch.where(x.isnan(), p, x),
    "linear": lambda p, x, a: a * p + x,
}


def rows_of_scans(count, keys=None, flags=None, segment=None, starts=None, groups=None):
    if groups is not None:
        return [[i for i in range(count) if groups[i] == key] for key in set(groups.tolist())]
    if starts is None:
        starts = [
            i
            for i in range(count)
            if i == 0
            or (segment and i % segment == 0)
            or (keys is not None and keys[i] != keys[i - 1])
            or (flags is not None and flags[i])
        ] + [count]
    return [list(range(*pair)) for pair in itertools.pairwise(starts)]


def scan_by_loop(x, op, axis, coeff=None, init=None, reverse=False, skip_nan=False, **segments):
    """Gives each element's state before it and after it, and the final ones."""
    rows = x.movedim(axis, 0)
    coeffs = torch.as_tensor(1 if coeff is None else coeff, dtype=x.dtype).expand(x.shape)
    scans = rows_of_scans(len(rows), **segments)
    states = torch.as_tensor(START[op] if init is None else init, dtype=x.dtype)
    states = states.expand(len(scans), *rows.shape[1:])
    before, after, finals = [None] * len(rows), [None] * len(rows), []
    for state, own in zip(states, scans, strict=True):
        for i in own[::-1] if reverse else own:
            term = torch.where(rows[i].isnan(), START[op], rows[i]) if skip_nan else rows[i]
            before[i] = state
            after[i] = state = STEPS[op](state, term, coeffs.select(axis, i))
        finals.append(state)
    finals = torch.stack(finals) if "starts" in segments else finals[0]
    return torch.stack(before, axis), torch.stack(after, axis), finals
