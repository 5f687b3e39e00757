"""One run: ndcuda first, and then each peer on the same shapes."""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np

from .crew import Crew
from .ndcuda_rows import Bench
from .results import Results

SCALING_PEER = "torch"


def layout_pattern(options: argparse.Namespace) -> str:
    cases = "|".join(options.cases or ["[^/]+"])
    if options.device == "cpu":
        return f"^host/({cases})/"
    return f"^layout/({cases})/({'|'.join(options.shapes)})"


def scaling_pattern(options: argparse.Namespace) -> str:
    sizes = (2**power for power in range((options.max_mib << 20).bit_length()))
    return f"^scaling/[^/]+/({'|'.join(map(str, sizes))})/"


def cpu_copy_speed() -> float:
    source = np.arange(1 << 22)
    destination = source.copy()
    seconds = []
    for _ in range(9):
        start = time.perf_counter()
        np.copyto(destination, source)
        seconds.append(time.perf_counter() - start)
    return 2 * source.nbytes / statistics.median(seconds)


def time_ndcuda(options: argparse.Namespace, bench: Bench, crew: Crew) -> Results:
    results = Results(options.device.upper())
    # The imports can go on beside only what the GPU limits.
    if options.device == "cpu":
        crew.wait_for_imports()
    if "layouts" in options.suites:
        results.layouts = bench.run(layout_pattern(options))
    crew.wait_for_imports()
    if "scaling" in options.suites:
        results.scaling = bench.run(scaling_pattern(options))
    results.copy_bytes_per_second = bench.copy_bytes_per_second or cpu_copy_speed()
    return results


def compare(options: argparse.Namespace, json_path: Path) -> Results:
    """Saves after each library, so a run that is cut short keeps what it has."""
    bench = Bench(options.bench)
    has_layouts = "layouts" in options.suites
    rows = len(bench.names(layout_pattern(options))) if has_layouts else 0
    libraries = [name for name in options.peers if has_layouts or name == SCALING_PEER]
    crew = Crew(libraries, options.device, options.cores, rows)
    try:
        results = time_ndcuda(options, bench, crew)
        crew.keep_those_that_work(results)
        results.save(json_path)
        for library in results.versions:
            scaling = results.scaling if library == SCALING_PEER else []
            crew.deal(library, results.layouts + scaling)
        crew.prepare()
        for library in results.versions:
            crew.measure(library)
            results.save(json_path)
    finally:
        crew.dismiss()
    return results
