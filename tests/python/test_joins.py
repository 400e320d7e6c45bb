"""associative_scan, against the same Python function run in a loop on NumPy's scalars."""

import collections
import itertools
import math

import distscan
import numpy as np
import pytest
from mpi4py import MPI

WORLD = MPI.COMM_WORLD


def serial(fn, arrays, axis=0, reverse=False):
    step = -1 if reverse else 1
    rows = zip(*(np.moveaxis(array, axis, 0)[::step] for array in arrays), strict=True)
    with np.errstate(all="ignore"):
        columns = zip(*itertools.accumulate(rows, fn), strict=True)
        return [np.moveaxis(np.array(column)[::step], 0, axis) for column in columns]


def compose(left, right):
    return left[0] * right[0], left[1] * right[0] + right[1]


def matrix_product(left, right):
    return tuple(
        sum(left[i + k] * right[2 * k + j] for k in (0, 1)) for i in (0, 2) for j in (0, 1)
    )


@pytest.mark.parametrize(("shape", "axis"), [((5003,), 0), ((3, 401, 5), 1), ((7, 90), -1)])
@pytest.mark.parametrize("reverse", [False, True])
def test_a_join_that_does_not_commute(kind, random, part, shape, axis, reverse):
    arrays = [random.integers(-9, 9, shape) * 2 + (i in (0, 3)) for i in range(4)]
    own = (slice(None),) * (axis % len(shape)) + (part(shape[axis]),)
    shards = tuple(kind.make(array[own]) for array in arrays)
    results = distscan.associative_scan(matrix_product, shards, axis, reverse)
    for got, wanted in zip(results, serial(matrix_product, arrays, axis, reverse), strict=True):
        assert np.array_equal(kind.read(got), wanted[own])


def softmax_so_far(left, right):
    peak = np.maximum(left.peak, right.peak)
    mass = left.mass * np.exp(left.peak - peak)
    mass += right.mass * np.exp(right.peak - peak)
    return left._make(
        [left.any | right.any, peak, mass, compose(left[3:], right[3:])[0], right.last]
    )


def test_named_fields_of_mixed_types(kind, random, part):
    named = collections.namedtuple("named", "any peak mass turn last")
    count = 700
    arrays = named(
        np.arange(count) == 300,
        random.normal(size=count).astype("float32"),
        np.ones(count),
        np.exp(1j * random.normal(size=count)),
        random.integers(0, 99, count).astype("int8"),
    )
    shards = named(*(kind.make(array[part(count)]) for array in arrays))
    results = distscan.associative_scan(softmax_so_far, shards, check_associative=True)
    wanted = serial(lambda *both: softmax_so_far(*map(named._make, both)), arrays)
    assert isinstance(results, named)
    for got, array, values in zip(map(kind.read, results), arrays, wanted, strict=True):
        assert got.dtype == array.dtype
        assert np.allclose(got, values[part(count)], rtol=1e-5)


def test_one_array_needs_no_tuple(kind, random, part):
    x = random.normal(size=(40, 6)).astype("float16")
    fn = kind.module.maximum if kind.name == "torch" else np.maximum
    got = kind.read(distscan.associative_scan(fn, kind.make(x[:, part(6)]).T))
    assert got.dtype == x.dtype
    assert np.array_equal(got, np.maximum.accumulate(x.T)[part(6)])


def test_a_changed_constant_is_seen():
    for modulus in 7, 11:
        x = np.full(5, 3)
        got = distscan.associative_scan(lambda a, b: (a + b) % modulus, x, comm=MPI.COMM_SELF)  # noqa: B023
        assert np.array_equal(got, np.cumsum(x) % modulus)


EVERY_TYPE = "add subtract multiply negative positive square absolute conjugate equal not_equal"
REAL = f"""{EVERY_TYPE} less less_equal greater greater_equal maximum minimum fmax fmin sign fmod
    remainder floor_divide logical_and logical_or logical_xor logical_not isnan isinf isfinite"""
INTEGER = f"{REAL} bitwise_and bitwise_or bitwise_xor invert left_shift right_shift"
FLOAT = f"""{REAL} divide reciprocal floor ceil trunc rint exp exp2 expm1 log log2 log10 log1p sqrt
    cbrt power hypot sin cos tan sinh cosh tanh arcsin arccos arctan arctan2 arcsinh arccosh arctanh
    fabs copysign logaddexp"""
