"""What each process of test_distributed.py runs. The reference is the whole graph."""

import copy
import datetime
import os
import re
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import distributed as dist
from torch.nn.parallel import DistributedDataParallel

import graphrt as grt
import graphrt.torch as gt
from graphrt.distributed import PartitionedGraph, ShardedFeatures, partition

N, E = 40, 300
RNG = np.random.default_rng(0)
SRC, DST = RNG.integers(N, size=E), RNG.integers(N - 5, size=E)  # The last five receive nothing.
G = grt.Graph(SRC, DST, N)
CHECKS = {}


def check(function):
    CHECKS[function.__name__] = function
    return function


def cuts(size):
    uneven = RNG.choice(size, N, p=np.arange(1, size + 1) / sum(range(size + 1)))
    return {
        "metis": "metis",
        "uneven": uneven,
        "no edges": np.where(np.arange(N) >= N - 5, 0, np.maximum(uneven, 1)),
        "no nodes": uneven % (size - 1),
    }


def cut(folder, method, parts=None, scale=2.0):
    if dist.get_rank() == 0:
        d = grt.GraphData(
            G, {"x": np.arange(N) * scale}, {"w": np.arange(E)}, [f"n{i}" for i in range(N)]
        )
        partition(d, parts or dist.get_world_size(), folder, method=method)
    dist.barrier()
    return folder


def agrees(part, call, *inputs, module=None):
    """Each input is (its rows' kind, its tensor); results have one of those kinds too."""
    rows = {"node": part.nodes, "edge": part.edge_ids, "all": slice(None)}
    results = []
    for g in (G, part):
        pick = (lambda _, x: x) if g is G else (lambda kind, x: x[rows[kind]])
        leaves = [pick(kind, x).clone().requires_grad_(x.is_floating_point()) for kind, x in inputs]
        net = module if g is G or module is None else DistributedDataParallel(copy.deepcopy(module))
        if net is not None:
            net.zero_grad()
        out = call(g, *leaves) if net is None else call(net, g, *leaves)
        if g is G:
            on, upstream = "node" if len(out) == N else "edge", torch.randn_like(out)
        out.backward(pick(on, upstream))
        results.append(
            (out, [leaf.grad for leaf in leaves], [p.grad for p in net.parameters()] if net else [])
        )
    (out, grads, weights), (own_out, own_grads, own_weights) = results
    torch.testing.assert_close(own_out, out[rows[on]])
    for (kind, _), grad, own in zip(inputs, grads, own_grads, strict=True):
        if kind == "all":
            dist.all_reduce(own)
        torch.testing.assert_close(own, None if grad is None else grad[rows[kind]])
    torch.testing.assert_close(
        [None if p is None else p * dist.get_world_size() for p in own_weights], weights
    )


def node(*shape):
    return "node", torch.randn(N, *shape)


def edge(*shape):
    return "edge", torch.randn(E, *shape)


@check
def contents(_, parts):
    for part in parts:
        assert part.node_data["x"].tolist() == (part.nodes * 2).tolist()
        assert (
            part.edge_data["w"].tolist()
            == np.flatnonzero(np.isin(DST, part.nodes.numpy())).tolist()
        )
        assert (part.node_ids.tolist(), part.total_nodes) == (
            [f"n{i}" for i in part.nodes.tolist()],
            N,
        )


@check
def only_boundary_rows_travel(_, parts):
    for part in parts:
        own, before = part.nodes.numpy(), part.bytes_sent
        gt.spmm(part, torch.ones(len(own), 3))
        needed = len(set(SRC[np.isin(DST, own)]) - set(own))
        dist.all_reduce(totals := torch.tensor([part.bytes_sent - before, needed * 3 * 8]))
        assert totals[0] == totals[1]


@check
def spmm(_, parts):
    for part in parts:
        for reduce in ("sum", "mean", "max", "min"):
            ties = "node", torch.randint(2, (N, 5)).double()
            agrees(part, partial(gt.spmm, reduce=reduce), ties)
            agrees(part, partial(gt.spmm, reduce=reduce), node(), edge())
            agrees(part, partial(gt.spmm, reduce=reduce, op="sub"), node(2, 3), edge(2, 1))
        agrees(part, lambda g, w: gt.spmm(g, w=w), edge(2))
        agrees(part, lambda g, w: gt.spmm(g, w=w, reduce="max"), ("edge", torch.ones(E)))
        large = torch.full((N, 2), 50_000).half()
        assert torch.equal(
            gt.spmm(part, large[part.nodes], reduce="mean"),
            gt.spmm(G, large, reduce="mean")[part.nodes],
        )
        agrees(part, lambda g, x: gt.spmm(g, gt.spmm(g, x) + x) * x, node(2))


