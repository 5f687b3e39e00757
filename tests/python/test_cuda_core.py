"""cuda.core's StridedMemoryView as consumer and producer."""

import ndcuda_probe as probe
import numpy as np
import pytest
from clients import (
    VIEWS,
    assert_same,
    counting,
    for_each,
    gpu_client,
    incremented_through,
)

core = gpu_client("cuda.core")
View = gpu_client("cuda.core.utils").StridedMemoryView
cp = gpu_client("cupy")

by_each_protocol = pytest.mark.parametrize(
    "take",
    [View.from_dlpack, View.from_cuda_array_interface],
    ids=["dlpack", "interface"],
)


@pytest.fixture(autouse=True)
def make_context_current():
    core.Device().set_current()


@by_each_protocol
@for_each(VIEWS)
def test_a_result_is_described_exactly(take, pick):
    a = pick(cp.asarray(counting()))
    view = take(probe.same(a), stream_ptr=1)
    assert (view.shape, view.dtype, view.readonly) == (a.shape, np.float32, False)
    assert view.is_device_accessible
    if a.size > 0:
        assert (view.ptr, view.device_id) == (a.data.ptr, 0)
    if not a.flags.c_contiguous:
        assert view.strides == tuple(stride // 4 for stride in a.strides)


@for_each(VIEWS)
def test_an_argument_is_written_in_place(pick):
    a = cp.asarray(counting())
    probe.increment(View.from_dlpack(probe.same(pick(a)), stream_ptr=1))
    assert_same(a.get(), incremented_through(pick))


@by_each_protocol
def test_const_elements_are_read_only(take):
    assert take(probe.constant(probe.counting_device()), stream_ptr=1).readonly


def test_a_bfloat16_result_is_taken():
    view = View.from_dlpack(probe.as_bfloat16(probe.counting_device()), stream_ptr=1)
    assert view.dtype.name == "bfloat16"


@pytest.mark.parametrize("space", ["host", "pinned", "managed"])
def test_every_space_is_taken(space):
    result = getattr(probe, f"counting_{space}")()
    view = View.from_dlpack(result, stream_ptr=-1)
    assert (view.ptr, view.is_device_accessible) == (result.ptr, space != "host")


@by_each_protocol
def test_a_result_is_ready_on_the_consumers_stream(take):
    stream = cp.cuda.Stream(non_blocking=True)
    seen = np.zeros((3, 4), "f4")
    for value in 21, 22:  # the first round loads the kernel
        result = probe.slow_full(value)
        view = take(result, stream_ptr=stream.ptr)
        runtime = cp.cuda.runtime
        runtime.memcpyAsync(
            seen.ctypes.data,
            view.ptr,
            seen.nbytes,
            runtime.memcpyDeviceToHost,
            stream.ptr,
        )
        stream.synchronize()
        assert (seen == value).all()
