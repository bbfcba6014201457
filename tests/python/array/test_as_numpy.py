"""A CPU NDArray works where a NumPy array does."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import torch
from numpy.testing import assert_array_equal

import graphrt as grt

SCORES, IDS = np.array([0.5, 0.05, 0.25, 0.2]), np.array([2, 0])


@pytest.mark.parametrize(
    "use",
    [
        "s.max(), s.argmax(), s.sum(), s.mean(), s.std(), s.cumsum(), s.round(1), s.T, s.copy()",
        "f'{s[0]:.3f}', f'{s[0]}', f'{i[0]:3d}', str(i[0]), '%.2f' % s[1], round(s[0], 2)",
        "round(s[2]), abs(-s), +s, s**2, 2**s, s @ s, divmod(i, 2), i << 1, i & 1, ~(s > 0.1)",
        "s[s > 0.1], s[(s > 0.1) & (s < 0.3)], s[i], s[[1, 1]], s[IDS], s[s.argsort()[::-1]]",
        "s.reshape(2, 2)[:, [1]], s.reshape(2, 2).transpose(), s[None, i], SCORES[i], s[[]]",
        "s * [1, 2, 3, 4], i == [2, 1], [1, 2] + i, s * 1j, SCORES - s, s + np.float32(1)",
        "0.25 in s, 1 in i, sorted(s), max(s), sum(s), {2: 'a'}[i[0]], 'abc'[i[0]], s.item(2)",
        "s.dtype.kind, i.dtype.kind, (s > 0).dtype.kind",
        "np.sort(s), np.log(s), np.where(s > 0.1), np.percentile(s, 50), np.stack([s, s])",
        "np.max(s), np.sum(s), np.mean(s), np.argsort(s), np.transpose(s), np.reshape(s, (2, 2))",
        "np.clip(s, 0.1, 0.3), np.round(s, 1), np.take(s, i), np.bincount(i), np.array(list(s))",
        "pd.Series(s).idxmax(), pd.DataFrame({'s': s}).s.values, scipy.stats.rankdata(s)",
        "s.astype(int, copy=False), s.nbytes, s.itemsize, s.flatten(), json.dumps(s.tolist())",
    ],
)
def test_it_gives_numpys_results(use):
    names = {"np": np, "pd": pd, "scipy": scipy, "json": json, "SCORES": SCORES, "IDS": IDS}
    ours = eval(use, names | {"s": grt.from_dlpack(SCORES), "i": grt.from_dlpack(IDS)})
    for actual, expected in zip(ours, eval(use, names | {"s": SCORES, "i": IDS}), strict=True):
        assert_array_equal(np.asarray(actual), np.asarray(expected), strict=True)


def test_writes_reach_the_array_unless_it_is_read_only():
    s = same = grt.from_dlpack(SCORES.copy())
    s[s < 0.1] = 0
    s[IDS] = [2, 3]
    s **= 2
    assert (s is same, same.tolist()) == (True, [9, 0, 4, 0.2**2])
    frozen = grt.from_dlpack(np.broadcast_to(1.0, 3))
    with pytest.raises(ValueError, match="read-only"):
        frozen[[0]] = 2


def test_what_numpy_lacks_is_no_attribute():
    assert not hasattr(grt.zeros(1), "numel")
    assert {"max", "fill_"} <= set(dir(grt.zeros(1)))
    with pytest.raises(AttributeError, match="opaque"):
        grt.opaque(1, (2,), "float32").max()


@pytest.mark.cuda
def test_on_a_gpu_nothing_is_copied_unasked():
    s = grt.from_dlpack(SCORES).to("cuda:0")
    assert f"{s[0]:.2f}" == "0.50"
    with pytest.raises(AttributeError, match="cpu"):
        s.max()
    with pytest.raises(TypeError, match=r"graphrt\.gather"):
        s[IDS]


@pytest.mark.filterwarnings("ignore:Using a non-tuple sequence")  # It is not taken as one.
@pytest.mark.parametrize("ids", [[], [2], [2, 0], [0, 1, 2] * 20, [[0, 1], [2, 2]], [True] * 3])
def test_pytorch_takes_it_as_one_index(ids):
    x, ids = torch.arange(9.0).view(3, 3), np.array(ids, None if ids else int)
    assert torch.equal(x[grt.from_dlpack(ids)], x[torch.from_numpy(ids)])
    ours, theirs = x.clone(), x.clone()
    ours[grt.from_dlpack(ids)] = theirs[torch.from_numpy(ids)] = -1
    assert torch.equal(ours, theirs)


def test_pandas_columns_are_arrays():
    table = pd.DataFrame({"src": [0, 1], "dst": [1, 1], "w": [0.5, 2]}, index=[7, 3])
    g = grt.Graph(table.src, table.dst)
    assert grt.spmm(g, table[["w", "w"]], table.w).tolist() == [[0, 0], [4.25, 4.25]]
    with pytest.raises((TypeError, BufferError), match=r"Graph.*src"):
        grt.Graph(pd.Series(["a", "b"]), table.dst)