@check
def edges_and_attention(_, parts):
    for part in parts:
        agrees(part, gt.sddmm, node(4), node(4))
        agrees(part, partial(gt.sddmm, op="sub", lhs_on="edge", rhs_on="src"), edge(4), node(4))
        agrees(part, gt.edge_softmax, edge(2))
        agrees(
            part,
            lambda g, a, b, v, bias: gt.gat_attention(g, a, b, v, bias=bias),
            node(2),
            node(2),
            node(2, 3),
            edge(2),
        )
        agrees(part, gt.gatv2_attention, node(2, 3), node(2, 3), ("all", torch.randn(2, 3)))
        agrees(part, lambda g, x: gt.dot_attention(g, x, x, x), node(2, 3))
        agrees(part, gt.dot_attention, node(2, 3), node(2, 3), node(2, 4))


class Twice(torch.nn.Module):
    def __init__(self, make):
        super().__init__()
        self.first, self.second = make(), make()

    def forward(self, g, x, *more):
        return self.second(self.first(x, g, *more).tanh(), g, *more)


@check
def layers_under_ddp(_, parts):
    nn, types, positive = gt.nn, ("edge", torch.randint(3, (E,))), ("edge", torch.rand(E) + 0.5)
    for part in parts:
        for make, *more in [
            (lambda: nn.GCNConv(4, 4),),
            (lambda: nn.GCNConv(4, 4), positive),
            (lambda: nn.SAGEConv(4, 4),),
            (lambda: nn.SAGEConv(4, 4, aggr="max"),),
            (lambda: nn.GINConv(torch.nn.Linear(4, 4), train_eps=True),),
            (lambda: nn.GATConv(4, 2, heads=2),),
            (lambda: nn.GATConv(4, 2, heads=2, edge_dim=3), edge(3)),
            (lambda: nn.GATv2Conv(4, 2, heads=2),),
            (lambda: nn.GATv2Conv(4, 2, heads=2, edge_dim=3), edge(3)),
            (lambda: nn.TransformerConv(4, 2, heads=2),),
            (lambda: nn.TransformerConv(4, 2, heads=2, edge_dim=3), edge(3)),
            (lambda: nn.RGCNConv(4, 4, 3), types),
        ]:
            agrees(part, lambda net, *args: net(*args), node(4), *more, module=Twice(make))
        ties, by_max = ("node", torch.ones(N, 4)), nn.RGCNConv(4, 4, 3, aggr="max")
        agrees(part, lambda net, g, x, kinds: net(x, g, kinds), ties, types, module=by_max)
        agrees(part, lambda net, g, kinds: net(None, g, kinds), types, module=nn.RGCNConv(N, 4, 3))


@check
def compiled(_, parts):
    agrees(
        parts[0],
        torch.compile(lambda g, x: gt.spmm(g, x.sin()).cos(), backend="aot_eager"),
        node(3),
    )


@check
def sharded_features(_, parts):
    rank, whole = dist.get_rank(), torch.randn(N, 2, 3).bfloat16()
    shards = [ShardedFeatures(whole[part.nodes], part.nodes) for part in parts]
    for features in [*shards, ShardedFeatures(whole.tensor_split(dist.get_world_size())[rank])]:
        for step in range(2 * rank):  # Rank 0 only serves.
            index = np.random.default_rng([rank, step]).integers(N, size=50 * step)
            assert torch.equal(features.gather(index), whole[index])
        features.finish()
        with pytest.raises(IndexError if rank == 1 else RuntimeError, match=r"holds 40|rank 1"):
            features.gather([N if rank == 1 else 0])
    with pytest.raises(ValueError if rank == 1 else RuntimeError, match=r"distinct|rank 1"):
        gt.NeighborLoader(G, [1, rank], [2], 4, features=shards[0])
    with pytest.raises(ValueError, match="rank 0 has no whole batch"):
        gt.NeighborLoader(G, range(9 * rank), [2], 4, features=shards[0], drop_last=True)
    with pytest.raises(ValueError, match="once"):
        ShardedFeatures(whole[:2], [0, 1])
    with pytest.raises(ValueError, match="differ"):
        ShardedFeatures(torch.zeros(2, rank))


