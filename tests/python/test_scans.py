"""Results, against NumPy's."""

import itertools
import math

import distscan
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

COUNT = 30011
UFUNCS = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}
UFUNCS |= {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}


@pytest.mark.parametrize("op", UFUNCS)
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int32", "int64"])
def test_integers(kind, random, part, op, dtype):
    whole = (random.integers(0, 2, COUNT) * (random.integers(0, 99, COUNT) | 1)).astype(dtype)
    expected = UFUNCS[op].accumulate(whole)
    if kind.name == "torch" and expected.dtype == "uint64":
        expected = expected.view("int64")
    result = kind.read(distscan.scan(kind.make(whole[part(COUNT)]), op))
    assert result.dtype == expected.dtype
    assert_array_equal(result, expected[part(COUNT)])


@pytest.mark.parametrize("op", UFUNCS)
def test_exclusive_rows_of_an_odd_length(kind, random, part, op):
    whole = random.integers(-(2**62), 2**62, (9, 1001)) | 1
    expected = UFUNCS[op].accumulate(np.insert(whole[:, :-1], 0, 5, axis=1), axis=1)
    result = distscan.scan(kind.make(whole[:, part(1001)]), op, 1, exclusive=True, init=5)
    assert_array_equal(kind.read(result), expected[:, part(1001)])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("columns", [(), (5,)])
