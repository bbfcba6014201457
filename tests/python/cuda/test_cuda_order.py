"""Streams wait for each other only where they must, and warm calls can be captured."""

import gc
import threading
from ctypes import c_void_p

import numpy as np
import pytest

import graphrt as grt
from simulated import Foreign, Reading, Tensor, capturing, cuda, needs_simulator, replay, stalled
from support import random_edges

pytestmark = needs_simulator

EDGES = random_edges(np.random.default_rng(0), 20, 20, 100, hub=600)
X = np.random.default_rng(0).integers(9, size=(20, 2, 4)).astype("f")
SUMS = grt.spmm(grt.Graph(*EDGES[:3]), X)


@pytest.fixture
def g():
    return grt.Graph(*EDGES[:3]).to("cuda:0")


@pytest.fixture
def x():
    return grt.from_dlpack(X, device="cuda:0")


@pytest.mark.parametrize("seed", range(20))
def test_calls_on_any_streams_give_what_they_would_give_in_turn(seed):
    rng, streams = np.random.default_rng(seed), [grt.cuda.Stream() for _ in range(3)]
    expected, whole = np.arange(64.0), grt.arange(64, dtype="float64", device="cuda:0")
    aliases, copies = [whole, grt.from_dlpack(whole.to_dlpack())], []
    for step in range(40):
        size = rng.integers(1, 20)
        to, source = (slice(at, at + size) for at in rng.integers(44, size=2))
        with grt.cuda.stream(streams[rng.integers(3)]):
            first, second = (aliases[i] for i in rng.integers(2, size=2))
            if step % 3 == 0:
                copies.append((first[source] + 1, expected[source] + 1))
            else:
                first[to].copy_(second[source] * 2)
                expected[to] = expected[source] * 2
    for stream in rng.permutation(streams):
        stream.synchronize()
    assert whole.tolist() == expected.tolist()
    assert [got.tolist() for got, _ in copies] == [wanted.tolist() for _, wanted in copies]


def test_a_stream_goes_on_while_another_that_shares_its_inputs_is_stalled(g, x):
    slow, quick = grt.cuda.Stream(), grt.cuda.Stream()
    with grt.cuda.stream(slow):
        grt.spmm(g, x)
        ready = x * 2
    with stalled(slow):
        with grt.cuda.stream(slow):
            late = grt.spmm(g, x)
            grt.spmm(g, x)
        with grt.cuda.stream(quick):
            assert grt.spmm(g, ready).tolist() == (2 * SUMS).tolist()
            assert len(grt.sample_blocks(g, [1, 2], [2], seed=0)) == 1
            x.__dlpack__(stream=-1)
            (out := x + 1).__dlpack__(stream=1)
        assert Reading(out.data_ptr, 1, 1).values() == [X.flat[0] + 1]
    assert late.tolist() == SUMS.tolist()


def test_nor_does_a_long_queue_behind_a_finished_grouping_hold_it_up(g):
    slow, quick = grt.cuda.Stream(), grt.cuda.Stream()
    x, outs = grt.from_dlpack(X, device="cuda:0"), grt.empty((2, *X.shape), device="cuda:0")
    with grt.cuda.stream(slow):
        grt.spmm(g, x)
    cuda("StreamSynchronize", c_void_p(slow.handle))  # Behind graphrt's back.
    with stalled(slow):
        with grt.cuda.stream(slow):
            for _ in range(200):
                grt.spmm(g, x, out=outs[0])
        with grt.cuda.stream(quick):
            assert grt.spmm(g, x).tolist() == SUMS.tolist()


def test_a_copy_that_blocks_one_thread_holds_up_no_other(g, x):
    slow, entered = grt.cuda.Stream(), threading.Event()
    grt.spmm(g, x).tolist()

    def upload():
        with grt.cuda.stream(slow):
            entered.set()
            grt.from_dlpack(X, device="cuda:0")

    with stalled(slow):
        (thread := threading.Thread(target=upload)).start()
        entered.wait()
        for _ in range(20):
            assert grt.spmm(g, x).tolist() == SUMS.tolist()
        assert thread.is_alive()
    thread.join()


