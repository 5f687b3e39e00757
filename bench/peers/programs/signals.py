"""Filters and transforms."""

import math

from ..reference import Array
from .dialect import Dialect
from .program import Arrays, Input, Program


def deriche(rows: int, columns: int) -> Program:
    """Smooths each axis with a causal and an anticausal filter of the second order."""
    alpha = 0.25
    decay = math.exp(-alpha)
    gain = (1 - decay) ** 2 / (1 + 2 * alpha * decay - decay * decay)
    a1, a2 = gain, gain * decay * (alpha - 1)
    a3, a4 = gain * decay * (alpha + 1), -gain * decay * decay
    b1, b2 = 2 * decay, -decay * decay

    def smoothed(lib: Dialect, x: Array, axis: int) -> Array:
        n = x.shape[axis]

        def at(a: Array, k: int) -> Array:
            return lib.at(a, k, axis)

        def put(a: Array, k: int, value: Array) -> Array:
            return lib.put_at(a, k, value, axis)

        def forward(k: int, y: Array) -> Array:
            fed = a1 * at(x, k + 2) + a2 * at(x, k + 1)
            return put(y, k + 2, fed + b1 * at(y, k + 1) + b2 * at(y, k))

        def backward(k: int, y: Array) -> Array:
            near, far = n - 2 - k, n - 1 - k
            fed = a3 * at(x, near) + a4 * at(x, far)
            return put(y, n - 3 - k, fed + b1 * at(y, near) + b2 * at(y, far))

        causal = put(lib.zeros(x.shape), 0, a1 * at(x, 0))
        causal = put(causal, 1, a1 * at(x, 1) + a2 * at(x, 0) + b1 * at(causal, 0))
        causal = lib.loop(n - 2, forward, causal)
        anticausal = put(lib.zeros(x.shape), n - 2, a3 * at(x, n - 1))
        return causal + lib.loop(n - 2, backward, anticausal)

    return Program(
        [Input((rows, columns))],
        lambda lib, image: (smoothed(lib, smoothed(lib, image, 1), 0),),
    )


def stockham_fft(radix: int, stages: int) -> Program:
    def run(lib: Dialect, x: Array) -> Arrays:
        def roots(columns: int, order: int) -> Array:
            powers = lib.arange(radix, "float64")[:, None] * lib.arange(columns)
            return lib.xp.exp(-2j * math.pi / order * powers)

        def transformed(y: Array) -> Arrays:
            dft = roots(radix, radix)
            for stage in range(stages):
                done = radix**stage
                parts = y.reshape(done, radix, -1).swapaxes(0, 1)
                parts = parts * roots(done, done * radix)[:, :, None]
                parts = parts.reshape(radix, -1)
                if lib.compiles:  # which can fuse this, and no product
                    y = sum(dft[:, k, None] * parts[k] for k in range(radix))
                else:
                    y = dft @ parts
            return (y.reshape(-1),)

        return lib.fuse(transformed, x)

    return Program([Input((radix**stages,), -1, 1, "complex128")], run)


BUILDERS = (deriche, stockham_fft)
