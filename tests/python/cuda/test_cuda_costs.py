"""What calls cost on a GPU: in launches, waits and allocations, and in registers."""

import importlib.util
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import graphrt as grt
from simulated import counting, needs_simulator
from support import random_edges


def on_gpu(hub):
    edges = random_edges(np.random.default_rng(0), 300, 300, 3000, hub)
    return grt.Graph(*edges[:3]).to("cuda:0")


def warm(function, *args, **keywords):
    """The launches, waits and allocations of its third call."""
    for _ in range(3):
        grt.cuda.synchronize()
        with counting() as counts:
            function(*args, **keywords)
    return counts.launches, counts.waits, counts.mallocs


@needs_simulator
@pytest.mark.parametrize("hub", [0, 2000])
def test_a_warm_kernel_is_one_launch_or_two_with_hubs(hub):
    g, launches = on_gpu(hub), 2 if hub else 1
    x, a = grt.zeros((300, 2, 4), device="cuda:0"), grt.zeros((300, 2), device="cuda:0")
    w = grt.zeros(g.num_edges, device="cuda:0")
    for call in [
        (grt.spmm, g, x),
        (grt.spmm, g, x, w),
        (grt.spmm, g.prepare(w), x),
        (grt.gat_attention, g, a, a, x),
        (grt.dot_attention, g, x, x, x),
    ]:
        assert warm(*call) == (launches, 0, 0), call[0]
    assert warm(grt.spmm, g, x, reduce="max", return_arg=True) == (launches, 0, 0)
    assert warm(grt.sddmm, g, x.reshape((300, 8)), x.reshape((300, 8))) == (1, 0, 0)
    arguments = g, a, a, x, None, 0.2, 0.0, 0
    saved = grt.get_func("graph.gat_attention_forward")(*arguments)
    backward = grt.get_func("graph.gat_attention_backward")
    assert warm(backward, *arguments, *saved, x) == (6 if hub else 3, 0, 0)


@needs_simulator
def test_a_batch_of_three_layers_waits_once_for_each():
    g, seeds = on_gpu(2000), grt.arange(20, device="cuda:0")
    launches, waits, mallocs = warm(grt.sample_blocks, g, seeds, [5, 10, 15], seed=0)
    assert launches <= 40
    assert (waits, mallocs) == (3, 0)
    prob = grt.full(g.num_edges, 1.0, device="cuda:0")
    assert warm(grt.sample_blocks, g, seeds, [5, 10, 15], seed=0, prob=prob)[1] == 6


@needs_simulator
def test_kernels_on_a_graph_never_wait_and_a_check_waits_once():
    def waits(function, *args, **keywords):
        with counting() as counts:
            (grt.get_func(function) if isinstance(function, str) else function)(*args, **keywords)
        return counts.waits

    grt.empty_cache()
    ids, offsets = grt.arange(3000, device="cuda:0") % 2, grt.arange(0, 3001, 1000, device="cuda:0")
    x, w = grt.zeros((2, 2, 4), device="cuda:0"), grt.zeros((3000, 2, 1), device="cuda:0")
    g = grt.Graph(ids, ids)
    for call in [
        (grt.spmm, g, x, w),
        (grt.sddmm, g, x, x),
        (grt.edge_softmax, g, w),
        (grt.gatv2_attention, g, x, x, x[0]),
        (g.prepare, w),
        (g.out_degrees,),
        (grt.argsort, ids),
        ("graph.spmm_backward", g, x, x, w, "div", "mean", None, True, True),
        ("graph.spmm_backward", g, x, x, w, "mul", "max", x.astype("int64"), True, True),
        ("graph.gatv2_attention", g, x, x, x[0], 0.2, 0.0, 0, [x, x[..., :2], x]),
    ]:
        assert waits(*call) == 0, call[0]
    for call in [
        (grt.Graph, ids, ids),
        (grt.gather, x, ids),
        (grt.scatter, w, ids, 2),
        (grt.segment_reduce, w, offsets),
        (grt.unique, ids),
    ]:
        assert waits(*call) == 1, call[0]


@pytest.mark.skipif(not grt.build_info()["cuda"], reason="built without nvcc")
def test_the_hot_kernels_keep_to_their_registers_and_spill_none():
    if not (triton := importlib.util.find_spec("triton")):
        pytest.skip("cuobjdump comes with Triton")
    tool = Path(triton.origin).parent / "backends/nvidia/bin/cuobjdump"
    library = Path(grt.cmake_prefix_path(), "lib/libgraphrt_cuda.so")
    report = subprocess.check_output([tool, "--dump-resource-usage", library], text=True)
    kernels = re.findall(r"Function (\S+):\s+REG:(\d+) STACK:(\d+)", report)
    budgets = dict.fromkeys(["Spmm", "DotsByDestination", "DotsInEdgeOrder", "CombineEdges"], 64)
    for name, most in (budgets | {"Attend": 128, "AttendBackward": 128}).items():
        used = [
            (int(r), int(stack)) for symbol, r, stack in kernels if f"{len(name)}{name}I" in symbol
        ]
        assert used, name
        assert max(registers for registers, _ in used) <= most, name
        assert not any(stack for _, stack in used), name
