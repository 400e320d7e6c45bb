"""What only torchrun gives: subgroups, DTensors, and NCCL."""

import distscan
import pytest

torch = pytest.importorskip("torch", minversion="2.5")
import torch.distributed as dist  # noqa: E402
from loops import scan_by_loop  # noqa: E402
from torch.distributed.tensor import (  # noqa: E402
    DTensor,
    Partial,
    Replicate,
    Shard,
    distribute_tensor,
    init_device_mesh,
)


@pytest.fixture(autouse=True)
def under_torchrun(job):
    if not dist.is_initialized():
        pytest.skip("needs torchrun")


def test_a_subgroup_and_other_calls(job):
    group = dist.new_group([0, job.size - 1])
    if job.rank in (0, job.size - 1):
        ones = torch.ones(2, device=job.device)
        assert distscan.cumsum(ones, comm=group).tolist() == ([3, 4] if job.rank else [1, 2])
    else:
        with pytest.raises(TypeError, match="that holds this process"):
            distscan.cumsum([1], comm=group)
    names = [f"{job.rank % 2}" * 300, "all"]  # too long for one message
    sums = distscan.cumsum([1, 1], groups=names, comm=job.comm)
    assert sums.tolist() == [job.rank // 2 + 1, job.rank + 1]
    assert distscan.compact([1, 2], [0, 1], comm=job.comm).first == job.rank


def test_the_tree_sends_through_gloo(job):
    group = dist.new_group()
    distscan._comms.ranks_of(group).exchange = 4
    assert distscan.cumsum([1, 2], comm=group).tolist() == [3 * job.rank + 1, 3 * job.rank + 3]


@pytest.mark.parametrize("placement", [Shard(1), Shard(0), Shard(2), Replicate()])
@pytest.mark.parametrize("starts", [{}, {"starts": [0, 1, 1, 7]}])
def test_a_dtensor_keeps_its_placements(job, placement, starts):
    mesh = init_device_mesh("cpu", (job.size,))
    torch.manual_seed(0)
    shapes = {"x": (4, 7, 5), "coeff": (1, 7, 5), "init": (4, 5)}
    whole = {n: torch.rand(s, dtype=torch.float64, requires_grad=True) for n, s in shapes.items()}
    _, values, finals = scan_by_loop(op="linear", axis=1, **whole, **starts)
    (values.square().sum() + finals.square().sum()).backward()

    own = {name: tensor.detach().clone() for name, tensor in whole.items()}
    own["x"] = distribute_tensor(own["x"], mesh, [placement])
    own["coeff"] = distribute_tensor(own["coeff"], mesh, [Replicate()])
    for tensor in own.values():
        tensor.requires_grad_()
    found = distscan.scan_with_totals(op="linear", axis=1, **own, **starts)
    assert found.values.placements == (placement,)
    got = found.values.full_tensor(), found.finals.full_tensor()
    torch.testing.assert_close(got, (values, finals))
    sum(tensor.square().sum() for tensor in got).backward()
    for name, tensor in own.items():
        gradient = tensor.grad.full_tensor() if name != "init" else tensor.grad
        torch.testing.assert_close(gradient, whole[name].grad)


@pytest.mark.filterwarnings("ignore")
def test_a_compiled_scan_of_a_dtensor(job):
    whole = torch.arange(4.0 * job.size).view(-1, 2)
    x = distribute_tensor(whole, init_device_mesh("cpu", (job.size,)), [Shard(0)])
    compiled = torch.compile(lambda x: distscan.cumsum(x, 0), fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(x).full_tensor(), whole.cumsum(0))


def test_what_a_dtensor_refuses(job):
    mesh = init_device_mesh("cpu", (job.size,))
    x = distribute_tensor(torch.ones(6, 2), mesh, [Shard(0)])
    strided = torch.distributed.tensor.placement_types._StridedShard(0, split_factor=2)
    for call, message in [
        (lambda: distscan.cumsum(x), "axis cannot be None"),
        (lambda: distscan.cumsum(x, 0, offsets=True), "offsets"),
        (lambda: distscan.cumsum(x, 0, comm=job.comm), "comm"),
        (lambda: distscan.cumsum(x.to_local(), 0, init=x, comm=job.comm), "init is a DTensor"),
        (lambda: distscan.cumsum(DTensor.from_local(torch.ones(2), mesh, [Partial()])), "x is"),
        (lambda: distscan.cumsum(DTensor.from_local(torch.ones(2), mesh, [strided])), "x is"),
        (lambda: distscan.compact(x, [1] * 6, comm=job.comm), "DTensor"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()


def test_over_nccl_a_call_only_enqueues(job, monkeypatch):
    if job.device != "cuda":
        pytest.skip("needs a GPU")
    # NCCL takes ranks that share a GPU only if it is asked to, and sees them on different hosts.
    for name, value in ("HOSTID", f"rank{job.rank}"), ("SOCKET_IFNAME", "lo"), ("IB_DISABLE", "1"):
        monkeypatch.setenv(f"NCCL_{name}", value)
    group = dist.new_group(backend="nccl")
    distscan._comms.ranks_of(group).exchange = distscan._library.EXCHANGE_NCCL

    def step(length):
        x, a = (torch.ones(length, 3, device="cuda", requires_grad=True) for _ in "xa")
        y = distscan.scan(x, "linear", 0, coeff=a, comm=group)
        return y, *torch.autograd.grad(y, (x, a), torch.ones_like(y))

    step(100)
    torch.cuda.synchronize()
    torch.cuda._sleep(1 << 32)
    (slept := torch.cuda.Event()).record()
    y, of_x, of_a = step(50)
    assert not slept.query()
    rows = torch.arange(50 * job.rank, 50 * job.rank + 50.0, device="cuda")[:, None].expand(50, 3)
    later = 50 * job.size - rows
    torch.testing.assert_close((y, of_x, of_a), (rows + 1, later, later * rows))

    x, graph = torch.zeros(4, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = distscan.cumsum(x, comm=group)
    for value in 1, 2:
        x.fill_(value)
        graph.replay()
        assert y[-1] == 4 * value * (job.rank + 1)
