"""examples/train.py learns, and gives the same losses with its sequences split."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("torch", minversion="2.5")
EXAMPLE = Path(__file__).parents[2] / "examples/train.py"


def losses(*launcher, device="cpu"):
    words = [sys.executable, *launcher, EXAMPLE, "--device", device]
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("OMPI_", "PMI"))}
    done = subprocess.run(words, env=kept, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return [float(line.split()[-1]) for line in done.stdout.splitlines() if "loss" in line]


def test_alone_and_split(job, alone):
    whole = losses(device=job.device)
    assert whole[-1] < whole[0] / 10
    split = losses("-m", "torch.distributed.run", "--standalone", "--nproc-per-node=3")
    assert split == pytest.approx(whole, abs=0.002)
