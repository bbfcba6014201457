"""torch_scatter against loops over each element."""

import math
import pickle
import statistics

import numpy as np
import pyg_lib
import pytest
import torch
import torch_scatter as ts
from torch import tensor
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

REDUCERS = {
    "sum": sum,
    "mul": math.prod,
    "mean": lambda v: statistics.fmean(v or [0]),
    "min": lambda v: min(v, default=0),
    "max": lambda v: max(v, default=0),
    "std": lambda v: statistics.stdev(v) if len(v) > 1 else 0,
    "logsumexp": lambda v: math.log(sum(map(math.exp, v))) if v else 0,
}

#: The shapes of the values and the index, and dim.
LAYOUTS = [
    ((7,), (7,), 0),
    ((7, 3), (7,), 0),
    ((2, 7, 3), (7,), -2),
    ((2, 7, 3), (2, 7), 1),
    ((2, 7, 3), (1, 7, 3), 1),
    ((7, 2, 3), (7, 2, 3), 0),
    ((3, 7), (3, 7), -1),
    ((0, 3), (0,), 0),
    ((7, 0), (7,), 0),
]


def by_loops(reduce, src, index, dim, size):
    if index.ndim == 1:
        index = index.view([1] * (dim % src.ndim) + [len(index)])
    index = index[(..., *[None] * (src.ndim - index.ndim))].expand(src.shape).movedim(dim, -1)
    rows = src.movedim(dim, -1)
    out = torch.zeros(*rows.shape[:-1], size, dtype=torch.float64)
    for *at, group in np.ndindex(out.shape):
        out[(*at, group)] = reduce(rows[(*at,)][index[(*at,)] == group].tolist())
    return out.movedim(-1, dim)


@pytest.mark.parametrize("name", REDUCERS)
def test_any_dim_and_any_broadcast(name):
    function = getattr(ts, f"scatter_{name}")
    for shape, of_index, dim in LAYOUTS:
        src, index = torch.randn(shape).double(), torch.randint(4, of_index)
        made, expected = (
            function(src, index, dim, dim_size=5),
            by_loops(REDUCERS[name], src, index, dim, 5),
        )
        if name in ("min", "max"):
            made, arg = made
            padded = torch.cat([src, torch.zeros_like(made)], dim)
            assert_close(padded.gather(dim, arg), expected)
        assert_close(made, expected, atol=1e-5, rtol=1e-5)
        if name not in ("std", "logsumexp"):
            assert_close(ts.scatter(src, index, dim, None, 5, name), expected)
            whole = (3 * src).long()
            expected = by_loops(REDUCERS[name], whole, index, dim, 5).floor().long()
            assert_close(ts.scatter(whole, index, dim, None, 5, name), expected)


@pytest.mark.parametrize("name", ["sum", "mean", "min", "max"])
@pytest.mark.parametrize("batch", [(), (2,)])
def test_segments_are_sorted_scatters(name, batch):
    src, index = torch.randn(*batch, 7, 3).double(), torch.randint(4, (*batch, 7)).sort().values
    indptr = torch.searchsorted(index, torch.arange(6).expand(*batch, 6).contiguous())
    expected = by_loops(REDUCERS[name], src, index, len(batch), 5)
    assert_close(ts.segment_coo(src, index, dim_size=5, reduce=name), expected)
    assert_close(ts.segment_csr(src, indptr, reduce=name), expected)
    spread = expected.gather(len(batch), index.unsqueeze(-1).expand(src.shape))
    assert_close(ts.gather_coo(expected, index), spread)
    assert_close(ts.gather_csr(expected, indptr), spread)


