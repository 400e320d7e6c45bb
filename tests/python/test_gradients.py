"""Gradients on uneven ranks, under mpirun or torchrun, against those of a plain loop."""

import itertools
import math

import distscan
import pytest

torch = pytest.importorskip("torch", minversion="2.5")
from loops import scan_by_loop  # noqa: E402

LENGTH = 11
DIVISIONS = {
    "whole": {},
    "starts": {"starts": [0, 0, 3, 3, 9, LENGTH, LENGTH]},
    "keys": {"keys": torch.tensor([1, 1, 1, 2, 2, 2, 2, 2, 1, 3, 3])},
    "flags": {"flags": torch.arange(LENGTH) % 6 == 4},
    "segment": {"segment": 4},
    "groups": {"groups": torch.tensor([1, 2, 1, 1, 3, 2, 2, 1, 3, 1, 1])},
}
FORMS = [(division, form) for division in DIVISIONS for form in ("inclusive", "exclusive")]
FORMS += [("whole", "offsets")]
REAL, COMPLEX = torch.float64, torch.complex128
KINDS = [(op, REAL, None) for op in ("sum", "prod", "min", "max", "logsumexp", "fill")]
KINDS += [("linear", REAL, coeff) for coeff in ("each", "channels", "learned", "number")]
KINDS += [("sum", COMPLEX, None), ("prod", COMPLEX, None)]
KINDS += [("linear", COMPLEX, coeff) for coeff in ("each", "channels", "number")]


def draw_inputs(op, dtype, coeff, shape, axis, division, has_init):
    x = torch.randn(shape, dtype=dtype)
    some = torch.rand(shape) < 0.25
    if op in ("prod", "fill"):
        x[some] = 0 if op == "prod" else math.nan
    if op in ("min", "max"):
        x = x.round()  # for ties
    inputs = {"x": x}
    channels = [1 if at == axis else extent for at, extent in enumerate(shape)]
    if coeff in ("each", "channels", "learned"):
        own = {"each": shape, "channels": channels, "learned": ()}[coeff]
        inputs["coeff"] = torch.randn(own, dtype=dtype)
    if has_init or op in ("fill", "logsumexp"):
        states = [*shape[:axis], *shape[axis + 1 :]]
        own = {"whole": states, "starts": [6, *states]}.get(division, ())
        inputs["init"] = torch.randn(own, dtype=dtype)
    return inputs


def loss_of(values, weights):
    return (torch.where(values.isfinite(), values, 0) * weights).real.sum()


def check(job, op, dtype, coeff, shape, axis, division, form, reverse, has_init):
    inputs = draw_inputs(op, dtype, coeff, shape, axis, division, has_init)
    fixed = {"reverse": reverse, **DIVISIONS[division]}
    if coeff == "number":
        fixed["coeff"] = 0.5 - 0.25j if dtype == COMPLEX else -0.5

    whole = {name: tensor.clone().requires_grad_() for name, tensor in inputs.items()}
    before, after, finals = scan_by_loop(op=op, axis=axis, **whole, **fixed)
    expected = before if form == "exclusive" else after
    if form == "offsets":
        parts = [before, finals.unsqueeze(axis)]
        expected = torch.cat(parts[::-1] if reverse else parts, axis)
    has_finals = division in ("whole", "starts")
    losses = []
    for rank in range(job.size):  # each has weights of its own, also for what they share
        own = job.shard(expected, axis, LENGTH, rank, extra=form == "offsets")
        weights = torch.randn(own.shape, dtype=dtype), torch.randn(finals.shape, dtype=dtype)
        losses.append(loss_of(own, weights[0]) + has_finals * loss_of(finals, weights[1]))
        if rank == job.rank:
            wanted, (of_values, of_finals) = own, (w.to(job.device) for w in weights)
    sum(losses).backward()

    is_sharded = {"x": True, "coeff": coeff == "each", "init": False}
    local = {
        name: (job.shard(t, axis, LENGTH) if is_sharded[name] else t).to(job.device).clone()
        for name, t in inputs.items()
    }
    for tensor in local.values():
        tensor.requires_grad_()
    for name in fixed.keys() & {"keys", "flags", "groups"}:
        fixed[name] = job.shard(fixed[name], 0, LENGTH)
    forms = {"exclusive": form == "exclusive", "offsets": form == "offsets"}
    found = distscan.scan_with_totals(op=op, axis=axis, comm=job.comm, **local, **fixed, **forms)
    torch.testing.assert_close(found.values.cpu(), wanted)
    assert (found.first, found.count) == (job.part(LENGTH).start, LENGTH)
    loss = loss_of(found.values, of_values)
    if has_finals:
        torch.testing.assert_close(found.finals.cpu(), finals)
        loss = loss + loss_of(found.finals, of_finals)
    loss.backward()
    for name, tensor in local.items():
        got, true = tensor.grad.cpu(), whole[name].grad
        got, true = (
            (got, job.shard(true, axis, LENGTH)) if is_sharded[name] else (job.sum(got), true)
        )
        torch.testing.assert_close(got, true, msg=lambda said, name=name: f"{name}: {said}")


@pytest.mark.parametrize(("op", "dtype", "coeff"), KINDS)
def test_every_form_and_direction(job, op, dtype, coeff):
    torch.manual_seed(1)
    layouts = itertools.cycle([((2, LENGTH, 3), 1), ((LENGTH,), 0), ((3, LENGTH), 1)])
    for (division, form), reverse, has_init in itertools.product(FORMS, *[(False, True)] * 2):
        if dtype != COMPLEX or form != "offsets":
            shape, axis = next(layouts)
            print(shape, division, form, reverse, has_init)
            check(job, op, dtype, coeff, shape, axis, division, form, reverse, has_init)


