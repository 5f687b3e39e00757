"""PyTorch as producer and consumer."""

import ndcuda_probe as probe
import pytest
from clients import (
    DTYPES,
    FORWARD_VIEWS,
    assert_same,
    counting,
    for_each,
    gpu_client,
    incremented_through,
)

torch = gpu_client("torch")
on_both = pytest.mark.parametrize("device", ["cuda", "cpu"])


class WithoutExchangeTable(torch.Tensor):  # type: ignore[name-defined]
    """A tensor as PyTorch's older releases offer it."""

    __dlpack_c_exchange_api__ = None


@pytest.fixture(scope="module", autouse=True)
def load_kernels():
    """Loading a kernel can wait for the GPU, which would hide a missing order."""
    a = torch.zeros(3, 4, device="cuda")
    a.fill_(1).add(1)
    probe.slow_add(a, a.clone())
    probe.slow_increment_aside(a)
    probe.slow_full(0)
    torch.cuda.synchronize()


def new_stream(kind):
    return torch.cuda.Stream() if kind == "side" else torch.cuda.default_stream()


on_each_stream = pytest.mark.parametrize("kind", ["side", "default"])


@on_both
@for_each(FORWARD_VIEWS)
def test_an_argument_is_written_in_place(device, pick):
    a = torch.tensor(counting(), device=device)
    probe.increment(pick(a))
    assert_same(a.cpu().numpy(), incremented_through(pick))


@on_both
@for_each(FORWARD_VIEWS)
def test_a_result_shares_its_memory(device, pick):
    a = torch.tensor(counting(), device=device)
    back = torch.from_dlpack(probe.same(pick(a)))
    assert torch.equal(back, pick(a))
    back += 1
    assert_same(a.cpu().numpy(), incremented_through(pick))


@pytest.mark.parametrize("dtype", [*DTYPES, "bfloat16"])
def test_every_type_goes_both_ways(dtype):
    a = torch.tensor(counting()).to(getattr(torch, dtype))
    assert probe.describe(a.cuda())["dtype"] == dtype
    back = torch.from_dlpack(probe.same(a.cuda()).copy()).cpu()
    assert (back.dtype, back.tolist()) == (a.dtype, a.tolist())


def test_the_cuda_array_interface_shares_memory():
    result = probe.counting_device()
    taken = torch.as_tensor(result, device="cuda")
    assert taken.data_ptr() == result.ptr
    assert_same(taken.cpu().numpy(), counting())


def test_pinned_tensors_are_host_views():
    a = torch.zeros(3, 4, pin_memory=True)
    probe.fill_host(a, 2)
    assert a.eq(2).all()


@pytest.mark.parametrize("space", ["pinned", "managed"])
def test_pinned_and_managed_results_need_another_label_or_a_copy(space):
    result = getattr(probe, f"counting_{space}")()
    with pytest.raises((RuntimeError, BufferError, ValueError)):
        torch.from_dlpack(result)
    relabelled = result.__dlpack__(dl_device=(1 if space == "pinned" else 2, 0))
    assert torch.from_dlpack(relabelled).data_ptr() == result.ptr
    assert_same(torch.from_dlpack(result.copy()).cpu().numpy(), counting())


def test_negative_strides_go_as_a_copy():
    flipped = probe.flipped(probe.counting_device())
    with pytest.raises(BufferError, match="negative strides"):
        torch.from_dlpack(flipped)
    for copy in (
        torch.from_dlpack(flipped, copy=True),
        torch.from_dlpack(flipped.copy()),
    ):
        assert_same(copy.cpu().numpy(), counting()[::-1])


def test_a_read_only_result_is_taken():
    result = probe.constant(probe.counting_device())
    assert torch.from_dlpack(result).data_ptr() == result.ptr


def test_refusals_name_their_cause():
    with pytest.raises(TypeError, match="detach"):
        probe.twice_device(torch.zeros(2, 2, device="cuda", requires_grad=True))
    with pytest.raises(TypeError, match="in host memory, but got .* in device memory"):
        probe.twice_host(torch.zeros(2, 2, device="cuda"))
    with pytest.raises(TypeError, match="type code 10 with 8 bits"):
        probe.describe(torch.zeros(2, device="cuda", dtype=torch.float8_e4m3fn))


@pytest.mark.parametrize("tensor_type", [torch.Tensor, WithoutExchangeTable])
def test_a_call_runs_on_the_current_stream(tensor_type):
    a = torch.zeros(3, 4, device="cuda").as_subclass(tensor_type)
    assert probe.stream_of_call(a) == 1
    with torch.cuda.stream(torch.cuda.Stream()):
        assert probe.stream_of_call(a) == torch.cuda.current_stream().cuda_stream


@on_each_stream
def test_work_is_ordered_between_the_producers_own(kind):
    with torch.cuda.stream(new_stream(kind)):
        a = torch.zeros(3, 4, device="cuda")
        probe.delay(torch.cuda.current_stream().cuda_stream)
        a.fill_(5)
        probe.slow_increment_aside(a)
        assert a.cpu().eq(6).all()


def test_an_input_is_read_before_the_producer_overwrites_it():
    total = probe.full(0)
    with torch.cuda.stream(torch.cuda.Stream()):
        a = torch.zeros(3, 4, device="cuda").fill_(5)
        probe.slow_add(total, a)
        a.fill_(9)
        assert torch.from_dlpack(total).cpu().eq(5).all()


@on_each_stream
def test_a_result_is_ready_on_the_consumers_stream(kind):
    value = len(kind)
    with torch.cuda.stream(new_stream(kind)):
        assert torch.from_dlpack(probe.slow_full(value)).cpu().eq(value).all()


@on_each_stream
def test_a_dropped_result_is_not_reused_under_the_consumers_kernel(kind):
    with torch.cuda.stream(new_stream(kind)):
        taken = torch.from_dlpack(probe.full(3))
        out = torch.empty_like(taken)
        probe.delay(torch.cuda.current_stream().cuda_stream)
        torch.add(taken, 1, out=out)
        del taken
        others = [probe.full(-1) for _ in range(20)]
        assert out.cpu().eq(4).all()
    assert torch.from_dlpack(others[0]).cpu().eq(-1).all()


def test_a_busy_argument_is_kept_and_later_released():
    total = probe.full(0)
    probe.synchronize()
    before = torch.cuda.memory_allocated()
    probe.slow_add(total, torch.ones(3, 4, device="cuda"))
    probe.synchronize()
    assert torch.cuda.memory_allocated() == before
    assert torch.from_dlpack(total).cpu().eq(1).all()
