"""The operators and keywords of a scan."""

from __future__ import annotations

from typing import Any, Literal, TypedDict

# For editors to offer. The library has the last word.
Operator = Literal[
    "sum",
    "prod",
    "min",
    "max",
    "and",
    "or",
    "xor",
    "logsumexp",
    "fill",
    "linear",
    "argmin",
    "argmax",
]


class Options(TypedDict, total=False):
    """None, where it is allowed, is the same as leaving a keyword out."""

    dtype: Any  # of the output; by default that of `out`, or as numpy.cumsum chooses
    out: Any  # an array of the input's kind to write to, which may be the input
    init: Any  # goes before each scan and each segment: a number, or a state for each
    exclusive: bool  # each output leaves out its own element
    offsets: bool  # one value more on each rank: the exclusive scan, then the next rank's first
    reverse: bool
    skip_nan: bool
    exact: bool  # round each float sum once
    check_overflow: bool  # raise OverflowError where integers would wrap
    keys: Any  # start again at each change of these integers, strings or dates
    flags: Any  # start again at each of these that is not zero
    segment: int | None  # start again every so many elements
    starts: Any  # start again at these places along the whole axis; the last is its length
    groups: Any  # one scan for each distinct key, wherever its elements lie
    coeff: Any  # the a of "linear": a number or an array
    float32_carry: bool  # "linear" works in float32, not float64
    threads: int | None  # on the CPU; by default, this rank's share of the cores


KEYWORDS = frozenset(Options.__annotations__)
SWITCHES = "reverse", "skip_nan", "exact", "check_overflow", "float32_carry"
DIVIDERS = "keys", "flags", "segment", "groups"  # these leave a scan with no one state


def check_keywords(options: Options) -> None:
    for name in sorted(options):
        if name not in KEYWORDS:
            raise TypeError(f"unexpected keyword {name!r}")
    if options.get("offsets") and options.get("exclusive"):
        raise ValueError("choose one of exclusive and offsets")
