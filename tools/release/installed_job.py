"""The main job, for an installed graphrt: installed_job.py [EXPECTED_SIMD]."""

from __future__ import annotations

import importlib.util
import sys
from pathlib import Path

import numpy as np

import graphrt as grt


def _check_layout() -> None:
    assert not Path(grt.__file__).parents[1].joinpath("native").exists(), "it is a checkout's"
    prefix = Path(grt.cmake_prefix_path())
    for name in ("include/graphrt/stable/ops.h", "include/dlpack/LICENSE", "lib/cmake/graphrt"):
        assert (prefix / name).exists(), name
    size = (prefix / "lib/libgraphrt.so").stat().st_size
    assert size < 10e6, f"the core library has grown to {size} bytes"


def _check_cuda() -> None:
    has_wheel = any(importlib.util.find_spec(f"graphrt_cuda{major}") for major in (12, 13))
    assert grt.build_info()["cuda"] == has_wheel
    try:
        assert np.asarray(grt.full(1, 7, device="cuda:0").to("cpu")) == 7
    except RuntimeError as error:
        refusal = str(error)
    else:
        return
    assert ("driver" if has_wheel else "CPU-only build") in refusal, refusal
    assert not grt.cuda.is_available()


def _check_kernels() -> grt.Graph:
    rng = np.random.default_rng(0)
    src, dst = rng.integers(100, size=(2, 3000))
    np.savetxt("edges.csv", np.stack([src, dst], 1), "%d", ",")
    grt.save("g.safetensors", grt.read_graph("edges.csv").graph)
    g = grt.load("g.safetensors").graph
    counts = np.zeros((100, 100))
    np.add.at(counts, (dst, src), 1)
    for dtype in ("float16", "float32", "float64"):
        x = rng.random((100, 4, 24)).astype(dtype)
        scores = counts * np.exp(np.einsum("ihd,jhd->hij", x, x, dtype="d") / 24**0.5)
        for found, expected in [
            (grt.spmm(g, x), np.einsum("ij,jhd->ihd", counts, x)),
            (grt.spmm(g, x, reduce="max")[0], x[src[dst == 0]].max(0)),
            (grt.sddmm(g, x, x), (x[src].astype("d") * x[dst]).sum(-1)),
            (
                grt.dot_attention(g, x, x, x),
                np.einsum("hij,jhd->ihd", scores / scores.sum(2, keepdims=True), x),
            ),
        ]:
            np.testing.assert_allclose(found, expected, rtol=50 * np.finfo(dtype).eps)
    assert abs(np.sum(np.asarray(grt.pagerank(g))) - 1) < 1e-6
    assert grt.sample_blocks(g, [0, 1], [3], seed=0)[0].graph.num_edges == 6
    return g


def _check_training(g: grt.Graph) -> str:
    import torch

    from graphrt.torch.nn import GATConv

    torch.manual_seed(0)
    layer, x, losses = GATConv(8, 2), torch.randn(100, 8), []
    optimizer = torch.optim.Adam(layer.parameters(), 0.1)
    for _ in range(30):
        optimizer.zero_grad()
        (loss := (layer(x, g) - 1).square().mean()).backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0] / 10, losses
    return f", PyTorch {torch.__version__}"


if __name__ == "__main__":
    _check_layout()
    _check_cuda()
    graph, simd = _check_kernels(), grt.build_info()["simd"]
    assert sys.argv[1:] in ([], [simd]), simd
    beside = _check_training(graph) if importlib.util.find_spec("torch") else ""
    print(f"It works with {simd}, Python {sys.version.split()[0]}, NumPy {np.__version__}{beside}.")
