"""Times a scan of 2^26 float32 alone, and beside a kernel of 100 ms on another stream."""

import importlib
import statistics
import time
from typing import Any

import distscan

torch = importlib.import_module("torch")
ROUNDS = 11


def seconds_of_scan(x: Any, out: Any, sleep_cycles: int) -> tuple[float, float]:
    """The scan's time, by the host's clock, and the other kernel's."""
    other, own = torch.cuda.Stream(), torch.cuda.current_stream()
    out.zero_()
    torch.cuda.synchronize()
    began = time.perf_counter()
    with torch.cuda.stream(other):
        torch.cuda._sleep(sleep_cycles)  # one thread
    time.sleep(0.002)
    launched = time.perf_counter()
    distscan.cumsum(x, out=out)
    own.synchronize()
    ended = time.perf_counter()
    other.synchronize()
    return ended - launched, time.perf_counter() - began


def main() -> None:
    x = torch.randn(2**26, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        alone, out = distscan.cumsum(x), torch.empty_like(x)
        for name, cycles in ("alone", 0), ("beside", 200_000_000):
            times = []
            for _ in range(ROUNDS):
                times.append(seconds_of_scan(x, out, cycles))
                if not torch.equal(out, alone):
                    raise SystemExit(f"{name}: other bits than the first run's")
            scan, other = (1e3 * statistics.median(column) for column in zip(*times, strict=True))
            print(f"{name:7} {scan:.2f} ms, the same bits; both were done after {other:.0f} ms")


if __name__ == "__main__":
    main()
