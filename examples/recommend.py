"""Recommend films from a CSV of ratings, with a model that sees only each rating's past.

The ratings are generated. Each user likes one genre at a time, and changes to another twice. Only
recent ratings show which, so the model needs the order of time.
"""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np
import pyarrow.csv
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import trange

import graphrt as grt
from graphrt.torch import LinkLoader, Minibatch, NeighborLoader, sddmm
from graphrt.torch.nn import HeteroConv, SAGEConv

USERS, FILMS, GENRES, RATINGS_EACH = 400, 600, 12, 45
RATES, RATED_BY = ("user", "rates", "film"), ("film", "rev_rates", "user")
WIDTH, TOP = 32, 20
LATEST = {"fanouts": [{RATES: 0, RATED_BY: 5}], "strategy": "last"}


def write_ratings(path: Path) -> None:
    rng = np.random.default_rng(0)
    fame = rng.lognormal(0, 0.7, FILMS)
    with path.open("w") as file:
        print("user,film,time", file=file)
        for user in range(USERS):
            tastes = np.repeat(rng.choice(GENRES, 3, replace=False), RATINGS_EACH // 3)
            days, chances = np.sort(rng.choice(1000, RATINGS_EACH, replace=False)), fame.copy()
            for taste, day in zip(tastes, np.datetime64("2020-01-01") + days, strict=True):
                weights = chances * np.where(np.arange(FILMS) % GENRES == taste, 100, 1)
                chances[film := rng.choice(FILMS, p=weights / weights.sum())] = 0
                print(f"user-{user},{film},{day}", file=file)


class Recommender(torch.nn.Module):
    """A film has an embedding. A user is the latest films that they rated."""

    def __init__(self, films: int) -> None:
        super().__init__()
        self.films = torch.nn.Embedding(films, WIDTH)
        torch.nn.init.normal_(self.films.weight, std=0.1)
        self.conv = HeteroConv(
            {
                RATED_BY: SAGEConv(WIDTH, WIDTH, root_weight=False),
                RATES: SAGEConv(WIDTH, WIDTH, bias=False),
            }
        )

    def forward(self, batch: Minibatch) -> dict[str, Tensor]:
        (block,) = batch.blocks
        nodes = block.src_nodes
        x = {"film": self.films(nodes["film"]), "user": torch.zeros(len(nodes["user"]), WIDTH)}
        return self.conv(x, block)


def recall(scores: Tensor, seen: Tensor, wanted: Tensor) -> float:
    """The share of the wanted pairs that are among their user's best unseen films."""
    best = scores.index_put(tuple(seen), torch.tensor(-torch.inf)).topk(TOP).indices
    return float((best[wanted[0]] == wanted[1, :, None]).any(1).float().mean())


def main(path: Path) -> None:
    torch.manual_seed(0)
    d = grt.from_table(pyarrow.csv.read_csv(path), "user", "film", edge_type=RATES)
    hg, counts = d.graph.add_reverse(), d.num_nodes
    pairs, day = (
        torch.from_dlpack(x) for x in (hg[RATES].edge_index(), d.edge_data[RATES]["time"])
    )
    today = int(day.float().quantile(0.9))
    past = day <= today

    # The graph keeps the future's edges, since no seed can see them. A rating's own day is cut off.
    options = LATEST | {"edge_time": {RATES: day}, "batch_size": 512}
    loader = LinkLoader(
        hg, (RATES, pairs[:, past]), seed_time=day[past] - 1, negatives=4, shuffle=True, **options
    )
    model = Recommender(counts["film"])
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    for _ in trange(6, desc="epochs"):
        for batch in loader:
            h = model(batch)
            scores = sddmm(batch.pairs, h["user"], h["film"])
            optimizer.zero_grad()
            functional.binary_cross_entropy_with_logits(scores, batch.labels).backward()
            optimizer.step()

    with torch.no_grad():
        users, films = (
            torch.cat(
                [
                    model(batch)[kind]
                    for batch in NeighborLoader(
                        hg, (kind, range(count)), seed_time=today, **options
                    )
                ]
            )
            for kind, count in counts.items()
        )
    seen, wanted = pairs[:, past], pairs[:, ~past]
    popular = torch.bincount(seen[1], minlength=counts["film"]).float().repeat(counts["user"], 1)
    print(f"recall@{TOP} of the most rated films: {recall(popular, seen, wanted):.1%}")
    print(f"recall@{TOP} of the model: {recall(users @ films.T, seen, wanted):.1%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_ratings(ratings := Path(folder, "ratings.csv"))
        main(ratings)
