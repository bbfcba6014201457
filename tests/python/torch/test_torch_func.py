"""Every function under each of PyTorch's transformations, and under pairs, beside plain PyTorch."""

import itertools
import os
from functools import partial

import pytest
import torch
from torch import func
from torch.autograd import forward_ad, functional
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import graphrt as grt
import graphrt.torch as gt
from calls import CALLS, GRAPH, ONE_OF_EACH, Call, on_another_graph
from plain import Plain
from support import run_python

pytestmark = pytest.mark.filterwarnings("ignore::Warning:torch")

PLAIN = Plain(torch, torch.as_tensor)
PAIRS_EACH = 16 if "GRAPHRT_ALL_PAIRS" in os.environ else 3


def like(x, seed=0):
    return torch.linspace(-1, 2 + seed, x.numel(), dtype=x.dtype).cos().view(x.shape)


# Each takes a function from tensors to a tuple of them, and gives another.


def reverse(f):
    def pulled(*inputs):
        outs, pull = func.vjp(f, *inputs)
        return pull(tuple(out.sin() for out in outs))

    return pulled


def forward(f):
    return lambda *inputs: func.jvp(f, inputs, tuple(x.cos() for x in inputs))[1]


def mapped(f):
    return lambda *inputs: func.vmap(f, -1)(
        *(torch.stack([x, x * 2, x**3 / 4], -1) for x in inputs)
    )


def last_mapped(f):
    def run(*inputs):
        *shared, last = inputs
        return func.vmap(partial(f, *shared))(torch.stack([last, last**3 / 4]))

    return run


TRANSFORMS = reverse, forward, mapped, last_mapped
PAIRS = list(itertools.product(TRANSFORMS, repeat=2))


def compare(call, transform):
    inputs = tuple(map(torch.from_numpy, call.floats()))
    ours, theirs = (transform(lambda *x, m=m: (call.run(m, *x),))(*inputs) for m in (gt, PLAIN))
    assert_close(ours, theirs)


@pytest.mark.parametrize(("seed", "call"), list(enumerate(CALLS)), ids=str)
def test_each_transformation_and_pairs(seed, call):
    call = on_another_graph(call, seed)
    for transform in TRANSFORMS:
        compare(call, transform)
    for k in range(PAIRS_EACH):
        outer, inner = PAIRS[(seed * PAIRS_EACH + k) % len(PAIRS)]
        compare(call, lambda f, outer=outer, inner=inner: outer(inner(f)))


def duals(f):
    def run(*inputs):
        with forward_ad.dual_level():
            (out,) = f(*(forward_ad.make_dual(x, like(x)) for x in inputs))
            return forward_ad.unpack_dual(out).tangent

    return run


def energy(f):
    return lambda *inputs: f(*inputs)[0].sin().sum()


def without_grad(f):
    return torch.no_grad()(func.jacrev(f))


WHOLE = {
    "pairs": lambda f: lambda *x: [outer(inner(f))(*x) for outer, inner in PAIRS],
    "third order": lambda f: forward(reverse(forward(f))),
    "jacrev": func.jacrev,
    "jacrev without grad": without_grad,
    "jacfwd": func.jacfwd,
    "hessian": lambda f: func.hessian(energy(f)),
    "dual tensors": duals,
    "vectorised Jacobian": lambda f: lambda *x: functional.jacobian(f, x, vectorize=True),
    "vectorised forward Jacobian": lambda f: (
        lambda *x: functional.jacobian(f, x, vectorize=True, strategy="forward-mode")
    ),
    "vectorised Hessian": lambda f: lambda *x: functional.hessian(energy(f), x, vectorize=True),
}


@pytest.mark.parametrize("call", ONE_OF_EACH, ids=lambda call: call.function)
@pytest.mark.parametrize("name", WHOLE)
def test_jacobians_and_hessians(name, call):
    compare(on_another_graph(call, 3), WHOLE[name])


