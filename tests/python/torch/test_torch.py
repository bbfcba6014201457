"""graphrt.torch's functions: derivatives against finite differences, and PyTorch's machinery."""

import gc
import itertools
import os

import numpy as np
import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint

import graphrt as grt
import graphrt.torch as gt
import support
from calls import CALLS, GRAPH, OFFSETS, ONE_OF_EACH
from graphrt.torch import _edges
from graphrt.torch._operator import OPERATORS

pytestmark = pytest.mark.filterwarnings("ignore::Warning:torch")


def leaves(call):
    return [torch.tensor(x, requires_grad=True) for x in call.floats()]


@pytest.mark.parametrize("call", CALLS, ids=str)
def test_values_and_two_derivatives(call):
    inputs = leaves(call)
    out = call.run(gt, *inputs)
    np.testing.assert_array_equal(out.detach(), call.run(grt, *call.floats()))
    assert gradcheck(lambda *x: call.run(gt, *x), inputs)
    assert gradgradcheck(lambda *x: call.run(gt, *x), inputs, fast_mode=True)
    # The backward pass that can be differentiated is other code, and so is one for a single input.
    grad = torch.randn_like(out)
    expected = torch.autograd.grad(out, inputs, grad)
    for i, graph in itertools.product(range(len(inputs)), (False, True)):
        out = call.run(gt, *(x if x is inputs[i] else x.detach() for x in inputs))
        assert_close(torch.autograd.grad(out, inputs[i], grad, create_graph=graph)[0], expected[i])


@pytest.mark.parametrize("create_graph", [False, True])
def test_an_empty_row_sends_no_gradient(create_graph):
    for call in CALLS:
        inputs = leaves(call)
        out = call.run(gt, *inputs)
        if len(out) == 4 and "self_weight" not in call.arguments:  # Then no row is empty.
            grad = torch.zeros_like(out)
            grad[1 if "offsets" in call.arguments else 3] = 5
            assert not any(
                g.any() for g in torch.autograd.grad(out, inputs, grad, create_graph=create_graph)
            )


@pytest.mark.parametrize("reduce", support.REDUCERS)
def test_a_graph_without_edges_has_zero_gradients(reduce):
    x, w = torch.ones(2, 3, requires_grad=True), torch.ones(0, requires_grad=True)
    for create_graph in (False, True):
        out = (
            gt.spmm(grt.Graph([], [], 2), x, w, reduce=reduce).sum()
            + gt.scatter(w, [], 2, reduce).sum()
        )
        assert not torch.autograd.grad(out, [x, w], create_graph=create_graph)[0].any()


def test_an_array_passed_twice_is_counted_once():
    g, x = (
        grt.Graph([0, 1, 2, 2], [1, 1, 1, 0], 3),
        torch.randn(3, 2, 2, dtype=torch.float64, requires_grad=True),
    )
    out = gt.dot_attention(g, x, x, x * x).square().sum()
    assert_close(
        *(
            torch.autograd.grad(out, x, retain_graph=True, create_graph=graph)
            for graph in (False, True)
        )
    )


def test_a_gradient_without_memory_is_zeros():
    """The derivative of sgn is such a tensor."""
    x = torch.randn(5, 2, requires_grad=True)
    gt.spmm(GRAPH, x).sgn().sum().backward()
    assert not x.grad.any()


