"""Past 2^31 elements and edges. Each runs in a process that is capped, and so cannot be killed."""

from support import run_python

CAP = """
import resource, sys
import numpy as np, graphrt as grt
resource.setrlimit(resource.RLIMIT_DATA, (22 << 30,) * 2)
"""


def test_an_array_of_more_than_2_to_the_31_elements():
    script = """
rows, width = 2**24 + 2**20, 128
x = np.empty((rows, width), np.float16)
x[:] = (np.arange(rows) % 2039).astype(np.float16)[:, None]
ids = np.arange(rows)[::-1].copy()
expected = x[ids, 0]
def check(out):
    assert out.shape == x.shape
    assert np.array_equal(out[:, 0], expected) and np.array_equal(out[:, -1], expected)
check(grt.gather(x, ids))
check(grt.scatter(x, ids, rows))
g = grt.Graph(ids, np.arange(rows))
check(grt.spmm(g, x))
check(grt.spmm(g, x, np.ones(rows, np.float16), reduce="max"))
check(grt.sddmm(g, x, op="copy"))
x[-1, -1] = -5
assert grt.gather(x.reshape(-1), [x.size - 1, 2**31]).tolist() == [-5, 2**24 % 2039]
print(x.size)
"""
    assert int(run_python(CAP + script, timeout=900)) > 2**31


def test_a_graph_of_more_than_2_to_the_31_edges(tmp_path):
    """The ids come from holes in files, which take no memory. The graph's own take 16 GiB."""
    script = """
edges = 2**31 + 1000
def ids(name, tail):
    mapped = np.memmap(f"{sys.argv[1]}/{name}", np.int32, "w+", shape=edges)
    mapped[-len(tail):] = tail
    return mapped
g = grt.Graph(ids("src", [1, 2, 2]), ids("dst", [1, 1, 2]))
assert g.in_degrees().tolist() == [edges - 3, 2, 1]
assert [ends.tolist() for ends in g.find_edges([edges - 2])] == [[2], [1]]
assert grt.connected_components(g).tolist() == [0, 1, 1]
x = np.array([1.0, 10, 100])
assert grt.sddmm(g, x.astype("e"), op="copy")[-4:].tolist() == [1, 10, 100, 100]
assert grt.spmm(g, x).tolist() == [edges - 3, 110, 100]
assert g.edge_ids([2, 2], [1, 2]).tolist() == [edges - 2, edges - 1]
block = grt.sample_blocks(g, [0, 2], [3], seed=0)[0]
assert len(block.edge_ids) == 4 and block.edge_ids[-1] == edges - 1
print(g.num_edges)
"""
    assert int(run_python(CAP + script, tmp_path, timeout=1800)) > 2**31
