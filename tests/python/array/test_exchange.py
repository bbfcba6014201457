"""DLPack with the real NumPy, PyTorch, JAX and apache-tvm-ffi."""

import array
import ctypes
import gc
import weakref

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch
import tvm_ffi

import graphrt as grt

echo = grt.get_func("testing.echo")

COMMON = [
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float16",
    "float32",
    "float64",
    "complex64",
    "complex128",
]
FLOAT8 = ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu"]
EXTENDED = ["bfloat16", *FLOAT8, "float8_e3m4", "float8_e4m3", "float8_e4m3b11fnuz"]
LAYOUTS = {
    "dense": lambda x: x,
    "strided": lambda x: x[1:, ::2],
    "transposed": lambda x: x.T if isinstance(x, np.ndarray) else x.transpose(0, 1),
    "empty": lambda x: x[:0],
    "0-d": lambda x: x[1, 2, ...],
    "size-1 axis": lambda x: x[1:2, 1:3],
}


def frozen(x):
    x.flags.writeable = False
    return x


@pytest.mark.parametrize("layout", LAYOUTS)
class TestRoundTrips:
    @pytest.mark.parametrize("name", [*COMMON, *EXTENDED, "float4_e2m1fn", "float6_e2m3fn", "int4"])
    def test_numpy(self, name, layout):
        x = LAYOUTS[layout](np.arange(1, 13).reshape(3, 4).astype(getattr(ml_dtypes, name, name)))
        a = grt.from_dlpack(x)
        assert (a.dtype, a.shape, a.device, a.readonly) == (name, x.shape, "cpu", False)
        for back in [np.asarray(a), a.numpy(), echo(x)] + (
            [np.from_dlpack(a)] if name in COMMON else []
        ):
            assert (type(back), back.dtype, back.tobytes()) == (np.ndarray, x.dtype, x.tobytes())
            assert np.shares_memory(back, x) or not x.size

    @pytest.mark.parametrize(
        "name", [*COMMON, "bfloat16", *FLOAT8, "complex32", "float4_e2m1fn_x2"]
    )
    @pytest.mark.filterwarnings("ignore:ComplexHalf")
    def test_torch(self, name, layout):
        dtype = getattr(torch, name)
        x = LAYOUTS[layout](torch.ones(3, 4 * dtype.itemsize, dtype=torch.uint8).view(dtype))
        a = grt.from_dlpack(x)
        assert (a.dtype, a.shape) == (name, x.shape)
        assert a.dtype == dtype
        for back in (
            torch.from_dlpack(a),
            echo(x),
            torch.from_dlpack(a.to_dlpack(versioned=False)),
        ):
            assert (type(back), back.dtype, back.shape) == (torch.Tensor, dtype, x.shape)
            if x.numel():
                assert back.data_ptr() == x.data_ptr()
                assert all(
                    n == 1 or s == t
                    for n, s, t in zip(x.shape, x.stride(), back.stride(), strict=True)
                )

    @pytest.mark.parametrize("name", [*COMMON, *EXTENDED])
    def test_jax(self, name, layout):
        with jax.enable_x64():
            values = LAYOUTS[layout](
                np.arange(1, 13).reshape(3, 4).astype(getattr(ml_dtypes, name, name))
            )
            x = jnp.array(values) if name == "bool" else jnp.array(values).copy()
            a = grt.from_dlpack(x)
            assert (a.dtype, a.shape, a.readonly) == (name, x.shape, True)
            for back in (jnp.from_dlpack(a), echo(x)):
                assert isinstance(back, jax.Array)
                assert (back.dtype, np.asarray(back).tobytes()) == (x.dtype, values.tobytes())
                assert not x.size or back.unsafe_buffer_pointer() == x.unsafe_buffer_pointer()

    @pytest.mark.parametrize("name", [*COMMON, *EXTENDED])
    def test_tvm_ffi(self, name, layout):
        a = LAYOUTS[layout](grt.zeros((3, 4), name))
        back = grt.from_dlpack(tvm_ffi.from_dlpack(a))
        assert (back.dtype, back.shape, back.strides, back.data_ptr) == (
            name,
            a.shape,
            a.strides,
            a.data_ptr,
        )


