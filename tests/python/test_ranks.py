"""Communicators, errors that every rank must share, and the manual's examples."""

import os
import re
from pathlib import Path

import distscan
import numpy as np
import pytest
from mpi4py import MPI

WORLD = MPI.COMM_WORLD
IS_LAST = WORLD.rank == WORLD.size - 1


def test_communicators_come_and_go(kind):
    for parts in 1, 2, 1:
        comm = WORLD.Split(WORLD.rank % parts, -WORLD.rank)
        for _ in range(2):
            assert distscan.cumsum(kind.make([1]), comm=comm).tolist() == [comm.rank + 1]
        comm.Free()
    for comm in MPI.COMM_NULL, "world":
        with pytest.raises(TypeError, match="intracommunicator"):
            distscan.cumsum(kind.make([1]), comm=comm)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"op": "mean"}, ValueError, "op cannot be 'mean'"),
        ({"op": "linear"}, ValueError, "needs coeff"),
        ({"op": "fill"}, ValueError, "'fill' replaces NaN"),
        ({"axis": 1}, ValueError, "axis cannot be 1"),
        ({"axis": 0.5}, TypeError, "integer"),
        ({"exclusiv": True}, TypeError, "unexpected keyword 'exclusiv'"),
        ({"exclusive": True, "offsets": True}, ValueError, "choose one"),
        ({"init": 0.5}, ValueError, "init 0.5 is no int64"),
        ({"init": 2**63}, ValueError, "is no int64"),
        ({"init": "1"}, TypeError, "must be a number"),
        ({"dtype": "datetime64"}, TypeError, "cannot scan datetime64"),
        ({"init": 1j}, TypeError, "init is complex"),
        ({"x": [1j, 1, 1], "dtype": "float64"}, TypeError, "lose its imaginary parts"),
        ({"dtype": "complex64", "x": np.ones(3), "out": np.ones(3)}, TypeError, "lose the imag"),
        ({"groups": [1, 2]}, ValueError, r"groups has the shape \(2,\)"),
        ({"groups": [0.5, 1, 2]}, TypeError, "groups must be integers"),
        ({"groups": ["a", None, "b"]}, TypeError, "or strings, but one is None"),
        ({"keys": [1, 2]}, ValueError, r"keys has the shape \(2,\)"),
        ({"keys": [0.5, 1, 2]}, TypeError, "must be integers"),
        ({"flags": ["a", "a", "b"]}, TypeError, "flags must be integers or bool, not <U1"),
        ({"init": np.ones(3)}, ValueError, r"init has the shape \(3,\)"),
        ({"init": [0.5, 1], "starts": [0, 1, 3]}, TypeError, "init has floats"),
        ({"init": [1, 2], "segment": 2}, TypeError, "with segment, init must be one number"),
        ({"starts": [0, 3], "keys": [1, 1, 1]}, ValueError, "choose one of starts and keys"),
        ({"starts": [0]}, ValueError, r"starts has the shape \(1,\)"),
        ({"starts": [0, 1.5]}, TypeError, "starts must be integers"),
        ({"starts": [0, -1, 3]}, ValueError, "starts cannot hold -1"),
        ({"starts": [0, 2, 1]}, ValueError, "starts"),
        ({"x": np.ones(3, "m8[s]"), "op": "prod"}, TypeError, "op cannot be 'prod' for timedelta"),
        ({"x": np.ones(3, "m8[s]"), "init": 1}, TypeError, "init must be timedelta64"),
        ({"x": np.ones(3, "m8[s]"), "dtype": "m8[m]"}, ValueError, "x has a value that"),
        ({"op": "linear", "coeff": [1, 2]}, ValueError, r"coeff has the shape \(2,\)"),
        ({"op": "linear", "coeff": "half"}, TypeError, "coeff must be real numbers"),
        ({"float32_carry": True}, ValueError, "float32_carry is for .*, not for 'sum'"),
        ({"op": "linear", "coeff": 0.5, "float32_carry": True}, ValueError, "into float64"),
        ({"segment": 0}, ValueError, "segment cannot be 0"),
        ({"out": [0, 0, 0]}, TypeError, "out must be an array"),
        ({"x": np.ma.ones(3)}, TypeError, "mask"),
        ({"x": None}, TypeError, "cannot scan object"),
        ({"x": np.ones(3), "out": np.ones(4)}, ValueError, "out has the shape"),
        ({"x": np.ones(3), "out": np.ones(3, int)}, TypeError, "cut off fractions"),
        ({"x": np.ones(3), "out": np.broadcast_to(1.0, 3)}, ValueError, "read-only"),
    ],
)
def test_one_bad_rank_raises_on_all(kind, arguments, error, message):
    good = {"x": kind.make([1, 1, 1])}
    with pytest.raises(error, match=message):
        distscan.scan(**(good | arguments if IS_LAST else good))
    assert int(distscan.scan(**good)[-1]) == 3 * (WORLD.rank + 1)


@pytest.mark.skipif(WORLD.size == 1, reason="needs several ranks")
def test_ranks_that_disagree(kind):
    x = kind.make(np.ones((2, 2, 3)))
    for arguments in {"reverse": True}, {"op": "max"}, {"axis": 1}, {"x": x.reshape(2, 3, 2)}:
        with pytest.raises(ValueError, match=f"rank {WORLD.size - 1}: .* differs"):
            distscan.scan(**{"x": x, "axis": 0} | (arguments if IS_LAST else {}))
    with pytest.raises(ValueError, match="float32_carry differs"):
        distscan.scan(x, "linear", dtype="float32", coeff=0.5, float32_carry=IS_LAST)


def test_only_some_ranks_ask_for_totals(kind):
    x = kind.make(np.ones((1, 2), int))
    for axis in None, 0:
        if IS_LAST:
            assert distscan.scan_with_totals(x, axis=axis).finals.sum() == 2 * WORLD.size
        else:
            assert distscan.scan(x, axis=axis).reshape(-1)[-1] > WORLD.rank


def test_overflow(kind):
    x = kind.make(np.full(3, 100 * IS_LAST, "int8"))
    with pytest.raises(OverflowError, match=f"int8 at index {3 * WORLD.size - 2}"):
        distscan.cumsum(x, dtype="int8", check_overflow=True)


def test_autograd_is_not_misled(kind):
    if kind.name != "torch":
        pytest.skip("only for PyTorch")
    weights, x = kind.make([1.0, 2]).requires_grad_(), kind.make([1.0, 2])
    with pytest.raises(ValueError, match="no gradient"):
        distscan.cumsum(weights, out=x)
    loss = (weights * x).sum()
    distscan.cumsum(x, out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("name", ["python", "pytorch"])
def test_the_manual(name):
    if name == "pytorch":
        pytest.importorskip("torch", minversion="2.5")
    page = (Path(__file__).parents[2] / f"docs/{name}.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert examples
    names = {}
    for example in examples:
        if '"cuda"' in example and os.environ.get("DISTSCAN_DEVICE") != "cuda":
            pytest.skip("the last example needs a GPU")
        exec(example, names)
