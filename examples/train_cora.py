"""Train GCN or GAT on the whole of Cora, with the papers' settings."""

from __future__ import annotations

import argparse
import statistics

import torch
from torch import Tensor
from torch.nn import functional
from tqdm import trange

import graphrt as grt
from cora_data import Cora, load
from graphrt.torch.nn import GATConv, GCNConv


class Net(torch.nn.Module):
    def __init__(self, model: str, inputs: int, classes: int) -> None:
        super().__init__()
        if model == "gcn":
            self.dropout, self.activation, self.rate = 0.5, functional.relu, 0.01
            self.first, self.second = GCNConv(inputs, 16), GCNConv(16, classes)
        else:
            self.dropout, self.activation, self.rate = 0.6, functional.elu, 0.005
            self.first = GATConv(inputs, 8, heads=8, dropout=0.6)
            self.second = GATConv(64, classes, dropout=0.6)

    def forward(self, x: Tensor, g: grt.Graph) -> Tensor:
        kept = functional.dropout(x.values(), self.dropout, self.training)  # `x` is 99% zeros.
        x = torch.sparse_coo_tensor(
            x.indices(), kept, x.shape, is_coalesced=True, check_invariants=False
        )
        x = self.activation(self.first(x, g))
        return self.second(functional.dropout(x, self.dropout, self.training), g)


def train(cora: Cora, model: str, seed: int, epochs: int = 200) -> float:
    """The test accuracy at the epoch that is best on the validation nodes."""
    torch.manual_seed(seed)
    x, y = torch.from_numpy(cora.features).to_sparse(), torch.from_numpy(cora.labels)
    net = Net(model, x.size(1), int(y.max()) + 1)
    optimizer = torch.optim.Adam(net.parameters(), net.rate, weight_decay=5e-4)
    scores = []
    for _ in trange(epochs, desc=f"seed {seed}", leave=False):
        loss = functional.cross_entropy(net.train()(x, cora.graph)[cora.train], y[cora.train])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        with torch.no_grad():
            right = (net.eval()(x, cora.graph).argmax(1) == y).float()
        scores.append((right[cora.val].mean().item(), right[cora.test].mean().item()))
    accuracy = max(reversed(scores), key=lambda pair: pair[0])[1]
    print(f"seed {seed}: last loss {loss.item():.9g}, test accuracy {accuracy:.1%}")
    return accuracy


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cora", type=load, metavar="FOLDER")
    parser.add_argument("--model", choices=["gcn", "gat"], default="gcn")
    parser.add_argument("--seeds", type=int, default=1, help="how many runs to average")
    parser.add_argument("--epochs", type=int, default=200)
    args = parser.parse_args()
    runs = [
        train(args.cora, args.model, seed, max(args.epochs, 1))
        for seed in range(max(args.seeds, 1))
    ]
    print(f"mean test accuracy: {statistics.mean(runs):.2%}")