@pytest.mark.parametrize("make", [np.zeros, torch.zeros], ids=["numpy", "torch"])
def test_spmm_shares_memory_both_ways(make):
    x, out, g = make((2, 3)), make((2, 3)), grt.Graph([0], [1])
    seen = grt.from_dlpack(x)
    x[0] = 5
    assert seen.tolist()[0] == [5, 5, 5]
    grt.spmm(g, seen, out=out)
    assert out[1].tolist() == [5, 5, 5]

    result = grt.spmm(g, seen)
    theirs = (np.from_dlpack if make is np.zeros else torch.from_dlpack)(result)
    theirs[0, 0] = 9
    assert result[0, 0].item() == 9
    direct = grt.spmm(g, x)
    assert type(direct) is type(x)
    assert grt.from_dlpack(direct).data_ptr % 256 == 0  # Our allocation, not a copy of it.


def test_a_result_has_the_type_of_the_first_array():
    g, x = grt.Graph([0], [1]), np.ones(2, "f")
    assert type(grt.spmm(g, torch.ones(2), x[:1])) is torch.Tensor
    assert type(grt.spmm(g.prepare(), x)) is np.ndarray
    assert type(grt.spmm(g, grt.from_dlpack(x))) is grt.NDArray
    assert type(grt.spmm(g, array.array("f", [1, 2]))) is np.ndarray
    assert type(grt.sort([2, 1])) is np.ndarray
    assert type(g.in_degrees()) is grt.NDArray
    out, arg = grt.spmm(g, jnp.ones(2), reduce="max", return_arg=True)
    assert isinstance(out, jax.Array)
    assert (arg.dtype, arg.tolist()) == (jnp.int32, [-1, 0])


def test_ids_for_jax_never_wrap():
    with pytest.raises(ValueError, match="jax_enable_x64"):
        grt.cumsum(jnp.array([2**31 - 1, 1]))
    with pytest.raises(ValueError, match="uint32"):
        grt.cast(jnp.array([2.0**40]), "uint64")
    assert jnp.asarray(grt.arange(2)).tolist() == [0, 1]


def test_elements_narrower_than_a_byte_stay_padded():
    x = np.array([1, 2, 3], ml_dtypes.int4)
    assert grt.concat([grt.gather(x, [2, 0]), grt.pad(x, (1, -2))]).astype(int).tolist() == [
        3,
        1,
        0,
        1,
    ]


def test_each_side_keeps_the_memory_alive_and_then_lets_go():
    x = np.arange(5.0)
    alive = weakref.ref(x)
    tensor = torch.from_dlpack(grt.from_dlpack(x)[1:])
    capsule = grt.from_dlpack(x).to_dlpack()
    del x
    gc.collect()
    assert tensor.tolist() == [1, 2, 3, 4]
    del tensor
    assert alive() is not None
    del capsule
    assert alive() is None


class TestReadOnly:
    @pytest.mark.parametrize(
        "make",
        [
            lambda: frozen(np.zeros(2, "f")),
            lambda: jnp.zeros(2),
            lambda: memoryview(bytes(8)).cast("f"),
        ],
    )
    def test_every_write_is_refused(self, make):
        x = make()
        a = grt.from_dlpack(x)
        for write in (
            a.zero_,
            lambda: a[:1].fill_(1),
            lambda: a.copy_(np.ones(2)),
            lambda: grt.spmm(grt.Graph([0], [1]), np.ones(2, "f"), out=x),
        ):
            with pytest.raises(ValueError, match="read-only"):
                write()
        assert not np.from_dlpack(a).flags.writeable
        assert memoryview(a).readonly
        assert not a.clone().readonly

    def test_leaves_in_a_legacy_capsule_as_a_copy(self):
        a = grt.from_dlpack(frozen(np.arange(3)))
        assert grt.from_dlpack(a.to_dlpack(versioned=False)).data_ptr != a.data_ptr
        with pytest.raises(BufferError, match="read-only"):
            a.__dlpack__(copy=False)

    def test_unless_it_came_in_one(self):
        a = grt.from_dlpack(jnp.arange(3))[1:]
        assert grt.from_dlpack(a.to_dlpack(versioned=False)).data_ptr == a.data_ptr

    def test_torch_never_gets_read_only_memory_as_a_result(self):
        constant = frozen(np.zeros(2))
        grt.get_func("testing.apply")(lambda _: constant, torch.ones(1)).fill_(1)
        assert not constant.any()


