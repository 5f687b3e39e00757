"""CuPy, with its default accelerators."""

import math
from collections.abc import Sequence
from typing import Any

import cupy as cp
from cupyx.scipy import signal

from ..programs.dialect import Dialect
from ..reference import Array, Found, Input
from .peer import Peer
from .statements import statements_for
from .work_statements import horner, work_statements_for


def convolve(a: Array, w: Array) -> Array:
    return signal.convolve(a, w, mode="valid", method="direct")


def swiglu(gate: Array, x: Array) -> Array:
    return gate / (1 + cp.exp(-gate)) * x


class CuPyDialect(Dialect):
    def download(self, a: Array) -> Array:
        return a.get()

    def wait(self, arrays: Sequence[Array]) -> None:
        cp.cuda.get_current_stream().synchronize()


class CuPy(Peer):
    version = cp.__version__
    statements = (
        statements_for(cp, cp.ascontiguousarray)
        | work_statements_for(cp, lambda a, dtype: a.astype(dtype, copy=False))
        | {
            "conv3x3": convolve,
            "conv7x7": convolve,
            "fir31": convolve,
            "swiglu_f16": cp.fuse(swiglu),
            "horner_f64": cp.fuse(horner),
            "rand": lambda a: cp.random.random_sample(a.shape, dtype=cp.float32),
            "randn": lambda a: cp.random.standard_normal(a.shape, dtype=cp.float32),
            "randn_fast": lambda a: cp.random.standard_normal(
                a.shape, dtype=cp.float32
            ),
        }
    )

    def device_name(self) -> str:
        return cp.cuda.runtime.getDeviceProperties(0)["name"].decode()

    def dialect(self) -> Dialect:
        return CuPyDialect(cp)

    def make(self, array: Input) -> Array:
        repeated = cp.tile(cp.asarray(array.period()), array.repeats())
        return repeated[: math.prod(array.shape)].reshape(array.shape)

    def inspect(self, result: Array, positions: Array) -> Found:
        sample = result.ravel()[cp.asarray(positions)].get()
        return Found(result.shape, result.dtype.name, result.flags.c_contiguous, sample)

    def release_memory(self) -> None:
        cp.get_default_memory_pool().free_all_blocks()

    def mark(self) -> Any:
        event = cp.cuda.Event()
        event.record()
        return event

    def seconds_between(self, start: Any, stop: Any) -> float:
        stop.synchronize()
        return 1e-3 * cp.cuda.get_elapsed_time(start, stop)
