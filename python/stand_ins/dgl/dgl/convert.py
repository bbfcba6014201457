"""Making graphs, and turning them into other forms."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from dgl._core.edges import Edges, as_ids, places_of
from dgl._core.graph import DGLBlock, DGLGraph, plain
from dgl._core.store import checked_idtype
from dgl._host import new_seed
from dgl.base import ETYPE, NID, NTYPE, PLAIN, DGLError, Relation, as_dgl_error, missing

_MOST_NODES = 2**31 - 1


class _Given(NamedTuple):
    """One relation's ends, as copies, with the least numbers of nodes that they need."""

    ends: tuple[Tensor, Tensor]
    needs: tuple[int, int]
    idtype: torch.dtype | None


def _read(data: Any) -> _Given:
    if isinstance(data, list) and (
        len(data) != 2 or all(isinstance(pair, tuple) and len(pair) == 2 for pair in data)
    ):
        data = [u for u, _ in data], [v for _, v in data]
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise DGLError(
            "edges must be (sources, destinations), or a sparse format's name and arrays"
        )
    parts: Any
    form, parts = data if isinstance(data[0], str) else ("coo", data)
    if form not in ("coo", "csr", "csc"):
        raise DGLError(f"the format must be 'coo', 'csr' or 'csc', got {form!r}")
    dtypes = {
        checked_idtype(part.dtype)
        for part in parts[:2]
        if isinstance(part, Tensor) and part.numel()
    }
    dtypes = dtypes or {
        part.dtype
        for part in parts[:2]
        if isinstance(part, Tensor) and not part.is_floating_point()
    }
    if len(dtypes) > 1:
        raise DGLError("the sources and the destinations must have one dtype")
    src, dst = (as_ids("the edges", part) for part in parts[:2])
    least = [0, 0]
    if form != "coo":
        if not len(src) or src[0] != 0 or (src.diff() < 0).any():
            raise DGLError("indptr must rise from 0")
        least[form == "csc"], src = len(src) - 1, torch.repeat_interleave(src.diff())
        if len(parts[2]):
            order = as_ids("the edge ids", parts[2], len(dst)).argsort()
            src, dst = src[order], dst[order]
        src, dst = (dst, src) if form == "csc" else (src, dst)
    if len(src) != len(dst):
        raise DGLError(f"there are {len(src)} sources and {len(dst)} destinations")
    both = torch.stack([src, dst])
    lows, highs = (x.tolist() for x in both.aminmax(dim=1)) if len(src) else ([0, 0], [-1, -1])
    if min(lows) < 0 or max(highs) >= _MOST_NODES:
        raise DGLError(
            f"a node's id must be from 0 to {_MOST_NODES - 1}, got {min(lows)} to {max(highs)}"
        )
    return _Given(
        (both[0], both[1]),
        (max(least[0], highs[0] + 1), max(least[1], highs[1] + 1)),
        dtypes.pop() if dtypes else None,
    )


def _counts(
    given: Mapping[Relation, _Given], ends: Sequence[int], stated: Any
) -> list[tuple[str, int]]:
    needed: dict[str, int] = {}
    for (key, own), end in itertools.product(given.items(), ends):
        needed[key[2 * end]] = max(needed.get(key[2 * end], 0), own.needs[end])
    for ntype, least in needed.items() if stated is not None else ():
        if stated.get(ntype, -1) < least:
            raise DGLError(
                f"the edges need {least} nodes of type {ntype!r}, "
                f"and there are {stated.get(ntype, 0)}"
            )
    return sorted(
        (name, int(count)) for name, count in (needed if stated is None else stated).items()
    )


def _build(
    data: Mapping[Relation, Any], stated: Sequence[Any], idtype: Any, device: Any
) -> DGLGraph:
    """`stated` has the numbers of nodes, or None. For a block, it has those of each side."""
    if not all(isinstance(key, tuple) and len(key) == 3 for key in data):
        raise DGLError("each key must be (source type, edge type, destination type)")
    given = {key: _read(data[key]) for key in sorted(data)}
    is_block = len(stated) == 2
    sides = [
        _counts(given, ends, own)
        for ends, own in zip([[0], [1]] if is_block else [[0, 1]], stated, strict=True)
    ]
    found = {own.idtype for own in given.values()} - {None}
    if idtype is None and len(found) > 1:
        raise DGLError("the relations must have one dtype of ids")
    idtype = checked_idtype(idtype or (found.pop() if found else torch.int64))
    edges = {
        key: Edges(*own.ends, dict(sides[0])[key[0]], dict(sides[-1])[key[2]])
        for key, own in given.items()
    }
    here = next((own.ends[0].device for own in given.values()), torch.device("cpu"))
    cls = DGLBlock if is_block else DGLGraph
    return cls._make(
        list(itertools.chain(*sides)), edges, idtype, here, len(sides[0]) if is_block else None
    ).to(device)


