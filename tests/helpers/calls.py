"""A call of every differentiable function, for the tests of each framework."""

import itertools
from typing import Any, NamedTuple

import numpy as np

import graphrt as grt
import support

EDGES = support.random_edges(np.random.default_rng(1), 5, 4, 11)  # Node 3 has no incoming edge.
GRAPH = grt.Graph(*EDGES[:2], EDGES[2:])
OFFSETS = np.array([0, 4, 4, 5, 11])


class Call(NamedTuple):
    """A tuple among the `arguments` is the shape of a float array."""

    function: str
    arguments: dict[str, Any]

    def __str__(self):
        words = [
            f"{k}={v}" for k, v in self.arguments.items() if isinstance(v, tuple | str | float)
        ]
        return "-".join([self.function, *words]).replace(" ", "")

    def floats(self):
        rng = np.random.default_rng(0)
        return [
            support.away_from_zero(rng, v, "d")
            for v in self.arguments.values()
            if isinstance(v, tuple)
        ]

    def run(self, module, *floats):
        given = iter(floats)
        arguments = {
            k: next(given) if isinstance(v, tuple) else v for k, v in self.arguments.items()
        }
        return getattr(module, self.function)(**arguments)


def _calls():
    g = {"g": GRAPH}
    shapes = itertools.cycle(
        [((2,), ()), ((2, 3), (2, 1)), ((), (2,)), ((3,), (3,)), ((2, 1), (3,))]
    )
    for reduce in support.REDUCERS:
        yield "spmm", g | {"x": (5, 2), "reduce": reduce}
        yield "spmm", g | {"w": (11,), "reduce": reduce}
        for op, (x, w) in zip(["add", "sub", "mul", "div"], shapes, strict=False):
            yield "spmm", g | {"x": (5, *x), "w": (11, *w), "op": op, "reduce": reduce}
        yield "scatter", {"x": (11, 2), "index": EDGES.dst, "size": 4, "reduce": reduce}
        yield "segment_reduce", {"x": (11, 2), "offsets": OFFSETS, "reduce": reduce}
    for lhs_on, rhs_on in [("src", "dst"), ("dst", "edge"), ("edge", "src")]:
        yield "sddmm", g | {"lhs": (EDGES.count(lhs_on), 2), "op": "copy", "lhs_on": lhs_on}
        for op, (lhs, rhs) in zip(["add", "sub", "mul", "div", "dot", "dot"], shapes, strict=False):
            operands = {"lhs": (EDGES.count(lhs_on), *lhs), "rhs": (EDGES.count(rhs_on), *rhs)}
            yield "sddmm", g | operands | {"op": op, "lhs_on": lhs_on, "rhs_on": rhs_on}
    yield "sddmm", g | {"lhs": (5,), "rhs": (4,)}
    yield "gather", {"x": (5, 2), "index": EDGES.src}
    yield "gather", {"x": (5, 2), "index": EDGES.src - 1, "fill": 0.5}
    yield "segment_softmax", {"x": (11, 2), "offsets": OFFSETS}
    for by in ("dst", "src"):
        yield "edge_softmax", g | {"logits": (11, 2), "by": by}
    for extra, bias in [({}, {}), ({"dropout": 0.4, "seed": -7}, {"bias": (11, 2)})]:
        yield (
            "gat_attention",
            g | {"a_src": (5, 2), "a_dst": (4, 2), "values": (5, 2, 3)} | extra | bias,
        )
        yield (
            "gatv2_attention",
            g | {"x_src": (5, 2, 3), "x_dst": (4, 2, 3), "attn": (2, 3)} | extra,
        )
        yield "dot_attention", g | {"q": (4, 2, 3), "k": (5, 2, 3), "v": (5, 2, 2)} | extra | bias


CALLS = [Call(*call) for call in _calls()]

#: The last call of each function.
ONE_OF_EACH = list({call.function: call for call in CALLS}.values())
