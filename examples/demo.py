"""Predict how Zachary's karate club split, then time the same kernel beside SciPy."""

from __future__ import annotations

import statistics
import timeit

import networkx as nx
import numpy as np
import scipy.sparse

import graphrt as grt


def karate() -> None:
    club = nx.karate_club_graph()
    g = grt.Graph.from_networkx(club)
    leaders = [0, 33]
    leaning = np.zeros((g.num_nodes, 2), np.float32)
    for _ in range(100):
        leaning[leaders] = np.eye(2)
        leaning = grt.spmm(g, leaning, reduce="mean")  # Everyone adopts their friends' mean view.

    sides = [club.nodes[leader]["club"] for leader in leaders]
    guesses = [sides[side] for side in leaning.argmax(1)]
    print("Zachary's karate club split in two. From the friendships and the two leaders alone:")
    for side in sides:
        print(f"  {side:8}", *(member for member in club if guesses[member] == side))
    wrong = [member for member in club if guesses[member] != club.nodes[member]["club"]]
    print(
        f"  {len(club) - len(wrong)} of {len(club)} members are on their real side; wrong: {wrong}"
    )


def speed() -> None:
    nodes, edges, width = 100_000, 2_000_000, 128
    rng = np.random.default_rng(0)
    matrix = scipy.sparse.random_array(
        (nodes, nodes), density=edges / nodes**2, format="csr", dtype=np.float32, rng=rng
    )
    x = rng.random((nodes, width), np.float32)
    g = grt.Graph.from_csr(matrix.indptr, matrix.indices, nodes)
    np.testing.assert_allclose(grt.spmm(g, x, matrix.data), matrix @ x, rtol=1e-4)

    ours = statistics.median(timeit.repeat(lambda: grt.spmm(g, x, matrix.data), number=1))
    theirs = statistics.median(timeit.repeat(lambda: matrix @ x, number=1))
    print(f"\nA weighted sum over {edges:,} random edges, {width} floats wide; the results agree:")
    print(f"  SciPy   {theirs * 1e3:6.1f} ms")
    setting = f"{grt.get_num_threads()} threads, {grt.build_info()['simd']}"
    print(f"  graphrt {ours * 1e3:6.1f} ms, {theirs / ours:.1f} times as fast ({setting})")


if __name__ == "__main__":
    karate()
    speed()