class TestTorchHazards:
    def test_requires_grad_is_refused_by_name(self):
        echo(torch.ones(2))  # From here on the C exchange API is in use.
        for x in (torch.ones(2, requires_grad=True), torch.nn.Parameter(torch.ones(2))):
            with pytest.raises(BufferError, match=r"spmm: argument 'x'.*graphrt\.torch"):
                grt.spmm(grt.Graph([0], [1]), x)
            with pytest.raises(BufferError, match=r"graphrt\.torch"):
                grt.from_dlpack(x)

    def test_negative_and_conjugate_bits_are_resolved(self):
        echo(torch.ones(2))
        conjugate = torch.tensor([1 + 2j]).conj()
        assert conjugate.imag.is_neg()
        assert echo(conjugate.imag).tolist() == grt.from_dlpack(conjugate.imag).tolist() == [-2]
        assert echo(conjugate).tolist() == [1 - 2j]
        with pytest.raises(BufferError, match="copy=False"):
            grt.from_dlpack(conjugate, copy=False)

    def test_the_c_exchange_api_is_used(self):
        class Counting(torch.Tensor):
            calls = 0

            def __dlpack__(self, **keywords):
                Counting.calls += 1
                return torch.Tensor.__dlpack__(self, **keywords)

        x = torch.ones(2).as_subclass(Counting)
        assert echo(x).tolist() == [1, 1]
        before = Counting.calls
        assert echo(x).tolist() == [1, 1]
        assert Counting.calls == before

    def test_a_view_without_storage_is_refused(self):
        g = grt.Graph([0], [1])
        echo(torch.ones(2))
        with pytest.raises(BufferError, match="no storage"):
            torch.func.functionalize(lambda x: grt.spmm(g, x[1:]))(torch.ones(3, 2000))
        with pytest.raises(BufferError, match="no storage"):
            grt.spmm(g, torch._efficientzerotensor((3, 2))[1:])

    def test_autograd_learns_that_out_was_written(self):
        saved = torch.ones(2)
        loss = (torch.ones(2, requires_grad=True) * saved).sum()
        grt.spmm(grt.Graph([0], [1]), torch.ones(2), out=saved)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()

    def test_a_0d_tensor_stands_for_a_size(self):
        index = torch.tensor([0, 2])
        assert grt.scatter(torch.ones(2), index, index.max() + 1).tolist() == [1, 0, 1]
        assert grt.Graph(index, index, index.max() + 2).num_nodes == 4

    def test_negative_strides_leave_as_a_copy(self):
        a = grt.from_dlpack(np.arange(3)[::-1])
        assert a.strides == (-1,)
        assert torch.from_dlpack(a).tolist() == [2, 1, 0]
        assert grt.from_dlpack(a, copy=False).data_ptr == a.data_ptr
        with pytest.raises(BufferError, match="negative"):
            a.__dlpack__(max_version=(1, 0), copy=False)

    @pytest.mark.parametrize(
        "x", [torch.ones(2, device="meta"), torch.ones(2).to_sparse()], ids=["meta", "sparse"]
    )
    def test_tensors_without_plain_memory_are_refused(self, x):
        echo(torch.ones(2))
        with pytest.raises((BufferError, ValueError)):
            echo(x)