def test_out_takes_part_except_under_csr():
    x, index = tensor([1.0, 5, 3, -2]), tensor([0, 0, 2, 2])
    for name, expected in {
        "sum": [10, 7, 2],
        "mean": [5, 7, 1],
        "mul": [20, 7, -6],
        "min": [1, 7, -2],
    }.items():
        out = tensor([4.0, 7, 1])
        assert ts.scatter(x, index, out=out, reduce=name) is out
        assert out.tolist() == expected
    assert ts.scatter_max(x, index, out=tensor([9.0, 7, 1]))[1].tolist() == [4, 4, 2]
    assert ts.segment_csr(x, tensor([1, 2, 2, 3]), tensor([4.0, 7, 1])).tolist() == [5, 0, 3]


def test_softmax_is_within_each_group():
    x, index = torch.randn(2, 6), tensor([1, 0, 1, 1, 0, 3])
    for function, plain in [
        (ts.scatter_softmax, torch.softmax),
        (ts.scatter_log_softmax, torch.log_softmax),
    ]:
        for group in range(4):
            assert_close(function(x, index)[:, index == group], plain(x[:, index == group], 1))


@pytest.mark.parametrize("name", [*REDUCERS, "softmax", "log_softmax"])
def test_two_derivatives(name):
    index = tensor([[0, 2, 0, 2, 2], [1, 1, 1, 0, 3]])

    def function(x):
        made = getattr(ts, f"scatter_{name}")(x, index, 1)
        return made[0] if name in ("min", "max") else made

    x = torch.randn(2, 5, 2, dtype=torch.float64, requires_grad=True)
    assert gradcheck(function, x)
    assert gradgradcheck(function, x)


def test_they_compile_whole():
    def function(x, index, indptr):
        softmax = ts.scatter_softmax(x, index, 0, dim_size=3)
        greatest = ts.scatter_max(softmax, index, 0, dim_size=3)[0]
        return (
            greatest + ts.segment_csr(x, indptr) + torch.ops.pyg.scatter_mean(x, index, 0, None, 3)
        )

    given = torch.randn(4, 2, requires_grad=True), tensor([0, 0, 2, 2]), tensor([0, 1, 1, 4])
    outs = [
        f(*given) for f in (function, torch.compile(function, backend="aot_eager", fullgraph=True))
    ]
    assert_close(*outs)
    assert_close(*[torch.autograd.grad(out.sum(), given[0]) for out in outs])


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda x: ts.scatter(x, tensor([0, 3]), dim_size=3), IndexError, "3"),
        (lambda x: ts.scatter(x, tensor([0, -1]), dim_size=3), IndexError, "-1"),
        (lambda x: ts.scatter(x, x), TypeError, "int64"),
        (lambda x: ts.scatter(x, tensor([0, 0]), 1), IndexError, "dim"),
        (lambda x: ts.scatter(x, tensor([0, 0]), reduce="any"), ValueError, "reduce"),
        (lambda x: ts.segment_csr(x, tensor([0, 3])), ValueError, "indptr"),
    ],
)
def test_bad_input_is_named(call, error, text):
    with pytest.raises(error, match=text):
        call(torch.ones(2))


@pytest.mark.filterwarnings("ignore::Warning:torch")
@pytest.mark.parametrize("reduce", ["sum", "mean", "max", "mul"])
def test_torch_func_gives_autograds_jacobian_or_raises(reduce):
    def call(x):
        return ts.scatter(x, tensor([0, 0, 2]), 0, reduce=reduce)

    x = tensor([2.0, 3.0, 5.0])
    expected = torch.autograd.functional.jacobian(call, x)
    assert_close(torch.func.jacrev(call)(x), expected)
    if reduce != "mul":
        assert_close(torch.func.jacfwd(call)(x), expected)
        return
    for forward in (torch.func.jacfwd, torch.func.hessian):
        with pytest.raises(NotImplementedError, match="scatter_mul"):
            forward(call)(x)


def test_each_package_says_what_it_is():
    assert ts.__graphrt__ == pyg_lib.__graphrt__
    assert pickle.loads(pickle.dumps(ts.scatter_max)) is ts.scatter_max
