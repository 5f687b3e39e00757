"""One run: ndcuda first, and then each peer on the same shapes."""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np

from .crew import Crew
from .ndcuda_rows import Bench
from .results import Results
from .work_problems import WORK_PROBLEMS

SCALING_PEER = "torch"

# The first part of a row's name in ndcuda_bench, by suite and device.
PREFIXES = {
    "layouts": {"gpu": "layout", "cpu": "host"},
    "work": {"gpu": "work", "cpu": "host_work"},
}


def case_pattern(options: argparse.Namespace) -> str | None:
    """Of the layout suite and the real work. Nothing if neither is asked for."""
    suites = [
        PREFIXES[name][options.device] for name in options.suites if name in PREFIXES
    ]
    cases = options.cases or ["[^/]+"]
    shapes = options.shapes if options.device == "gpu" else [".*"]
    parts = (f"({'|'.join(choices)})" for choices in (suites, cases, shapes))
    return "^" + "/".join(parts) if suites else None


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
    if pattern := case_pattern(options):
        for row in bench.run(pattern):
            (results.work if row.case in WORK_PROBLEMS else results.layouts).append(row)
    crew.wait_for_imports()
    if "scaling" in options.suites:
        results.scaling = bench.run(scaling_pattern(options))
    results.copy_bytes_per_second = bench.copy_bytes_per_second or cpu_copy_speed()
    return results


def compare(options: argparse.Namespace, json_path: Path) -> Results:
    """Saves after each library, so a run that is cut short keeps what it has."""
    bench = Bench(options.bench)
    pattern = case_pattern(options)
    rows = len(bench.names(pattern)) if pattern else 0
    libraries = [name for name in options.peers if pattern or name == SCALING_PEER]
    crew = Crew(libraries, options.device, options.cores, rows)
    try:
        results = time_ndcuda(options, bench, crew)
        crew.keep_those_that_work(results)
        results.save(json_path)
        for library in results.versions:
            scaling = results.scaling if library == SCALING_PEER else []
            crew.deal(library, results.layouts + results.work + scaling)
        crew.prepare()
        for library in results.versions:
            crew.measure(library)
            results.save(json_path)
    finally:
        crew.dismiss()
    return results
