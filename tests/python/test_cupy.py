"""CuPy as producer and consumer, through both protocols."""

import contextlib
import weakref

import ndcuda_probe as probe
import numpy as np
import pytest
from clients import (
    DTYPES,
    VIEWS,
    InterfaceOnly,
    assert_same,
    counting,
    for_each,
    gpu_client,
    incremented_through,
)

cp = gpu_client("cupy")

by_each_protocol = pytest.mark.parametrize(
    "offer", [lambda a: a, InterfaceOnly], ids=["dlpack", "interface"]
)
taking_by_each_protocol = pytest.mark.parametrize(
    "take", [cp.from_dlpack, cp.asarray], ids=["dlpack", "interface"]
)
on_each_stream = pytest.mark.parametrize(
    "new_stream",
    [
        lambda: cp.cuda.Stream(non_blocking=True),
        lambda: cp.cuda.Stream.null,
        lambda: cp.cuda.Stream.ptds,
    ],
    ids=["side", "legacy", "per_thread"],
)

# It gives up in the end, so that a wait for the whole GPU fails a test rather than hangs it.
SPIN = cp.RawKernel(
    """extern "C" __global__ void spin(volatile int* is_open) {
         const long long start = clock64();
         while (*is_open == 0 && clock64() - start < 10000000000LL) {}
       }""",
    "spin",
)


@contextlib.contextmanager
def stalled_stream():
    memory = cp.cuda.alloc_pinned_memory(4)
    is_open = np.frombuffer(memory, np.int32, 1)
    is_open[0] = 0
    stream = cp.cuda.Stream(non_blocking=True)
    SPIN((1,), (1,), (np.uint64(memory.ptr),), stream=stream)
    try:
        yield stream
    finally:
        is_open[0] = 1
        stream.synchronize()


@pytest.fixture(scope="module", autouse=True)
def load_kernels():
    """Loading a kernel can wait for the GPU, which would hide a missing order."""
    a = cp.zeros((3, 4), "f4")
    a.fill(1)
    probe.slow_increment_aside(a)
    probe.slow_full(0)
    probe.synchronize()


@by_each_protocol
@for_each(VIEWS)
def test_an_argument_is_written_in_place(offer, pick):
    a = cp.asarray(counting())
    probe.increment(offer(pick(a)))
    assert_same(a.get(), incremented_through(pick))


@taking_by_each_protocol
@for_each(VIEWS)
def test_a_result_shares_its_memory(take, pick):
    a = cp.asarray(counting())
    back = take(probe.same(pick(a)))
    assert_same(back.get(), np.asarray(pick(counting())))
    back += 1
    assert_same(a.get(), incremented_through(pick))


@by_each_protocol
@taking_by_each_protocol
def test_every_type_goes_both_ways(offer, take):
    for dtype in DTYPES:
        a = counting().astype(dtype)
        assert_same(take(probe.same(offer(cp.asarray(a))).copy()).get(), a)


def test_a_bfloat16_result_is_taken():
    taken = cp.from_dlpack(probe.as_bfloat16(probe.counting_device()))
    assert taken.dtype.name == "bfloat16"
    assert_same(taken.astype("f4").get(), counting())


def test_results_in_the_cpus_memory_are_refused():
    for result in probe.counting_host(), probe.counting_pinned():
        with pytest.raises(TypeError):
            cp.from_dlpack(result)


def test_numpy_refuses_bfloat16():
    with pytest.raises((BufferError, RuntimeError), match="dtype"):
        np.from_dlpack(probe.as_bfloat16(probe.counting_device()), device="cpu")


@by_each_protocol
def test_managed_memory_goes_both_ways(offer):
    result = probe.counting_managed()
    a = cp.from_dlpack(result)
    assert a.data.ptr == result.ptr
    assert probe.same(offer(a)).space == "managed"
    probe.increment(offer(a))
    assert_same(a.get(), counting() + 1)


def test_numpy_takes_what_the_cpu_can_reach_and_copies_of_the_rest():
    for result in probe.counting_pinned(), probe.counting_managed():
        taken = np.from_dlpack(result)
        assert taken.ctypes.data == result.ptr == probe.describe(taken)["ptr"]
        assert_same(taken, counting())
    assert_same(np.from_dlpack(probe.counting_device(), device="cpu"), counting())
    with pytest.raises(TypeError, match="cannot reach device memory"):
        np.asarray(probe.counting_device())


def test_a_read_only_result_is_taken():
    result = probe.constant(probe.counting_device())
    assert cp.from_dlpack(result).data.ptr == result.ptr


def test_an_interface_keeps_its_object_and_its_read_only_flag():
    a = cp.asarray(counting())
    offered = InterfaceOnly(a, data=(a.data.ptr, True))
    producer, result = weakref.ref(offered), probe.same(offered)
    del offered
    assert result.readonly and producer() is not None
    del result
    probe.synchronize()
    assert producer() is None


def test_an_interface_to_ordinary_memory_is_refused():
    a = counting()
    with pytest.raises(TypeError, match="is host memory"):
        probe.describe(InterfaceOnly(cp.asarray(a), data=(a.ctypes.data, False)))


def test_a_raw_kernel_takes_the_pointer():
    source = 'extern "C" __global__ void negate(float* a) { a[threadIdx.x] *= -1; }'
    negate = cp.RawKernel(source, "negate")
    negate.compile()
    result = probe.slow_full(8)
    negate((1,), (12,), (np.uint64(result.ptr),))
    assert_same(cp.from_dlpack(result).get(), np.full((3, 4), -8, "f4"))


@by_each_protocol
@on_each_stream
def test_work_is_ordered_between_the_producers_own(offer, new_stream):
    with new_stream() as stream:
        a = cp.zeros((3, 4), "f4")
        probe.delay(stream.ptr)
        a.fill(5)
        probe.slow_increment_aside(offer(a))
        assert (a.get() == 6).all()


@taking_by_each_protocol
@on_each_stream
def test_a_result_is_ready_on_the_consumers_stream(take, new_stream):
    value = np.random.default_rng().integers(1 << 20)  # unlike what the memory held
    with new_stream():
        assert (take(probe.slow_full(float(value))).get() == value).all()


def test_a_result_outlives_the_consumers_stream():
    probe.synchronize()
    before = probe.bytes_in_use()
    with cp.cuda.Stream(non_blocking=True):
        taken = cp.from_dlpack(probe.full(1))
    del taken
    probe.synchronize()
    assert probe.bytes_in_use() == before


@by_each_protocol
def test_nothing_waits_for_the_whole_gpu(offer):
    def round_trip(a):
        probe.increment(offer(a))
        return cp.from_dlpack(probe.twice_device(offer(a))).get()

    with cp.cuda.Stream(non_blocking=True):
        a = cp.asarray(counting())
        round_trip(a)
        with stalled_stream() as other:
            results = [round_trip(a), round_trip(a)]
            assert not other.done
    assert_same(results[1], 2 * (counting() + 3))