def test_a_producer_that_runs_ahead_of_its_consumer_holds_bounded_memory():
    producer, consumer = grt.cuda.Stream(), grt.cuda.Stream()
    grt.empty_cache()
    before, total = (
        grt.cuda.memory_stats(reset_peak=True)["reserved"],
        grt.zeros(1, device="cuda:0"),
    )
    for step in range(100):
        with grt.cuda.stream(producer):
            batch = grt.empty(2**20, device="cuda:0")
            batch[:1].fill_(step)
        with grt.cuda.stream(consumer):
            total = total + batch[:1]
    assert total.item() == 4950
    assert grt.cuda.memory_stats()["peak_reserved"] - before < 12 * 2**22


def test_a_captured_step_replays_on_new_values_and_keeps_its_memory(g, x):
    stream, a = grt.cuda.Stream(), grt.zeros((20, 2), device="cuda:0")

    def step(g):
        arguments = g, grt.spmm(g, x, reduce="mean"), x, x[0], 0.2, 0.0, 0
        saved = grt.get_func("graph.gatv2_attention_forward")(*arguments)
        grads = grt.get_func("graph.gatv2_attention_backward")(*arguments, *saved, x)
        return [*grads, grt.gat_attention(g, a, a, x), grt.edge_softmax(g, grt.sddmm(g, x, x))]

    own = grt.Graph(*EDGES[:3]).to("cuda:0")
    step(own)
    gc.collect()
    with capturing(stream) as graph:
        results = step(own)
    del own
    for scale in (1, -3):
        x.copy_(X * scale)
        expected = [result.tolist() for result in step(g)]
        grt.empty_cache()
        replay(graph, stream)
        assert [result.tolist() for result in results] == expected
    held = grt.cuda.memory_stats()["in_use"]
    cuda("GraphDestroy", graph)
    grt.cuda.synchronize()
    assert grt.cuda.memory_stats()["in_use"] < held


def test_a_capture_leaves_a_frameworks_tensors_to_the_framework(g):
    stream = grt.cuda.Stream()
    Foreign.stream = stream.handle
    x = Tensor(X)
    grt.spmm(g, x)
    Tensor.spare = [Tensor(X * 0)]
    with capturing(stream) as graph:
        out = grt.spmm(g, x)
    assert (x.exports, out.exports) == (0, 0)
    replay(graph, stream)
    assert Reading(out.data.ptr, X.size, stream.handle).values() == SUMS.ravel().tolist()
    cuda("GraphDestroy", c_void_p(graph.value))


def test_a_capture_keeps_what_is_handed_to_it_and_survives_a_freed_pinned_array(g):
    stream, pinned = grt.cuda.Stream(), [grt.zeros(4, device="cuda_host")]
    degrees = g.in_degrees()
    with capturing(stream) as graph:
        degrees.__dlpack__(stream=stream.handle)
        pinned.clear()
    held = grt.cuda.memory_stats()["in_use"]
    del degrees
    assert grt.cuda.memory_stats()["in_use"] == held
    replay(graph, stream)
    cuda("GraphDestroy", graph)


def test_what_cannot_be_captured_says_so_and_spoils_nothing(g, x):
    stream, ids = grt.cuda.Stream(), grt.arange(3, device="cuda:0")
    with capturing(stream) as graph:
        with pytest.raises(RuntimeError, match="make the same call once before capturing"):
            grt.spmm(g, x)
        with pytest.raises(RuntimeError, match="cannot wait for the device, as this call must"):
            grt.gather(x, ids)
    cuda("GraphDestroy", graph)
    assert grt.spmm(g, x).tolist() == SUMS.tolist()
