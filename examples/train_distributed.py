"""Train GCN on Cora, with each rank holding a part.

torchrun --standalone --nproc-per-node 2 examples/train_distributed.py FOLDER
"""

from __future__ import annotations

import argparse
import datetime
import os
import tempfile

import numpy as np
import torch
from torch import Tensor
from torch import distributed as dist
from torch.nn import functional
from torch.nn.parallel import DistributedDataParallel

import graphrt as grt
from cora_data import load
from graphrt.distributed import PartitionedGraph, partition
from graphrt.torch.nn import GCNConv


class Net(torch.nn.Module):
    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__()
        self.first = GCNConv(inputs, 16, cached=True)
        self.second = GCNConv(16, classes, cached=True)

    def forward(self, x: Tensor, g: PartitionedGraph) -> Tensor:
        x = self.first(x, g).relu()
        return self.second(functional.dropout(x, 0.5, self.training), g)


def my_part(folder: str) -> PartitionedGraph:
    """Rank 0 cuts the graph. For several machines, run ``graphrt partition`` beforehand."""
    with tempfile.TemporaryDirectory() as scratch:
        if dist.get_rank() == 0:
            cora = load(folder)
            masks = {
                name: np.isin(np.arange(len(cora.labels)), getattr(cora, name))
                for name in ("train", "test")
            }
            whole = grt.GraphData(cora.graph, {"x": cora.features, "y": cora.labels, **masks})
            print("edges cut:", partition(whole, dist.get_world_size(), scratch)["edge_cut"])
        dist.broadcast_object_list(where := [scratch])
        return PartitionedGraph(where[0])


def over_ranks(value: Tensor, op: dist.ReduceOp = dist.ReduceOp.SUM) -> float:
    dist.all_reduce(value, op)
    return value.item()


def train(g: PartitionedGraph) -> float:
    x, y, train, test = (g.node_data[name] for name in ("x", "y", "train", "test"))
    torch.manual_seed(dist.get_rank())
    classes = over_ranks(y.max(), dist.ReduceOp.MAX) + 1
    net = DistributedDataParallel(Net(x.size(1), classes).to(x.device))
    optimizer = torch.optim.Adam(net.parameters(), 0.01, weight_decay=5e-4)
    # DDP averages the ranks' gradients, so this makes every training node count the same.
    scale = dist.get_world_size() / over_ranks(train.sum())
    for _ in range(200):
        loss = functional.cross_entropy(net(x, g)[train], y[train], reduction="sum") * scale
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    with torch.no_grad():
        right = net.eval()(x, g).argmax(1) == y
    return over_ranks(right[test].sum()) / over_ranks(test.sum())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="FOLDER")
    parser.add_argument("--cuda", action="store_true", help="give each rank a GPU, and use NCCL")
    args = parser.parse_args()
    if args.cuda:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if args.cuda else "gloo", timeout=datetime.timedelta(minutes=2))
    accuracy = train(my_part(args.folder))
    if dist.get_rank() == 0:
        print(f"test accuracy: {accuracy:.1%}")
    dist.destroy_process_group()
