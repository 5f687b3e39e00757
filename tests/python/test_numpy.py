"""NumPy as producer and consumer, and everything about the bindings that needs no GPU."""

import faulthandler
import gc
import sys
import time
import types
import weakref
from concurrent.futures import ThreadPoolExecutor

import ndcuda_probe as probe
import numpy as np
import pytest
from clients import (
    DTYPES,
    VIEWS,
    LegacyOnly,
    assert_same,
    counting,
    for_each,
    incremented_through,
)


@for_each(VIEWS)
def test_an_argument_is_written_in_place(pick):
    a = counting()
    probe.increment(pick(a))
    assert_same(a, incremented_through(pick))


@for_each(VIEWS)
@pytest.mark.parametrize("take", [np.from_dlpack, np.asarray])
def test_a_result_shares_its_memory(pick, take):
    a = counting()
    back = take(probe.same(pick(a)))
    assert_same(back, pick(a))
    back += 1
    assert_same(a, incremented_through(pick))


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_goes_both_ways(dtype):
    a = counting().astype(dtype)
    assert probe.describe(a)["dtype"] == dtype
    assert_same(np.from_dlpack(probe.same(a)), a)
    assert_same(np.asarray(probe.same(a)), a)


def test_a_result_describes_itself():
    a = counting()[:, ::2]
    result = probe.same(a)
    assert (result.shape, result.strides, result.ndim) == (a.shape, a.strides, 2)
    assert (result.dtype, result.space, result.readonly) == ("float32", "host", False)
    assert result.ptr == a.ctypes.data
    assert result.__dlpack_device__() == (1, 0)
    assert repr(result) == "ndcuda.Array(shape=(3, 2), dtype=float32, space=host)"
    assert_same(result.__array__(float), a.astype(float))
    assert not hasattr(result, "__cuda_array_interface__")
    with pytest.raises(TypeError):
        type(result)()


def test_expressions_are_evaluated_and_results_can_be_passed_back():
    assert_same(np.from_dlpack(probe.twice_host(probe.counting_host())), 2 * counting())


def test_read_only_memory_stays_so():
    a = np.broadcast_to(np.arange(4, dtype=np.float32), (3, 4))
    assert_same(np.from_dlpack(probe.twice_host(a)), 2 * a)
    assert not np.from_dlpack(probe.same(a)).flags.writeable
    assert not np.asarray(probe.constant(counting())).flags.writeable
    with pytest.raises(TypeError, match="expected writable float32.*got read-only"):
        probe.fill_host(a, 1)
    with pytest.raises(BufferError, match="read-only"):
        probe.same(a).__dlpack__()


def test_copies_are_dense_writable_and_apart():
    a = counting()
    source = probe.constant(a[::-1])
    for copy in np.from_dlpack(source, copy=True), np.from_dlpack(source.copy()):
        assert_same(copy, a[::-1])
        assert copy.flags.c_contiguous and copy.flags.writeable
        assert not np.shares_memory(copy, a)


def test_legacy_producers_and_consumers_work():
    a = counting()
    probe.fill_host(LegacyOnly(a), 5)
    assert_same(np.from_dlpack(LegacyOnly(probe.same(a))), np.full((3, 4), 5, "f4"))


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        (
            np.zeros((2, 2)),
            "expected float32 of rank 2 in host memory, but got float64",
        ),
        (np.zeros(5, "f4"), r"rank 2.*got float32 of rank 1 and shape \(5,\)"),
        (np.zeros((2, 2), ">f4"), "byte order"),
        (np.zeros((2, 2), object), "DLPack only supports"),
        (np.zeros((1,) * 17, "f4"), "rank from 0 to 16, but got 17"),
        (np.zeros(17, "u1")[1:].view("f4").reshape(2, 2), "not aligned"),
        ([[1.0]], r"Array\[dtype=float32, ndim=2, space='host', writable=True\]"),
        (np.ndarray, "incompatible function arguments"),
    ],
)
def test_a_refusal_names_its_cause(argument, cause):
    with pytest.raises(TypeError, match=cause):
        probe.fill_host(argument, 1)


def test_host_memory_is_not_taken_for_device_memory():
    with pytest.raises(TypeError, match="in device memory, but got .* in host memory"):
        probe.twice_device(counting())


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"mask": 1}, "expected no mask"),
        ({"stream": 0}, "got stream 0"),
        ({"typestr": ">f4"}, "native byte order, but got '>f4'"),
        ({"shape": (-1, 2)}, r"got \(-1, 2\)"),
        ({"shape": ("a", 2)}, "where an integer belongs"),
        ({"strides": (8, 3)}, r"multiples of 4 bytes, but got \(8, 3\)"),
        ({"strides": (8,)}, "expected 2 strides"),
    ],
)
def test_a_bad_cuda_array_interface_is_refused(changes, cause):
    fields = {"shape": (2, 2), "typestr": "<f4", "data": (0, False), **changes}
    with pytest.raises(TypeError, match=cause):
        probe.describe(types.SimpleNamespace(__cuda_array_interface__=fields))


