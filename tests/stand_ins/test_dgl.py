"""The stand-in for DGL, against what DGL 2.3 gave for the same programs."""

import json
import lzma
import math

import dgl
import pytest
import torch
from dgl_programs import run

from support import assert_follows

RECORDED = json.loads(lzma.decompress(run.RECORDED.read_bytes()))


def assert_agree(ours, theirs, place=""):
    if isinstance(ours, dict) and isinstance(theirs, dict):
        assert list(ours) == list(theirs), place
        for key in ours:
            assert_agree(ours[key], theirs[key], f"{place}.{key}")
    elif (
        isinstance(ours, list)
        and isinstance(theirs, list)
        and len(ours) == len(theirs)
        and not all(type(x) is int for x in ours)
    ):
        for i, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_agree(*pair, f"{place}.{i}")
    elif isinstance(ours, float) and isinstance(theirs, float):
        assert math.isclose(ours, theirs, rel_tol=2e-4, abs_tol=1e-4), (place, ours, theirs)
    else:
        assert ours == theirs, place


@pytest.mark.parametrize("program", run.programs(), ids=lambda text: text[:60])
def test_a_program_gives_what_dgl_did(program):
    for seed, expected in enumerate(RECORDED[program]):
        assert_agree(run.outcome(program, seed), expected, f"seed {seed}")


def test_draws_have_their_odds():
    g = dgl.graph(([1, 2, 3, 0, 0, 0], [0, 0, 0, 1, 2, 3]))
    g.edata["p"], starts = torch.tensor([1.0, 0, 3] * 2), [0] * 2000
    assert_follows(g.sample_neighbors(starts, 1, prob="p").edges()[0].tolist(), {1: 1, 3: 3})
    for options in {"length": 1}, {"metapath": ["_E"], "restart_prob": 0.2}:
        paths = dgl.sampling.random_walk(g, starts, prob="p", **options)[0]
        assert_follows(paths[:, 1].tolist(), {1: 1, 3: 3, -1: len(options) - 1})
    pairs = zip(
        *(ids.tolist() for ids in g.global_uniform_negative_sampling(900, replace=True)),
        strict=True,
    )
    assert_follows(pairs, {(u, v): u != v for u in (1, 2, 3) for v in (1, 2, 3)})


@pytest.mark.parametrize("workers", [0, 1])
def test_minibatch_graphsage_learns(workers):
    labels = torch.arange(300) % 2
    src = torch.randint(150, (3000,)) * 2 + labels.repeat(10)
    g = dgl.graph((src, torch.arange(300).repeat(10)))
    g.ndata.update(x=torch.randn(300, 4) + 0.5 * labels.unsqueeze(1), y=labels)
    layers = torch.nn.ModuleList(
        [dgl.nn.SAGEConv(4, 8, "mean", activation=torch.relu), dgl.nn.SAGEConv(8, 2, "mean")]
    )
    optimizer, sampler = (
        torch.optim.Adam(layers.parameters(), 0.03),
        dgl.dataloading.NeighborSampler([5, 5]),
    )
    seeds, right = g.nodes().repeat(8), []
    for inputs, _, blocks in dgl.dataloading.DataLoader(
        g, seeds, sampler, batch_size=60, num_workers=workers
    ):
        assert torch.equal(blocks[0].srcdata["x"], g.ndata["x"][inputs])
        out = layers[1](blocks[1], layers[0](blocks[0], blocks[0].srcdata["x"]))
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(out, blocks[1].dstdata["y"]).backward()
        optimizer.step()
        right.append(out.argmax(1) == blocks[1].dstdata["y"])
    assert torch.cat(right[-5:]).float().mean() > 0.85


def test_a_data_set_is_processed_once(tmp_path):
    class Rings(dgl.data.DGLDataset):
        def process(self):
            self.graphs, self.is_fresh = [dgl.graph(([0, 1], [1, 0]))], True

        def save(self):
            dgl.save_graphs(f"{self.save_path}/graphs.bin", self.graphs)

        def has_cache(self):
            return (tmp_path / "rings/graphs.bin").exists()

        def load(self):
            self.graphs, self.is_fresh = dgl.load_graphs(f"{self.save_path}/graphs.bin")[0], False

    made = [Rings("rings", raw_dir=str(tmp_path)) for _ in range(2)]
    assert [(own.is_fresh, own.graphs[0].num_edges()) for own in made] == [(True, 2), (False, 2)]


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (dgl, "graphbolt"),
        (dgl.nn, "PNAConv"),
        (dgl.data, "CoraGraphDataset"),
        (dgl.DGLGraph(), "adj"),
    ],
)
def test_a_name_that_is_not_provided_says_so(owner, name):
    with pytest.raises(AttributeError, match=f"{name} is not provided by graphrt's stand-in"):
        getattr(owner, name)


@pytest.mark.parametrize(
    "line",
    [
        "import dgl.sparse",
        "from dgl.data import CoraGraphDataset",
        "from dgl.nn.pytorch import PNAConv",
    ],
)
def test_an_import_says_so_too(line):
    with pytest.raises(ImportError, match="is not provided by graphrt's stand-in"):
        exec(line)


def test_a_repeated_seed_has_a_row_and_its_edges():
    g, x, seeds = dgl.rand_graph(9, 30), torch.randn(9, 2), torch.tensor([4, 1, 4, 7, 1])
    inputs, _, blocks = dgl.dataloading.MultiLayerFullNeighborSampler(2).sample(g, seeds)
    twice = dgl.ops.copy_u_sum(blocks[1], dgl.ops.copy_u_sum(blocks[0], x[inputs]))
    torch.testing.assert_close(twice, dgl.ops.copy_u_sum(g, dgl.ops.copy_u_sum(g, x))[seeds])
    assert torch.equal(dgl.to_block(g, seeds).in_degrees(), g.in_degrees(seeds))