@pytest.mark.parametrize("op", ["sum", "prod", "min", "max", "logsumexp", "linear"])
def test_a_skipped_nan_has_no_gradient(job, op):
    torch.manual_seed(2)
    x = torch.randn(LENGTH, dtype=REAL).index_fill(0, torch.tensor([0, 4, 5]), math.nan)
    options = {"init": 0.25, "skip_nan": True} | ({"coeff": 0.5} if op == "linear" else {})
    own = job.shard(x, 0, LENGTH).to(job.device).clone().requires_grad_()
    distscan.scan(own, op, comm=job.comm, **options).sum().backward()
    scan_by_loop(x.requires_grad_(), op, 0, **options)[1].sum().backward()
    torch.testing.assert_close(own.grad.cpu(), job.shard(x.grad, 0, LENGTH))


@pytest.mark.parametrize(
    ("dtype", "of_coeff", "tolerance"),
    [
        (torch.float32, torch.float32, 1e-5),
        (torch.bfloat16, torch.bfloat16, 2e-2),
        (torch.float16, torch.float16, 3e-3),
        (torch.bfloat16, torch.float32, 2e-2),
    ],
)
@pytest.mark.parametrize(("shape", "axis"), [((2, 3000, 70), 1), ((2, 5, 20011), 2)])
def test_long_recurrences(job, dtype, of_coeff, tolerance, shape, axis):
    """Over many tiles. The reference takes the steps one by one, in float64."""
    torch.manual_seed(3)
    whole = (
        torch.randn(shape).to(dtype),
        torch.rand(shape).to(of_coeff),
        torch.randn(shape).to(dtype),
    )
    x, a, g = (job.shard(t, axis, shape[axis]).to(job.device).clone() for t in whole)
    y = distscan.scan(x.requires_grad_(), "linear", axis, coeff=a.requires_grad_(), comm=job.comm)
    found = torch.autograd.grad(y, (x, a), g)
    y, a, of_x = (t.double().movedim(axis, 0).numpy().copy() for t in whole)
    for i in range(1, len(y)):
        y[i] += a[i] * y[i - 1]
        of_x[-1 - i] += a[-i] * of_x[-i]
    of_a = of_x * 0
    of_a[1:] = of_x[1:] * y[:-1]
    for got, true, own in zip(found, (of_x, of_a), (dtype, of_coeff), strict=True):
        wanted = job.shard(torch.from_numpy(true).movedim(0, axis), axis, shape[axis])
        assert got.dtype == own
        torch.testing.assert_close(got.cpu().double(), wanted, rtol=tolerance, atol=tolerance)


def test_chunks_give_the_gradient_of_one_call(job):
    torch.manual_seed(4)
    whole = torch.randn(2, 2 * LENGTH, 3, dtype=REAL), torch.rand(2, 2 * LENGTH, 3, dtype=REAL)
    x, a = (t.clone().requires_grad_() for t in whole)
    scan_by_loop(x, "linear", 1, coeff=a)[1].square().sum().backward()
    state, loss, leaves = None, 0, []
    for chunk in zip(*(t.chunk(2, 1) for t in whole), strict=True):
        own = [job.shard(t, 1, LENGTH).to(job.device).clone().requires_grad_() for t in chunk]
        found = distscan.scan_with_totals(
            own[0], "linear", 1, coeff=own[1], init=state, comm=job.comm
        )
        state, loss, leaves = found.finals, loss + found.values.square().sum(), leaves + own
    loss.backward()
    wanted = itertools.chain(*zip(x.grad.chunk(2, 1), a.grad.chunk(2, 1), strict=True))
    for leaf, true in zip(leaves, wanted, strict=True):
        torch.testing.assert_close(leaf.grad.cpu(), job.shard(true, 1, LENGTH))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"axis": 2}, "axis cannot be 2"),
        ({"keys": ["a", "b"]}, "keys must be numbers"),
        ({"op": "linear", "coeff": torch.ones(5)}, "coeff has the shape"),
        ({"init": torch.ones(5)}, "init has the shape"),
        ({"out": torch.ones(2)}, "x requires a gradient, but a scan with out has no gradient"),
    ],
)
def test_one_bad_rank_raises_on_all(job, arguments, message):
    x = torch.ones(2, device=job.device, requires_grad=True)
    with pytest.raises((TypeError, ValueError), match=message):
        distscan.scan(x, comm=job.comm, **(arguments if job.rank == job.size - 1 else {}))
    assert distscan.scan(x, comm=job.comm)[-1] == 2 * (job.rank + 1)


@pytest.mark.filterwarnings("ignore")
def test_a_compiled_scan_among_ranks(job):
    def loss_of_scan(x, a):
        found = distscan.scan_with_totals(x.sin(), "linear", 0, coeff=a, comm=job.comm)
        return found.values.square().sum() + found.finals.sum()

    compiled = torch.compile(loss_of_scan, fullgraph=True, backend="aot_eager")
    inputs = [torch.rand(2 + job.rank, 3, device=job.device, requires_grad=True) for _ in "xa"]
    found, wanted = (torch.autograd.grad(f(*inputs), inputs) for f in (compiled, loss_of_scan))
    torch.testing.assert_close(found, wanted)