def graph(
    data: Any,
    *,
    num_nodes: int | None = None,
    idtype: Any = None,
    device: Any = None,
    row_sorted: bool = False,
    col_sorted: bool = False,
) -> DGLGraph:
    """Make a graph from its edges' ends. The hints about their order are not needed."""
    return _build(
        {PLAIN: data}, [None if num_nodes is None else {PLAIN[0]: num_nodes}], idtype, device
    )


def heterograph(
    data_dict: Mapping[Relation, Any],
    num_nodes_dict: Mapping[str, int] | None = None,
    idtype: Any = None,
    device: Any = None,
) -> DGLGraph:
    """Make a graph from the ends of each relation. Types are kept in order of name."""
    return _build(data_dict, [num_nodes_dict], idtype, device)


def create_block(
    data_dict: Any,
    num_src_nodes: Any = None,
    num_dst_nodes: Any = None,
    idtype: Any = None,
    device: Any = None,
    node_count_check: bool = True,
) -> DGLGraph:
    """Make a block. Its ids are always checked."""
    counts = [num_src_nodes, num_dst_nodes]
    if not isinstance(data_dict, Mapping):
        data_dict, counts = (
            {PLAIN: data_dict},
            [None if n is None else {PLAIN[0]: n} for n in counts],
        )
    return _build(data_dict, counts, idtype, device)


def _from_matrix(
    matrix: Any, key: Relation, eweight_name: str | None, idtype: Any, device: Any
) -> DGLGraph:
    entries = matrix.tocoo()
    g = heterograph(
        {key: (entries.row, entries.col)}, dict(zip(key[::2], matrix.shape, strict=True)), idtype
    )
    if eweight_name is not None:
        g.edata[eweight_name] = torch.tensor(entries.data)
    return g.to(device)


def from_scipy(
    sp_mat: Any, eweight_name: str | None = None, idtype: Any = None, device: Any = None
) -> DGLGraph:
    """Make an edge from i to j for each stored entry (i, j)."""
    if sp_mat.shape[0] != sp_mat.shape[1]:
        raise DGLError(f"the matrix must be square, got {sp_mat.shape}")
    return _from_matrix(sp_mat, PLAIN, eweight_name, idtype, device)


def bipartite_from_scipy(
    sp_mat: Any,
    utype: str,
    etype: str,
    vtype: str,
    eweight_name: str | None = None,
    idtype: Any = None,
    device: Any = None,
) -> DGLGraph:
    """The same, with one node type for the rows and another for the columns."""
    return _from_matrix(sp_mat, (utype, etype, vtype), eweight_name, idtype, device)


def from_networkx(
    nx_graph: Any,
    node_attrs: Sequence[str] | None = None,
    edge_attrs: Sequence[str] | None = None,
    edge_id_attr_name: str | None = None,
    idtype: Any = None,
    device: Any = None,
) -> DGLGraph:
    """Number the nodes in sorted order. An undirected edge becomes one in each direction."""
    if not nx_graph.is_directed() and (edge_attrs or edge_id_attr_name):
        raise DGLError(
            "an undirected graph has no edge_attrs or edge_id_attr_name: call to_directed"
        )
    nodes = {node: i for i, node in enumerate(sorted(nx_graph))}
    edges = list((nx_graph if nx_graph.is_directed() else nx_graph.to_directed()).edges(data=True))
    if edge_id_attr_name is not None:
        edges.sort(key=lambda edge: int(edge[2][edge_id_attr_name]))
    g = graph(
        tuple([nodes[edge[end]] for edge in edges] for end in (0, 1)),
        num_nodes=len(nodes),
        idtype=idtype,
    )
    for data, rows, names in (
        (g.ndata, [nx_graph.nodes[node] for node in nodes], node_attrs),
        (g.edata, [edge[2] for edge in edges], edge_attrs),
    ):
        for name in names or ():
            if any(name not in row for row in rows):
                raise DGLError(f"some nodes or edges lack the attribute {name!r}")
            data[name] = (
                torch.stack([torch.as_tensor(row[name]) for row in rows])
                if rows
                else torch.zeros(0)
            )
    return g.to(device)


