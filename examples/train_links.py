"""Hide a tenth of Cora's citations, and learn to tell them from pairs that have none."""

from __future__ import annotations

import argparse

import numpy as np
import torch
from torch.nn import functional
from tqdm import trange

import graphrt as grt
from cora_data import Cora, load
from graphrt.torch import LinkLoader, sddmm
from train_sage import Sage


def main(cora: Cora) -> None:
    torch.manual_seed(0)
    pairs = np.asarray(cora.graph.edge_index())
    pairs = np.random.default_rng(0).permutation(pairs[:, pairs[0] < pairs[1]], axis=1)
    hidden, known = np.hsplit(pairs, [pairs.shape[1] // 10])
    g = grt.Graph.from_edge_index(known, cora.graph.num_nodes).to_undirected()[0]
    x = np.sign(cora.features)

    net = Sage(x.shape[1], 64, 32)
    optimizer = torch.optim.Adam(net.parameters(), 0.003)
    loader = LinkLoader(g, known, [10, 10], 512, features=x, shuffle=True)
    for _ in trange(8, desc="epochs"):
        for batch in loader:
            h = net(batch)
            optimizer.zero_grad()
            functional.binary_cross_entropy_with_logits(
                sddmm(batch.pairs, h, h), batch.labels
            ).backward()
            optimizer.step()

    with torch.no_grad():
        (batch,) = LinkLoader(g, hidden, [-1, -1], hidden.shape[1], features=x)
        h = net.eval()(batch)
        true, false = sddmm(batch.pairs, h, h).chunk(2)
    print(f"test AUC: {(true[:, None] > false).float().mean():.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cora", type=load, metavar="FOLDER")
    main(parser.parse_args().cora)
