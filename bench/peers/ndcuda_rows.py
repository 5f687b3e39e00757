"""Runs ndcuda_bench. Its rows give the shapes and the bytes that every peer is held to."""

import json
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

from .progress import Progress
from .results import OURS, OURS_PLAIN, PROGRAM_VARIANT, Row

SECONDS_PER_UNIT = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}


class BenchError(Exception):
    """ndcuda_bench could not run."""


def row_from(report: dict[str, Any]) -> Row:
    suite, case, variant = report["name"].split("/")[:3]
    if suite.endswith("npbench"):
        variant = PROGRAM_VARIANT
    elif suite.startswith("host"):
        variant = "round"
    row = Row(case, variant)
    if "label" not in report:
        row.failures[OURS] = report.get("error_message") or report["skip_message"]
        return row
    row.shape = [int(extent) for extent in report["label"].split("x")]
    row.seconds[OURS] = report["real_time"] * SECONDS_PER_UNIT[report["time_unit"]]
    if row.is_program:
        row.seconds[OURS_PLAIN] = report["plain_ms"] * SECONDS_PER_UNIT["ms"]
        row.checksum = report["checksum"]
    else:
        row.useful_bytes = round(report["GB/s"] * 1e9 * row.seconds[OURS])
    return row


class Bench:
    def __init__(self, program: Path) -> None:
        self.program = program.resolve()
        # The first that a run on a GPU reports.
        self.copy_bytes_per_second = 0.0
        # Listing starts the GPU's driver, which is slow.
        self.names = cache(self.list_names)

    def list_names(self, pattern: str) -> list[str]:
        listing = subprocess.run(
            [self.program, f"--benchmark_filter={pattern}", "--benchmark_list_tests"],
            capture_output=True,
            text=True,
            check=False,
        )
        if not listing.stdout:
            raise BenchError(listing.stderr.strip())
        return listing.stdout.split()

    def fill_kernel_cache(self, pattern: str, cores: int) -> None:
        """Runs the rows side by side, for the kernels that they compile."""

        def run_row(name: str) -> None:
            command = [str(self.program), f"--benchmark_filter=^{name}$"]
            # A row that fails here fails again when it is timed, and is reported then.
            subprocess.run(command, capture_output=True, check=False)

        progress = Progress(f"compiling for {OURS}", len(self.names(pattern)))
        with ThreadPoolExecutor(cores) as pool:
            for _ in pool.map(run_row, self.names(pattern)):
                progress.advance()

    def run(self, pattern: str) -> list[Row]:
        reports = self.reports(pattern)
        rows = [row_from(report) for report in reports]
        if not any(row.seconds for row in rows):
            raise BenchError(f"no row ran: {rows[0].failures[OURS]}")
        for report in reports:
            if report.get("share") and not self.copy_bytes_per_second:
                self.copy_bytes_per_second = 1e9 * report["GB/s"] / report["share"]
        return rows

    def reports(self, pattern: str) -> list[dict[str, Any]]:
        names = self.names(pattern)
        progress = Progress(f"timing {OURS}", len(names))
        last_line = ""
        with tempfile.NamedTemporaryFile("r") as output:
            with subprocess.Popen(
                [
                    self.program,
                    f"--benchmark_filter={pattern}",
                    f"--benchmark_out={output.name}",
                ],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                # Its threads must not spin while the peers are being imported.
                env={"OMP_WAIT_POLICY": "passive", **os.environ},
            ) as process:
                for last_line in process.stdout or ():
                    if last_line.partition(" ")[0] in names:
                        progress.advance()
            if progress.done < len(names):
                raise BenchError(
                    f"it ended with status {process.returncode} in "
                    f"{names[progress.done]}: {last_line.strip()}"
                )
            return json.load(output)["benchmarks"]
