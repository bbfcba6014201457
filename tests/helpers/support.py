"""Inputs and assertions that the tests share."""

import collections
import os
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import ml_dtypes
import numpy as np
import scipy.stats
from hypothesis import strategies as st

ROOT = Path(__file__).parents[2]
BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
FLOATS = [np.dtype("float32"), np.dtype("float64"), np.dtype("float16"), BFLOAT16]
REDUCERS = ["sum", "mean", "max", "min"]


class Edges(NamedTuple):
    src: np.ndarray
    dst: np.ndarray
    num_src: int
    num_dst: int

    def count(self, target):
        return {"src": self.num_src, "dst": self.num_dst, "edge": len(self.src)}[target]

    def ids(self, target):
        return {"src": self.src, "dst": self.dst, "edge": np.arange(len(self.src))}[target]


def random_edges(rng, num_src, num_dst, count, hub=0, in_order=False):
    """With parallel edges and empty rows; `hub` more edges go into one node, and out of another."""
    if not num_src or not num_dst:
        count = hub = 0
    src = rng.integers(0, max(num_src, 1), count + 2 * hub)
    dst = rng.integers(0, max(num_dst * 3 // 4, 1), count + 2 * hub)
    dst[:hub], src[hub : 2 * hub] = num_dst // 3, num_src // 2
    order = np.lexsort((src, dst)) if in_order else rng.permutation(len(src))
    return Edges(src[order], dst[order], num_src, num_dst)


rngs = st.integers(0, 2**32).map(np.random.default_rng)
floats = st.sampled_from(FLOATS)


@st.composite
def graphs(draw, square=False):
    sizes = st.sampled_from([9, 40, 1, 3, 0])
    num_src = draw(sizes)
    num_dst = num_src if square else draw(sizes)
    count = draw(st.sampled_from([60, 300, 5, 0]))
    hub = draw(st.sampled_from([0, 0, 0, 1030, 2100]))
    return random_edges(draw(rngs), num_src, num_dst, count, hub, draw(st.booleans()))


# Every register count and tail of every instruction set has a width near one of these.
widths = st.sampled_from([1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 24, 31, 40, 47, 64, 100, 128, 130, 257])
row_shapes = st.one_of(widths.map(lambda w: (w,)), st.sampled_from([(), (0,), (3, 5), (2, 1, 4)]))

_BROADCASTS = [
    ((4, 16), (4, 1)),
    ((3, 5), (3, 1)),
    ((2, 20), (2, 1)),
    ((9, 2), (9, 1)),
    ((3, 1), (3, 9)),
    ((3, 8), (8,)),
    ((4, 1), (1, 6)),
    ((2, 1, 3), (5, 1)),
    ((), (6,)),
    ((1,), (2, 3)),
    ((2, 3, 4), (2, 1, 1)),
    ((0, 3), (1,)),
]
shape_pairs = st.one_of(
    row_shapes.map(lambda shape: (shape, ())),
    row_shapes.map(lambda shape: (shape, shape)),
    st.sampled_from(_BROADCASTS),
)


def normal(rng, shape, dtype):
    return np.asarray(rng.standard_normal(shape)).astype(dtype)


def away_from_zero(rng, shape, dtype):
    return (rng.uniform(0.5, 2, shape) * rng.choice([-1, 1], shape)).astype(dtype)


def relaid(rng, x):
    """The same values in one of the layouts that arrive in practice."""
    kind = rng.integers(6) if x.ndim and x.size else 0
    if kind == 1:
        return np.repeat(x, 2, axis=0)[::2]
    if kind == 2:
        return x[::-1].copy()[::-1]
    if kind == 3:
        return np.asfortranarray(x)
    if kind == 4:
        return np.concatenate([x, x], axis=-1)[..., : x.shape[-1]]
    if kind == 5:
        misaligned = np.empty(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
        misaligned[...] = x
        return misaligned
    return x


def rows_of(d):
    """A GraphData's edges and their data, with the nodes as their file calls them."""
    names = [d.node_ids] * 2 if d.dst_ids is None else [d.src_ids, d.dst_ids]
    ends = [
        np.asarray(ids) if own is None else np.asarray(own)[np.asarray(ids)]
        for ids, own in zip(d.graph.edges(), names, strict=True)
    ]
    return list(zip(*(x.tolist() for x in [*ends, *d.edge_data.values()]), strict=True))


def longest_sum(edges):
    """The most edges that one node has, in either direction."""
    return max(np.bincount(ids, minlength=1).max() for ids in edges[:2])


def assert_close(actual, expected, dtype, scale=1.0, terms=0, *, magnitude=0.0, roundings=0):
    """Allows one rounding to `dtype`, and the error of accumulating numbers of size `scale`.

    Adding n terms in turn can lose n / 2 units in the last place; equal terms come near half that.
    A kernel adds at most 1024 in turn. The reference adds them all, which counts in float64.
    Where the terms were themselves rounded to `dtype`, `roundings` times, each element may also be
    off by that many half units of its own `magnitude`: the sum of its terms' absolute values.
    Errors over many terms cancel, so no more of that counts than `scale`.
    """
    assert actual.dtype == dtype
    assert actual.shape == expected.shape
    unit = float(ml_dtypes.finfo(dtype).eps)
    precision = float(np.finfo("d" if dtype == np.float64 else "f").eps)
    accumulated = precision * (32 + min(terms, 1024) / 4) + float(np.finfo("d").eps) * terms / 4
    limit = unit * (np.abs(expected) + roundings / 2 * np.minimum(magnitude, scale))
    limit = limit + accumulated * scale + float(ml_dtypes.finfo(dtype).tiny)
    with np.errstate(invalid="ignore"):
        wide = actual.astype(np.float64)
        good = (np.abs(wide - expected) <= limit) & np.isfinite(expected)
    good |= (wide == expected) | (np.isnan(wide) & np.isnan(expected))
    assert good.all(), f"{wide[~good][:5]} differ from {expected[~good][:5]}"


def assert_gradients(actual, expected, magnitudes, dtype, roundings, terms, least_scale=4):
    """For each operand, which may be None."""
    for got, wanted, magnitude in zip(actual, expected, magnitudes, strict=True):
        assert (got is None) == (wanted is None)
        if wanted is not None:
            scale = np.minimum(magnitude, np.abs(wanted).max(initial=least_scale))
            assert_close(got, wanted, dtype, scale, terms, magnitude=magnitude, roundings=roundings)


def assert_follows(samples, chances):
    """`chances` maps each possible outcome to a number in proportion to its probability."""
    counts = collections.Counter(samples)
    assert set(counts) <= {outcome for outcome, chance in chances.items() if chance > 0}
    seen, expected = np.array([(counts[k], p) for k, p in chances.items() if p > 0], float).T
    expected *= seen.sum() / expected.sum()
    assert expected.min() > 5
    assert scipy.stats.chisquare(seen, expected).pvalue > 1e-4


def run_python(code, *args, timeout=120, **environment):
    """Runs a script in a new process, which must end cleanly and quietly; returns its output."""
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, args)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )
    assert (result.returncode, result.stderr) == (0, ""), result.stdout + result.stderr
    return result.stdout.strip()


#: For scripts: `memory("VmRSS")` and the like, in bytes.
MEMORY = """
def memory(field):
    return int(open("/proc/self/status").read().split(field + ":")[1].split()[0]) << 10
"""
