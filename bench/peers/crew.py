"""The peers' processes. They compile side by side, and then take turns on the GPU."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor, as_completed
from dataclasses import dataclass, field
from typing import Any

from . import worker
from .progress import Progress, say
from .results import TITLES, Results, Row


@dataclass(frozen=True)
class Library:
    package: str
    module: str
    peer: str
    devices: tuple[str, ...] = ("gpu", "cpu")
    share_of_cores: float = 0  # for compiling; each has at least one process
    lacks: tuple[str, ...] = ()  # the cases that it cannot do


BFLOAT16_CASES = ("gelu_bf16", "layer_norm_bf16")

# In the order of their turns. JAX is last, because it cannot hand memory back.
LIBRARIES = {
    "numpy": Library("numpy", "with_numpy", "NumPy", ("cpu",), lacks=BFLOAT16_CASES),
    "torch": Library("torch", "with_torch", "Torch"),
    "cupy": Library("cupy", "with_cupy", "CuPy", ("gpu",), 1 / 8, BFLOAT16_CASES),
    "compiled": Library(
        "torch",
        "with_compiled_torch",
        "CompiledTorch",
        share_of_cores=5 / 8,
        # The compilers need to know the result's shape beforehand.
        lacks=("filter", "bincount", "weighted_bincount"),
    ),
    "jax": Library("jax", "with_jax", "Jax", share_of_cores=1 / 4, lacks=("filter",)),
}


def brief(problem: BaseException) -> str:
    return f"{type(problem).__name__}: {' '.join(str(problem).split())[:300]}"


@dataclass
class Member:
    library: str
    process: ProcessPoolExecutor
    version: Future[str]
    rows: list[Row] = field(default_factory=list)

    def start(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        try:
            return self.process.submit(function, *arguments)
        except RuntimeError as problem:  # the process has died
            failed: Future[Any] = Future()
            failed.set_exception(problem)
            return failed


class Crew:
    def __init__(
        self, libraries: list[str], device: str, cores: int, rows: int
    ) -> None:
        """Starts importing the libraries, which does not use the GPU."""
        self.members: list[Member] = []
        for name, library in LIBRARIES.items():
            if name not in libraries:
                continue
            for _ in range(max(1, min(rows, int(cores * library.share_of_cores)))):
                process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
                version = process.submit(
                    worker.load, library.module, library.peer, device == "gpu"
                )
                self.members.append(Member(name, process, version))

    def wait_for_imports(self) -> None:
        for member in self.members:
            member.version.exception()

    def keep_those_that_work(self, results: Results) -> None:
        """Dismisses each library that fails to import or to reach the device."""
        devices = [member.start(worker.device_name) for member in self.members]
        broken = {}
        for member, device in zip(self.members, devices):
            if problem := member.version.exception() or device.exception():
                broken[member.library] = brief(problem)
            else:
                results.versions[member.library] = member.version.result()
                results.device = device.result()
        for library, reason in broken.items():
            say(f"leaving out {TITLES[library]}: {reason}")
            results.versions.pop(library, None)

    def deal(self, library: str, rows: list[Row]) -> None:
        """Shares out the rows that ndcuda ran among the library's processes."""
        members = [each for each in self.members if each.library == library]
        lacks = LIBRARIES[library].lacks
        runnable = [row for row in rows if row.shape and row.case not in lacks]
        for place, member in enumerate(members):
            member.rows += runnable[place :: len(members)]

    def prepare(self) -> None:
        started = {
            member.start(worker.prepare, row): (member.library, row)
            for member in self.members
            for row in member.rows
        }
        progress = Progress("compiling", len(started))
        for task in as_completed(started):
            library, row = started[task]
            if problem := task.exception():
                row.failures[library] = brief(problem)
            progress.advance()

    def measure(self, library: str) -> None:
        """Waits for each measurement before it starts the next, so no two overlap."""
        members = [each for each in self.members if each.library == library]
        total = sum(len(member.rows) for member in members)
        progress = Progress(f"timing {TITLES[library]}", total)
        for member in members:
            for row in member.rows:
                if library not in row.failures:
                    task = member.start(worker.measure, row)
                    if problem := task.exception():
                        row.failures[library] = brief(problem)
                    else:
                        row.seconds[library] = task.result()
                progress.advance()
            member.start(worker.release_memory).exception()

    def dismiss(self) -> None:
        for member in self.members:
            member.process.shutdown(wait=False, cancel_futures=True)
