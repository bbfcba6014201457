"""Small inputs whose plain treatment would take hours, or all the memory."""

import textwrap

import numpy as np
import pytest

import graphrt as grt
from support import MEMORY, run_python


def test_parallel_edges_are_merged_before_a_product():
    count = 2_000_000
    g = grt.Graph(np.zeros(count, int), np.zeros(count, int))
    assert grt.sparse_product(g, g, np.ones(count))[1].tolist() == [count**2]


def test_a_product_too_large_for_memory_is_refused_before_it_starts():
    star = grt.Graph(np.arange(1, 2_000_000), np.zeros(1_999_999, int))
    with pytest.raises(MemoryError, match=f"at least {1_999_999**2} edges"):
        grt.sparse_product(star, star.reverse())


def test_negatives_among_many_parallel_edges_do_not_list_every_pair():
    script = """
        import numpy as np, graphrt as grt
        g = grt.Graph(*np.random.default_rng(0).integers(2000, size=(2, 2_100_000)))
        g.has_edges([0], [0])
        grt.empty_cache()
        open("/proc/self/clear_refs", "w").write("5")
        before = memory("VmRSS")
        src, dst = grt.negative_sample(g, 100, seed=0)
        print(memory("VmHWM") - before < 2000**2, np.any(g.has_edges(src, dst)))
    """
    assert run_python(MEMORY + textwrap.dedent(script)) == "True False"


def test_many_hops_along_a_path():
    ids = np.arange(1_000_000)
    nodes = grt.Graph(ids[1:], ids[:-1]).k_hop_subgraph([0], 10**9)[2]
    np.testing.assert_array_equal(nodes, ids)


def test_a_far_id_is_named_as_the_cause_of_running_out_of_memory(tmp_path):
    (tmp_path / "g.txt").write_text("0 2000000000\n")
    script = """
        import resource, sys, graphrt as grt
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
        try:
            grt.pagerank(grt.read_graph(sys.argv[1]).graph)
        except MemoryError as error:
            print(error)
        print(len(grt.pagerank(grt.read_graph(sys.argv[1], relabel=True).graph)))
    """
    said = run_python(script, tmp_path / "g.txt")
    assert "2000000001 nodes for 1 edges" in said
    assert said.endswith("relabel=True\n2")
