"""Dense operations, against PyTorch."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import graphrt as grt
import support
from support import BFLOAT16, relaid

REALS = [*map(np.dtype, ["?", "i1", "u1", "i2", "i4", "i8", "f2", "f4", "f8"]), BFLOAT16]
NUMBERS = [*REALS, *map(np.dtype, ["u2", "u4", "u8", "c8", "c16"])]
shapes = st.lists(st.integers(0, 5), max_size=4).map(tuple)
full_shapes = st.lists(st.integers(1, 5), min_size=1, max_size=4).map(tuple)


def to_torch(x):
    copy = np.array(x, order="C")
    return (
        torch.from_numpy(copy.view("i2")).view(torch.bfloat16)
        if x.dtype == BFLOAT16
        else torch.from_numpy(copy)
    )


def assert_same(actual, expected):
    torch.testing.assert_close(to_torch(actual), expected, rtol=0, atol=0, equal_nan=True)


def values(rng, shape, dtype):
    return relaid(rng, np.asarray(rng.integers(-100, 100, shape)).astype(dtype))


@pytest.mark.filterwarnings("ignore:Casting complex values")
@pytest.mark.parametrize("source", NUMBERS, ids=str)
def test_copy_converts_as_torch_does(on, source):
    rng = np.random.default_rng(0)
    x = np.concatenate([[0, 1, 0.5], rng.uniform(0, 127, 60)]) * (
        1 + 1j if source.kind == "c" else 1
    )
    for target in NUMBERS:
        signed = source.kind != "u" and target.kind != "u"
        given = relaid(rng, (x * (rng.choice([-1, 1], len(x)) if signed else 1)).astype(source))
        out = on.put(relaid(rng, np.zeros(len(x), target))).copy_(on.put(given))
        assert_same(on.get(out), to_torch(given).to(to_torch(np.zeros(0, target)).dtype))


@pytest.mark.parametrize(
    ("name", "dtype"), [("float16", torch.float16), ("bfloat16", torch.bfloat16)]
)
def test_half_conversions_are_exact_at_every_value_and_midpoint(on, name, dtype):
    every = torch.arange(-(2**15), 2**15, dtype=torch.int16)
    widened = on.get(on.put(every.numpy()).view(name).astype("float32"))
    assert_same(widened, every.view(dtype).float())
    finite = np.unique(widened[np.isfinite(widened)]).astype(float)
    middles = ((finite[1:] + finite[:-1]) / 2).astype("f")
    near = [np.nextafter(middles, np.float32(side)) for side in (-np.inf, np.inf)]
    probes = np.concatenate([widened, middles, *near, np.array([65519.99, 65520, 3.4e38], "f")])
    assert_same(on.call(grt.cast, probes, name), torch.from_numpy(probes).to(dtype))


@given(shapes, st.sampled_from(NUMBERS), support.rngs)
def test_copy_broadcasts_and_clone_is_independent(on, shape, dtype, rng):
    narrow = tuple(rng.choice([1, n]) for n in shape)[rng.integers(len(shape) + 1) :]
    source, target = values(rng, narrow, dtype), on.put(values(rng, shape, dtype))
    clone = target.copy_(on.put(source)).clone()
    assert not on.get(target.zero_()).any()
    assert clone.is_contiguous
    np.testing.assert_array_equal(on.get(clone), np.broadcast_to(source, shape), strict=True)


@pytest.mark.parametrize("shape", [(300, 500), (65, 3, 130), (1000, 129)])
def test_large_transposed_copies(on, shape):
    x = np.arange(np.prod(shape), dtype="f").reshape(shape)
    np.testing.assert_array_equal(on.get(on.put(x.T).clone()), x.T)


@pytest.mark.parametrize(
    ("to", "source"),
    [
        (np.s_[1:], np.s_[:-1]),
        (np.s_[:-1], np.s_[1:]),
        (np.s_[:], np.s_[::-1]),
        (np.s_[:], np.s_[7]),
        (np.s_[:, :9], np.s_[:, 5:14]),
    ],
)
def test_copy_is_safe_under_overlap(on, to, source):
    expected = np.arange(160_000).reshape(400, 400)
    a = on.put(expected.copy())
    a[to].copy_(a[source])
    a.copy_(a.transpose(0, 1))
    expected[to] = expected[source].copy()
    np.testing.assert_array_equal(on.get(a), expected.T)


@pytest.mark.parametrize("dtype", [*REALS, np.dtype("c8")], ids=str)
@pytest.mark.parametrize("value", [0, True, -1, 2.75, 300, -300, 1e6, 1e300, np.inf, np.nan, 2**40])
def test_fill_accepts_and_refuses_as_torch_does(on, dtype, value):
    whole = np.zeros((4, 6), dtype)
    expected, a = to_torch(whole), on.put(whole)
    try:
        expected[::2, 1:5].fill_(value)
    except RuntimeError:
        with pytest.raises(ValueError, match=f"fill_: value .* does not fit in {dtype}"):
            a.fill_(value)
    else:
        a[::2, 1:5].fill_(value)
        assert_same(on.get(a), expected)


def test_new_arrays(on):
    a = grt.full((2, 3), 7, "int16", on.device)
    for made, shape, dtype in [
        (grt.empty_like(a), (2, 3), "int16"),
        (a.new_empty(4), (4,), "int16"),
        (a.new_zeros((), torch.bool), (), "bool"),
        (grt.zeros([2], np.float16, on.device), (2,), "float16"),
        (grt.full(1, 1j, device=on.device), (1,), "complex64"),
    ]:
        assert (made.shape, made.dtype, made.device, made.data_ptr % 256) == (
            shape,
            dtype,
            on.device,
            0,
        )
    assert a.new_zeros((2, 2)).tolist() == [[0, 0], [0, 0]]
    assert grt.full((), 2**64 - 1, "uint64", on.device).item() == 2**64 - 1


@settings(max_examples=400)
@given(full_shapes, support.rngs)
def test_views_match_torch_and_share_when_it_does(shape, rng):
    expected = torch.arange(int(np.prod(shape))).reshape(shape)
    a = grt.from_dlpack(expected)
    for _ in range(4):
        i, j = rng.integers(-a.ndim, a.ndim, 2).tolist()
        start = int(rng.integers(a.shape[i]))
        length = int(rng.integers(1, a.shape[i] - start + 1))
        a, expected = (x.narrow(i, start, length).transpose(i, j) for x in (a, expected))
        factor = int(rng.choice([n for n in range(1, a.size + 1) if a.size % n == 0]))
        new = [(factor, -1), (-1, 1, factor), (*a.shape[:-2], -1), a.shape][rng.integers(4)]
        b, wanted = a.reshape(new), expected.reshape(new)
        assert b.tolist() == wanted.tolist()
        assert (b.data_ptr == a.data_ptr) == (wanted.data_ptr() == expected.data_ptr())
        a, expected = b, wanted


@pytest.mark.parametrize(
    "key",
    [
        1,
        -1,
        np.s_[1:3],
        np.s_[::-1],
        np.s_[:, None, 4:0:-2],
        np.s_[..., 2],
        np.s_[9:],
        (),
        np.s_[1, 2, 3],
        np.s_[:: 10**30],
    ],
)
def test_indexing_matches_numpy(on, key):
    x = np.arange(120).reshape(4, 5, 6)
    np.testing.assert_array_equal(on.get(on.put(x)[key]), x[key], strict=True)


@pytest.mark.parametrize("mode", ["constant", "reflect", "replicate", "circular"])
@given(st.integers(1, 3), st.sampled_from(["f4", "f8", "i8"]), support.rngs)
def test_pad_matches_torch(on, mode, axes, dtype, rng):
    x = values(rng, (2, 2, *rng.integers(5, 8, axes)), dtype)
    pad, value = rng.integers(-1, 4, 2 * axes).tolist(), 3 * (mode == "constant")
    expected = torch.nn.functional.pad(to_torch(x), pad, mode, value)
    assert_same(on.call(grt.pad, x, pad, mode, value), expected)


@pytest.mark.parametrize(("pad", "mode"), [((2, -4), "reflect"), ((-4, 3), "replicate")])
def test_pad_may_crop_into_its_own_border(pad, mode):
    x = torch.arange(3.0)[None]
    assert grt.pad(x, pad, mode).tolist() == torch.nn.functional.pad(x, pad, mode).tolist()


@given(st.one_of(full_shapes, st.just(())), st.sampled_from(REALS), st.booleans(), support.rngs)
def test_amax_matches_torch(on, shape, dtype, keepdim, rng):
    x = values(rng, shape, dtype)
    if dtype in support.FLOATS:
        x[rng.random(shape) < 0.03] = rng.choice([np.nan, -np.nan, np.inf, -np.inf])
    dims = [
        int(d) - len(shape) * int(rng.integers(2))
        for d in rng.permutation(len(shape))[: rng.integers(4)]
    ]
    assert_same(on.call(grt.amax, x, dims, keepdim), to_torch(x).amax(dims, keepdim))


@pytest.mark.parametrize("dims", [0, 1, 2, (0, 2), ()])
@pytest.mark.parametrize("shape", [(3, 200_001, 2), (300, 2, 2500)])
def test_amax_of_large_arrays(on, shape, dims):
    x = np.random.default_rng(0).standard_normal(shape, "f") - 9
    assert_same(on.call(grt.amax, x, dims), torch.from_numpy(x).amax(dims))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: a.narrow(2, 0, 1), IndexError, "narrow: dim must be between -2 and 1, got 2"),
        (lambda a: a.narrow(0, 3, 0), IndexError, "narrow: start must be between -2 and 2"),
        (lambda a: a.narrow(1, 2, 2), ValueError, "narrow: length must be between 0 and 1"),
        (lambda a: a.reshape((4, -1)), ValueError, r"reshape: shape \(4, -1\)"),
        (lambda a: a.reshape((-1, -1)), ValueError, "reshape"),
        (lambda a: a.reshape((2**62, 4, 0)), ValueError, "reshape"),
        (lambda a: a[2], IndexError, "out of range"),
        (lambda a: a[0, 0, 0], IndexError, "too many indices"),
        (lambda a: a[0.5], TypeError, "ints, slices or arrays"),
        (lambda a: a.copy_(np.ones(2)), ValueError, r"copy_: src must broadcast to shape \(2, 3\)"),
        (lambda a: a.astype("float8_e5m2"), TypeError, "cannot convert float32 to float8_e5m2"),
        (lambda a: a.fill_("1"), TypeError, "'value' must be a number"),
        (lambda a: grt.pad(a, (1,)), ValueError, "pad must hold a pair"),
        (lambda a: grt.pad(a, (3, 0), "reflect"), ValueError, "at most 2, got 3"),
        (lambda a: grt.pad(a, (-2, -2)), ValueError, "crops more than"),
        (lambda a: grt.pad(a, (1, 1), "reflect", 1), ValueError, "value must be 0"),
        (lambda a: grt.pad(a, (2**62, 2**62)), MemoryError, "pad"),
        (lambda a: grt.amax(a, (0, -2)), ValueError, "must not repeat"),
        (lambda a: grt.amax(a[:0], 0), IndexError, "is empty"),
        (lambda a: grt.empty((2, -1)), ValueError, "must not be negative"),
        (lambda a: grt.empty(2**45), MemoryError, "cannot allocate 140737488355328 bytes"),
        (lambda a: grt.empty((2**40, 2**40)), MemoryError, r"more than 2\^63"),
        (lambda a: grt.empty(2**64 + 5), ValueError, "does not fit in int64"),
        (lambda a: grt.empty((1,) * 65), ValueError, "at most 64 axes"),
        (lambda a: grt.empty(1, "float33"), TypeError, "float33"),
        (lambda a: grt.empty(1, device="gpu"), ValueError, "'gpu'"),
    ],
)
def test_bad_input_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(grt.zeros((2, 3)))
