"""Graphs from points, beside the libraries that each kind of user has."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.spatial
import torch

import graphrt as grt
from harness.timing import Case, Local, Peer
from peers.remote import Remote
from workloads.inputs import unit_cubes

CUTOFF = 5.0

#: Positions and a cell.
Structure = tuple[np.ndarray, np.ndarray]


def _vesin(structures: list[Structure]) -> Local:
    lists = importlib.import_module("vesin").NeighborList(cutoff=CUTOFF, full_list=True)
    return Local(lambda: [sum(len(lists.compute(*one, True, "ijSd")[0]) for one in structures)])


def _matscipy(structures: list[Structure]) -> Local:
    find = importlib.import_module("matscipy.neighbours").neighbour_list

    def edges(pos: np.ndarray, cell: np.ndarray) -> int:
        return len(find("ijSd", positions=pos, cell=cell, pbc=[True] * 3, cutoff=CUTOFF)[0])

    return Local(lambda: [sum(edges(*one) for one in structures)])


def _periodic(name: str, structures: list[Structure], target: float) -> Case:
    parts, cells = zip(*structures, strict=True)
    pos, options = (
        np.concatenate(parts),
        {"offsets": np.cumsum([0, *map(len, parts)]), "cell": np.stack(cells)},
    )
    ours = Local(lambda: [grt.radius_graph(pos, CUTOFF, **options).graph.num_edges])
    peers = [
        Peer("vesin", lambda: _vesin(structures), target),
        Peer("matscipy", lambda: _matscipy(structures), target),
    ]
    return Case("radius_graph, periodic", name, ours, peers, tolerance=0)


def _crystal(rng: np.random.Generator, size: int) -> Structure:
    cell = np.eye(3) + rng.uniform(-0.3, 0.3, (3, 3))
    cell *= (size / 0.07 / np.linalg.det(cell)) ** (1 / 3)
    return rng.random((size, 3)) @ cell, cell


def _nearest(call: Callable[[], Any]) -> Local:
    """For a peer whose first neighbour is the point itself."""
    return Local(
        call, read=lambda found: np.asarray(found[0]).reshape(-1, found[0].shape[-1])[:, 1:]
    )


def _knn(pos: np.ndarray, k: int, **options: Any) -> Local:
    return Local(
        lambda: grt.knn_graph(pos, k, **options), read=lambda n: np.sort(n.distances.reshape(-1, k))
    )


def points() -> Iterator[Case]:
    rng, workers = np.random.default_rng(0), grt.get_num_threads()
    yield _periodic("one cell", [(100 * rng.random((100_000, 3)), 100 * np.eye(3))], 2)
    yield _periodic("crystals", [_crystal(rng, size) for size in rng.integers(4, 101, 512)], 5)

    cloud = rng.standard_normal((1_000_000, 3), np.float32)

    def pykdtree() -> Local:
        tree = importlib.import_module("pykdtree.kdtree").KDTree
        return _nearest(lambda: tree(cloud).query(cloud, 17))

    ckdtree = _nearest(lambda: scipy.spatial.cKDTree(cloud).query(cloud, 17, workers=workers))
    peers = [Peer("cKDTree", lambda: ckdtree, 4), Peer("pykdtree", pykdtree, 4)]
    yield Case("knn_graph", "cloud", _knn(cloud, 16), peers)

    sets = torch.from_numpy(rng.standard_normal((32, 1024, 64), np.float32))
    ours = _knn(sets.flatten(0, 1).numpy(), 20, offsets=np.arange(33) * 1024)
    dense = _nearest(lambda: torch.cdist(sets, sets).topk(21, largest=False))
    yield Case("knn_graph", "features", ours, [Peer("cdist and topk", lambda: dense, 2)])

    cubes, cuts = unit_cubes(), np.arange(33) * 4096
    ours = Local(
        lambda: [grt.radius_graph(cubes, 0.1, offsets=cuts, max_neighbors=32).graph.num_edges]
    )
    yield Case(
        "radius_graph",
        "batched radius",
        ours,
        [Peer("torch-cluster", lambda: Remote("pyg_lib", "radius"), 5)],
    )

    some = cloud[:100_000]

    def fpsample() -> Local:
        library = importlib.import_module("fpsample")
        forms = [
            lambda h=h: library.bucket_fps_kdline_sampling(some, 4096, h, start_idx=0)
            for h in (5, 7, 9)
        ]
        return Local(
            *forms,
            lambda: library.bucket_fps_kdtree_sampling(some, 4096, start_idx=0),
            compared=False,
        )

    ours = Local(lambda: grt.farthest_points(some, 4096))
    yield Case("farthest_points", "farthest", ours, [Peer("fpsample", fpsample, 1.5)])


GROUPS = {"points": points}