def test_a_bad_dlpack_producer_is_refused():
    def producer(device, capsule):
        return types.SimpleNamespace(
            __dlpack_device__=lambda: device, __dlpack__=lambda **_: capsule
        )

    with pytest.raises(TypeError, match="expected device type .* but got 10"):
        probe.describe(producer((10, 0), None))
    once = producer((1, 0), counting().__dlpack__())
    assert probe.describe(once)["shape"] == [3, 4]
    with pytest.raises(TypeError, match="unused DLPack capsule.*used_dltensor"):
        probe.describe(once)


def test_a_bad_request_for_a_capsule_is_refused():
    result = probe.counting_host()
    with pytest.raises(BufferError, match="got stream 0"):
        result.__dlpack__(stream=0)
    with pytest.raises(BufferError, match="needs a copy"):
        result.__dlpack__(dl_device=(2, 0), copy=False)
    with pytest.raises(TypeError):
        result.__dlpack__(stream="default")
    with pytest.raises(RuntimeError, match="holds no storage"):
        probe.without_storage()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("scalar", [2.0, 2])
def test_overloads_are_chosen_by_type(dtype, scalar):
    assert probe.overloaded(np.zeros(2, dtype), scalar) == dtype
    assert probe.scalar_first(scalar, np.zeros(2, dtype)) == dtype
    with pytest.raises(TypeError, match="incompatible function arguments"):
        probe.overloaded(np.zeros(2, "i4"), scalar)


def test_views_work_in_containers_and_casts():
    a = counting()
    probe.fill_each([a[0], a[2]])
    assert_same(a[:, 1], np.array([7, 5, 7], "f4"))
    assert (probe.size_or_none(a), probe.size_or_none(None)) == (12, -1)
    assert probe.cast_size(a[0]) == 4
    with pytest.raises(TypeError):
        probe.fill_each([a[1], a])
    assert_same(a[1], counting()[1])


def test_calls_leave_no_reference_behind():
    a = counting()
    before = sys.getrefcount(a)
    for _ in range(100):
        probe.increment(a)
        probe.same(a).__dlpack__()
        with pytest.raises(TypeError):
            probe.twice_device(a)
    assert sys.getrefcount(a) == before


def test_a_result_keeps_its_producer_alive():
    a = counting()
    producer = weakref.ref(a)
    back = np.from_dlpack(probe.same(a))
    del a
    gc.collect()
    assert producer() is not None
    del back
    assert producer() is None


def drop_on_worker(a):
    """The worker is joined with the GIL held, so only a watchdog can end a deadlock."""
    probe.keep(a)
    faulthandler.dump_traceback_later(60, exit=True, file=2)
    probe.drop_on_worker()
    faulthandler.cancel_dump_traceback_later()


def test_a_worker_leaves_its_producer_to_the_main_thread():
    a = counting()
    before = sys.getrefcount(a)
    drop_on_worker(a)
    time.sleep(0.01)  # Python looks for pending calls when it takes the GIL back
    assert sys.getrefcount(a) == before


def test_a_worker_leaves_its_producer_to_the_next_call():
    def references_left():
        a = counting()
        before = sys.getrefcount(a)
        drop_on_worker(a)
        probe.describe(counting())
        return sys.getrefcount(a) - before

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(references_left).result() == 0


def test_memory_lasts_exactly_as_long_as_its_consumers():
    gc.collect()
    before = probe.bytes_in_use()
    taken = np.from_dlpack(probe.counting_host())
    unused = probe.counting_host().__dlpack__(max_version=(1, 0))
    assert probe.bytes_in_use() == before + 2 * taken.nbytes
    del taken, unused
    assert probe.bytes_in_use() == before


@pytest.mark.parametrize("shape", [(), (3,), (2, 1, 3)])
def test_a_view_of_run_time_rank_takes_any(shape: tuple[int, ...]) -> None:
    result = np.from_dlpack(probe.twice_at_any_rank(np.ones(shape, "f4")))
    np.testing.assert_array_equal(result, np.full(shape, 2, "f4"), strict=True)
    assert "ndim" not in probe.twice_at_any_rank.__doc__
