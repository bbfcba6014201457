"""NDArray as a Python object: buffers, pickles, printing, opaque arrays and shared memory."""

import copy
import hashlib
import io
import os
import pickle
import signal
import subprocess
import sys
import weakref
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import torch

import graphrt as grt
from support import run_python


def test_dtypes_and_devices_are_strings_that_frameworks_accept():
    a = grt.zeros(2, torch.float16)
    assert a.dtype == "float16" == np.dtype(a.dtype).name
    assert a.dtype in (np.float16,)
    assert a.dtype != np.float32
    assert torch.device(a.device) == torch.device("cpu")
    assert (grt.Device("cuda").type, grt.Device((2, 3)).index, grt.Device("cpu:0")) == (
        "cuda",
        3,
        "cpu",
    )
    assert pickle.loads(pickle.dumps((a.dtype, a.device))) == ("float16", "cpu")


def test_buffer_protocol_honours_each_request():
    a = grt.arange(6, dtype="int32").reshape(2, 3)
    view = memoryview(a.transpose(0, 1)[::-1])
    assert (view.format, view.strides, view.tolist()) == ("i", (-4, 12), [[2, 5], [1, 4], [0, 3]])
    assert hashlib.md5(a).digest() == hashlib.md5(np.arange(6, dtype="i4")).digest()
    io.BytesIO(b"\7\0\0\0").readinto(a)
    assert a[0, 0].item() == 7
    with pytest.raises(BufferError, match="not contiguous"):
        hashlib.md5(a[:, ::2])
    with pytest.raises(TypeError, match="read-write"):
        io.BytesIO(b"x").readinto(grt.from_dlpack(b"abc"))
    with pytest.raises(BufferError, match="dtype"):
        memoryview(grt.zeros(1, "bfloat16"))


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize(
    "dtype", ["int64", "bool", "complex64", ml_dtypes.bfloat16, ml_dtypes.int4]
)
@pytest.mark.parametrize("key", [np.s_[:], np.s_[::-1, 1:], np.s_[:0], np.s_[1, 1, ...]])
def test_pickling(protocol, dtype, key):
    x = np.arange(6).reshape(2, 3).astype(dtype)[key]
    back = pickle.loads(pickle.dumps(grt.from_dlpack(x), protocol))
    np.testing.assert_array_equal(back.numpy(), x, strict=True)
    assert not back.readonly


def test_copy_shares_and_deepcopy_does_not():
    a = grt.arange(3)
    assert copy.copy(a).data_ptr == a.data_ptr != copy.deepcopy(a).data_ptr


def test_repr():
    assert repr(grt.full(2, 1.5, "bfloat16")) == "NDArray([1.5, 1.5], dtype=bfloat16)"
    assert repr(grt.from_dlpack(b"a")) == "NDArray([97], dtype=uint8, readonly=True)"
    assert repr(grt.zeros((0, 3))) == "NDArray([], shape=(0, 3), dtype=float32)"
    assert repr(grt.zeros(2, "int8_x4")) == "NDArray(shape=(2,), dtype=int8_x4)"
    assert "..., 9997, 9998, 9999], shape=(10000,)" in " ".join(repr(grt.arange(10_000)).split())


def test_behaves_as_a_sequence_of_numbers():
    a = grt.arange(3)
    a[1:] = [5, 6]
    assert ([int(item) for item in a], len(a), "abcdefg"[a[2]], bool(a[0])) == (
        [0, 5, 6],
        3,
        "g",
        False,
    )
    with pytest.raises(TypeError):
        grt.NDArray()


