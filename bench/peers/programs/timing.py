"""Checks and times one program in one library, as bench/npbench/rows.cpp does."""

import statistics
import time

from ..reference import Array
from .dialect import Dialect, Runner
from .program import Arrays, Program, checksum

MAX_RUNS = 15
ENOUGH_SECONDS = 0.3


def seconds_per_run(
    lib: Dialect, program: Program, runner: Runner, expected_checksum: float
) -> float:
    originals = lib.inputs(program)

    def fresh_inputs() -> list[Array]:
        return [
            lib.copy(a) if described.is_written else a
            for a, described in zip(originals, program.inputs)
        ]

    def timed() -> tuple[float, Arrays]:
        inputs = fresh_inputs()
        lib.wait(inputs)
        start = time.perf_counter()
        results = runner(*inputs)
        lib.wait(results)
        return time.perf_counter() - start, results

    lib.wait(lib.rehearse(runner, fresh_inputs()))
    seconds, results = timed()
    found = checksum([lib.sample(result) for result in results])
    if not abs(found - expected_checksum) <= program.tolerance:
        raise ValueError(f"the checksum is {found}, and ndcuda's {expected_checksum}")
    del results
    times = [seconds]
    while len(times) < MAX_RUNS and sum(times) < ENOUGH_SECONDS:
        times.append(timed()[0])
    return statistics.median_low(times)
