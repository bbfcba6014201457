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
    yield "spmm", g | {"x": (5, 2), "reduce": ["max", "mean", "min"]}
    yield "spmm", g | {"x": (5, 2, 3), "w": (11, 2, 1), "reduce": ["sum", "min"]}
    yield "spmm", g | {"w": (11,), "reduce": ["mean", "sum"]}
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
    square = {"g": grt.Graph(*EDGES[:2], 5)}
    yield "propagate", square | {"x": (5,), "w": (11,), "self_weight": (1,)}
    yield "propagate", square | {"x": (5, 2, 3), "w": (11,), "self_weight": (5,), "bias": (2, 3)}
    terms = {"scale": (4,), "self_weight": (4,), "bias": (2,), "activation": "relu"}
    yield "propagate", g | {"x": (5, 2), "w": (11,)} | terms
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


_ROWS = {"x": "src", "w": "edge", "logits": "edge", "bias": "edge", "scale": "dst"}
_ROWS |= {"a_src": "src", "a_dst": "dst", "values": "src", "x_src": "src", "x_dst": "dst"}
_ROWS |= {"q": "dst", "k": "src", "v": "src", "self_weight": "dst"}


def rows_of(call):
    """For a call on a graph: what each float argument has a row for, or None."""
    given = call.arguments
    rows = _ROWS | {"lhs": given.get("lhs_on", "src"), "rhs": given.get("rhs_on", "dst")}
    if call.function == "propagate":
        rows |= {"bias": None} | ({"self_weight": None} if given["self_weight"] == (1,) else {})
    return {name: rows.get(name) for name, value in given.items() if isinstance(value, tuple)}


def on_another_graph(call, seed):
    """The same call, on a generated graph with other sizes."""
    if "g" not in call.arguments:
        return call
    rng = np.random.default_rng(seed)
    num_src = int(rng.integers(2, 8))
    num_dst = int(rng.integers(1, num_src)) if call.arguments["g"].bipartite else num_src
    # No parallel edges, under which the frameworks would share the gradient of a tied maximum.
    pairs = rng.permutation(num_src * num_dst)[: rng.integers(1, num_src * num_dst + 1)]
    counts = {"src": num_src, "dst": num_dst, "edge": len(pairs)}
    shapes = {
        name: (counts[on], *call.arguments[name][1:]) for name, on in rows_of(call).items() if on
    }
    g = grt.Graph(*np.divmod(pairs, num_dst), (num_src, num_dst))
    return Call(call.function, call.arguments | shapes | {"g": g})
