"""What every peer does, and the timing that most of them share."""

import platform
import statistics
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from ..problems import PROBLEMS
from ..programs.dialect import Dialect
from ..reference import Array, Found, Input, Reference
from .statements import Statements

Call = Callable[[], Array]

# As in ndcuda_bench and nd::measure.
BATCHES = 5
BATCH_SECONDS = 4e-3
MAX_CALLS = 100

REHEARSAL_EXTENT = 9
REHEARSAL_LENGTH = 99  # of a vector


def calls_per_batch(seconds: float, most: int = MAX_CALLS) -> int:
    return max(1, int(min(BATCH_SECONDS / max(seconds, 1e-9), most)))


class Peer(ABC):
    """Making one must not use the GPU, on which ndcuda may be running."""

    version: str
    statements: Statements

    def __init__(self, on_gpu: bool) -> None:
        self.on_gpu = on_gpu

    def device_name(self) -> str:
        """Raises an exception if the library cannot reach the device."""
        return f"{platform.machine()} CPU"

    @abstractmethod
    def dialect(self) -> Dialect:
        """For whole programs."""

    def prepare(self, case: str, shape: list[int]) -> Callable[..., Array]:
        """Gives the statement, compiled with hardly any work for the GPU."""
        # An eager library's kernels depend little on the extents, so a small run loads them.
        most = REHEARSAL_LENGTH if len(shape) == 1 else REHEARSAL_EXTENT
        small = PROBLEMS[case](*(min(n, most) for n in shape))
        result = self.statements[case](*map(self.make, small.inputs))
        self.inspect(result, Reference(small).positions)
        return self.statements[case]

    @abstractmethod
    def make(self, array: Input) -> Array: ...

    @abstractmethod
    def inspect(self, result: Array, positions: Array) -> Found: ...

    def release_memory(self) -> None:
        """Hands cached blocks back, for the next process."""

    def mark(self) -> Any:
        """A point in the queue of work."""
        return time.perf_counter()

    def seconds_between(self, start: Any, stop: Any) -> float:
        return stop - start

    def delay(self) -> None:
        """Keeps the GPU waiting while the CPU gets ahead, where calls are slow to issue."""

    def time_batches(self, call: Call, batches: int, calls: int) -> list[float]:
        marks = []
        # The batch before the first mark lets the CPU get ahead of the GPU.
        for _ in range(batches + 1):
            for _ in range(calls):
                call()
            marks.append(self.mark())
        return [self.seconds_between(*ends) / calls for ends in pairwise(marks)]

    def seconds_per_call(self, call: Call) -> float:
        calls = calls_per_batch(self.time_batches(call, 1, 1)[0])
        self.delay()
        return statistics.median(self.time_batches(call, BATCHES, calls))
