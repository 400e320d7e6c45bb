"""Trains a small gated recurrent model to recall the token that it saw at the latest mark.

    python train.py                          # alone
    torchrun --nproc-per-node 3 train.py     # each rank has a part of every sequence

Both print the same losses. With --device cuda, each rank takes a GPU.
"""

from __future__ import annotations

import argparse
import os
from typing import Any

import distscan
import torch
import torch.distributed as dist
from torch import nn

BATCH, LENGTH, TOKENS, WIDTH = 16, 100, 8, 32


class Recurrent(nn.Module):  # type: ignore[misc, unused-ignore]
    """h = a h + (1 - a) v, where the gate a and the value v depend only on the input."""

    def __init__(self) -> None:
        super().__init__()
        self.gates, self.values = nn.Embedding(2 * TOKENS, WIDTH), nn.Embedding(2 * TOKENS, WIDTH)
        self.start = nn.Parameter(torch.zeros(WIDTH))
        self.readout = nn.Linear(WIDTH, TOKENS)

    def forward(self, inputs: torch.Tensor, comm: Any) -> Any:
        a = self.gates(inputs).sigmoid()
        x = (1 - a) * self.values(inputs)
        states = distscan.scan(x, "linear", axis=1, coeff=a, init=self.start, comm=comm)
        return self.readout(states)


def draw_batch() -> tuple[torch.Tensor, torch.Tensor]:
    """Every rank draws the same. A marked token is TOKENS higher."""
    tokens, marks = torch.randint(TOKENS, (BATCH, LENGTH)), torch.rand(BATCH, LENGTH) < 0.1
    marks[:, 0] = True
    targets = distscan.scan(tokens * marks, axis=1, flags=marks, comm=distscan.LOCAL)
    return tokens + TOKENS * marks, targets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    device = parser.parse_args().device
    if device == "cuda":
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    torch.manual_seed(0)
    model = Recurrent().to(device)
    # Made later, an optimizer keeps the group's threads alive, and they can abort Python's exit.
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1)
    if is_split := "RANK" in os.environ:
        dist.init_process_group("nccl" if device == "cuda" else "gloo")
    rank, ranks = (dist.get_rank(), dist.get_world_size()) if is_split else (0, 1)
    comm = dist.group.WORLD if is_split else distscan.LOCAL

    for step in range(61):
        inputs, targets = (t.tensor_split(ranks, 1)[rank].to(device) for t in draw_batch())
        losses = nn.functional.cross_entropy(model(inputs, comm).mT, targets, reduction="none")
        loss = losses.sum() / (BATCH * LENGTH)
        optimizer.zero_grad()
        loss.backward()
        if is_split:  # each rank has a share of the loss, and so of every parameter's gradient
            for share in loss.detach(), *(parameter.grad for parameter in model.parameters()):
                dist.all_reduce(share)
        optimizer.step()
        if rank == 0 and step % 20 == 0:
            print(f"step {step}: loss {loss.item():.3f}")
    if is_split:
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
