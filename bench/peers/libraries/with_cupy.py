"""CuPy, with its default accelerators."""

import math
from typing import Any

import cupy as cp

from ..reference import Array, Found, Input
from .peer import Peer
from .statements import statements_for


class CuPy(Peer):
    version = cp.__version__
    statements = statements_for(cp, cp.ascontiguousarray)

    def device_name(self) -> str:
        return cp.cuda.runtime.getDeviceProperties(0)["name"].decode()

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
