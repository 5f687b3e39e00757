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
PROGRAM_PREFIXES = {"gpu": "npbench", "cpu": "host_npbench"}


def case_pattern(options: argparse.Namespace) -> str | None:
    """Of the layout suite and the real work. Nothing if neither is asked for."""
    suites = [
        PREFIXES[name][options.device] for name in options.suites if name in PREFIXES
    ]
    cases = options.cases or ["[^/]+"]
    shapes = options.shapes if options.device == "gpu" else [".*"]
    parts = (f"({'|'.join(choices)})" for choices in (suites, cases, shapes))
    return "^" + "/".join(parts) if suites else None


def program_pattern(options: argparse.Namespace) -> str | None:
    if "programs" not in options.suites:
        return None
    cases = "|".join(options.cases or ["[^/]+"])
    return f"^{PROGRAM_PREFIXES[options.device]}/({cases})/"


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
    on_cpu = options.device == "cpu"
    # The imports can go on beside only what the GPU limits.
    if on_cpu:
        crew.wait_for_imports()
    if pattern := case_pattern(options):
        for row in bench.run(pattern):
            (results.work if row.case in WORK_PROBLEMS else results.layouts).append(row)
    programs = program_pattern(options)
    if programs and not on_cpu:
        bench.fill_kernel_cache(programs, options.cores)
    crew.wait_for_imports()
    if programs:
        results.programs = bench.run(programs)
    if "scaling" in options.suites:
        results.scaling = bench.run(scaling_pattern(options))
    results.copy_bytes_per_second = (
        cpu_copy_speed() if on_cpu else bench.copy_bytes_per_second
    )
    return results


def compare(options: argparse.Namespace, json_path: Path) -> Results:
    """Saves after each library, so a run that is cut short keeps what it has."""
    bench = Bench(options.bench)
    patterns = filter(None, (case_pattern(options), program_pattern(options)))
    rows = sum(len(bench.names(pattern)) for pattern in patterns)
    libraries = [name for name in options.peers if rows or name == SCALING_PEER]
    crew = Crew(libraries, options.device, options.cores, rows)
    try:
        results = time_ndcuda(options, bench, crew)
        crew.keep_those_that_work(results)
        results.save(json_path)
        for library in results.versions:
            scaling = results.scaling if library == SCALING_PEER else []
            shared = results.layouts + results.work + results.programs
            crew.deal(library, shared + scaling)
        crew.prepare()
        for library in results.versions:
            crew.measure(library)
            results.save(json_path)
    finally:
        crew.dismiss()
    return results
