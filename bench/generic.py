"""Times groups beside pandas and, with --gpu, the generic scans beside a copy, checking each."""

import argparse
import importlib
import statistics
import time
from collections.abc import Callable
from typing import Any

import distscan
import numpy as np

ROUNDS = 5


def seconds_of(*runs: Callable[[], Any], wait: Callable[[], None] = lambda: None) -> list[float]:
    """The median of each, taken in turns, after one round to warm up."""
    times: list[list[float]] = [[] for _ in runs]
    for _ in range(1 + ROUNDS):
        for run, own in zip(runs, times, strict=True):
            wait()
            began = time.perf_counter()
            run()
            wait()
            own.append(time.perf_counter() - began)
    return [statistics.median(own[1:]) for own in times]


def check(is_right: Any) -> None:
    if not is_right:
        raise SystemExit("distscan's result is wrong")


def time_groups(count: int, distinct: int, as_text: bool) -> None:
    random = np.random.default_rng(0)
    names = random.integers(0, 2**62, distinct)
    keys = (names.astype(str).astype(object) if as_text else names)[
        random.integers(0, distinct, count)
    ]
    x = random.random(count)
    frame = importlib.import_module("pandas").DataFrame({"key": keys, "x": x})

    def theirs() -> Any:
        return frame.groupby("key", sort=False)["x"].cumsum()

    check(np.allclose(distscan.cumsum(x, groups=keys), theirs()))
    peer, own = seconds_of(theirs, lambda: distscan.cumsum(x, groups=keys))
    kind = "strings" if as_text else "integers"
    print(f"| {distinct} {kind} | {peer:.3f} | {own:.3f} | {peer / own:.2f} |")


def time_on_gpu(count: int) -> None:
    torch = importlib.import_module("torch")
    real = torch.rand(count, device="cuda")
    near_one, turns = 1 - real / 64, torch.polar(torch.ones_like(real), real)

    def compose(left: Any, right: Any) -> Any:
        return left[0] * right[0], left[1] * right[0] + right[1]

    def head(array: Any) -> Any:
        return array[: 1 << 16].cpu()

    states = distscan.scan(head(real), "linear", coeff=head(near_one))
    wide = head(turns).to(torch.complex128)
    cases: list[tuple[str, int, Callable[[], Any], Any]] = [  # with the bytes that an element moves
        ("`complex64` sum", 16, lambda: distscan.cumsum(turns), wide.cumsum(0)),
        ("`complex64` prod", 16, lambda: distscan.cumprod(turns), wide.cumprod(0)),
        ("`float32` argmax", 12, lambda: distscan.scan(real, "argmax"), None),
        (
            "a pair of `float32`",
            16,
            lambda: distscan.associative_scan(compose, (near_one, real))[1],
            states,
        ),
        (
            "the same down 8192 columns",
            16,
            lambda: distscan.associative_scan(
                compose, (near_one.view(-1, 8192), real.view(-1, 8192))
            )[1].view(-1),
            distscan.scan(
                head(real).view(-1, 8192), "linear", 0, coeff=head(near_one).view(-1, 8192)
            ).view(-1),
        ),
    ]
    print("| scan | ms | of a copy |\n|---|---|---|")
    for name, moved, run, wanted in cases:
        got = head(run())
        if wanted is None:
            check(torch.equal(head(real)[got], head(real).cummax(0).values))
        else:
            check(torch.allclose(got.to(wanted.dtype), wanted, rtol=1e-4))
        block = torch.empty(count * moved // 2, dtype=torch.uint8, device="cuda")
        copy, own = seconds_of(block.clone, run, wait=torch.cuda.synchronize)
        print(f"| {name} | {1e3 * own:.2f} | {copy / own:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true")
    if parser.parse_args().gpu:
        time_on_gpu(2**28)
        return
    print("| keys | pandas, s | distscan, s | speed-up |\n|---|---|---|---|")
    for as_text in False, True:
        for distinct in 100, 10**6:
            time_groups(10**7, distinct, as_text)


if __name__ == "__main__":
    main()