class TestDemands:
    def test_an_import_copies_only_if_told_to(self):
        x = np.from_dlpack(grt.arange(40))
        for view, demand in ((x[1:], {"alignment": 64}), (x[::2], {"contiguous": True})):
            for copy in (None, False):
                with pytest.raises(BufferError, match="copy=True"):
                    grt.from_dlpack(view, copy=copy, **demand)
            a = grt.from_dlpack(view, copy=True, **demand)
            assert (a.tolist(), a.is_contiguous, a.data_ptr % 64) == (view.tolist(), True, 0)
        assert (
            grt.from_dlpack(x, alignment=256, contiguous=True, device="cpu").data_ptr
            == x.ctypes.data
        )
        assert grt.from_dlpack(x, copy=True, alignment=4096).data_ptr % 4096 == 0

    def test_a_capsule_survives_a_failed_import_and_is_used_once(self):
        capsule = np.arange(4)[::2].__dlpack__(max_version=(1, 0))
        with pytest.raises(BufferError, match="not contiguous"):
            grt.from_dlpack(capsule, contiguous=True)
        assert grt.from_dlpack(capsule).tolist() == [0, 2]
        assert "used_dltensor_versioned" in repr(capsule)
        with pytest.raises(BufferError, match="already been consumed"):
            grt.from_dlpack(capsule)

    def test_an_export_copies_only_when_it_must(self):
        a = grt.arange(40)
        assert grt.from_dlpack(a[8:].to_dlpack(alignment=64)).data_ptr == a.data_ptr + 64
        moved = grt.from_dlpack(a[1:].to_dlpack(alignment=1024))
        assert (moved.data_ptr % 1024, moved[0].item()) == (0, 1)
        assert not np.shares_memory(np.from_dlpack(a, copy=True), a)
        assert np.shares_memory(np.from_dlpack(a, device="cpu", copy=False), a)

    @pytest.mark.parametrize(
        ("call", "error"),
        [
            (lambda a: a.to_dlpack(alignment=3), ValueError),
            (lambda a: a.to_dlpack(alignment=2**64 + 4), ValueError),
            (lambda a: a.__dlpack__(stream=1), ValueError),
            (lambda a: a.__dlpack__(dl_device=(4, 0)), BufferError),
            (lambda a: a.__dlpack__(dl_device=(2**32 + 1, 0)), BufferError),
            (lambda a: grt.from_dlpack(a, device="cuda:0", copy=False), BufferError),
            (lambda a: grt.from_dlpack(a, copy="yes"), TypeError),
            (lambda a: grt.from_dlpack([1, 2]), TypeError),
            (lambda a: grt.from_dlpack(torch.Tensor.__dlpack_c_exchange_api__), TypeError),
        ],
    )
    def test_bad_requests(self, call, error):
        with pytest.raises(error):
            call(grt.arange(3))


class TestProducers:
    def test_an_old_one_is_asked_again_without_max_version(self):
        class Old:
            def __dlpack__(self, stream=None):
                return np.arange(3).__dlpack__()

        assert grt.from_dlpack(Old()).tolist() == [0, 1, 2]

    @pytest.mark.parametrize(("device", "stream"), [((1, 0), None), ((2, 0), 1)])
    def test_a_stream_is_passed_for_gpu_data_only(self, device, stream):
        class Recording:
            def __dlpack_device__(self):
                return device

            def __dlpack__(self, **keywords):
                self.keywords = keywords
                return np.arange(3).__dlpack__()

        producer = Recording()
        grt.from_dlpack(producer)
        assert producer.keywords == {"stream": stream, "max_version": (1, 3)}

    def test_layouts_that_dlpack_cannot_describe_are_copied(self):
        record = np.array([(1, 2.5), (3, 4.5)], [("a", "i1"), ("b", "f4")])
        for x in (record["b"], np.array([2.5, 4.5], ">f8")):
            assert grt.from_dlpack(x).tolist() == [2.5, 4.5]
            with pytest.raises(BufferError, match="copy=False"):
                grt.from_dlpack(x, copy=False)

    def test_buffers_are_shared(self):
        for source in (array.array("i", [1, 2]), bytearray([1, 2]), (ctypes.c_double * 2)(1, 2)):
            grt.from_dlpack(source).fill_(7)
            assert list(source) == [7, 7]
