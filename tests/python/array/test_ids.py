"""Id operations and arithmetic, against NumPy."""

import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphrt as grt
import support
from support import relaid


def assert_equal(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


@given(
    st.sampled_from([0, 1, 7, 300, 70_000]),
    st.sampled_from("bBhiIl"),
    st.integers(0, 63),
    support.rngs,
)
def test_id_operations_match_numpy(on, size, dtype, bits, rng):
    ids = relaid(rng, rng.integers(-(2**bits), 2**bits, size).astype(dtype))
    wide = ids.astype(np.int64)
    assert_equal(on.call(grt.sort, ids), np.sort(wide))
    assert_equal(on.call(grt.argsort, ids), np.argsort(wide, kind="stable"))
    assert_equal(on.call(grt.unique, ids), np.unique(wide))
    assert_equal(
        on.call(grt.unique, ids, return_inverse=True)[1], np.unique(wide, return_inverse=True)[1]
    )
    assert_equal(on.call(grt.cumsum, ids), np.cumsum(wide))
    assert_equal(on.call(grt.cumsum, ids > 0, prepend_zero=True), np.cumsum([0, *(ids > 0)]))
    assert_equal(on.call(grt.nonzero, ids), np.flatnonzero(ids))
    counts = rng.integers(0, 4, size)
    assert_equal(on.call(grt.repeat, ids, counts), np.repeat(ids, counts))
    assert_equal(on.call(grt.concat, [ids, ids[:3], ids[:0]]), np.concatenate([ids, ids[:3]]))


def test_rows_repeat_and_join_along_any_axis(on):
    x = np.arange(6.0).reshape(2, 3)
    assert_equal(on.call(grt.repeat, x, 2), np.repeat(x, 2, 0))
    assert_equal(on.call(grt.concat, [x, x[:, :1]], -1), np.hstack([x, x[:, :1]]))


@pytest.mark.parametrize(
    "args", [(5,), (3, 200_000, 2), (9, -4, -3), (4, 4), (-(2**63), 2**63 - 1, 2**62)]
)
def test_arange_is_pythons_range(on, args):
    assert grt.arange(*args, device=on.device).tolist() == list(range(*args))


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "truediv", "floordiv", "mod", "eq", "ne", "lt", "le", "gt", "ge"]
)
@pytest.mark.parametrize("dtypes", ["ll", "ii", "il", "bb", "dd", "ff", "fd", "ld"])
def test_operators_match_numpy(on, name, dtypes):
    rng, op = np.random.default_rng(0), getattr(operator, name)
    a = relaid(rng, rng.integers(-9, 9, (4, 33)).astype(dtypes[0]))
    b = relaid(rng, rng.choice([-3, -1, 1, 2, 7], 33).astype(dtypes[1]))
    assert_equal(on.call(op, a, b), op(a, b))
    assert_equal(on.call(op, a, -3), op(a, -3))
    assert_equal(on.call(op, 5, b), op(5, b))


def test_integer_edge_cases_neither_trap_nor_wrap_a_scalar(on):
    lowest = on.put(np.array([-(2**63)]))
    assert ((lowest // -1).item(), (lowest % -1).item(), (lowest - 1).item()) == (
        -(2**63),
        0,
        2**63 - 1,
    )
    assert (on.put(np.array([1], "i4")) + 2**40).item() == 2**40 + 1


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: grt.arange(3) // grt.arange(3), ValueError, "division by zero"),
        (lambda: grt.arange(3) + grt.arange(2), ValueError, "do not broadcast"),
        (lambda: grt.arange(0, 3, 0), ValueError, "step must not be 0"),
        (lambda: grt.arange(300, dtype="int8"), ValueError, "do not fit in int8"),
        (lambda: grt.arange(-(2**63), 2**63 - 1), MemoryError, "too many"),
        (lambda: grt.sort(np.ones(2)), TypeError, "sort: ids must have an integer dtype"),
        (lambda: grt.repeat([1], [-1]), ValueError, "counts must not be negative"),
        (lambda: grt.repeat([1] * 4, 2**62), MemoryError, r"more than 2\^63"),
        (lambda: grt.repeat([1, 2], [1]), ValueError, "one entry for each of 2 rows"),
        (lambda: grt.concat([]), ValueError, "must not be empty"),
        (lambda: grt.concat([[1], np.ones(1)]), TypeError, r"arrays\[1\] must be int64"),
        (lambda: grt.concat([np.ones((1, 2)), np.ones(2)]), ValueError, "must match shape"),
    ],
)
def test_bad_input_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_ranges_are_exact_and_masks_are_not_ids():
    for ids in (
        range(0, 2**60 + 1, 2**59),
        range(2**63 - 1, 2**63 - 3, -1),
        range(5, 6, 10**30),
        range(0),
    ):
        assert grt.sort(ids).tolist() == sorted(ids)
    with pytest.raises(IndexError, match="does not fit in int64"):
        grt.sort(range(2**63 - 2, 2**63 + 2))
    with pytest.raises(TypeError, match="integer dtype, got bool"):
        grt.gather(np.ones(3), [True, False, True])
    assert grt.nonzero([True, False, True]).tolist() == [0, 2]


def test_augmented_assignment_writes_in_place():
    x = np.arange(3)
    a = grt.from_dlpack(x)
    a += 2
    a *= a
    assert x.tolist() == [4, 9, 16]
    with pytest.raises(TypeError, match="cannot be stored in int64"):
        a /= 2
