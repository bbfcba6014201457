"""Learn an interatomic potential from the energies and forces of periodic structures.

The structures are shaken crystals of two kinds of atom, under a Lennard-Jones potential. A force is
a gradient of the energy, so training on forces takes second derivatives.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import Embedding, Linear, Sequential, SiLU, functional
from tqdm import trange

import graphrt as grt
from graphrt.torch import edge_vectors, sddmm, segment_reduce, spmm

CUTOFF, WIDTH, BASIS = 2.2, 32, 16
DIAMETERS = torch.tensor([1.0, 0.9])


class Structures(NamedTuple):
    pos: Tensor
    kinds: Tensor
    cells: Tensor
    offsets: Tensor


#: From the structures, their graph and its edges' lengths, to each atom's energy.
Potential = Callable[[Structures, grt.Graph, Tensor], Tensor]


def shaken_crystals(count: int) -> Structures:
    """Cells of 4 to 12 atoms, some smaller than the cutoff, each stretched and sheared."""
    corners = torch.tensor([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]) / 2
    pos, cells = [], []
    for length in torch.randint(1, 4, (count,)).tolist():
        unit = 1.6 * (torch.eye(3) + 0.04 * torch.randn(3, 3))
        atoms = torch.cat([corners + torch.tensor([i, 0, 0]) for i in range(length)]) @ unit
        pos.append(atoms + 0.07 * (2 * torch.rand_like(atoms) - 1))
        cells.append(unit * torch.tensor([[length], [1], [1]]))
    offsets = torch.tensor([0, *itertools.accumulate(map(len, pos))])
    return Structures(torch.cat(pos), torch.randint(2, (offsets[-1],)), torch.stack(cells), offsets)


def envelope(lengths: Tensor) -> Tensor:
    """It falls smoothly to 0, so that the energy does not jump when a pair crosses the cutoff."""
    return (1 - (lengths / CUTOFF) ** 4) ** 2


def lennard_jones(s: Structures, g: grt.Graph, lengths: Tensor) -> Tensor:
    radii = DIAMETERS[s.kinds] / 2
    sixth = (sddmm(g, radii, radii, op="add") / lengths) ** 6
    return spmm(g, w=2 * (sixth**2 - sixth) * envelope(lengths))


class Net(torch.nn.Module):
    """One continuous-filter convolution, as in SchNet."""

    def __init__(self) -> None:
        super().__init__()
        self.source, self.target = Embedding(2, WIDTH), Embedding(2, WIDTH)
        self.filter = Sequential(Linear(BASIS, WIDTH), SiLU(), Linear(WIDTH, WIDTH))

    def forward(self, s: Structures, g: grt.Graph, lengths: Tensor) -> Tensor:
        basis = torch.exp(-30 * (lengths[:, None] - torch.linspace(0.7, CUTOFF, BASIS)) ** 2)
        messages = spmm(g, self.source(s.kinds), self.filter(basis) * envelope(lengths)[:, None])
        return (messages * self.target(s.kinds)).mean(1)


def energies_and_forces(potential: Potential, s: Structures) -> tuple[Tensor, Tensor]:
    """The energies are for each atom of each structure."""
    n = grt.radius_graph(s.pos, CUTOFF, offsets=s.offsets, cell=s.cells)
    pos = s.pos.clone().requires_grad_()
    of_atoms = potential(s, n.graph, edge_vectors(n, pos, s.cells).norm(dim=1))
    (gradient,) = torch.autograd.grad(of_atoms.sum(), pos, create_graph=True)
    return segment_reduce(of_atoms, s.offsets, "mean"), -gradient


def main() -> None:
    torch.manual_seed(0)
    net, steps = Net(), 500
    optimizer = torch.optim.Adam(net.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.03, steps)
    for _ in trange(steps, desc="steps"):
        s = shaken_crystals(12)
        true, guess = (energies_and_forces(potential, s) for potential in (lennard_jones, net))
        optimizer.zero_grad()
        sum(functional.l1_loss(a, b.detach()) for a, b in zip(guess, true, strict=True)).backward()
        optimizer.step()
        schedule.step()

    s = shaken_crystals(200)
    true, guess = (energies_and_forces(potential, s) for potential in (lennard_jones, net))
    for name, ours, right in zip(("energies", "forces"), guess, true, strict=True):
        share = (ours - right).abs().mean() / (right - right.mean()).abs().mean()
        print(f"error in the {name}: {share.item():.1%} of that of guessing their mean")


if __name__ == "__main__":
    main()
