"""JAX under jit."""

import statistics
import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..problems import PROBLEMS
from ..programs import program as programs
from ..programs.dialect import Dialect, Runner, State, Step
from ..reference import Array, Found, Input, Reference
from ..work_problems import BINS
from .peer import BATCHES, Call, Peer, calls_per_batch
from .statements import statements_for
from .work_statements import added, small_products, work_statements_for

# JAX makes the CPU wait once 32 calls are queued.
MAX_QUEUED_CALLS = 28
DELAY_PASSES = 48  # over 64 MiB: about 2 ms on a large GPU


@partial(jax.jit, static_argnums=1)
def repeated(period: Array, array: Input) -> Array:
    return jnp.resize(period, array.shape).astype(array.dtype)


@jax.jit
def sampled(result: Array, positions: Array) -> Array:
    return result.ravel()[positions]


@jax.jit
def many_passes(a: Array) -> Array:
    for _ in range(DELAY_PASSES):
        a = jax.lax.optimization_barrier(a + 1)
    return a


def histogram(right: int, a: Array) -> Array:
    """`jnp.histogram` would search the edges, and count in floats."""
    bins = ((a + 1) * (BINS / (right + 1))).astype(jnp.int32)
    return jnp.bincount(bins, length=BINS)


def nearest_neighbours(q: Array, p: Array) -> Array:
    """With a sum over the last axis, the compiler can take minutes."""
    return added([(q[:, None, k] - p[:, k]) ** 2 for k in range(q.shape[1])]).min(1)


def key_from(a: Array) -> Array:
    """With a constant key, the compiler could work the numbers out beforehand."""
    return jax.random.key(a[0].astype(jnp.int32))


def use_types_of(array: Input) -> None:
    # Doubles need this switch, which users leave off otherwise.
    jax.config.update("jax_enable_x64", array.dtype == "float64")


class JaxDialect(Dialect):
    """A whole program is under one `jit`, which may reuse the inputs that it writes."""

    compiles = True

    def put(self, a: Array, index: Any, value: Array) -> Array:
        return a.at[index].set(value)

    def add(self, a: Array, index: Any, value: Array) -> Array:
        # `.at[index].add` is a scatter, which is slower.
        return a.at[index].set(a[index] + value)

    def outer_loop(self, count: int, step: Step, state: State) -> State:
        return jax.lax.fori_loop(0, count, step, state)

    def wait(self, arrays: Sequence[Array]) -> None:
        jax.block_until_ready(arrays)

    def make(self, array: programs.Input, seed: int) -> Array:
        return repeated(array.period(seed), array)

    def inputs(self, program: programs.Program) -> list[Array]:
        is_narrow = any(a.dtype in ("float32", "int32") for a in program.inputs)
        jax.config.update("jax_enable_x64", not is_narrow)
        return super().inputs(program)

    def sample(self, result: Array) -> Array:
        return np.asarray(sampled(result, programs.sample_positions(result.size)))

    def prepare(self, program: programs.Program) -> Runner:
        inputs = self.inputs(program)
        written = [place for place, a in enumerate(program.inputs) if a.is_written]
        whole = jax.jit(partial(program.run, self), donate_argnums=written)
        runner = whole.lower(*inputs).compile()
        for a in inputs:
            self.copy(a)
        for result in jax.eval_shape(whole, *inputs):
            sampled.lower(result, programs.sample_positions(result.size)).compile()
        return runner


class Jax(Peer):
    version = jax.__version__
    # What jit returns is always a dense row-major array.
    statements = (
        statements_for(jnp, lambda a: a)
        | work_statements_for(jnp, jnp.astype)
        | {
            "softmax_rows": lambda a: jax.nn.softmax(a, 1),
            "softmax_vocab": lambda a: jax.nn.softmax(a, 1),
            "gelu_bf16": jax.nn.gelu,
            "histogram": partial(histogram, 1),
            "histogram_one_bin": partial(histogram, 1023),
            "bincount": lambda a: jnp.bincount(a.astype(jnp.int32), length=BINS),
            "weighted_bincount": lambda labels, w: jnp.bincount(
                labels.astype(jnp.int32), w, length=BINS
            ),
            "rand": lambda a: jax.random.uniform(key_from(a), a.shape),
            "randn": lambda a: jax.random.normal(key_from(a), a.shape),
            "randn_fast": lambda a: jax.random.normal(key_from(a), a.shape),
            "nearest_neighbours": nearest_neighbours,
            "matmul_3x3": small_products,
        }
    )

    def device_name(self) -> str:
        if not self.on_gpu:
            return super().device_name()
        return jax.devices("gpu")[0].device_kind

    def dialect(self) -> Dialect:
        return JaxDialect(jnp)

    @cached_property
    def delaying(self) -> Call:
        ballast = jnp.zeros(1 << 24, jnp.float32)
        return partial(many_passes.lower(ballast).compile(), ballast)

    def prepare(self, case: str, shape: list[int]) -> Callable[..., Array]:
        problem = PROBLEMS[case](*shape)
        use_types_of(problem.inputs[0])
        blanks = [jax.ShapeDtypeStruct(a.shape, a.dtype) for a in problem.inputs]
        statement = jax.jit(self.statements[case])
        # Compiling these here keeps that out of this process's turn on the GPU.
        for array in problem.inputs:
            repeated.lower(array.period(), array).compile()
        positions = Reference(problem).positions
        sampled.lower(jax.eval_shape(statement, *blanks), positions).compile()
        return statement.lower(*blanks).compile()

    def make(self, array: Input) -> Array:
        use_types_of(array)
        return repeated(array.period(), array)

    def inspect(self, result: Array, positions: Array) -> Found:
        sample = np.asarray(sampled(result, positions), np.float64)
        return Found(result.shape, result.dtype.name, True, sample)

    def seconds_after_delay(self, call: Call, calls: int) -> float:
        start = time.perf_counter()
        last = self.delaying()
        for _ in range(calls):
            last = call()
        last.block_until_ready()
        return time.perf_counter() - start

    def seconds_per_call(self, call: Call) -> float:
        """JAX has no events, so this is the time that calls add to work queued before them.

        That leaves out the latency of starting and of waiting, and lets the CPU get ahead.
        """
        if not self.on_gpu:
            return super().seconds_per_call(lambda: call().block_until_ready())
        self.seconds_after_delay(call, 1)

        def added_seconds(calls: int) -> float:
            before = self.seconds_after_delay(call, 0)
            return (self.seconds_after_delay(call, calls) - before) / calls

        calls = calls_per_batch(added_seconds(2), MAX_QUEUED_CALLS)
        seconds = statistics.median(added_seconds(calls) for _ in range(BATCHES))
        if seconds <= 0:
            raise RuntimeError("the clock's noise is larger than the time")
        return seconds
