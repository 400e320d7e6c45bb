"""The operators of torch.library on one rank, and what PyTorch does with them."""

import copy
import io
import math

import distscan
import pytest

torch = pytest.importorskip("torch", minversion="2.5")
from distscan import LOCAL, _adjoint, ops  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

pytestmark = [pytest.mark.usefixtures("alone"), pytest.mark.filterwarnings("ignore")]
REAL = "sum", "prod", "min", "max", "logsumexp", "fill", "linear"
KINDS = [(op, torch.float64) for op in REAL]
KINDS += [(op, torch.complex128) for op in ("sum", "prod", "linear")]


@pytest.fixture
def draw(job):
    torch.manual_seed(0)
    return lambda *shape, dtype=torch.float64: torch.randn(
        shape, dtype=dtype, device=job.device, requires_grad=True
    )


def recurrence(x, a):
    return distscan.scan(x, "linear", 1, coeff=a.sigmoid(), comm=LOCAL).tanh()


def gradients(f, *inputs):
    return torch.autograd.grad(f(*inputs).float().square().sum(), inputs)


@pytest.mark.parametrize(("op", "dtype"), KINDS)
def test_first_and_second_derivatives(draw, op, dtype):
    def scan(x, init, coeff=None):
        found = distscan.scan_with_totals(x, op, 0, init=init, coeff=coeff, comm=LOCAL)
        return found.values, found.finals

    inputs = [draw(*shape, dtype=dtype) for shape in [(4, 2), (2,), (4, 2)][: 2 + (op == "linear")]]
    if op == "prod":
        inputs[0].data[1:3, 0] = 0
    assert torch.autograd.gradcheck(scan, inputs)
    assert torch.autograd.gradgradcheck(scan, inputs, fast_mode=True)


@pytest.mark.parametrize(("op", "dtype"), KINDS)
def test_opcheck_of_scan(draw, op, dtype):
    x, init, coeff = (draw(*shape, dtype=dtype) for shape in [(2, 5), (2,), (2, 5)])
    own = ops.Scan(x, coeff if op == "linear" else None, init, op=op, axis=1, finals=True)
    torch.library.opcheck(torch.ops.distscan.scan.default, tuple(own._replace(comm="local")))


def test_opcheck_of_other_forms(draw):
    x = draw(5, 2)
    for own in [
        ops.Scan(x, form="offsets", reverse=True),
        ops.Scan(x, op="argmax"),
        ops.Scan(x.detach() > 0, starts=torch.tensor([0, 2, 2, 5]), finals=True),
        ops.Scan(x, op="linear", constant_coeff=0.5, flags=x.detach()[:, :1] > 0),
    ]:
        torch.library.opcheck(torch.ops.distscan.scan.default, tuple(own._replace(comm="local")))
    dy, a, y, entering = (draw(*shape).detach() for shape in [(5, 2)] * 3 + [(2,)])
    arguments = dy, a, y, entering, entering, None, None, None, 0, 0, False, True, 0, "local"
    torch.library.opcheck(torch.ops.distscan.linear_backward.default, arguments)


def test_the_backward_pass_of_linear_is_one_scan(draw):
    from torch.utils._python_dispatch import TorchDispatchMode

    class Large(TorchDispatchMode):
        def __torch_dispatch__(self, function, _, arguments=(), keywords=None):
            result = function(*arguments, **keywords or {})
            first = result[0] if isinstance(result, tuple) else result
            if torch.is_tensor(first) and first.numel() >= x.numel() and not function.is_view:
                seen.append(function.name())
            return result

    x, a, g, seen = draw(2, 9, 3), draw(2, 9, 3), draw(2, 9, 3), []
    y = distscan.scan(x, "linear", 1, coeff=a, comm=LOCAL)
    with Large():
        torch.autograd.grad(y, (x, a), g)
    assert seen == ["distscan::linear_backward"]


def test_batched_gradients_of_linear(draw):
    def scan(x, a):
        return distscan.scan(x, "linear", 1, coeff=a, comm=LOCAL)

    inputs, jacobian = (draw(2, 5), draw(2, 5)), torch.autograd.functional.jacobian
    torch.testing.assert_close(jacobian(scan, inputs, vectorize=True), jacobian(scan, inputs))


