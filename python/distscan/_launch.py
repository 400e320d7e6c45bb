"""Starting MPI, and noticing a launcher that MPI knows nothing of."""

from __future__ import annotations

import ctypes
import functools
import importlib
import os
import sys
import warnings
from typing import Any

# Set by the launchers that do not say how many processes they start.
OF_SOME_RANK = "PMIX_RANK", "PMI_RANK", "PMI_ID", "PALS_RANKID", "ALPS_APP_PE", "FLUX_TASK_RANK"


def c_environment() -> dict[bytes, bytes]:
    """What a child process inherits. os.environ does not see what a C library sets."""
    entries: Any = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
    found = {}
    for entry in entries:
        if entry is None:
            break
        name, _, value = entry.partition(b"=")
        found[name] = value
    return found


def restore_environment(before: dict[bytes, bytes]) -> None:
    for name, value in c_environment().items():
        if name not in before:
            os.unsetenv(name)
        elif value != before[name]:
            os.putenv(name, before[name])


@functools.cache
def mpi() -> Any:
    """Starts MPI, unless the program has."""
    before, isolated = c_environment(), b"OMPI_MCA_ess_singleton_isolated"
    if isolated not in before:
        os.putenv(isolated, "1")  # with no launcher, Open MPI 4 would look for ssh
    try:
        module = importlib.import_module("mpi4py.MPI")
    except (ImportError, RuntimeError) as error:
        raise ImportError(
            f"a launcher started this process, but mpi4py finds no MPI ({error}). Install one, or "
            "pass comm=distscan.LOCAL or a group of torch.distributed"
        ) from error
    finally:
        if isolated not in before:
            os.unsetenv(isolated)
    # A lone process gets a rank's variables, and an mpirun that inherits those refuses to start.
    if module.Is_initialized() and not module.Is_finalized() and module.COMM_WORLD.Get_size() == 1:
        restore_environment(before)
    return module


def count_in(variable: str) -> int:
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() else 0


@functools.cache
def processes_for_mpi() -> int:
    """0 if no launcher says. An mpirun's ranks may inherit Slurm's count, so that comes last."""
    counts = "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"
    return next(filter(None, map(count_in, counts)), 0)


@functools.cache
def processes_launched() -> int:
    return max(count_in("WORLD_SIZE"), processes_for_mpi())


@functools.cache
def may_have_other_ranks() -> bool:
    processes = processes_for_mpi()
    return processes > 1 if processes else any(name in os.environ for name in OF_SOME_RANK)


def is_under_mpi() -> bool:
    return may_have_other_ranks() or "mpi4py.MPI" in sys.modules


def processes_in_job() -> int:
    c10d = sys.modules.get("torch.distributed.distributed_c10d")
    world = c10d and c10d.GroupMember.WORLD
    return int(world.size()) if world else processes_launched()


@functools.cache  # so that it warns once
def warn_of_scanning_alone(processes: int) -> None:
    if not count_in("DISTSCAN_ALONE"):
        warnings.warn(
            f"this job has {processes} processes, but MPI sees each as a job of one rank, so each "
            "scans alone. Pass comm=torch.distributed.group.WORLD or start them with mpirun; or "
            "pass comm=distscan.LOCAL if that is meant",
            RuntimeWarning,
            stacklevel=8,
        )
