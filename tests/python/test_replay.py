"""A repeated call skips Python's checks. It must give what they would have."""

import itertools
import sys
import threading

import distscan
import numpy as np
import pytest
from distscan import LOCAL, _scans


@pytest.fixture
def checked_calls(monkeypatch):
    calls, checked = [], _scans.checked
    monkeypatch.setattr(_scans, "checked", lambda *own: calls.append(own) or checked(*own))
    LOCAL.routes.clear()
    return calls


def test_a_new_length_or_address_is_replayed(kind, checked_calls):
    for length in 5, 70001, 0, 2:
        x = kind.make(np.ones((2, length), "int32"))
        found = distscan.scan(x, "linear", -1, coeff=x + 0, init=1, offsets=True, comm=LOCAL)
        assert kind.read(found).tolist() == [list(range(1, length + 2))] * 2
    assert len(checked_calls) == 1


def test_no_call_takes_the_route_of_another(kind, random, checked_calls):
    whole = random.integers(0, 3, (4, 4))
    arrays = [kind.make(whole.astype(dtype)) for dtype in ("int8", "float32", "bool")]
    arrays += [arrays[0].T, arrays[0][:1], arrays[0][:, :1], arrays[0][0], arrays[0][0, 0]]
    marks = kind.make(whole % 2)
    keywords = [
        {},
        {"init": 0.0},
        {"init": -0.0, "exclusive": True},
        {"init": 0.0, "exclusive": True},
    ]
    keywords += [{"op": "linear", "coeff": coeff} for coeff in (1, 1.0, True, marks, marks.T)]
    keywords += [{"keys": marks}, {"flags": marks}, {"keys": marks[0]}, {"keys": marks > 0}]
    keywords += [{"dtype": "float64"}, {"dtype": "int8"}, {"reverse": True}, {"op": "max"}]
    calls = list(itertools.product(arrays, [None, 0, 1], keywords))

    def outcome(x, axis, own):
        try:
            found = kind.read(distscan.scan(x, axis=axis, comm=LOCAL, **own))
        except (TypeError, ValueError) as error:
            return str(error)
        return found.dtype, found.shape, found.tobytes()

    wanted = [LOCAL.routes.clear() or outcome(*call) for call in calls]
    for call, expected in zip(calls, wanted, strict=True):
        assert outcome(*call) == outcome(*call) == expected
    assert len(checked_calls) < 2.8 * len(calls)


def test_out_is_replayed_only_where_it_fits(kind, checked_calls):
    for length in 3, 5:
        x = kind.make(np.ones(length))
        assert distscan.cumsum(x, out=x, comm=LOCAL) is x
        assert kind.read(x).tolist() == list(range(1, length + 1))
    assert len(checked_calls) == 1
    distscan.cumsum(x[:4], out=x[1:], comm=LOCAL)
    assert kind.read(x).tolist() == [1, 1, 3, 6, 10]
    with pytest.raises(ValueError, match="out has the shape"):
        distscan.cumsum(x, out=kind.make(np.ones(4)), comm=LOCAL)
    distscan.cumsum(own := np.ones(2), out=own, comm=LOCAL).flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        distscan.cumsum(own, out=own, comm=LOCAL)


def test_a_replayed_call_still_fails(checked_calls):
    options = {"dtype": "int8", "check_overflow": True, "comm": LOCAL}
    assert distscan.cumsum(np.ones(2, "int8"), **options).tolist() == [1, 2]
    with pytest.raises(OverflowError, match="index 1"):
        distscan.cumsum(np.full(2, 100, "int8"), **options)
    assert distscan.cumsum(np.array([1, 2], ">i4"), comm=LOCAL).tolist() == [1, 3]


def test_threads_share_routes_and_leak_nothing():
    x, wrong = np.arange(1000), []

    def work():
        wrong.extend(
            n for n in range(2000) if distscan.cumsum(x, init=n % 300, comm=LOCAL)[0] != n % 300
        )

    references = sys.getrefcount(x), sys.getrefcount(x.dtype)
    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not wrong
    LOCAL.routes.clear()
    assert sys.getrefcount(x) == references[0]
    assert sys.getrefcount(x.dtype) <= references[1] + 10