def test_a_product_comes_back_from_subnormal_factors(kind, random, part, dtype, columns):
    limits = np.finfo(dtype)
    least = limits.minexp - limits.nmant
    down = random.integers(least, limits.minexp, (COUNT // 6, *columns))
    twos = np.stack([down, down, *[-down // 2, -down - -down // 2] * 2], 1).reshape(-1, *columns)
    signs = random.choice([-1.0, 1.0], twos.shape)
    whole = np.ldexp(signs, twos).astype(dtype)
    with np.errstate(under="ignore"):
        expected = np.ldexp(signs.cumprod(0), twos.cumsum(0)).astype(dtype)
    result = kind.read(distscan.scan(kind.make(whole[part(len(whole))]), "prod", 0))
    assert result.tobytes() == expected[part(len(whole))].tobytes()


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floats(kind, random, part, dtype):
    whole = random.random(COUNT).astype(dtype)
    x, close = kind.make(whole[part(COUNT)]), max(np.finfo(dtype).eps * 8, 1e-12)
    for op, ufunc in ("sum", np.add), ("logsumexp", np.logaddexp):
        result = kind.read(distscan.scan(x, op))
        assert result.dtype == dtype
        assert_allclose(result, ufunc.accumulate(whole.astype(float))[part(COUNT)], rtol=close)


def test_forms_and_totals(kind, random, part):
    whole, mine = random.integers(-99, 99, COUNT), part(COUNT)
    x, starts = kind.make(whole[mine]), 7 + np.r_[0, whole.cumsum()]
    assert_array_equal(kind.read(distscan.cumsum(x, init=7, exclusive=True)), starts[mine])
    assert_array_equal(
        kind.read(distscan.cumsum(x, reverse=True)), whole[::-1].cumsum()[::-1][mine]
    )
    found = distscan.scan_with_totals(x, init=7, offsets=True)
    assert_array_equal(kind.read(found.values), starts[mine.start : mine.stop + 1])
    assert (found.offset, found.total) == (starts[mine.start], starts[-1])
    assert (found.first, found.count) == (mine.start, COUNT)
    assert distscan.scan_with_totals(x, segment=5).total is None


def test_exact_and_skip_nan(kind, random, part):
    whole = random.normal(size=900) * 10.0 ** random.integers(-20, 20, 900)
    whole[::7] = np.nan
    expected = [math.fsum(np.nan_to_num(whole[: i + 1])) for i in range(900)]
    result = distscan.cumsum(kind.make(whole[part(900)]), exact=True, skip_nan=True)
    assert_array_equal(kind.read(result), expected[part(900)])


def test_exact_offsets_never_fall(kind, random, part):
    for _ in range(20):
        x = kind.make(np.exp(-60 * random.random(400))[part(400)])
        assert (np.diff(kind.read(distscan.cumsum(x, offsets=True, exact=True))) >= 0).all()


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_the_sharded_axis(kind, random, part, axis):
    whole = random.integers(0, 9, (7, 11, 13))
    mine = np.arange(whole.shape[axis])[part(whole.shape[axis])]
    x = kind.make(whole.take(mine, axis))
    assert_array_equal(kind.read(distscan.cumsum(x, axis)), whole.cumsum(axis).take(mine, axis))
    pairs = np.arange(whole.shape[axis]) // 2
    expected = whole + np.roll(whole, 1, axis) * (np.indices(whole.shape)[axis] % 2)
    result = distscan.cumsum(x, axis, keys=kind.make(pairs[mine]))
    assert_array_equal(kind.read(result), expected.take(mine, axis))


def test_shapes_with_little_in_them(kind, part):
    rows = kind.make(np.ones((9, 2), int)[part(9)])
    assert_array_equal(
        kind.read(distscan.cumsum(rows)), np.arange(1, 19).reshape(9, 2)[part(9)].ravel()
    )
    assert kind.read(distscan.cumsum(kind.make(np.ones((4, 0))), 0, offsets=True)).shape == (5, 0)
    assert_array_equal(kind.read(distscan.cumprod(kind.make([]), offsets=True)), [1])
    assert_array_equal(kind.read(distscan.scan(kind.make(3), "max")), [3])


def test_segments_and_recurrences(kind, random, part):
    whole, flags, mine = random.integers(0, 9, 500), random.random(500) < 0.05, part(500)
    x = kind.make(whole[mine])

    def recur(coeffs):
        value = 0
        return np.array([value := a * value + b for a, b in zip(coeffs, whole, strict=True)])[mine]

    for marks in {"flags": flags[mine]}, {"keys": kind.make(flags.cumsum()[mine] % 2 == 0)}:
        assert_array_equal(kind.read(distscan.cumsum(x, **marks)), recur(~flags))
    assert_array_equal(kind.read(distscan.cumsum(x, segment=7)), recur(np.arange(500) % 7 > 0))
    assert_allclose(kind.read(distscan.scan(x, "linear", coeff=0.9)), recur([0.9] * 500))
    coeffs = random.random(500)
    assert_allclose(kind.read(distscan.scan(x, "linear", coeff=coeffs[mine])), recur(coeffs))


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize(("shape", "axis"), [((COUNT,), 0), ((7, 4001), 1), ((4001, 70), 0)])
@pytest.mark.parametrize("form", [{}, {"reverse": True, "exclusive": True}, {"segment": 50}])
def test_a_float32_carry_gives_small_integers_exactly(kind, random, part, dtype, shape, axis, form):
    whole = random.integers(-2, 3, shape).astype(dtype)
    coeffs = random.choice([-1, 0, 1], shape, p=[0.4995, 0.001, 0.4995]).astype(dtype)
    mine = (slice(None),) * axis + (part(shape[axis]),)
    x, keywords = kind.make(whole[mine]), {"coeff": kind.make(coeffs[mine]), "init": 5} | form
    result = distscan.scan(x, "linear", axis, float32_carry=True, **keywords)
    assert_array_equal(kind.read(result), kind.read(distscan.scan(x, "linear", axis, **keywords)))


def test_a_float32_carry_rounds_its_coefficients(kind, part):
    x, coeff = kind.make(np.zeros(COUNT, "float32")[part(COUNT)]), 1 + 2**-26
    for is_short, used in (True, 1.0), (False, coeff):
        result = distscan.scan(x, "linear", coeff=coeff, init=1, float32_carry=is_short)
        assert_allclose(kind.read(result), used ** np.arange(1, COUNT + 1)[part(COUNT)], rtol=1e-7)


@pytest.mark.parametrize("dtype", ["int8", "int32", "float32", "float64"])
def test_dtype_casts_as_numpy_does(kind, random, part, dtype):
    whole = random.integers(-99, 99, 999, "int16")
    result = kind.read(distscan.cumsum(kind.make(whole[part(999)]), dtype=dtype))
    assert result.dtype == dtype
    assert_array_equal(result, whole.cumsum(dtype=dtype)[part(999)])


def test_bfloat16(kind, part):
    if kind.name != "torch":
        pytest.skip("only PyTorch has bfloat16")
    x = kind.make(np.ones(5)[part(5)]).bfloat16()
    found = distscan.scan_with_totals(x, init=254.25, dtype=kind.module.bfloat16)
    assert_array_equal(kind.read(found.values.float()), [255, 256, 256, 258, 260][part(5)])
    assert found.total == 260


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_numbers(kind, random, part, dtype):
    x = np.exp(1j * random.normal(size=(500, 2))).astype(dtype)
    own, wide = part(500), x.astype("complex128")
    shard = kind.make(x[own].conj()).conj()  # which PyTorch only marks
    result = distscan.scan_with_totals(shard[:, 0], init=1j)
    assert np.allclose(kind.read(result.values), 1j + wide[:, 0].cumsum()[own], rtol=1e-5)
    assert np.isclose(result.total, 1j + wide[:, 0].sum())
    assert np.allclose(kind.read(distscan.cumprod(shard, 0)), wide.cumprod(0)[own], rtol=1e-5)

    states = list(itertools.accumulate(wide[:, 0].real, lambda h, b: (0.6 + 0.7j) * h + b))
    for coeff in 0.6 + 0.7j, kind.make(np.full(500, 0.6 + 0.7j)[own]):
        got = kind.read(distscan.scan(kind.make(x[own, 0].real), "linear", coeff=coeff))
        assert got.dtype == dtype
        assert np.allclose(got, states[own], rtol=1e-5)


@pytest.mark.parametrize(("op", "dtype"), [("argmin", "float32"), ("argmax", "int16")])
def test_the_place_of_the_extreme(kind, random, part, op, dtype):
    x = random.integers(0, 200, 600).astype(dtype)
    wanted = [getattr(x[: i + 1], op)() for i in range(600)]
    result = distscan.scan_with_totals(kind.make(x[part(600)]), op)
    assert (kind.read(result.values).tolist(), result.total) == (wanted[part(600)], wanted[-1])
    out = kind.make(np.zeros(600, "int32")[part(600)])
    assert distscan.scan(kind.make(x[part(600)]), op, out=out).tolist() == wanted[part(600)]