FLOATS = [0, 0.25, -0.75, 1, -1, 2.5, -7, np.inf, -np.inf, np.nan]


@pytest.mark.parametrize(
    ("dtype", "values", "names"),
    [
        ("bool", [0, 1], "add multiply invert maximum bitwise_xor absolute less"),
        ("int8", [0, 1, -1, 7, 8, -7, 127, -128], INTEGER),
        ("int64", [0, 1, -1, 3, 63, 64, -7, 2**63 - 1, -(2**63)], INTEGER),
        ("uint8", [0, 1, 3, 7, 8, 255], INTEGER),
        ("float32", FLOATS, FLOAT),
        ("float64", FLOATS, FLOAT),
        ("complex128", [1, -2j, 0.5 + 3j, -1 - 1j], f"{EVERY_TYPE} divide exp log isnan"),
    ],
    ids=lambda value: "" if isinstance(value, list) or " " in value else value,
)
def test_each_function_is_numpys(kind, dtype, values, names):
    """A scan of two rows is one join, and a selector picks the function."""
    functions = [getattr(np, name) for name in names.split()]
    functions += [lambda a, b: np.clip(a, b, a * a), lambda a, _: a**5] * (dtype[0] in "if")
    pairs = np.array(list(itertools.product(values, repeat=2)), dtype).T

    def apply(function, a, b):
        return function(*(a, b)[: getattr(function, "nin", 2)]).astype(dtype)

    def join(left, right):
        result = right[0]
        for number, function in enumerate(functions):
            result = np.where(right[1] == number, apply(function, left[0], right[0]), result)
        return result, right[1]

    x, selector = np.broadcast_arrays(pairs[:, None], np.arange(len(functions))[:, None])
    got, _ = distscan.associative_scan(
        join, (kind.make(x), kind.make(selector)), comm=MPI.COMM_SELF
    )
    for function, results in zip(functions, kind.read(got)[1], strict=True):
        with np.errstate(all="ignore"):
            wanted = apply(function, *pairs)
        if x.dtype.kind in "fc":
            assert np.allclose(results, wanted, rtol=1e-5, equal_nan=True), function
        else:
            assert np.array_equal(results, wanted), function


@pytest.mark.parametrize(
    ("fn", "arrays", "error", "message"),
    [
        (lambda a, b: a if a > b else b, np.ones(3), TypeError, "branches.*numpy.where"),
        (max, np.ones(3), TypeError, "branches.*numpy.where"),
        (lambda a, b: math.exp(a) + b, np.ones(3), TypeError, "NumPy's functions in place of math"),
        (np.nextafter, np.ones(3), TypeError, "cannot use numpy.nextafter"),
        (np.dot, np.ones(3), TypeError, "cannot use dot"),
        (lambda a, b: a + np.ones(2), np.ones(3), TypeError, "on scalars, not on ndarray"),
        (lambda a, b: a / b, np.ones(3, int), TypeError, "gives float64 for array 0"),
        (lambda a, b: a[0] + b[0], (np.ones(3),), TypeError, "must return a tuple of 1"),
        (compose, (np.ones(3), np.ones(4)), ValueError, r"array 1 has the shape \(4,\)"),
        (compose, (np.ones(3),) * 17, ValueError, "136 bytes; the limit is 128"),
        (compose, (), ValueError, "there are 0 arrays"),
    ],
)
def test_one_bad_rank_raises_on_all(fn, arrays, error, message):
    arguments = (fn, arrays) if WORLD.rank == WORLD.size - 1 else (np.add, np.ones(3))
    with pytest.raises(error, match=message):
        distscan.associative_scan(*arguments)


def test_a_join_that_is_not_associative(kind):
    with pytest.raises(ValueError, match="not associative"):
        distscan.associative_scan(np.subtract, kind.make([1.0, 2, 4]), check_associative=True)


@pytest.mark.skipif(WORLD.size == 1, reason="needs several ranks")
def test_ranks_with_different_functions():
    with pytest.raises(ValueError, match="differs"):
        distscan.associative_scan(np.add if WORLD.rank else np.maximum, np.ones(3))
    with pytest.raises(ValueError, match="its scan differs from rank 0's partition"):
        distscan.cumsum([1]) if WORLD.rank else distscan.partition([1], 1)


def test_a_missing_compiler_is_named(monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(RuntimeError, match=r"needs a C compiler.*no-such-compiler"):
        distscan.associative_scan(lambda a, b: a + b + 12345, np.ones(3))
