"""Record a release in a folder beside this file. Run it once, with that release installed."""

import inspect
import json
import pickle
from pathlib import Path

import torch

import graphrt as grt
import samples
import surface
from graphrt.distributed import partition
from graphrt.torch import nn


def write_json(path, value):
    """With an entry on each line."""
    if isinstance(value, dict):
        lines, ends = [f"{json.dumps(k)}: {json.dumps(v)}" for k, v in sorted(value.items())], "{}"
    else:
        lines, ends = map(json.dumps, value), "[]"
    path.write_text(ends[0] + "\n" + ",\n".join(lines) + "\n" + ends[1] + "\n")


def record(folder):
    folder.mkdir()
    for read in surface.READERS:
        write_json(folder / f"{read.__name__}.json", read())

    files = samples.graph_files()
    for name, d in files.items():
        grt.save(
            folder / f"{name}.safetensors", d.graph, d.node_data, d.edge_data, node_ids=d.node_ids
        )
    partition(files["features"], 2, folder / "parts", method=[0, 1, 0, 1, 1, 0])
    grt.io.save_dgl_graphs(folder / "graphs.bin", files["features"], {"x": samples.X})

    torch.manual_seed(0)
    layers = [(layer, samples.output_of(layer)) for layer in samples.layers()]
    callables = {name: x for name, x in surface.public_objects() if not inspect.ismodule(x)}
    pickled = {"values": samples.values(), "layers": layers, "callables": callables}
    pickled["lazy_layer"] = nn.GCNConv(-1, 3)
    for name, value in pickled.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value))


if __name__ == "__main__":
    record(Path(__file__).with_name(grt.__version__))