@pytest.mark.parametrize("call", [CALLS[0], *ONE_OF_EACH[::3]], ids=lambda call: call.function)
def test_a_compiled_transformation(call):
    call = on_another_graph(call, 1)
    inputs = tuple(map(torch.from_numpy, call.floats()))
    names = [name for name, value in call.arguments.items() if isinstance(value, tuple)]
    options = {
        name: torch.from_numpy(value) if hasattr(value, "ndim") else value
        for name, value in call.arguments.items()
        if name not in names
    }
    ours = getattr(gt, call.function)

    def function(*floats):
        return (ours(**options, **dict(zip(names, floats, strict=True))),)

    torch.compiler.reset()
    compiled = torch.compile(mapped(reverse(function)), backend="aot_eager", fullgraph=True)
    assert_close(compiled(*inputs), mapped(reverse(lambda *x: (call.run(PLAIN, *x),)))(*inputs))


@pytest.mark.parametrize("call", ONE_OF_EACH, ids=lambda call: call.function)
def test_vmap_over_a_shared_graph_is_one_kernel_call(call):
    if "dropout" in call.arguments:
        call = Call(call.function, call.arguments | {"dropout": 0.0})
    ids = {k: torch.from_numpy(v) for k, v in call.arguments.items() if hasattr(v, "ndim")}
    call = Call(call.function, call.arguments | ids)
    first, *others = map(torch.from_numpy, call.floats())
    traced = make_fx(func.vmap(lambda x: call.run(gt, x, *others)))(torch.stack([first] * 7))
    assert traced.code.count(f"graphrt.{call.function}.") == 1


def test_vmap_over_graphs_and_ids():
    index, x = torch.randint(5, (2, 3, 2, 9)), torch.randn(2, 3, 5, 4)
    slope = func.grad(lambda x, e: gt.gather(gt.spmm(e, x, reduce="mean"), e[0]).sin().sum())
    each = [slope(*one) for one in zip(x.flatten(0, 1), index.flatten(0, 1), strict=True)]
    assert_close(func.vmap(func.vmap(slope))(x, index), torch.stack(each).view_as(x))


def test_segment_mm():
    x, weights = torch.randn(5, 3).double(), torch.randn(2, 3, 4).double()
    ours = lambda x, w: (gt.segment_mm(x, w, [0, 2, 5]),)  # noqa: E731
    plain = lambda x, w: (torch.cat([x[:2] @ w[0], x[2:] @ w[1]]),)  # noqa: E731
    assert_close(*(WHOLE["pairs"](f)(x, weights) for f in (ours, plain)))


LAYERS = {
    "GCNConv": {},
    "SAGEConv": {"aggr": ["mean", "max", "std"]},
    "GATConv": {"heads": 2},
    "GATv2Conv": {"heads": 2},
    "TransformerConv": {"heads": 2},
}


@pytest.mark.parametrize("as_graph", [False, True])
@pytest.mark.parametrize("name", LAYERS)
def test_per_sample_gradients_of_a_layer(name, as_graph):
    layer, x = getattr(gt.nn, name)(3, 4, **LAYERS[name]).double(), torch.randn(4, 6, 3).double()
    index = torch.randint(6, (2, 20), generator=torch.Generator().manual_seed(0))
    g = grt.Graph(*index, 6) if as_graph else index
    weights = dict(layer.named_parameters())
    loss = lambda weights, x: func.functional_call(layer, weights, (x, g)).sin().sum()  # noqa: E731
    ours = func.vmap(func.grad(loss), (None, 0))(weights, x)
    for i, one in enumerate(x):
        grads = torch.autograd.grad(loss(weights, one), list(weights.values()))
        assert_close([grad[i] for grad in ours.values()], grads)


@pytest.mark.parametrize("call", [c for c in ONE_OF_EACH if "g" in c.arguments], ids=str)
def test_an_edge_index_stands_for_its_graph(call):
    inputs, index = (
        list(map(torch.from_numpy, call.floats())),
        torch.from_dlpack(GRAPH.edge_index()),
    )
    given = Call(call.function, call.arguments | {"g": index, "num_nodes": [5, 4]})
    assert torch.equal(given.run(gt, *inputs), call.run(gt, *inputs))


def test_the_number_of_nodes_follows_the_arrays():
    index, x = torch.tensor([[0, 1], [1, 1]]), torch.tensor([1.0, 2, 4])
    assert gt.spmm(index, x).tolist() == [0, 3, 0]
    assert gt.spmm(index, x, None, (3, 2)).tolist() == [0, 3]
    assert gt.spmm(index, w=x[:2]).tolist() == [0, 3]
    assert gt.spmm(index[:, :0], w=x[:0]).tolist() == []
    assert gt.sddmm(index, x, x[:2]).tolist() == [2, 4]


