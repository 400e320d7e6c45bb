"""Packed sequences, states, operands that broadcast, and NumPy's times and strings."""

import itertools
import subprocess
import sys

import distscan
import numpy as np
import pytest
from mpi4py import MPI

WORLD = MPI.COMM_WORLD


def recurrence(x, a, state):
    """Along the first axis."""
    rows = []
    for term, coeff in zip(x, np.broadcast_to(a, x.shape), strict=True):
        rows.append(state := coeff * state + term)
    return np.reshape(rows, x.shape), state


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("reverse", [False, True])
def test_starts_with_states(kind, random, part, axis, reverse):
    starts, turn = [0, 0, 4, 4, 17, 20, 20], -1 if reverse else 1
    x, a, init = (random.integers(-2, 3, shape) for shape in [(20, 2, 3), (1, 2, 3), (6, 2, 3)])
    parts = zip(itertools.pairwise(starts), init, strict=True)
    values, finals = zip(*(recurrence(x[s:e][::turn], a, i) for (s, e), i in parts), strict=True)
    wanted = np.concatenate([rows[::turn] for rows in values])[part(20)]
    found = distscan.scan_with_totals(
        kind.make(np.moveaxis(x[part(20)], 0, axis)),
        "linear",
        axis,
        coeff=kind.make(np.moveaxis(a, 0, axis)),
        init=kind.make(init),
        starts=kind.make(np.array(starts, "int32")),
        reverse=reverse,
    )
    assert np.array_equal(np.moveaxis(kind.read(found.values), axis, 0), wanted)
    assert np.array_equal(kind.read(found.finals), finals)
    assert (found.total, found.first, found.count) == (None, part(20).start, 20)


@pytest.mark.parametrize("op", ["sum", "max", "logsumexp"])
def test_chunks_give_one_call(kind, random, part, op):
    x, state = random.normal(size=(3, 30)), [1.0, 2.0, 3.0]
    wanted = distscan.scan(x, op, 1, init=state, comm=distscan.LOCAL)
    for first in 0, 10, 20:
        own = np.s_[:, first + part(10).start : first + part(10).stop]
        found = distscan.scan_with_totals(kind.make(x[own]), op, 1, init=state)
        np.testing.assert_allclose(kind.read(found.values), wanted[own])
        state = found.finals
    np.testing.assert_allclose(kind.read(state), wanted[:, -1])


@pytest.mark.parametrize("name", ["coeff", "keys", "flags"])
@pytest.mark.parametrize("axis", [None, 0, 1, 2])
def test_operands_broadcast(kind, random, name, axis):
    shape = 3, 70, 5
    x = kind.make(random.integers(-3, 4, shape))
    op = "linear" if name == "coeff" else "sum"
    for own in itertools.product(*((1, extent) for extent in shape)):
        small = random.integers(0, 2, own)
        wanted = distscan.scan(x, op, axis, **{name: kind.make(np.broadcast_to(small, shape))})
        for given in kind.make(small), kind.module.broadcast_to(kind.make(small), shape):
            found = distscan.scan(x, op, axis, **{name: given})
            assert np.array_equal(kind.read(found), kind.read(wanted))


def test_no_operand_is_expanded(alone):
    """Either would take 128 MiB."""
    script = """
import distscan, numpy as np, resource
x = np.ones((4, 4096, 1024))
def peak(**options):
    distscan.scan(x, axis=1, out=x, comm=distscan.LOCAL, **options)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
plain, a, keys = peak(), np.full((1, 1, 1024), 0.5), np.arange(4096) // 9
assert peak(op="linear", coeff=a, keys=keys) < plain + 32
assert peak(op="linear", coeff=np.broadcast_to(a, x.shape), flags=keys[None, :, None]) < plain + 32
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "convert",
    [
        lambda numbers: np.array(["", "é", "a b"])[numbers],
        lambda numbers: np.array(["x", "yy", "z"], object)[numbers].tolist(),
        lambda numbers: np.array(["2025-01-01", "NaT", "2025-01-02"], "datetime64[D]")[numbers],
        lambda numbers: (np.datetime64("2025-01-01") + numbers).tolist(),
    ],
)
def test_keys_of_strings_and_dates(kind, random, part, convert):
    for count in [3, 4, 5, 9] * 3:
        numbers = random.integers(0, 3, count)[part(count)]
        x = kind.make(np.ones((2, len(numbers)), int))
        for name in "keys", "groups":
            found, wanted = (
                distscan.cumsum(x, 1, **{name: k}) for k in (convert(numbers), numbers)
            )
            assert np.array_equal(kind.read(found), kind.read(wanted))


@pytest.mark.parametrize("skip_nan", [False, True])
def test_durations(random, part, skip_nan):
    x = random.integers(-9, 9, (12, 3)).astype("timedelta64[s]")
    x[[0, 7], [0, 1]] = "NaT"
    filled = np.where(np.isnat(x), np.timedelta64(0, "s"), x)
    for op, wanted in {
        "sum": np.cumsum(filled if skip_nan else x, 0),
        "min": (np.fmin if skip_nan else np.minimum).accumulate(x),
        "max": (np.fmax if skip_nan else np.maximum).accumulate(x),
        "fill": np.where(np.isnat(x), np.vstack([x[:1], x[:-1]]), x),
    }.items():
        found = distscan.scan_with_totals(x[part(12)], op, 0, skip_nan=skip_nan)
        assert found.values.dtype == x.dtype
        assert found.values.tolist() == wanted[part(12)].tolist()
        assert found.finals.tolist() == wanted[-1].tolist()
    minute, out = np.timedelta64(1, "m"), np.empty(2, "timedelta64[s]")
    found = distscan.scan_with_totals([minute, minute], init=np.timedelta64(5, "s"), out=out)
    assert found.values is out
    assert out.view(int).tolist() == [120 * WORLD.rank + 65, 120 * WORLD.rank + 125]
    assert found.total == np.timedelta64(120 * WORLD.size + 5, "s")


@pytest.mark.skipif(WORLD.size == 1, reason="needs several ranks")
def test_units_must_agree():
    unit = "s" if WORLD.rank else "ms"
    with pytest.raises(ValueError, match=r"timedelta64\[s\] differs"):
        distscan.cumsum(np.ones(2, f"timedelta64[{unit}]"))
    with pytest.raises(TypeError, match="keys differ in type"):
        distscan.cumsum([1, 1], keys=np.ones(2, f"datetime64[{unit}]"))
