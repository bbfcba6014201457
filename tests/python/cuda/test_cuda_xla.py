"""What XLA's handler calls, on a GPU's arrays."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import graphrt as grt

pytestmark = pytest.mark.cuda


@pytest.mark.parametrize("src", [[2, 0, 1, -1, -1], [2, -1, 0, 1, -1]])
def test_padded_edges_give_what_the_cpu_does(src):
    def bound(name, pattern, *padded):
        return grt.get_func("xla.bind")(grt.get_func(name), pattern, *padded)

    def run(device):
        given = np.int32(src), np.int32([1, 1, 1, 0, 0]), np.float32([3, 1, 4, 1, 5])
        *ends, w = (grt.from_dlpack(x).to(device) for x in given)
        edges = grt.get_func("xla.compact")(*ends, 3, 2)
        edges += bound("xla.group", [b"edges", 5], [3, 2, 0, 0], [])(*edges)
        pattern = [b"edges", None, b"edge rows", "mul", "max", None, True]
        out, arg = bound("graph.spmm", pattern, [3, 2, 0, 1], [b"array", b"edge ids"])(*edges, w)
        pattern = [b"edges", b"edge rows", "dst"]
        (softmax,) = bound("graph.edge_softmax", pattern, [3, 2, 0, 1], [b"edge rows"])(*edges, w)
        return [x.to("cpu").numpy().round(4) for x in (out, arg, softmax)]

    for ours, expected in zip(run("cuda"), run("cpu"), strict=True):
        assert_array_equal(ours, expected)