@check
def training_with_unequal_batch_counts(_, parts):
    x, y = torch.randn(N, 4), torch.randint(3, (N,))
    for part in parts:
        features, labels = (ShardedFeatures(rows[part.nodes], part.nodes) for rows in (x, y))
        loader = gt.NeighborLoader(
            G, part.nodes, [-1], 4, features=features, labels={"y": labels}, shuffle=True
        )
        layer = gt.nn.SAGEConv(4, 3)
        net, seen = DistributedDataParallel(copy.deepcopy(layer)), []
        for batch in loader:
            out = net(batch.features, batch.blocks[0])
            torch.nn.functional.cross_entropy(out, batch.labels["y"], reduction="sum").backward()
            seen += batch.blocks[0].dst_nodes.tolist()
        assert sorted(seen) == part.nodes.tolist()
        torch.nn.functional.cross_entropy(layer(x, G), y, reduction="sum").backward()
        torch.testing.assert_close(
            [p.grad * dist.get_world_size() for p in net.parameters()],
            [p.grad for p in layer.parameters()],
        )


@check
def bad_parts_fail_on_every_rank(folder, parts):
    rank, size = dist.get_rank(), dist.get_world_size()
    with pytest.raises(ValueError, match=f"{size + 1} parts, but there are {size} ranks"):
        PartitionedGraph(cut(folder / "more", "stream", size + 1))
    with pytest.raises((ValueError, FileNotFoundError), match=f"{size} ranks|of {size} needs"):
        PartitionedGraph(cut(folder / "fewer", "stream", size - 1))
    here, other = cut(folder / "here", "stream"), cut(folder / "other", "stream", scale=3.0)
    with pytest.raises(ValueError, match="different runs"):
        PartitionedGraph(other if rank else here)
    if rank == 1:
        (here / "part-1.safetensors").unlink()
    with pytest.raises(
        FileNotFoundError if rank == 1 else RuntimeError,
        match=r"part-1\.safetensors, which is missing",
    ):
        PartitionedGraph(here)
    with pytest.raises(ValueError, match="a row for each of this rank's"):
        gt.spmm(parts[0], torch.ones(N, 2))
    x = torch.ones(len(parts[0].nodes), requires_grad=True)
    with pytest.raises(RuntimeError, match="first derivatives only"):
        torch.autograd.grad(gt.spmm(parts[0], x).sum(), x, create_graph=True)
    with pytest.raises(ValueError, match="by='src'"):
        gt.edge_softmax(parts[0], torch.ones(len(parts[0].edge_ids)), by="src")


@check
def one_ranks_bad_argument_fails_on_every_rank(_, parts):
    part, bad = parts[1], dist.get_rank() == 1
    x, w = torch.ones(len(part.nodes), 2), torch.ones(len(part.edge_ids))
    features, layer = ShardedFeatures(x, part.nodes), gt.nn.GCNConv(2, 2)
    prob = torch.full((E,), torch.nan if bad else 1.0)
    for call in [
        lambda: gt.spmm(part, x[bad:]),
        lambda: gt.spmm(part, x, w[bad:]),
        lambda: gt.spmm(part, x.long() if bad else x),
        lambda: gt.spmm(part, x.float() if bad else x),
        lambda: gt.spmm(part, x[:, bad:]),
        lambda: gt.spmm(part, x, reduce="most" if bad else "max"),
        lambda: gt.sddmm(part, x, x[bad:]),
        lambda: gt.gat_attention(part, x, x, x[..., None], dropout=torch.nan if bad else 0.5),
        lambda: layer(x[bad:], part),
        lambda: layer(x, part, w[bad:]),
        lambda: list(gt.NeighborLoader(G, [0, 1], [2], 2, features=features, prob=prob)),
    ]:
        with pytest.raises((TypeError, ValueError, RuntimeError)) as caught:
            call()
        assert bad or re.search("rank 1|same call", str(caught.value)), caught.value
    assert gt.spmm(part, x).shape == x.shape


@check
def a_stuck_rank_is_an_error(folder, _):
    group = dist.new_group()
    part = PartitionedGraph(cut(folder / "stuck", "stream"), group=group)
    group.set_timeout(datetime.timedelta(seconds=1))
    if dist.get_rank() > 0:
        with pytest.raises(RuntimeError):
            gt.spmm(part, torch.ones(len(part.nodes)))
    dist.barrier()


@check
def a_dead_rank_is_an_error(_, parts):
    if dist.get_rank() == 1:
        os._exit(0)
    with pytest.raises(RuntimeError):
        gt.spmm(parts[1], torch.ones(len(parts[1].nodes)))


if __name__ == "__main__":
    folder, rank, size = Path(sys.argv[1]), *map(int, sys.argv[2:])
    torch.set_default_dtype(torch.float64)
    dist.init_process_group(
        "gloo", f"file://{folder}/meeting", datetime.timedelta(seconds=120), size, rank
    )
    parts = [PartitionedGraph(cut(folder / name, method)) for name, method in cuts(size).items()]
    for name, function in CHECKS.items():
        torch.manual_seed(0)
        function(folder, parts)
        print(name, flush=True)
    os._exit(0)  # PyTorch may abort while it takes down a group with a dead rank.
