"""Runs DGL for dgl_peer.py: one JSON request per line in, one answer per line out."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dgl
import numpy as np
import torch

from inputs import features, sample


def tensor(*shape: int, seed: int = 0) -> torch.Tensor:
    return torch.from_numpy(features(*shape, seed=seed))


class Operations:
    """Each method sets one operation up, and returns the call to time."""

    def load(self, width: int) -> None:
        with np.load(Path(sys.argv[1], "graph.npz")) as file:
            arrays = {name: torch.from_numpy(file[name]).int() for name in file}
        self.nodes, self.edges = len(arrays["offsets"]) - 1, len(arrays["src"])
        self.width, self.shuffled = width, (arrays["src"], arrays["dst"])
        columns = arrays["offsets"], arrays["sources"], torch.tensor([], dtype=torch.int32)
        self.graph = dgl.graph(("csc", columns), num_nodes=self.nodes)

    def sum(self) -> Callable[[], Any]:
        x = tensor(self.nodes, self.width)
        return lambda: dgl.ops.copy_u_sum(self.graph, x)

    def max(self) -> Callable[[], Any]:
        x = tensor(self.nodes, self.width)
        return lambda: dgl.ops.copy_u_max(self.graph, x)

    def per_head(self) -> Callable[[], Any]:
        x, w = tensor(self.nodes, 8, 16), tensor(self.edges, 8, 1)
        return lambda: dgl.ops.u_mul_e_sum(self.graph, x, w)

    def softmax(self) -> Callable[[], Any]:
        logits = tensor(self.edges, 8)
        return lambda: dgl.ops.edge_softmax(self.graph, logits)

    def gat(self) -> Callable[[], Any]:
        a_src, a_dst = tensor(self.nodes, 8)[..., None], tensor(self.nodes, 8, seed=1)[..., None]
        values = tensor(self.nodes, 8, 16)

        def attend() -> torch.Tensor:
            scores = dgl.ops.u_add_v(self.graph, a_src, a_dst)
            scores = torch.nn.functional.leaky_relu(scores, 0.2)
            return dgl.ops.u_mul_e_sum(self.graph, values, dgl.ops.edge_softmax(self.graph, scores))

        return attend

    def to_csr(self) -> Callable[[], Any]:
        def build() -> None:
            graph = dgl.graph(self.shuffled, num_nodes=self.nodes)
            graph.formats(["coo", "csc"]).create_formats_()

        return build

    def call(self) -> Callable[[], Any]:
        # Its Cython path is the default, so the ctypes one is put together by hand.
        from dgl._ffi._ctypes import function
        from dgl._ffi.base import _LIB, c_str

        handle = function.FunctionHandle()
        _LIB.DGLFuncGetGlobal(c_str("_GetDeviceAttr"), function.ctypes.byref(handle))
        packed = function.FunctionBase(handle, True)

        def call() -> None:
            packed(1, 0, 0)

        return call


def main() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr
    operations = Operations()
    for line in sys.stdin:
        request, argument = json.loads(line)
        answer = None
        if request == "load":
            operations.load(argument)
        elif request == "result":
            call = getattr(operations, argument)()
            result = call()
            if result is not None:  # Under max, DGL gives -inf for a row without edges.
                answer = np.nan_to_num(sample(result.numpy()), neginf=0).tolist()
            del result
        else:
            start = time.perf_counter()
            for _ in range(argument):
                call()
            answer = (time.perf_counter() - start) / argument
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
