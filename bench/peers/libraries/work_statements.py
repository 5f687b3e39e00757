"""The real work as array math, which a compiler can fuse.

A library replaces a statement with a function of its own where that is quicker.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

from ..reference import Array
from ..work_problems import BINS, DEGREE, EPSILON, LAPLACIAN_WEIGHTS, SOFTENING
from .statements import Statements, softmax_rows


def shifted(a: Array, place: tuple[int, ...], window: tuple[int, ...]) -> Array:
    """What the tap at this place in a window reads."""
    ends = [n - taps + 1 + k for n, taps, k in zip(a.shape, window, place)]
    return a[tuple(slice(k, end) for k, end in zip(place, ends))]


def taps_of(a: Array, window: tuple[int, ...]) -> list[Array]:
    return [shifted(a, place, window) for place in product(*map(range, window))]


def added(terms: list[Array]) -> Array:
    """The built-in would spend a pass on adding 0."""
    return sum(terms[1:], terms[0])


def convolve(a: Array, w: Array) -> Array:
    weights = w.reshape(-1)
    return added([x * weights[-1 - k] for k, x in enumerate(taps_of(a, w.shape))])


def star25(u: Array) -> Array:
    def at(axis: int, step: int) -> Array:
        place = tuple(4 + (step if each == axis else 0) for each in range(3))
        return shifted(u, place, (9, 9, 9))

    def ring(d: int) -> Array:
        return added([at(axis, step) for axis in range(3) for step in (-d, d)])

    rings = [LAPLACIAN_WEIGHTS[d] * ring(d) for d in range(1, 5)]
    return added([LAPLACIAN_WEIGHTS[0] * at(0, 0), *rings])


def horner(x: Array) -> Array:
    total = x * (1 / (DEGREE + 1)) + 1 / DEGREE
    for power in reversed(range(DEGREE - 1)):
        total = total * x + 1 / (power + 1)
    return total


def small_products(a: Array, b: Array) -> Array:
    return (a[:, :, :, None] * b[:, None]).sum(2)


def work_statements_for(xp: Any, cast: Callable[[Array, Any], Array]) -> Statements:
    """`xp` is the library's module. Random numbers are for each library to add."""

    def reaction_diffusion(a: Array, b: Array) -> Array:
        u, v = taps_of(a, (3, 3)), taps_of(b, (3, 3))
        reaction = u[4] * v[4] * v[4]
        next_u = (
            u[4] + 0.16 * (added(u[1::2]) - 4 * u[4]) - reaction + 0.035 * (1 - u[4])
        )
        next_v = v[4] + 0.08 * (added(v[1::2]) - 4 * v[4]) + reaction - 0.1 * v[4]
        return xp.stack((next_u, next_v))

    def sobel(image: Array) -> Array:
        t = taps_of(image, (3, 3))
        across = t[2] - t[0] + 2 * (t[5] - t[3]) + t[8] - t[6]
        down = t[6] - t[0] + 2 * (t[7] - t[1]) + t[8] - t[2]
        return xp.sqrt(across * across + down * down)

    def normalised(a: Array, axes: tuple[int, ...], epsilon: float) -> Array:
        centred = a - a.mean(axes, keepdims=True)
        return centred / xp.sqrt(
            (centred * centred).mean(axes, keepdims=True) + epsilon
        )

    def layer_norm(a: Array, gain: Array, bias: Array) -> Array:
        scores = normalised(cast(a, xp.float32), (1,), EPSILON)
        return cast(scores * gain + bias, a.dtype)

    def gelu(x: Array) -> Array:
        inner = math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)
        return 0.5 * x * (1 + xp.tanh(inner))

    def cross_entropy(logits: Array, labels: Array) -> Array:
        greatest = logits.max(1, keepdims=True)
        total = xp.exp(logits - greatest).sum(1, keepdims=True)
        picked = xp.take_along_axis(logits, cast(labels, xp.int32), 1)
        return xp.log(total) + greatest - picked

    def nbody(p: Array) -> Array:
        gap = p - p[:, None]
        square = (gap * gap).sum(2, keepdims=True) + SOFTENING
        return (gap / (square * xp.sqrt(square))).sum(1)

    return {
        "conv3x3": convolve,
        "conv7x7": convolve,
        "fir31": convolve,
        "stencil27": lambda u: added(taps_of(u, (3, 3, 3))),
        "star25": star25,
        "blur7_vertical": lambda m: added(taps_of(m, (7, 1))) * (1 / 7),
        "box5x5": lambda m: added(taps_of(m, (5, 5))) * (1 / 25),
        "reaction_diffusion": reaction_diffusion,
        "blur_u8_pixels": lambda image: cast(
            added(taps_of(cast(image, xp.int16), (3, 3, 1))) // 9, xp.uint8
        ),
        "sobel": sobel,
        "max_pool": lambda a: xp.amax(a, (2, 4)),
        "max_pool3x3": lambda a: xp.amax(a, (2, 4)),
        "stack_last": lambda *vectors: xp.stack(vectors, 1),
        "rgb_to_grey": lambda image, w: (image * w).sum(2),
        "nearest_neighbours": lambda q, p: xp.amin(((q[:, None] - p) ** 2).sum(2), 1),
        "sum_crossed": lambda a, b: (a + b.T).sum(1),
        "cumsum_crossed": lambda a, b: (a + b.T).cumsum(1),
        "histogram": lambda a: xp.histogram(a, BINS, (-1, 1))[0],
        "histogram_one_bin": lambda a: xp.histogram(a, BINS, (-1, 1023))[0],
        "bincount": lambda a: xp.bincount(a, minlength=BINS),
        "weighted_bincount": lambda labels, w: xp.bincount(labels, w, minlength=BINS),
        "filter": lambda a: a[a > 0],
        "standardise": partial(normalised, axes=(0,), epsilon=0),
        "gelu_bf16": gelu,
        "swiglu_f16": lambda gate, x: gate / (1 + xp.exp(-gate)) * x,
        "layer_norm_bf16": layer_norm,
        "softmax_vocab": partial(softmax_rows, xp),
        "batch_norm": partial(normalised, axes=(0, 2, 3), epsilon=EPSILON),
        "cross_entropy": cross_entropy,
        "horner_f64": horner,
        "nbody": nbody,
        "matmul_3x3": lambda a, b: a @ b,
    }
