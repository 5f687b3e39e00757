"""What the libraries spell differently. This base is eager, and in NumPy's words."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..reference import Array
from .program import Arrays, Input, Program, sample_positions

State = Any  # an array, or a tuple of them
Step = Callable[[Any, State], State]
Runner = Callable[..., Arrays]

REHEARSAL_STEPS = 3


class Dialect:
    # A compiler needs the same shapes at every step of a loop.
    compiles = False

    def __init__(self, xp: Any) -> None:
        self.xp = xp
        self.is_rehearsing = False

    def zeros(self, shape: tuple[int, ...], dtype: str = "float64") -> Array:
        return self.xp.zeros(shape, dtype)

    def arange(self, count: int, dtype: str = "int64") -> Array:
        return self.xp.arange(count, dtype=dtype)

    def put(self, a: Array, index: Any, value: Array) -> Array:
        a[index] = value
        return a

    def at(self, a: Array, k: Any, axis: int = 0) -> Array:
        """One index of an axis, which may depend on a loop's step."""
        return a[(slice(None),) * axis + (k,)]

    def put_at(self, a: Array, k: Any, value: Array, axis: int = 0) -> Array:
        return self.put(a, (slice(None),) * axis + (k,), value)

    def add(self, a: Array, index: Any, value: Array) -> Array:
        part = a[index]
        part += value
        return a

    def fuse(self, function: Callable[..., State], *arguments: Any) -> State:
        """Calls code without loops, which a compiler may take as one piece."""
        return function(*arguments)

    def outer_loop(self, count: int, step: Step, state: State) -> State:
        """Like `loop`, for a step that has loops of its own."""
        for k in range(min(count, REHEARSAL_STEPS) if self.is_rehearsing else count):
            state = step(k, state)
        return state

    def loop(self, count: int, step: Step, state: State) -> State:
        """Passes the state through `step(k, state)` for each k from 0."""
        return self.outer_loop(count, step, state)

    def upload(self, a: Array) -> Array:
        return self.xp.asarray(a)

    def download(self, a: Array) -> Array:
        return np.asarray(a)

    def copy(self, a: Array) -> Array:
        return a.copy()

    def wait(self, arrays: Arrays) -> None:
        """Returns once they have been computed."""

    def make(self, array: Input, seed: int) -> Array:
        period, size = self.upload(array.period(seed)), math.prod(array.shape)
        repeats = -(-size // len(period))
        return self.xp.tile(period, (repeats,))[:size].reshape(array.shape)

    def inputs(self, program: Program) -> list[Array]:
        return [self.make(array, seed) for seed, array in enumerate(program.inputs)]

    def sample(self, result: Array) -> Array:
        positions = self.upload(sample_positions(math.prod(result.shape)))
        return self.download(result.reshape(-1)[positions])

    def rehearse(self, runner: Runner, inputs: Arrays) -> Arrays:
        """Runs a few steps of each loop, which loads and tunes the kernels."""
        self.is_rehearsing = True
        try:
            return runner(*inputs)
        finally:
            self.is_rehearsing = False

    def prepare(self, program: Program) -> Runner:
        """Compiles all that the program and its check need."""
        runner = partial(program.run, self)
        for result in self.rehearse(runner, self.inputs(program)):
            self.sample(result)
        return runner
