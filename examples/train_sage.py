"""Train GraphSAGE on minibatches of sampled neighbours."""

from __future__ import annotations

import argparse

import torch
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from cora_data import Cora, load
from graphrt.torch import Minibatch, NeighborLoader
from graphrt.torch.nn import SAGEConv


class Sage(torch.nn.Module):
    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = SAGEConv(inputs, hidden), SAGEConv(hidden, outputs)

    def forward(self, batch: Minibatch) -> Tensor:
        """A row for each seed."""
        h = self.first(batch.features, batch.blocks[0]).relu()
        return self.second(functional.dropout(h, 0.5, self.training), batch.blocks[1])


def main(cora: Cora) -> None:
    torch.manual_seed(0)
    data = {"features": cora.features, "labels": cora.labels}
    loader = NeighborLoader(cora.graph, cora.train, [10, 10], 32, shuffle=True, **data)
    net = Sage(cora.features.shape[1], 64, cora.labels.max() + 1)
    optimizer = torch.optim.Adam(net.parameters(), 0.01, weight_decay=5e-4)
    for _ in trange(20, desc="epochs"):
        for batch in loader:
            optimizer.zero_grad()
            functional.cross_entropy(net(batch), batch.labels).backward()
            optimizer.step()
    with torch.no_grad():
        tests = NeighborLoader(cora.graph, cora.test, [-1, -1], 256, **data)
        right = torch.cat([net.eval()(batch).argmax(1) == batch.labels for batch in tests])
    print(f"test accuracy: {right.float().mean():.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cora", type=load, metavar="FOLDER")
    main(parser.parse_args().cora)
