"""What `DataLoader` makes of a batch of seeds. The prefetch options are unneeded hints."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch

import graphrt as grt
from dgl._core.edges import Edges
from dgl._core.graph import DGLGraph
from dgl._host import new_seed
from dgl.base import NID, DGLError, as_dgl_error
from dgl.convert import heterograph
from dgl.sampling import draw_edges, global_uniform_negative_sampling, odds, per_relation
from dgl.transforms._subgraphs import (
    block_from_edges,
    block_of,
    by_type,
    compact_graphs,
    distinct,
    edge_subgraph,
    with_repeats,
)


class Sampler:
    """A subclass defines ``sample(g, indices)``."""

    def sample(self, g: DGLGraph, indices: Any) -> Any:
        """Give one minibatch."""
        raise NotImplementedError


class BlockSampler(Sampler):
    """A subclass defines `sample_blocks`."""

    def __init__(
        self,
        prefetch_node_feats: Any = None,
        prefetch_labels: Any = None,
        prefetch_edge_feats: Any = None,
        output_device: Any = None,
    ) -> None:
        self.output_device = output_device

    def sample_blocks(self, g: DGLGraph, seed_nodes: Any, exclude_eids: Any = None) -> Any:
        """Give the input nodes, the output nodes, and a block for each layer."""
        raise NotImplementedError

    def sample(self, g: DGLGraph, seed_nodes: Any, exclude_eids: Any = None) -> Any:
        """Give what `sample_blocks` does."""
        return self.sample_blocks(g, seed_nodes, exclude_eids=exclude_eids)


class NeighborSampler(BlockSampler):
    """Draws `fanouts[i]` edges for each node that layer i computes."""

    def __init__(
        self,
        fanouts: Sequence[Any],
        edge_dir: str = "in",
        prob: str | None = None,
        mask: str | None = None,
        replace: bool = False,
        prefetch_node_feats: Any = None,
        prefetch_labels: Any = None,
        prefetch_edge_feats: Any = None,
        output_device: Any = None,
        fused: bool = True,
    ) -> None:
        super().__init__(output_device=output_device)
        if mask is not None and prob is not None:
            raise ValueError("give prob or mask, and not both")
        if edge_dir != "in":
            raise DGLError(
                "edge_dir='out' is not provided by graphrt's stand-in for DGL: reverse the graph"
            )
        self.fanouts, self.edge_dir, self.prob, self.replace = (
            fanouts,
            edge_dir,
            prob or mask,
            replace,
        )

    def sample_blocks(self, g: DGLGraph, seed_nodes: Any, exclude_eids: Any = None) -> Any:
        """Give the input nodes, the output nodes, and a block for each layer."""
        nodes, places = distinct(by_type(g, seed_nodes))
        blocks: list[DGLGraph] = []
        if g.is_homogeneous:
            fanouts = [per_relation(g, fanout)[0] for fanout in self.fanouts]
            exclude = None if exclude_eids is None else by_type(g, exclude_eids, True)[0]
            options: Any = {
                "prob": odds(g, 0, self.prob),
                "replace": self.replace,
                "exclude": exclude,
            }
            with as_dgl_error():
                drawn = grt.sample_blocks(
                    g._edges[0].native, nodes[0], fanouts, seed=new_seed(), **options
                )
            blocks = [
                block_of(g, [b.src_nodes], [b.dst_nodes], [Edges.of(b.graph)], [b.edge_ids])
                for b in drawn
            ]
        for fanout in () if blocks else reversed(self.fanouts):
            ids = draw_edges(g, nodes, fanout, "in", self.prob, self.replace, exclude_eids)
            blocks.insert(0, block_from_edges(g, nodes, ids, nodes))
            nodes = [frame[NID].long() for frame in blocks[0]._node_frames[: len(nodes)]]
        blocks = [with_repeats(block, places) for block in blocks]
        return (
            blocks[0].srcdata[NID],
            seed_nodes,
            [block.to(self.output_device) for block in blocks],
        )


class MultiLayerFullNeighborSampler(NeighborSampler):
    """Takes every edge."""

    def __init__(self, num_layers: int, **kwargs: Any) -> None:
        super().__init__([-1] * num_layers, **kwargs)


class _Negatives:
    def __init__(self, k: int) -> None:
        self.k = k

    def _generate(self, g: DGLGraph, eids: Any, etype: Any) -> Any:
        raise NotImplementedError

    def __call__(self, g: DGLGraph, eids: Any) -> Any:
        if isinstance(eids, Mapping):
            return {
                g.to_canonical_etype(key): self._generate(g, ids, key) for key, ids in eids.items()
            }
        return self._generate(g, eids, None)


class PerSourceUniform(_Negatives):
    """Gives the source of each edge `k` destinations, any of which may be a real neighbour."""

    def _generate(self, g: DGLGraph, eids: Any, etype: Any) -> Any:
        src = g.find_edges(eids, etype)[0].repeat_interleave(self.k)
        return src, torch.randint_like(src, max(g._of(etype).num_dst, 1))


class GlobalUniform(_Negatives):
    """Gives `k` non-edges for each edge."""

    def __init__(self, k: int, exclude_self_loops: bool = True, replace: bool = False) -> None:
        self.k, self.exclude_self_loops, self.replace = k, exclude_self_loops, replace

    def _generate(self, g: DGLGraph, eids: Any, etype: Any) -> Any:
        return global_uniform_negative_sampling(
            g, len(eids) * self.k, self.exclude_self_loops, self.replace, etype
        )


class EdgePredictionSampler(Sampler):
    """Samples around the ends of some edges, and of their negatives.

    `exclude` keeps edges out of the blocks: "self", "reverse_id", "reverse_types", or a function.
    """

    def __init__(
        self,
        sampler: Any,
        exclude: Any = None,
        reverse_eids: Any = None,
        reverse_etypes: Any = None,
        negative_sampler: Any = None,
        prefetch_labels: Any = None,
    ) -> None:
        if not callable(exclude) and exclude not in (None, "self", "reverse_id", "reverse_types"):
            raise ValueError(f"there is no way {exclude!r} to exclude edges")
        self.sampler, self.exclude, self.negative_sampler = sampler, exclude, negative_sampler
        self.reverse_eids, self.reverse_etypes = reverse_eids, reverse_etypes

    def _excluded(self, g: DGLGraph, seed_edges: Any) -> Any:
        if self.exclude is None or callable(self.exclude):
            return self.exclude and self.exclude(seed_edges)
        seeds = by_type(g, seed_edges, True)
        found = list(seeds)
        if self.exclude == "reverse_id":
            maps = (
                self.reverse_eids
                if isinstance(self.reverse_eids, Mapping)
                else {None: self.reverse_eids}
            )
            for key, reverses in maps.items():
                place = g.get_etype_id(key)
                found[place] = torch.cat([found[place], reverses[seeds[place]]])
        for key, other in self.reverse_etypes.items() if self.exclude == "reverse_types" else ():
            place = g.get_etype_id(other)
            found[place] = torch.cat([found[place], seeds[g.get_etype_id(key)]])
        ids = list(map(g._given, found))
        return (
            dict(zip(g._relations, ids, strict=True)) if isinstance(seed_edges, Mapping) else ids[0]
        )

    def sample(self, g: DGLGraph, seed_edges: Any) -> Any:
        """Give the input nodes, a graph of the edges, one of any negatives, and the blocks."""
        pairs = [edge_subgraph(g, seed_edges, relabel_nodes=False)]
        if self.negative_sampler is not None:
            drawn = self.negative_sampler(g, seed_edges)
            drawn = drawn if isinstance(drawn, Mapping) else {g.to_canonical_etype(None): drawn}
            ends = {key: drawn.get(key, ([], [])) for key in g._relations}
            pairs.append(
                heterograph(
                    ends, {name: g.num_nodes(name) for name in g._ntypes}, g.idtype, g.device
                )
            )
        pairs = compact_graphs(pairs)
        inputs, _, blocks = self.sampler.sample(
            g, pairs[0].ndata[NID], self._excluded(g, seed_edges)
        )
        return inputs, *pairs, blocks