def to_networkx(
    g: DGLGraph,
    node_attrs: Sequence[str] | None = None,
    edge_attrs: Sequence[str] | None = None,
    ntype_attr: str = "ntype",
    etype_attr: str = "etype",
    eid_attr: str = "id",
) -> Any:
    """Give a MultiDiGraph. With types, the nodes are numbered as in `to_homogeneous`."""
    import networkx

    def rows(
        frames: Sequence[Any], keys: Sequence[Any], names: Any, type_attr: str
    ) -> Iterator[dict[str, Any]]:
        for frame, key in zip(frames, keys, strict=True):
            own = {name: frame[name] for name in names or () if name in frame or g.is_homogeneous}
            for i in range(frame.num_rows):
                yield (
                    {name: x[i] for name, x in own.items()}
                    | ({} if g.is_homogeneous else {type_attr: key})
                )

    made, ends = networkx.MultiDiGraph(), (ids.tolist() for ids in to_homogeneous(g).edges())
    made.add_nodes_from(enumerate(rows(g._node_frames, g.ntypes, node_attrs, ntype_attr)))
    edges = rows(g._edge_frames, g._relations, edge_attrs, etype_attr)
    for i, (u, v, data) in enumerate(zip(*ends, edges, strict=True)):
        made.add_edge(u, v, **{eid_attr: i}, **data)
    return made


def rand_bipartite(
    utype: str,
    etype: str,
    vtype: str,
    num_src_nodes: int,
    num_dst_nodes: int,
    num_edges: int,
    idtype: Any = torch.int64,
    device: Any = None,
) -> DGLGraph:
    """Draw distinct pairs uniformly."""
    with as_dgl_error():
        places = np.random.default_rng(new_seed()).choice(
            num_src_nodes * num_dst_nodes, num_edges, replace=False
        )
    counts = {utype: num_src_nodes, vtype: num_dst_nodes}
    return heterograph(
        {(utype, etype, vtype): np.divmod(places, max(num_dst_nodes, 1))}, counts, idtype, device
    )


def rand_graph(
    num_nodes: int, num_edges: int, idtype: Any = torch.int64, device: Any = None
) -> DGLGraph:
    """The same within one set of nodes, so that it may have loops."""
    return rand_bipartite(*PLAIN, num_nodes, num_nodes, num_edges, idtype, device)


def to_homogeneous(
    G: DGLGraph,  # noqa: N803
    ndata: Sequence[str] | None = None,
    edata: Sequence[str] | None = None,
    store_type: bool = True,
    return_count: bool = False,
) -> Any:
    """Number the nodes and the edges one type after another, and keep the features named."""
    types, places = range(len(G._ntypes)), range(len(G._relations))
    made = plain(G._flat_edges(places, [types, types]), G.idtype, G.device)
    made._node_frames = [G._typed_rows(G._node_frames, types, ndata or (), store_type)]
    made._edge_frames = [G._typed_rows(G._edge_frames, places, edata or (), store_type)]
    counts = ([frame.num_rows for frame in frames] for frames in (G._node_frames, G._edge_frames))
    return (made, *counts) if return_count else made


def to_heterogeneous(
    G: DGLGraph,  # noqa: N803
    ntypes: Sequence[str],
    etypes: Sequence[str],
    ntype_field: str = NTYPE,
    etype_field: str = ETYPE,
    metagraph: Any = None,
) -> DGLGraph:
    """Split a graph by the type of each node and edge. The old ids become features."""
    kinds, (src, dst) = (
        as_ids("the node types", G.ndata[ntype_field], len(ntypes)),
        G._of(None).ends,
    )
    triples = torch.stack(
        [kinds[src], as_ids("the edge types", G.edata[etype_field], len(etypes)), kinds[dst]], 1
    )
    nodes = {name: (kinds == t).nonzero().flatten() for t, name in enumerate(ntypes)}
    within = torch.stack([places_of(ids, len(kinds)) for ids in nodes.values()]).amax(0)
    edges = {
        (ntypes[own[0]], etypes[own[1]], ntypes[own[2]]): (triples == own)
        .all(1)
        .nonzero()
        .flatten()
        for own in triples.unique(dim=0)
    }
    if metagraph is not None:
        edges = {
            (s, name, d): edges.get((s, name, d), src[:0])
            for s, d, name in metagraph.edges(keys=True)
        }
    data = {key: (within[src[ids]], within[dst[ids]]) for key, ids in edges.items()}
    made = heterograph(data, {name: len(ids) for name, ids in nodes.items()}, G.idtype, G.device)
    made._node_frames = [G._rows(G._node_frames[0], nodes[name], True) for name in made._ntypes]
    made._edge_frames = [G._rows(G._edge_frames[0], edges[key], True) for key in made._relations]
    for frames, field in (made._node_frames, ntype_field), (made._edge_frames, etype_field):
        for frame in frames:
            del frame[field]
            frame[NID] = frame[NID].long()
    return made


__getattr__ = missing(__name__)
