"""NumPy, for runs on the CPU."""

import numpy as np

from ..reference import Array, Found, Input
from .peer import Peer
from .statements import statements_for


class NumPy(Peer):
    version = np.__version__
    statements = statements_for(np, np.ascontiguousarray)

    def make(self, array: Input) -> Array:
        return np.resize(array.period(), array.shape)

    def inspect(self, result: Array, positions: Array) -> Found:
        sample = result.ravel()[positions]
        return Found(result.shape, result.dtype.name, result.flags.c_contiguous, sample)
