"""compact, partition and groups."""

import distscan
import numpy as np
import pytest
from mpi4py import MPI

WORLD = MPI.COMM_WORLD


@pytest.mark.parametrize(("shape", "marked"), [((9001,), 1), ((500, 3), 1), ((50, 7), 2)])
@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_compact(kind, random, part, shape, marked, share):
    x, keep = random.normal(size=shape).astype("float32"), random.random(shape[:marked]) < share
    own = part(shape[0])
    result = distscan.compact(kind.make(x[own]), kind.make(keep[own]))
    assert np.array_equal(kind.read(result.values), x[own][keep[own]])
    assert (result.first, result.count) == (keep[: own.start].sum(), keep.sum())


def test_compact_takes_records_views_and_lists(part):
    records = np.array([(i, str(i)) for i in range(20)], "i2, U3")[::-2]
    keep = [256 * (i % 3) for i in range(10)]
    wanted = records[part(10)][np.array(keep[part(10)], bool)]
    assert distscan.compact(records[part(10)], keep[part(10)]).values.tolist() == wanted.tolist()


@pytest.mark.parametrize("dtype", ["bool", "int32", "float32"])
@pytest.mark.parametrize("parts", [1, 7, 2000])
def test_partition(kind, random, part, dtype, parts):
    weights = (random.integers(0, 9, 1000) * (random.random(1000) < 0.4)).astype(dtype)
    sums = np.cumsum(weights.astype(int))
    owners = np.minimum(parts - 1, parts * (sums - weights.astype(int)) // sums[-1])
    bounds = distscan.partition(kind.make(weights[part(1000)]), parts)
    assert bounds.tolist() == np.searchsorted(owners, np.arange(parts + 1)).tolist()


def test_partition_of_lists_with_an_empty_one(part):
    assert distscan.partition([3, 0, 1, 1, 1, 0][part(6)], 2).tolist() == [0, 1, 6]


def by_group(accumulate, x, keys):
    wanted = np.empty_like(x)
    for key in set(keys.tolist()):
        wanted[keys == key] = accumulate(x[keys == key])
    return wanted


@pytest.mark.parametrize("spell", [None, list, "U", "S", object])
def test_groups(kind, random, part, spell):
    x, keys = random.integers(-9, 9, 3000), random.integers(-40, 40, 3000) * 2**40
    keys[:100] = 1  # which only the first rank has
    own = keys[part(3000)]
    texts = [f"key {key}" for key in own]
    groups = kind.make(own) if spell is None else texts if spell is list else np.array(texts, spell)
    got = distscan.cumsum(kind.make(x[part(3000)]), groups=groups)
    assert np.array_equal(kind.read(got), by_group(np.cumsum, x, keys)[part(3000)])


def test_groups_in_reverse_down_columns(kind, random, part):
    x, keys = random.normal(size=(4, 300)).T, random.integers(0, 5, 300)
    shard = kind.make(x[part(300)].T).T
    got = distscan.scan(shard, "max", 0, groups=keys[part(300)].tolist(), reverse=True)
    wanted = by_group(lambda rows: np.maximum.accumulate(rows[::-1])[::-1], x, keys)
    assert np.array_equal(kind.read(got), wanted[part(300)])


def test_a_number_is_not_its_text():
    assert distscan.cumsum([1, 1, 1], groups=["1", 1, "1"], comm=MPI.COMM_SELF).tolist() == [
        1,
        1,
        2,
    ]


@pytest.mark.skipif(WORLD.size == 1, reason="needs several ranks")
def test_groups_of_different_types():
    with pytest.raises(TypeError, match="differ in type: int64 and strings"):
        distscan.cumsum([1], groups=["a"] if WORLD.rank else [1])


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("compact", ([1, 2], [1]), ValueError, r"keep has the shape \(1,\)"),
        ("compact", ([1], [0.5]), TypeError, "keep must be integers or bool"),
        ("compact", ([None], [1]), TypeError, "cannot compact object"),
        ("partition", ([1], 0), ValueError, "parts cannot be 0"),
        ("partition", ([1], 1.5), TypeError, "integer"),
        ("partition", ([-1], 1), ValueError, "none may be negative"),
    ],
)
def test_one_bad_rank_raises_on_all(name, arguments, error, message):
    good = [1], [1] if name == "compact" else 1
    with pytest.raises(error, match=message):
        getattr(distscan, name)(*arguments if WORLD.rank == WORLD.size - 1 else good)


def test_many_strings_that_are_equal_but_not_the_same(random):
    labels = random.integers(0, 9000, 30001)
    names = np.array([f"key {label}" for label in labels.repeat(2)], object)[::2]
    wanted = distscan.cumsum(labels, groups=labels, comm=distscan.LOCAL)
    assert np.array_equal(distscan.cumsum(labels, groups=names, comm=distscan.LOCAL), wanted)
    with pytest.raises(TypeError, match="unhashable"):
        distscan.cumsum([1, 1], groups=["a", ["b"]], comm=distscan.LOCAL)
