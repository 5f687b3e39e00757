"""NumPy, for runs on the CPU."""

import warnings

import numpy as np

from ..programs.dialect import Dialect
from ..reference import Array, Found, Input
from .peer import Peer
from .statements import statements_for
from .work_statements import work_statements_for

GENERATOR = np.random.default_rng(0)


class NumPy(Peer):
    version = np.__version__
    statements = (
        statements_for(np, np.ascontiguousarray)
        | work_statements_for(np, np.ndarray.astype)
        | {
            "fir31": lambda a, w: np.convolve(a, w, "valid"),
            "rand": lambda a: GENERATOR.random(a.shape, a.dtype),
            "randn": lambda a: GENERATOR.standard_normal(a.shape, a.dtype),
            "randn_fast": lambda a: GENERATOR.standard_normal(a.shape, a.dtype),
        }
    )

    def dialect(self) -> Dialect:
        # They are in elements that `where` discards.
        warnings.filterwarnings("ignore", "divide by zero")
        return Dialect(np)

    def make(self, array: Input) -> Array:
        return np.resize(array.period(), array.shape)

    def inspect(self, result: Array, positions: Array) -> Found:
        sample = result.ravel()[positions]
        return Found(result.shape, result.dtype.name, result.flags.c_contiguous, sample)