def test_a_graph_outlives_hooks_that_copy_what_is_saved():
    x = torch.ones(2, requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(torch.clone, lambda saved: saved):
        out = gt.spmm(grt.Graph([0], [1]), x)
    assert torch.autograd.grad(out.sum(), x)[0].tolist() == [1, 0]


def test_segment_mm():
    x, weights = (
        torch.randn(shape, dtype=torch.float64, requires_grad=True)
        for shape in [(11, 3), (4, 3, 2)]
    )
    expected = torch.cat(
        [x[a:b] @ weights[i] for i, (a, b) in enumerate(itertools.pairwise(OFFSETS))]
    )
    assert_close(gt.segment_mm(x, weights, OFFSETS), expected)
    for check in (gradcheck, gradgradcheck):
        assert check(lambda *inputs: gt.segment_mm(*inputs, OFFSETS), (x, weights))


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op.namespace == "graphrt":
            self.calls.append((op, args))
        return op(*args, **kwargs or {})


def test_every_operator_passes_opcheck():
    with Recorder() as recorder:
        for call in [*ONE_OF_EACH, CALLS[1], CALLS[7]]:
            call.run(gt, *leaves(call)).square().sum().backward()
        gt.segment_mm(
            torch.randn(11, 3), torch.randn(4, 3, 2, requires_grad=True), OFFSETS
        ).sum().backward()
        attention = ONE_OF_EACH[-1]
        inputs = leaves(attention)
        torch.autograd.grad(attention.run(gt, *inputs).sum(), inputs, create_graph=True)
        assert _edges.edges_from(torch.tensor([[0], [1]]), 3, 2).reverse().num_dst == 3
    assert {op.name().partition("::")[2] for op, _ in recorder.calls} == set(torch.ops.graphrt) - {
        "name"
    }
    for op, args in recorder.calls:
        if op.name() in ("graphrt::graph", "graphrt::reverse"):  # Each call gives another key.
            torch.library.opcheck(op, args, test_utils=("test_schema", "test_faketensor"))
            continue
        wanted = OPERATORS[op.name().partition("::")[2]].operation.differentiable
        copies = [
            a.detach().clone().requires_grad_(wanted and a.requires_grad)
            if isinstance(a, torch.Tensor)
            else a
            for a in args
        ]
        torch.library.opcheck(op, copies)


def everything(g, x, w, index):
    h = gt.spmm(g, x, gt.edge_softmax(g, w)) + gt.spmm(g, x, reduce="max") + x[: g.num_dst]
    heads, scores = x.view(-1, 2, 3), gt.sddmm(g, x, h)
    h = h + gt.gat_attention(g, x[:, :2], h[:, :2], heads, dropout=0.3, seed=g.num_edges).flatten(1)
    return h + gt.scatter(gt.gather(x, index), index % g.num_dst, g.num_dst, "mean") * scores.mean()


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_twenty_batches_compile_twice_and_outlive_their_graphs(backend):
    torch._dynamo.reset()
    counter, rng = CompileCounterWithBackend(backend), np.random.default_rng(0)
    compiled = torch.compile(everything, backend=counter, fullgraph=True)
    for step in range(20):
        edges = support.random_edges(rng, 40 + 3 * step, 20 + step, 200 + 7 * step)
        inputs = [
            torch.randn(shape, requires_grad=True) for shape in [(edges.num_src, 6), len(edges.src)]
        ]
        ours, expected = (
            run(grt.Graph(*edges[:2], edges[2:]), *inputs, torch.from_numpy(edges.src))
            for run in (compiled, everything)
        )
        gc.collect(0)
        assert_close(ours, expected)
        grad = torch.randn_like(ours)
        assert_close(
            *(torch.autograd.grad(out, inputs, grad) for out in (ours, expected)),
            rtol=1e-4,
            atol=1e-4,
        )
    assert counter.frame_count <= 2


def test_nothing_keeps_a_graph_after_its_last_use():
    gc.collect()
    gc.disable()
    try:
        g, x = grt.Graph([0, 1], [1, 1]).to_shared(), torch.ones(2, requires_grad=True)
        path, out = f"/dev/shm/graphrt.{g.shared_name}", gt.spmm(g, x)
        del g
        assert os.path.exists(path)
        for _ in range(2):
            out.sum().backward(retain_graph=True)
        assert x.grad.tolist() == [2, 2]
        del out
        assert not os.path.exists(path)
    finally:
        gc.enable()


def test_no_grad_and_inference_mode_leave_a_graph_fit_for_training():
    g, x = grt.Graph([0, 1], [1, 1]), torch.ones(2, requires_grad=True)
    for mode in (torch.inference_mode, torch.no_grad):
        with mode():
            assert not gt.spmm(g, x, reduce="max").requires_grad
    out, arg = gt.spmm(g, x, reduce="max", return_arg=True)
    assert (torch.autograd.grad(out.sum(), x)[0].tolist(), arg.tolist()) == ([1, 0], [-1, 0])


def test_autocast_reconciles_dtypes():
    x, w = torch.randn(5, 4), torch.rand(11, requires_grad=True)
    with torch.autocast("cpu", torch.bfloat16):
        out = gt.spmm(GRAPH, x @ torch.eye(4), w)
        assert (out.dtype, gt.spmm(GRAPH, x, w).dtype) == (torch.bfloat16, torch.float32)
    assert_close(
        *(torch.autograd.grad(y.sum(), w) for y in (out, gt.spmm(GRAPH, x, w))),
        rtol=0.03,
        atol=0.03,
    )
    with pytest.raises(TypeError, match="spmm: w must"):
        gt.spmm(GRAPH, x.bfloat16(), w)


def test_dropout_follows_pytorchs_generator_through_a_checkpoint():
    inputs, runs = leaves(ONE_OF_EACH[-1])[:3], []
    for wrap, seed in [(False, 0), (True, 0), (False, 1)]:
        torch.manual_seed(seed)
        attend = lambda *x: gt.dot_attention(GRAPH, *x, dropout=0.5)  # noqa: E731
        out = checkpoint(attend, *inputs, use_reentrant=False) if wrap else attend(*inputs)
        runs.append(torch.autograd.grad(out.sum(), inputs[2])[0])
    assert torch.equal(runs[0], runs[1])
    assert not torch.equal(runs[0], runs[2])


def test_a_tangent_is_not_lost():
    dual = torch.autograd.forward_ad
    with dual.dual_level():
        out = gt.spmm(GRAPH, dual.make_dual(torch.zeros(5), torch.ones(5)))
        assert dual.unpack_dual(out).tangent.tolist() == GRAPH.in_degrees().tolist()


X = torch.ones(5, 2)


@pytest.mark.parametrize(
    ("call", "args", "error", "message"),
    [
        (gt.spmm, (GRAPH, X.numpy()), TypeError, "x must be a torch.Tensor, got ndarray"),
        (gt.spmm, (torch.zeros(2, 3), X), TypeError, "edge_index must have an integer dtype"),
        (gt.spmm, ("g", X), TypeError, "g must be a Graph.*got str"),
        (gt.spmm, (GRAPH, X[:3]), ValueError, "x must have 5 rows"),
        (gt.spmm, (GRAPH,), ValueError, "x or w must be given"),
        (gt.gather, (X, [5]), IndexError, r"index\[0\] is 5"),
        (gt.scatter, (X, [0.5] * 5, 1), TypeError, "index must hold ints"),
        (gt.segment_mm, (X, torch.ones(1, 2, 2), [0, 4]), ValueError, "must rise from 0 to 5"),
        (gt.segment_mm, (X, torch.ones(1, 2, 2), [0, 4, 5]), ValueError, r"shape \(2,\)"),
        (
            gt.segment_mm,
            (X, torch.ones(1, 3, 2), [0, 5]),
            ValueError,
            r"got \(5, 2\) and \(1, 3, 2\)",
        ),
    ],
)
def test_bad_input_names_its_cause(call, args, error, message):
    with pytest.raises(error, match=f"{call.__name__}: .*{message}"):
        call(*args)


@pytest.mark.parametrize("create_graph", [False, True])
def test_a_float16_means_gradient_does_not_underflow_at_a_hub(create_graph):
    x = torch.ones(1, 2, dtype=torch.float16, requires_grad=True)
    out = gt.spmm(torch.zeros(2, 100_000, dtype=torch.int64), x, reduce="mean")
    grad = torch.full_like(x, 0.001)
    assert torch.equal(torch.autograd.grad(out, x, grad, create_graph=create_graph)[0], grad)
