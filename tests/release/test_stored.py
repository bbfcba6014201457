"""Whatever a release stored opens, whole."""

import dataclasses
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import distributed as dist

import graphrt as grt
import samples
import surface
from graphrt.distributed import PartitionedGraph
from graphrt.torch import spmm
from with_torch import START_METHOD


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name)
def folder(request):
    return request.param


def plain(value):
    """In types that compare with ==."""
    if isinstance(value, grt.Graph):
        return value.num_src, value.num_dst, value.edge_index().tolist()
    if isinstance(value, grt.NDArray | np.ndarray | torch.Tensor):
        array = np.asarray(value)
        return "text" if array.dtype.kind in "UTO" else array.dtype, array.tolist()
    if dataclasses.is_dataclass(value):
        return type(value), [plain(getattr(value, f.name)) for f in dataclasses.fields(value)]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value), [plain(item) for item in value]
    return type(value), value


def unpickled(folder, name):
    return pickle.loads((folder / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("mmap", [True, False])
def test_graph_files(folder, mmap):
    for name, expected in samples.graph_files().items():
        assert plain(grt.load(folder / f"{name}.safetensors", mmap=mmap)) == plain(expected)


def test_dgls_format(folder):
    graphs, labels = grt.io.load_dgl_graphs(folder / "graphs.bin")
    assert plain([graphs, labels]) == plain([[samples.graph_files()["features"]], {"x": samples.X}])


def open_part(rank, parts, rendezvous):
    dist.init_process_group("gloo", f"file://{rendezvous}", rank=rank, world_size=2)
    part = PartitionedGraph(parts)
    nodes = [[0, 2, 5], [1, 3, 4]][rank]
    edges = [i for i, dst in enumerate(samples.DST) if dst in nodes]
    assert (part.total_nodes, part.nodes.tolist(), part.edge_ids.tolist()) == (6, nodes, edges)
    assert plain(part.node_data) == plain({k: x[nodes] for k, x in samples.NODE_DATA.items()})
    assert plain(part.edge_data) == plain({k: x[edges] for k, x in samples.EDGE_DATA.items()})
    whole = np.zeros_like(samples.X)
    np.add.at(whole, samples.DST, samples.X[samples.SRC])
    assert plain(spmm(part, part.node_data["x"])) == plain(whole[nodes])
    dist.destroy_process_group()


def test_partition_parts(folder, tmp_path):
    arguments = folder / "parts", tmp_path / "rendezvous"
    torch.multiprocessing.start_processes(open_part, arguments, nprocs=2, start_method=START_METHOD)


def test_pickled_values(folder):
    assert plain(unpickled(folder, "values")) == plain(samples.values())


def test_values_are_pickled_under_their_released_names(folder):
    """torch.load's list of safe globals goes by them."""
    old = (folder / "values.pickle").read_bytes()
    for value in samples.values().values():
        made_by = value.__reduce_ex__(4)[0] if isinstance(value, grt.NDArray) else type(value)
        assert made_by.__module__.encode() + b"\x94" in old, made_by


def test_pickled_functions_and_classes(folder):
    now = dict(surface.public_objects())
    for name, value in unpickled(folder, "callables").items():
        assert value is now[name] is pickle.loads(pickle.dumps(value))


def test_pickled_layers_and_their_checkpoints(folder):
    for (layer, output), fresh in zip(unpickled(folder, "layers"), samples.layers(), strict=True):
        fresh.load_state_dict(layer.state_dict())
        for either in (layer, fresh):
            torch.testing.assert_close(samples.output_of(either), output)
    assert samples.output_of(unpickled(folder, "lazy_layer")).shape == (6, 3)