@pytest.mark.parametrize(
    ("g", "num_nodes", "error", "message"),
    [
        (torch.tensor([[0, 3], [1, 1]]), None, IndexError, r"src\[1\] is 3"),
        (torch.zeros(3, 2, dtype=int), None, ValueError, r"shape \(2, edges\)"),
        (torch.zeros(2, 2), None, TypeError, "integer dtype"),
        (torch.zeros(2, 2, dtype=int), 2.5, TypeError, "num_nodes must be an int"),
        (torch.zeros(2, 2, dtype=int), -1, ValueError, "between 0 and"),
        (grt.Graph([0], [2]), 4, ValueError, "that of the graph"),
    ],
)
def test_a_bad_edge_index_is_refused(g, num_nodes, error, message):
    with pytest.raises(error, match=message):
        gt.spmm(g, torch.ones(3), num_nodes=num_nodes)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList(
            getattr(gt.nn, name)(8, 8 // options.get("heads", 1), **options)
            for name, options in LAYERS.items()
        )

    def forward(self, x, edge_index):
        for layer in self.layers:
            x = layer(x, edge_index).tanh()
        weights = gt.edge_softmax(edge_index, gt.sddmm(edge_index, x, x))
        return gt.spmm(edge_index, x, weights, reduce="max")


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_model_runs_elsewhere_on_another_graph(tmp_path, strict):
    model, auto = Model().requires_grad_(False), torch.export.Dim.DYNAMIC
    inputs = torch.randn(6, 8), torch.randint(6, (2, 20))
    program = torch.export.export(
        model, inputs, dynamic_shapes=[{0: auto}, {1: auto}], strict=strict
    )
    torch.export.save(program, tmp_path / "model.pt2")
    x, index = torch.randn(30, 8, requires_grad=True), torch.randint(30, (2, 111))
    out = model(x, index)
    torch.save([x, index, out, *torch.autograd.grad(out.sum(), x)], tmp_path / "case")
    script = """
        import logging, sys, torch, graphrt.torch
        logging.disable(logging.WARNING)  # PyTorch notes the sizes that a strict export dropped.
        model = torch.export.load(sys.argv[1] + "/model.pt2").module()
        x, index, out, grad = torch.load(sys.argv[1] + "/case")
        torch.testing.assert_close(found := model(x, index), out)
        torch.testing.assert_close(torch.autograd.grad(found.sum(), x)[0], grad)
        torch.testing.assert_close(torch.func.grad(lambda x: model(x, index).sum())(x), grad)
        print(len(found))
    """
    assert run_python(script, tmp_path, PYTHONWARNINGS="ignore") == "30"


RING = torch.tensor([[0, 1, 2, 2], [1, 2, 0, 1]])


@pytest.mark.filterwarnings("ignore:Attempted to insert a get_attr")
def test_linearize():
    x, tangent = torch.randn(2, 3, 4)
    g = grt.Graph(*RING)
    _, linear = torch.func.linearize(lambda x: gt.spmm(g, x.sin()), x)
    expected = torch.zeros(3, 4).index_add(0, RING[1], (x.cos() * tangent)[RING[0]])
    torch.testing.assert_close(linear(tangent), expected)


def test_vmap_over_no_graphs():
    assert torch.vmap(gt.spmm)(RING.expand(0, 2, 4), torch.ones(0, 3, 5)).shape == (0, 3, 5)


def test_an_exported_pooling_follows_the_number_of_graphs():
    class Pool(torch.nn.Module):
        def forward(self, x, batch):
            return gt.nn.global_add_pool(x, batch)

    rows = {0: torch.export.Dim("nodes")}
    example = torch.ones(4, 2), torch.tensor([0, 0, 1, 1])
    program = torch.export.export(Pool(), example, dynamic_shapes=(rows, rows)).module()
    assert program(torch.ones(5, 2), torch.tensor([0, 1, 1, 1, 2]))[:, 0].tolist() == [1, 3, 1]
