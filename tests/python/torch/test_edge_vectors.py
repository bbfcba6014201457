"""edge_vectors, and the forces and stresses that it gives, against ASE."""

import ase.build
import numpy as np
import pytest
import torch
from ase.calculators.lj import LennardJones
from torch.testing import assert_close

import graphrt as grt
from graphrt.torch import edge_vectors


def test_forces_and_stresses_of_a_batch_are_ases():
    structures = [ase.build.bulk("Ar", a=1.6).repeat(size) for size in ((1, 1, 2), (2, 2, 1))]
    for atoms in structures:
        atoms.rattle(0.05, seed=0)
        atoms.calc = LennardJones(rc=3)
    pos = torch.tensor(np.concatenate([atoms.positions for atoms in structures]))
    cell = torch.tensor(np.array([atoms.cell.array for atoms in structures]))
    n = grt.radius_graph(pos, 3, offsets=[0, 2, 6], cell=cell)
    strain = torch.zeros(2, 3, 3, dtype=torch.float64, requires_grad=True)
    strained = pos.requires_grad_() + torch.einsum("ni,nij->nj", pos, strain[[0, 0, 1, 1, 1, 1]])
    lengths = edge_vectors(n, strained, cell + cell @ strain).norm(dim=1)
    assert_close(lengths, n.distances)
    gradient, virial = torch.autograd.grad(2 * (lengths**-12 - lengths**-6).sum(), [pos, strain])
    assert_close(-gradient.numpy(), np.concatenate([atoms.get_forces() for atoms in structures]))
    stresses = [atoms.get_stress(voigt=False) * atoms.get_volume() for atoms in structures]
    assert_close(virial.numpy(), np.array(stresses))


@pytest.mark.parametrize("shape", [(3, 3), (2, 3, 3)])
def test_it_is_differentiable_twice_in_positions_and_cell(shape):
    torch.manual_seed(0)
    pos, query = torch.rand(2, 5, 3, dtype=torch.float64)
    cell = torch.eye(3, dtype=torch.float64) + torch.rand(shape) / 5
    cuts = {"offsets": [0, 2, 5], "query_offsets": [0, 4, 5]}
    n = grt.radius_graph(pos.numpy(), 0.9, query=query, cell=cell, **cuts)
    inputs = [x.clone().requires_grad_() for x in (pos, cell, query)]

    def lengths(pos, cell, query):
        return edge_vectors(n, pos, cell, query=query).norm(dim=1)

    assert_close(lengths(*inputs).detach().numpy(), n.distances)
    assert torch.autograd.gradcheck(lengths, inputs, fast_mode=True)
    assert torch.autograd.gradgradcheck(lengths, inputs, fast_mode=True)
    assert_close(torch.compile(lengths, backend="aot_eager")(*inputs), lengths(*inputs))


def test_a_missing_or_misshapen_cell_is_named():
    pos, cell = torch.rand(4, 3), torch.eye(3)
    plain, periodic = grt.knn_graph(pos, 2), grt.radius_graph(pos, 1, cell=cell)
    src, dst = map(torch.from_dlpack, plain.graph.edges())
    assert_close(edge_vectors(plain, pos), pos[src] - pos[dst])
    for given, words in [
        ((periodic, pos), "cell must be given"),
        ((plain, pos, cell), "and only then"),
        ((periodic, pos, cell.expand(2, 3, 3)), r"\(1, 3, 3\)"),
        ((grt.knn_graph(pos, 2, query=pos), pos), "query must be given"),
    ]:
        with pytest.raises(ValueError, match=words):
            edge_vectors(*given)
