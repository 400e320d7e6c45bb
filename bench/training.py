"""Times `linear` forward and backward on one GPU, beside a copy and the peers that are installed.

The two passes move eight arrays. Each gradient is checked. It prints a Markdown table.
"""

from __future__ import annotations

import importlib
import statistics
from collections.abc import Callable
from typing import Any

import distscan
from shapes import time_calls

SHAPES = ((8, 1536, 8192), 2), ((8, 8192, 1536), 1)
PEERS = {  # by the axis that they scan
    2: [("accelerated_scan.scalar", "scan")],
    1: [("fla.ops.hgrn", "fused_recurrent_hgrn"), ("fla.ops.hgrn", "chunk_hgrn")],
}


def median_seconds(torch: Any, call: Callable[[], object]) -> float:
    """Two calls go before each sample of ten, so that the host is ahead as in a training loop."""

    def sample() -> float:
        call()
        call()
        return time_calls(torch, call, 10)

    return statistics.median(sample() for _ in range(5))


def check(torch: Any, axis: int, x: Any, a: Any, g: Any, found: Any) -> None:
    """Each must follow from its neighbour as the recurrence has it, to a few roundings."""
    x, a, g, y, of_x, of_a = (t.detach().movedim(axis, 0).float() for t in (x, a, g, *found))
    pairs = [(y[1:], a[1:] * y[:-1] + x[1:]), (of_x[:-1], a[1:] * of_x[1:] + g[:-1])]
    pairs += [(of_a[1:], of_x[1:] * y[:-1]), (y[0], x[0]), (of_x[-1], g[-1]), (of_a[0], 0 * g[0])]
    if not all(torch.allclose(*pair, rtol=4 * torch.finfo(found[0].dtype).eps) for pair in pairs):
        raise SystemExit("distscan's result is wrong")


def measure(torch: Any, shape: tuple[int, ...], axis: int, dtype: Any) -> None:
    x, a, g = (torch.rand(shape, device="cuda").to(dtype) for _ in range(3))
    x, a, logs = (t.requires_grad_() for t in (x, a, a.log()))
    copy = torch.empty_like(g)
    array = median_seconds(torch, lambda: copy.copy_(g)) / 2

    def row(name: str, forward: Callable[[], Any], coeff: Any) -> None:
        alone = median_seconds(torch, forward)
        both = median_seconds(torch, lambda: torch.autograd.grad(forward(), (x, coeff), g))
        cells = shape, dtype, name, f"{3 * array / alone:.2f}", f"{8 * array / both:.2f}"
        print("", *cells, "", sep=" | ", flush=True)

    for carry in False, True:

        def ours(carry: bool = carry) -> Any:
            return distscan.scan(x, "linear", axis, coeff=a, float32_carry=carry)

        check(torch, axis, x, a, g, (y := ours(), *torch.autograd.grad(y, (x, a), g)))
        row("distscan" + carry * ", float32_carry", ours, a)
    for module, name in PEERS[axis]:
        try:
            peer = getattr(importlib.import_module(module), name)
        except ImportError:
            continue

        def theirs(peer: Any = peer) -> Any:
            return peer(a, x) if axis == 2 else peer(x, logs)[0]

        row(f"{module}.{name}", theirs, a if axis == 2 else logs)


def main() -> None:
    torch = importlib.import_module("torch")
    print(" | shape | type | by | forward, of a copy | both passes |\n", "|---" * 5 + "|")
    for shape, axis in SHAPES:
        for dtype in torch.float32, torch.bfloat16:
            measure(torch, shape, axis, dtype)


if __name__ == "__main__":
    main()
