"""Gradients, tracers, graphs and launchers: the right value or a clear error."""

import os
import shutil
import subprocess
import sys
import types
import weakref

import distscan
import numpy as np
import pytest
from mpi4py import MPI

ALONE = MPI.COMM_SELF
LAUNCHED = ("OMPI_", "PMIX_", "PRTE_", "PMI_", "SLURM_")


@pytest.fixture
def torch(kind):
    if kind.name != "torch":
        pytest.skip("only for PyTorch")
    return kind.module


def test_no_gradient_is_dropped(kind, torch):
    x, learned = kind.make([1.0, 2]), kind.make(0.5).requires_grad_()
    for keywords in {"op": "linear", "coeff": learned}, {"init": learned}:
        for given in [np.ones(2)] + [x] * (torch.__version__ < "2.5"):
            with pytest.raises(ValueError, match="no gradient"):
                distscan.scan(given, **keywords)
    with torch.no_grad():
        assert distscan.cumsum(x, init=learned, comm=ALONE).tolist() == [1.5, 3.5]
    forward = torch.autograd.forward_ad
    with forward.dual_level(), pytest.raises(ValueError, match="tangent"):
        distscan.cumsum(forward.make_dual(x, torch.ones_like(x)))
    with forward.dual_level(), pytest.raises(ValueError, match="tangent"):
        distscan.cumsum(forward.make_dual(x, torch.ones_like(x)), init=learned)


@pytest.mark.filterwarnings("ignore")
def test_tracers_refuse_what_they_would_miss(kind, torch):
    from torch.fx.experimental.proxy_tensor import make_fx

    x = kind.make([1.0, 2])
    tracers = [lambda f: make_fx(f)(x)]
    if hasattr(torch.jit, "trace"):  # later versions have dropped it
        tracers.append(lambda f: torch.jit.trace(f, x))
    for trace in tracers:
        with pytest.raises(RuntimeError, match="cannot be traced"):
            trace(lambda a: distscan.cumsum(a, out=a, comm=ALONE))


@pytest.mark.filterwarnings("ignore:The CUDA Graph is empty")
def test_a_graph_keeps_its_plan(kind, torch):
    if not kind.on_gpu:
        pytest.skip("needs a GPU")
    x = kind.make(np.ones(1 << 22, int))
    y, stream, graph = torch.empty_like(x), torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    distscan.cumsum(x[:10], comm=ALONE)
    with torch.cuda.graph(graph, stream=stream):
        distscan.cumsum(x, out=y, comm=ALONE)
        rows = distscan.cumsum(y.view(2, -1), axis=1, comm=ALONE)
        with pytest.raises(RuntimeError, match="a CUDA graph can capture a scan only if"):
            distscan.cumsum(x, check_overflow=True, comm=ALONE)
    for count in range(1, 20):
        distscan.cumsum(x[: 1000 * count], init=count, comm=ALONE)
    for value in 1, 2:
        x.fill_(value)
        graph.replay()
        assert int(y[-1]) == value * len(x)
        assert torch.equal(rows, y.view(2, -1).cumsum(1))


def test_new_lengths_and_addresses_share_a_plan(kind, torch):
    if not kind.on_gpu:
        pytest.skip("needs a GPU")
    comm = ALONE.Dup()
    x = kind.make(np.ones(1 << 22, int))
    counts = [5, 1 << 22, 0, 70001, 1 << 21]
    sums = [distscan.cumsum(x[len(x) - count :], comm=comm) for count in counts]
    for count, got in zip(counts, sums, strict=True):
        assert torch.equal(got, torch.arange(1, count + 1, device=x.device))
    assert len(distscan._comms.ranks_of(comm).plans) == 1
    comm.Free()


def test_cupy_copies_into_out_on_the_gpu_that_has_it(monkeypatch):
    """With a stand-in for CuPy, since it takes two GPUs to see."""
    entered, copies = [], []

    class Device:
        def __init__(self, number):
            self.number = number

        def __enter__(self):
            entered.append(self.number)

        def __exit__(self, *_):
            entered.pop()

    class Out(np.ndarray):
        def __setitem__(self, *_):
            copies.append(list(entered))

    request = distscan._request.Request(np.ones(2), "sum", None, {"out": np.ones(4)[::2].view(Out)})
    request.kind = distscan._kinds.CuPy(
        types.SimpleNamespace(cuda=types.SimpleNamespace(Device=Device))
    )
    request.device = 1
    request.deliver()
    assert copies == [[1]]


def test_a_stream_outlives_its_plan(monkeypatch):
    """With a stand-in for a GPU's stream, which CuPy destroys with its last reference."""
    streams, destroy, met = weakref.WeakSet(), distscan._library.c.distscan_plan_destroy, []

    class Stream:
        pass

    monkeypatch.setattr(
        distscan._library.c,
        "distscan_plan_destroy",
        lambda p: met.append(len(streams)) or destroy(p),
    )
    ranks, most = distscan._comms.Ranks(), distscan._kept.MAX_PLANS
    for init in range(most + 1):
        request = distscan._request.Request(np.ones(2), "sum", None, {"init": init})
        request.stream = Stream()
        streams.add(request.stream)
        ranks.enqueue(ranks.context((-1,), request), request, True)
        assert request.y.tolist() == [init + 1, init + 2]
    ranks.close()
    assert met[0] == most + 1


def run_alone(script, **variables):
    if MPI.COMM_WORLD.size > 1:
        pytest.skip("starts a process of its own")
    kept = {k: v for k, v in os.environ.items() if not k.startswith(LAUNCHED) or "_ALLOW_" in k}
    kept |= {k: v for k, v in os.environ.items() if k.endswith("tmpdir_base")}
    words = [sys.executable, "-W", "always", "-c", f"import distscan\n{script}"]
    done = subprocess.run(words, env=kept | variables, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_another_launcher_gets_one_warning():
    twice = "distscan.cumsum([1]); distscan.cumsum([1])"
    said = run_alone(twice, WORLD_SIZE="2", RANK="0")
    assert said.count("each scans alone") == 1
    assert "comm=" in said
    assert not run_alone(twice, WORLD_SIZE="2", DISTSCAN_ALONE="1")
    for comm in "distscan.LOCAL", "distscan._launch.mpi().COMM_SELF":
        assert not run_alone(f"distscan.cumsum([1], comm={comm})", WORLD_SIZE="2")


def test_one_process_loads_neither_mpi_nor_pytorch():
    run_alone(
        "distscan.cumsum([1]); import sys; assert not {'torch', 'mpi4py'} & set(sys.modules); "
        "assert 'libmpi' not in open('/proc/self/maps').read()"
    )


def test_a_launcher_alone_starts_mpi():
    if not shutil.which("mpirun"):
        pytest.skip("needs mpirun")
    script = "import distscan; assert distscan.scan_with_totals([1]).total == 2"
    words = ["mpirun", "-n", "2", sys.executable, "-c", script]
    run_alone(
        f"import subprocess; subprocess.run({words}, check=True)",
        OMPI_MCA_plm_rsh_agent="false",
        OMPI_MCA_rmaps_base_oversubscribe="1",
    )


def test_mpirun_starts_after_a_lone_call():
    if not shutil.which("mpirun"):
        pytest.skip("needs mpirun")
    run_alone(
        "distscan._launch.mpi(); distscan.cumsum([1]); "
        "import os; assert os.system('mpirun -n 1 true') == 0",
        OMPI_MCA_plm_rsh_agent="false",  # one node needs no ssh
    )