def test_gradients_whose_memory_is_not_their_value(draw):
    x, a, g = (draw(2, 5) for _ in range(3))
    y = distscan.scan(x, "linear", 1, coeff=a, comm=LOCAL)

    def gradients(output, given):
        return torch.autograd.grad(output, (x, a), given, retain_graph=True)

    torch.testing.assert_close(gradients(y, torch._neg_view(g)), gradients(y, -g))
    assert not any(found.any() for found in gradients(y.sgn(), g))  # which has no memory


def test_a_backward_pass_is_replayed_only_on_its_own_route(draw, monkeypatch):
    def gradients(x, a, g, own):
        y = distscan.scan(x, "linear", 1, coeff=a, comm=LOCAL, **own)
        return torch.autograd.grad(y, (x, a), g)

    keywords = {}, {"reverse": True}, {"init": 2.0}, {"segment": 3}, {"segment": 4}
    shapes = (2, 9), (3, 700), (2, 9, 3), (1, 5, 40), (3, 1, 2), (3, 0, 2)
    calls = [(draw(*s), draw(*s), draw(*s), own) for own in keywords for s in shapes]
    wanted = [LOCAL.routes.clear() or gradients(*call) for call in calls]
    checked, make = [], _adjoint.Adjoint.__init__
    monkeypatch.setattr(_adjoint.Adjoint, "__init__", lambda *own: checked.append(make(*own)))
    for call, expected in zip(calls, wanted, strict=True):
        assert all(map(torch.equal, gradients(*call), expected))
    assert 0 < len(checked) <= len(calls) // 2


def test_logsumexp_of_masked_terms(job):
    x = torch.tensor([-math.inf, -math.inf, 1, -math.inf, 1], device=job.device, requires_grad=True)
    y = distscan.scan(x, "logsumexp", comm=LOCAL)
    y[2:].sum().backward()
    assert x.grad.tolist() == [0, 0, 2.5, 0, 0.5]


def test_casts_and_flattening(draw):
    x, a = draw(2, 3, dtype=torch.float32), draw(1, 3)
    y = distscan.scan(x, "linear", coeff=a * 1j, comm=LOCAL)
    state, wanted = 0, []
    for term, coeff in zip(x.flatten(), a.expand(2, 3).flatten(), strict=True):
        wanted.append(state := 1j * coeff * state + term)
    found, true = (torch.autograd.grad(t.abs().sum(), (x, a)) for t in (y, torch.stack(wanted)))
    torch.testing.assert_close(found, true, rtol=1e-5, atol=1e-5)
    assert not distscan.scan(x, "argmax", comm=LOCAL).requires_grad
    assert distscan.scan_with_totals(x, comm=LOCAL).total.requires_grad


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_one_graph_for_any_length(draw, backend):
    torch.compiler.reset()
    compiled = torch.compile(recurrence, fullgraph=True, backend=backend, dynamic=True)
    for length in 5, 9:
        x, a = draw(2, length, 3), draw(2, length, 3)
        with torch._dynamo.config.patch(error_on_recompile=True):
            torch.testing.assert_close(gradients(compiled, x, a), gradients(recurrence, x, a))


def test_keywords_in_one_graph(job):
    def scans(x, starts):
        return (
            distscan.cumsum(x, exclusive=True, init=2),
            distscan.cumprod(x, -1, dtype=torch.float64, segment=2),
            distscan.scan(x, "linear", 1, coeff=0.5, flags=x[0] > 1),
            distscan.scan_with_totals(x, "max", 1, starts=starts).finals,
        )

    x, starts = torch.arange(6.0, device=job.device).view(2, 3), torch.tensor([0, 1, 3])
    compiled = torch.compile(scans, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(x, starts), scans(x, starts))


def test_what_no_graph_can_hold_breaks_it(job):
    def scans(x):
        found = distscan.scan_with_totals(x + 1)
        sums = distscan.cumsum(x, groups=["a", "b", "a"], out=torch.empty_like(x))
        return found.offset, found.total, distscan.cumsum(sums, keys=["a", "a", "b"]).tolist()

    compiled = torch.compile(scans, backend="aot_eager")
    assert compiled(torch.ones(3, device=job.device)) == (0, 6, [1, 2, 2])


def test_gradients_for_each_sample(draw):
    x, a = draw(4, 2, 5, 3), draw(2, 5, 3)
    each = torch.func.grad(lambda *own: recurrence(*own).square().sum(), argnums=(0, 1))
    wanted = [gradients(recurrence, sample, a) for sample in x]
    found = torch.vmap(each, (0, None))(x, a)
    torch.testing.assert_close(list(zip(*found, strict=True)), wanted, rtol=1e-5, atol=1e-5)


