"""Inputs whose every element the CPU knows, and the check of a result against them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = Any  # of whichever library

# An input repeats this many distinct values. It is prime, so that hardly any wrong stride finds the
# right value, and longer than the rows that argmax searches.
PERIOD = 10007
SAMPLES = 256


@dataclass(frozen=True)
class Input:
    shape: tuple[int, ...]
    dtype: str
    seed: int

    def period(self) -> Array:
        order = np.random.default_rng(self.seed).permutation(PERIOD)
        if self.dtype == "uint8":
            return order.astype(self.dtype)
        if self.dtype == "bfloat16":  # NumPy has none, so these fit one exactly
            return ((order % 251 - 125) / 128).astype(np.float32)
        # They cancel and have 13 bits, so that sums come out alike in any order.
        return ((order - PERIOD // 2) / 8192).astype(self.dtype)

    def repeats(self) -> int:
        """How many periods cover the elements."""
        return -(-math.prod(self.shape) // PERIOD)

    def __call__(self, *index: Array) -> Array:
        flat = 0
        for position, extent in zip(index, self.shape, strict=True):
            flat = flat * extent + position
        return self.period().astype(np.float64)[flat % PERIOD]


def inputs(*shapes: tuple[int, ...], dtype: str = "float32") -> list[Input]:
    return [Input(shape, dtype, seed) for seed, shape in enumerate(shapes)]


def over(count: int) -> Array:
    """The indices along an axis, up to where every input repeats."""
    return np.arange(min(count, PERIOD))


def total(count: Array, term: Callable[[Array], Array]) -> Array:
    """The sum of `term(k)` for k below `count`, which may differ from sample to sample."""
    k = over(np.max(count))
    times = (count - k + PERIOD - 1) // PERIOD
    return (times * term(k)).sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class Problem:
    """A case on one shape."""

    inputs: list[Input]
    shape: tuple[int, ...]
    # Takes the inputs and then a column of indices for each axis of the result.
    element: Callable[..., Array]
    dtype: str | None = "float32"  # None where the libraries differ
    tolerance: float = 1e-4  # of an element's error, over one plus its magnitude
    # If it is set, the elements are random, and `element` gives only their mean.
    deviation: float = 0


@dataclass(frozen=True)
class Found:
    """What a library computed."""

    shape: Sequence[int]
    dtype: str
    is_row_major: bool
    sample: Array


class Reference:
    """The first element of a result, the last, and a random sample of the others."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        size = math.prod(problem.shape)
        anywhere = np.random.default_rng(0).integers(size, size=SAMPLES)
        self.positions = np.unique([0, size - 1, *anywhere])
        index = np.unravel_index(self.positions, problem.shape) if problem.shape else ()
        columns = (each[:, np.newaxis] for each in index)
        self.expected = np.ravel(problem.element(*problem.inputs, *columns))

    def check(self, found: Found) -> None:
        wanted = self.problem
        if tuple(found.shape) != wanted.shape:
            raise ValueError(f"the shape is {found.shape}, not {wanted.shape}")
        if wanted.dtype not in (None, found.dtype):
            raise ValueError(f"the type is {found.dtype}, not {wanted.dtype}")
        if not found.is_row_major:
            raise ValueError("the result is not dense and row-major")
        if wanted.deviation:
            self.check_moments(found.sample)
        else:
            self.check_elements(found)

    def check_moments(self, sample: Array) -> None:
        scores = (sample - self.expected) / self.problem.deviation
        # Five standard errors, since the libraries' seeds are not fixed.
        margin = 5 / math.sqrt(scores.size)
        if not (abs(scores.mean()) < margin and abs(scores.std() - 1) < margin):
            raise ValueError(
                f"the sample's mean is {sample.mean()}, and its deviation {sample.std()}"
            )

    def check_elements(self, found: Found) -> None:
        error = np.abs(found.sample - self.expected)
        is_right = error <= self.problem.tolerance * (1 + np.abs(self.expected))
        if not is_right.all():
            first = is_right.argmin()
            raise ValueError(
                f"element {self.positions[first]} is {found.sample[first]}, "
                f"not {self.expected[first]}"
            )