class TestOpaque:
    def test_has_metadata_and_passes_through_calls(self):
        a = grt.get_func("testing.echo")(grt.opaque(grt.Graph([0], [1]), (2, 3), "int8", "cuda:1"))
        assert (a.shape, a.dtype, a.device, a.is_opaque, a.handle.num_edges) == (
            (2, 3),
            "int8",
            "cuda:1",
            True,
            1,
        )
        assert "opaque=Graph(" in repr(a)

    @pytest.mark.parametrize(
        "use",
        [
            lambda a: a.strides,
            lambda a: a.data_ptr,
            lambda a: a[0],
            lambda a: a.reshape(6),
            lambda a: a.transpose(0, 1),
            lambda a: a.narrow(0, 0, 1),
            lambda a: a.view("int32"),
            lambda a: a.fill_(1),
            lambda a: a.clone(),
            lambda a: a + 1,
            lambda a: a.to_dlpack(),
            lambda a: grt.zeros((2, 3)).copy_(a),
            grt.amax,
            grt.from_dlpack,
            np.asarray,
            memoryview,
            torch.from_dlpack,
            pickle.dumps,
        ],
    )
    def test_refuses_whatever_needs_elements(self, use):
        with pytest.raises((TypeError, BufferError), match="opaque"):
            use(grt.opaque("handle", (2, 3)))

    def test_copies_share_a_handle_that_is_released_once(self):
        handle, released = {1}, []
        weakref.finalize(handle, released.append, 1)
        first = grt.opaque(handle, ())
        second = copy.copy(first)
        assert second.handle is handle
        del handle, first
        assert not released
        del second
        assert released == [1]


class TestSharedMemory:
    @pytest.fixture
    def name(self):
        name = f"test-{os.getpid()}"
        yield name
        assert not Path(f"/dev/shm/graphrt.{name}").exists()

    def test_another_process_writes_through(self, name):
        a = grt.to_shared(np.arange(6).reshape(2, 3), name)
        run_python(
            "import sys, graphrt; graphrt.open_shared(sys.argv[1])[1].fill_(9)", a[1:].shared_name
        )
        assert a.tolist() == [[0, 1, 2], [9, 9, 9]]
        assert a.clone().shared_name is None

    def test_the_name_lasts_as_long_as_any_holder(self, name):
        first = grt.shared_zeros(3, name=name)
        view = np.asarray(grt.open_shared(name))
        del first
        with pytest.raises(FileExistsError):
            grt.shared_zeros(3, name=name)
        del view
        with pytest.raises(FileNotFoundError, match=name):
            grt.open_shared(name)

    def test_a_forked_child_does_not_take_the_name_with_it(self, name):
        code = """
            import os, sys, graphrt as grt
            a = grt.shared_zeros(3, name=sys.argv[1])
            if not os.fork():
                sys.exit(a.fill_(4) is None)
            os.wait()
            print(grt.open_shared(sys.argv[1]).tolist())
        """
        assert run_python(code, name) == "[4.0, 4.0, 4.0]"

    def test_exit_removes_an_array_that_is_never_released(self, name):
        code = """
            import ctypes, sys, graphrt
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(graphrt.shared_zeros(3, name=sys.argv[1])))
        """
        run_python(code, name)

    def test_what_a_killed_process_left_is_swept(self, name):
        code = f"import os, graphrt; a = graphrt.to_shared(b'a', '{name}'); os.kill(os.getpid(), 9)"
        assert (
            subprocess.run([sys.executable, "-c", code], check=False).returncode == -signal.SIGKILL
        )
        assert grt.shared_zeros(0).shared_name != name

    def test_bad_names_sizes_and_contents(self, name):
        with pytest.raises(ValueError, match="name must be"):
            grt.open_shared("../x")
        with pytest.raises(MemoryError):
            grt.shared_zeros(2**50, name=name)
        held = grt.shared_zeros(100, name=name)
        with open(f"/dev/shm/graphrt.{held.shared_name}", "r+b", buffering=0) as file:
            file.truncate(4100)
            with pytest.raises(ValueError, match="too short"):
                grt.open_shared(name)
            file.write(b"garbage")
            with pytest.raises(ValueError, match="does not hold"):
                grt.open_shared(name)
