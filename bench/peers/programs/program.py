"""A program with its inputs, and the checksum by which libraries are compared."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..reference import Array

Arrays = Sequence[Array]

# As in bench/npbench/session.hpp.
PERIOD = 1_000_003
SEED_STEP = 7919
IMAGINARY_SEED = 50
SAMPLE_STEP = 2_654_435_761
SAMPLE_SIZE = 4096


def noise(count: int, seed: int) -> Array:
    """Scattered over [0, 1), by a formula that C++ can repeat."""
    x = np.arange(count, dtype=np.int64) + SEED_STEP * (seed + 1)
    return x * x % PERIOD * x % PERIOD / PERIOD


@dataclass(frozen=True)
class Input:
    shape: tuple[int, ...]
    low: float = 0
    high: float = 1
    dtype: str = "float64"
    is_written: bool = False

    def period(self, seed: int) -> Array:
        """The elements in row-major order, until they repeat."""

        def part(seed: int) -> Array:
            count = min(math.prod(self.shape), PERIOD)
            return self.low + (self.high - self.low) * noise(count, seed)

        if self.dtype == "complex128":
            return part(seed) + 1j * part(seed + IMAGINARY_SEED)
        return part(seed).astype(self.dtype)


@dataclass(frozen=True)
class Program:
    inputs: Sequence[Input]
    # Takes a dialect and the inputs, and gives the results.
    run: Callable[..., Arrays]
    # The relative error that rounding explains.
    tolerance: float = 1e-9


# Takes the extents.
Builder = Callable[..., Program]


def sample_positions(size: int) -> Array:
    return np.arange(SAMPLE_SIZE, dtype=np.int64) * SAMPLE_STEP % size


def checksum(samples: Arrays) -> float:
    """Changes by about the relative error of any sample, in direction or in length."""
    total = 0.0
    for sample in samples:
        values = sample.real.astype(np.float64) + sample.imag / 2
        length = float(np.linalg.norm(values))
        total += float(values @ (noise(SAMPLE_SIZE, 0) - 0.5)) / length
        total += math.log(length)
    return total
