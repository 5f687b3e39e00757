"""JAX as producer and consumer."""

import ndcuda_probe as probe
import numpy as np
import pytest
from clients import DTYPES, VIEWS, assert_same, counting, for_each, gpu_client

jax = gpu_client("jax")
jax.config.update("jax_enable_x64", True)
jnp = jax.numpy
cp = gpu_client("cupy")
on_both = pytest.mark.parametrize("device", ["gpu", "cpu"])


def on(device, array):
    return jax.device_put(array, jax.devices(device)[0])


@on_both
@for_each(VIEWS)
def test_an_argument_is_viewed_in_place(device, pick):
    a = pick(on(device, counting()))
    back = jnp.from_dlpack(probe.same(a).copy())
    assert_same(np.asarray(back), np.asarray(pick(counting())))
    if a.size > 0:
        assert probe.describe(a)["ptr"] == a.unsafe_buffer_pointer()


@pytest.mark.parametrize("dtype", [*DTYPES, "bfloat16"])
def test_every_type_goes_both_ways(dtype):
    a = counting().astype(jnp.dtype(dtype))
    result = probe.same(on("gpu", a))
    assert result.dtype == dtype
    assert_same(np.asarray(jnp.from_dlpack(result.copy())), a)


@on_both
def test_arrays_are_read_only(device):
    a = on(device, counting())
    with pytest.raises(RuntimeError, match="expected writable .* got read-only"):
        probe.increment(a)
    assert_same(np.asarray(a), counting())


def test_a_result_shares_its_memory():
    result = probe.twice_device(on("gpu", counting()))
    taken = jnp.from_dlpack(result)
    assert taken.unsafe_buffer_pointer() == result.ptr
    assert_same(np.asarray(taken), 2 * counting())


@for_each({name: VIEWS[name] for name in ["whole", "transposed", "empty", "zero_d"]})
def test_a_packed_result_is_taken(pick):
    a = pick(cp.asarray(counting()))
    assert_same(np.asarray(jnp.from_dlpack(probe.same(a))), a.get())


def test_an_extent_of_one_does_not_upset_the_layout():
    row = probe.twice_device(on("gpu", counting()[:1]))
    assert_same(np.asarray(jnp.from_dlpack(probe.flipped(row))), 2 * counting()[:1])


def test_other_results_go_as_a_copy():
    dense = probe.counting_device()
    for result, expected in [
        (probe.flipped(dense), counting()[::-1]),
        (probe.same(cp.from_dlpack(dense)[:, ::2]), counting()[:, ::2]),
        (probe.constant(dense), counting()),
        (probe.counting_managed(), counting()),
    ]:
        with pytest.raises((RuntimeError, BufferError, TypeError, ValueError)):
            jnp.from_dlpack(result)
        assert_same(np.asarray(jnp.from_dlpack(result.copy())), expected)


def test_a_copy_of_pinned_memory_can_be_computed_with():
    taken = jnp.from_dlpack(probe.counting_pinned().copy())
    assert_same(np.asarray(taken + 1), counting() + 1)


def test_an_argument_that_is_still_being_computed_is_awaited():
    @jax.jit
    def slow(a):
        return jax.lax.fori_loop(
            0, 200, lambda _, b: b @ jnp.eye(2048, dtype="f4") + 1, a
        )

    for start in 0, 1:  # the first round loads the kernels
        result = probe.twice_device(slow(jnp.full((2048, 2048), start, "f4")))
        assert (np.asarray(jnp.from_dlpack(result)) == 2 * (start + 200)).all()


def test_a_result_is_ready_on_the_consumers_stream():
    for value in 11, 12:
        assert (np.asarray(jnp.from_dlpack(probe.slow_full(value)) + 0) == value).all()
