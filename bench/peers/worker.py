"""What runs in a peer's own process. The parent calls these functions one at a time."""

import importlib
import os
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from threading import Thread

from .libraries.peer import Peer
from .problems import PROBLEMS
from .reference import Array, Reference

COMPILE_SECONDS = 60

peer: Peer
prepared: dict[str, tuple[Callable[..., Array], Reference]] = {}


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


def prepare(case: str, shape: list[int]) -> None:
    reference = Reference(PROBLEMS[case](*shape))
    statement: Future[Callable[..., Array]] = Future()

    def compile_it() -> None:
        try:
            statement.set_result(peer.prepare(case, shape))
        except Exception as problem:  # noqa: BLE001 (the waiting thread raises it)
            statement.set_exception(problem)

    # A compiler cannot be interrupted, so one that takes too long is left behind.
    Thread(target=compile_it, daemon=True).start()
    if not wait([statement], COMPILE_SECONDS).done:
        raise TimeoutError(f"it did not compile in {COMPILE_SECONDS} s")
    prepared[f"{case} {shape}"] = statement.result(), reference
    peer.release_memory()


def measure(case: str, shape: list[int]) -> float:
    """Checks a prepared statement, and gives the seconds of one call."""
    statement, reference = prepared[f"{case} {shape}"]
    call = partial(statement, *map(peer.make, reference.problem.inputs))
    reference.check(peer.inspect(call(), reference.positions))
    return peer.seconds_per_call(call)


def release_memory() -> None:
    peer.release_memory()
