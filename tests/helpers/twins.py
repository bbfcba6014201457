"""Random graphs with their NetworkX twins."""

import networkx as nx
import numpy as np
from hypothesis import strategies as st

import graphrt as grt
import support


@st.composite
def pairs(draw):
    """A Graph and its twin, with loops, parallel edges, lone and dangling nodes, or no edges."""
    rng, nodes = draw(support.rngs), draw(st.sampled_from([12, 70, 130, 2, 1]))
    src, dst = rng.integers(0, nodes, (2, int(nodes * draw(st.sampled_from([1.5, 5, 0.7, 0])))))
    if draw(st.booleans()):
        ends = np.unique([[*src, *dst], [*dst, *src]], axis=1).astype(int)
        src, dst = ends[:, ends[0] != ends[1]]
    w = rng.integers(0, 5, len(src)) * rng.random(len(src))
    twin = nx.MultiDiGraph()
    twin.add_nodes_from(range(nodes + 1))
    twin.add_weighted_edges_from(zip(src.tolist(), dst.tolist(), w, strict=True))
    return grt.Graph(src, dst, nodes + 1), twin, w


def by_node(values, twin, missing=None):
    return [values.get(node, missing) for node in twin]
