"""What runs in a peer's own process. The parent calls these functions one at a time."""

import importlib
import os
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import cache, partial
from threading import Thread

from .libraries.peer import Peer
from .problems import PROBLEMS
from .programs import PROGRAMS
from .programs.dialect import Dialect
from .programs.timing import seconds_per_run
from .reference import Array, Reference
from .results import Row

COMPILE_SECONDS = 60

peer: Peer
# For each row, what checks it and gives the seconds of one call.
prepared: dict[str, Callable[[], float]] = {}


def load(module: str, name: str, on_gpu: bool) -> str:
    """Imports the library, and gives its version."""
    global peer
    os.nice(5)  # ndcuda is being timed meanwhile
    # The workers already fill the cores, and they share the GPU's memory.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if not on_gpu:
        os.environ["JAX_PLATFORMS"] = "cpu"
    library = importlib.import_module(f".libraries.{module}", __package__)
    peer = getattr(library, name)(on_gpu)
    return peer.version


def device_name() -> str:
    return peer.device_name()


@cache
def dialect() -> Dialect:
    return peer.dialect()


def prepare_statement(row: Row) -> Callable[[], float]:
    reference = Reference(PROBLEMS[row.case](*row.shape))
    statement: Callable[..., Array] = peer.prepare(row.case, row.shape)

    def check_and_time() -> float:
        call = partial(statement, *map(peer.make, reference.problem.inputs))
        reference.check(peer.inspect(call(), reference.positions))
        return peer.seconds_per_call(call)

    return check_and_time


def prepare_program(row: Row) -> Callable[[], float]:
    program = PROGRAMS[row.case](*row.shape)
    runner = dialect().prepare(program)
    return partial(seconds_per_run, dialect(), program, runner, row.checksum)


def prepare(row: Row) -> None:
    timer: Future[Callable[[], float]] = Future()
    prepare_row = prepare_program if row.is_program else prepare_statement

    def compile_it() -> None:
        try:
            timer.set_result(prepare_row(row))
        except Exception as problem:  # noqa: BLE001 (the waiting thread raises it)
            timer.set_exception(problem)

    # A compiler cannot be interrupted, so one that takes too long is left behind.
    Thread(target=compile_it, daemon=True).start()
    if not wait([timer], COMPILE_SECONDS).done:
        raise TimeoutError(f"it did not compile in {COMPILE_SECONDS} s")
    prepared[row.name] = timer.result()
    peer.release_memory()


def measure(row: Row) -> float:
    """Checks a prepared row, and gives the seconds of one call."""
    return prepared[row.name]()


def release_memory() -> None:
    peer.release_memory()
