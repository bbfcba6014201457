"""Packed calls, the registry and Python callbacks."""

import enum
import subprocess
import sys
import traceback
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import graphrt as grt

echo = grt.get_func("testing.echo")
appliers = pytest.mark.parametrize(
    "apply", [grt.get_func("testing.apply"), grt.get_func("testing.apply_on_thread")]
)
VALUES = [
    None,
    True,
    -(2**63),
    2**63 - 1,
    1.5,
    "",
    "a\0ü😀",
    b"\0\xff",
    grt.DType("bfloat16"),
    grt.Device("cuda:3"),
    (),
    (1, 2),
    [],
    [1, ["a", None, (3,)]],
    list(range(100)),
]


@pytest.mark.parametrize("value", VALUES, ids=lambda value: repr(value)[:20])
@appliers
def test_values_cross_in_both_directions_unchanged(value, apply):
    for back in (echo(value), apply(lambda x: x, value)):
        assert (type(back), back) == (type(value), value)


def test_objects_and_functions_cross():
    assert repr(echo(grt.Graph([0], [1]))) == "Graph(num_nodes=2, num_edges=1)"
    assert echo(echo)(3) == echo(lambda: 3)() == 3
    assert echo([np.arange(2), 1])[0].tolist() == [0, 1]
    assert echo(*range(1, 50)) == 1


def test_scalars_of_other_types_convert():
    number = enum.IntEnum("Number", {"SEVEN": 7}).SEVEN
    word = enum.StrEnum("Word", ["sum"]).sum
    assert echo([np.int8(3), np.float32(0.5), np.True_, number, word, np.dtype("f")]) == [
        3,
        0.5,
        True,
        7,
        "sum",
        "float32",
    ]


def test_what_cannot_cross_is_named():
    with pytest.raises(
        ValueError, match=r"testing\.echo: argument 2: 18446744073709551621 does not fit"
    ):
        echo(0, 2**64 + 5)
    with pytest.raises(TypeError, match="cannot take a set"):
        echo([{1}])
    with pytest.raises(UnicodeEncodeError):
        echo("\ud800")
    cycle = []
    cycle.append(cycle)
    with pytest.raises(RecursionError):
        echo(cycle)


def test_a_mismatch_names_the_function_and_the_argument():
    narrow = grt.get_func("array.narrow")
    with pytest.raises(
        TypeError, match=r"array\.narrow: argument 'start' must be an int, got the float 0\.5"
    ):
        narrow(np.ones(2), 0, 0.5, 1)
    with pytest.raises(
        TypeError, match=r"array\.narrow\(a, dim, start, length\) takes 4 arguments, got 1"
    ):
        narrow(1)


def test_register_override_list_and_remove():
    def first():
        return 1

    alive = weakref.ref(first)
    grt.register_func("test.f", first)
    held = grt.get_func("test.f")
    with pytest.raises(ValueError, match="already registered"):
        grt.register_func("test.f", first)
    grt.register_func("test.f", lambda: 2, override=True)
    assert (held(), grt.get_func("test.f")()) == (1, 2)
    del first, held
    assert alive() is None
    assert "test.f" in grt.list_funcs() == sorted(grt.list_funcs())
    grt.remove_func("test.f")
    for call in (grt.get_func, grt.remove_func):
        with pytest.raises(ValueError, match=r"no function is registered as 'test\.f'"):
            call("test.f")
    with pytest.raises(TypeError, match="'fn' must be a function"):
        grt.register_func("test.f", 3)


def test_a_displaced_functions_finaliser_may_use_the_registry():
    seen = []

    class Callable:
        def __call__(self): ...

        def __del__(self):
            seen.append("test.g" in grt.list_funcs())

    grt.register_func("test.g", Callable())
    grt.register_func("test.g", Callable(), override=True)
    grt.remove_func("test.g")
    assert seen == [True, False]


@appliers
@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyboardInterrupt, SystemExit, ValueError])
def test_an_exception_comes_back_as_the_same_object(apply, kind):
    original = kind("mine")

    def fail():
        raise original

    with pytest.raises(kind) as caught:
        apply(lambda: apply(fail))
    assert caught.value is original
    assert "fail" in [frame.name for frame in traceback.extract_tb(caught.value.__traceback__)]


@appliers
def test_a_callback_gets_ndarrays_that_it_may_keep(apply):
    kept = []
    apply(kept.append, np.arange(3))
    assert (type(kept[0]), kept[0].tolist()) == (grt.NDArray, [0, 1, 2])
    with pytest.raises(TypeError, match="cannot take a dict"):
        apply(dict)


def test_threads_keep_their_own_errors():
    def work(i):
        for turn in range(200):
            grt.register_func("test.shared", lambda: 0, override=True)
            with pytest.raises(ValueError, match=f"'missing.{i}.{turn}'"):
                grt.get_func(f"missing.{i}.{turn}")
            assert grt.get_func("test.shared")() == 0

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    grt.remove_func("test.shared")


def test_dropping_a_capsule_keeps_a_pending_exception():
    with pytest.raises(ZeroDivisionError):
        _ = [grt.from_dlpack(np.ones(1)).to_dlpack(), grt.opaque(set(), ()), 1 / 0]


def test_every_function_survives_wrong_arguments(tmp_path):
    script = Path(__file__).with_name("wrong_arguments.py")
    output = subprocess.check_output([sys.executable, script, "0", "1500"], cwd=tmp_path, text=True)
    assert set(output.split()) >= {"graph.spmm", "io.map_file", "runtime.shape"}