def test_autocast_and_checkpoints(draw, job):
    def layer(x, weights):
        with torch.autocast(job.device, torch.bfloat16):
            y = recurrence(x @ weights, x)
        assert y.dtype == torch.bfloat16
        return y

    inputs = draw(2, 7, 4, dtype=torch.float32), draw(4, 4, dtype=torch.float32)
    wanted = gradients(lambda x, weights: recurrence(x @ weights, x), *inputs)
    found = gradients(layer, *inputs)
    torch.testing.assert_close(found, wanted, rtol=0.1, atol=0.1)
    again = gradients(lambda *own: checkpoint(layer, *own, use_reentrant=False), *inputs)
    torch.testing.assert_close(again, found)


@pytest.mark.parametrize("starts", [None, [0, 2, 5]])
@pytest.mark.parametrize("dims", [(0, 0, 0), (1, None, None), (None, 2, None), (None, None, 1)])
def test_vmap(draw, dims, starts):
    def scan(x, a, init):
        found = distscan.scan_with_totals(x, "linear", 0, coeff=a, init=init, starts=starts)
        return torch.cat([found.values.flatten(), found.finals.flatten()])

    def each_in_turn(*inputs):
        own = zip(inputs, dims, strict=True)
        parts = [[t] * 4 if dim is None else t.unbind(dim) for t, dim in own]
        return torch.stack([scan(*one) for one in zip(*parts, strict=True)])

    shapes = [
        shape if dim is None else (*shape[:dim], 4, *shape[dim:])
        for shape, dim in zip([(5, 3), (5, 3), (3,)], dims, strict=True)
    ]
    inputs, mapped = [draw(*shape) for shape in shapes], torch.vmap(scan, dims)
    torch.testing.assert_close(mapped(*inputs), each_in_turn(*inputs))
    torch.testing.assert_close(gradients(mapped, *inputs), gradients(each_in_turn, *inputs))
    with torch.no_grad():
        torch.testing.assert_close(mapped(*inputs), each_in_turn(*inputs))


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.comm = LOCAL

    def forward(self, x):
        return distscan.cumsum(x, 0, comm=self.comm)


def test_tracers_keep_the_scan(draw):
    from torch.fx.experimental.proxy_tensor import make_fx

    model, x, other = copy.deepcopy(Model()), draw(4).detach(), draw(4).detach()
    model(x)  # so that there is a route to replay
    torch.export.save(torch.export.export(model, (x,)), saved := io.BytesIO())
    for traced in make_fx(model)(x), torch.export.load(saved).module():
        torch.testing.assert_close(traced(other), other.cumsum(0))
    assert distscan.cumsum(torch.empty(2, 3, dtype=torch.bool, device="meta")).shape == (6,)


def test_a_graph_holds_both_passes(draw, job):
    if job.device != "cuda":
        pytest.skip("needs a GPU")
    inputs = [draw(2, 5000, 64, dtype=torch.float32) for _ in "xa"]
    graphed = torch.cuda.make_graphed_callables(recurrence, tuple(inputs))
    for _ in range(2):
        inputs = [draw(2, 5000, 64, dtype=torch.float32) for _ in "xa"]
        torch.testing.assert_close(gradients(graphed, *inputs), gradients(recurrence, *inputs))


def test_the_compiler_captures_its_graphs(draw, job):
    if job.device != "cuda":
        pytest.skip("needs a GPU")
    torch.compiler.reset()
    compiled = torch.compile(recurrence, fullgraph=True, mode="reduce-overhead")
    for _ in range(4):
        torch.compiler.cudagraph_mark_step_begin()
        inputs = [draw(2, 500, 64) for _ in "xa"]
        torch.testing.assert_close(gradients(compiled, *inputs), gradients(recurrence, *inputs))
    assert not torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]


def test_what_has_no_gradient_says_so(draw):
    x = draw(3)
    for call, message in [
        (lambda: distscan.associative_scan(torch.add, x, comm=LOCAL), r"arrays\[0\] requires"),
        (lambda: distscan.compact(x, x > 0, comm=LOCAL), "x requires a gradient, but compact"),
        (lambda: distscan.cumsum([1.0, 2], init=x[0], comm=LOCAL), "init .* unless x is a tensor"),
        (lambda: distscan.cumsum(x.detach(), out=x, comm=LOCAL), "out requires a gradient"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
