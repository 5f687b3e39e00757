"""The real work."""

import math
from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np

from .layout_problems import softmax_rows
from .reference import Array, Input, Problem, inputs, over, total

BINS = 256
EPSILON = 1e-5
SOFTENING = 0.01
DEGREE = 40
LAPLACIAN_WEIGHTS = (-205 / 24, 8 / 5, -1 / 5, 8 / 315, -1 / 560)

# By default, cuDNN and XLA multiply in a format of 11 bits.
PRODUCT_TOLERANCE = 5e-3
BFLOAT16_TOLERANCE = 2e-2


def taps_under(a: Input, window: tuple[int, ...], *index: Array) -> list[Array]:
    """In row-major order."""
    places = product(*map(range, window))
    return [a(*(i + k for i, k in zip(index, place))) for place in places]


def valid_shape(shape: tuple[int, ...], window: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(n - taps + 1 for n, taps in zip(shape, window))


def convolved(window: tuple[int, ...], *shape: int) -> Problem:
    def element(a: Input, w: Input, *index: Array) -> Array:
        weights = reversed(taps_under(w, window, *[0] * len(window)))
        return sum(x * y for x, y in zip(taps_under(a, window, *index), weights))

    return Problem(
        inputs(shape, window),
        valid_shape(shape, window),
        element,
        tolerance=PRODUCT_TOLERANCE,
    )


def box_sum(window: tuple[int, ...], weight: float, *shape: int) -> Problem:
    return Problem(
        inputs(shape),
        valid_shape(shape, window),
        lambda a, *index: weight * sum(taps_under(a, window, *index)),
    )


def star25(*shape: int) -> Problem:
    def element(u: Input, *index: Array) -> Array:
        centre = [i + 4 for i in index]
        return LAPLACIAN_WEIGHTS[0] * u(*centre) + sum(
            LAPLACIAN_WEIGHTS[abs(step)]
            * u(*centre[:axis], centre[axis] + step, *centre[axis + 1 :])
            for axis in range(3)
            for step in range(-4, 5)
            if step != 0
        )

    return Problem(inputs(shape), valid_shape(shape, (9, 9, 9)), element)


def reaction_diffusion(rows: int, columns: int) -> Problem:
    def element(a: Input, b: Input, which: Array, i: Array, j: Array) -> Array:
        u, v = (taps_under(field, (3, 3), i, j) for field in (a, b))
        reaction = u[4] * v[4] ** 2
        next_u = 0.16 * sum(u[1::2]) + 0.325 * u[4] - reaction + 0.035
        next_v = 0.08 * sum(v[1::2]) + 0.58 * v[4] + reaction
        return np.where(which == 0, next_u, next_v)

    fields = inputs((rows, columns), (rows, columns))
    return Problem(fields, (2, rows - 2, columns - 2), element)


def sobel(rows: int, columns: int) -> Problem:
    def element(image: Input, i: Array, j: Array) -> Array:
        taps = np.array(taps_under(image, (3, 3), i, j))
        across = np.outer([1, 2, 1], [-1, 0, 1])
        return np.hypot(*(np.tensordot(w.ravel(), taps, 1) for w in (across, across.T)))

    return Problem(inputs((rows, columns)), (rows - 2, columns - 2), element)


def blur_u8_pixels(rows: int, columns: int) -> Problem:
    return Problem(
        inputs((rows, columns, 3), dtype="uint8"),
        (rows - 2, columns - 2, 3),
        lambda image, *index: sum(taps_under(image, (3, 3, 1), *index)) // 9,
        "uint8",
        tolerance=0,
    )


def max_pool(side: int, n: int, h: int, w: int) -> Problem:
    window = (1, 1, side, 1, side)
    return Problem(
        inputs((n, h, side, w, side)),
        (n, h, w),
        lambda a, i, y, x: np.max(taps_under(a, window, i, y, 0, x, 0), axis=0),
        tolerance=0,
    )


def squared_distance(a: Input, i: Array, b: Input, j: Array) -> Array:
    return sum((a(i, k) - b(j, k)) ** 2 for k in range(3))


def nbody(n: int) -> Problem:
    def element(p: Input, i: Array, k: Array) -> Array:
        def pull(j: Array) -> Array:
            square = squared_distance(p, i, p, j) + SOFTENING
            return (p(j, k) - p(i, k)) / square**1.5

        return total(n, pull)

    return Problem(inputs((n, 3)), (n, 3), element, tolerance=1e-2)


def histogram(right: int, n: int) -> Problem:
    def element(a: Input, i: Array) -> Array:
        return total(n, lambda k: (a(k) + 1) * BINS // (right + 1) == i)

    # PyTorch gives its counts as floats.
    return Problem(inputs((n,)), (BINS,), element, None, tolerance=1e-7)


def filtered(n: int) -> Problem:
    (a,) = inputs((n,))
    kept = a.period()[a.period() > 0]
    count = total(n, lambda k: a(k) > 0).item()
    return Problem([a], (count,), lambda _, i: kept[i % kept.size], tolerance=0)


def random_numbers(mean: float, deviation: float, n: int) -> Problem:
    return Problem(inputs((n,)), (n,), lambda _, i: mean, deviation=deviation)


def normalised(
    value: Array, mean_of: Callable[[Callable[[Array], Array]], Array], epsilon: float
) -> Array:
    """`mean_of(f)` is the mean of `f` over the value's group."""
    mean = mean_of(lambda x: x)
    return (value - mean) / np.sqrt(mean_of(lambda x: (x - mean) ** 2) + epsilon)


def standardise(rows: int, columns: int) -> Problem:
    def element(a: Input, i: Array, j: Array) -> Array:
        return normalised(
            a(i, j), lambda f: total(rows, lambda k: f(a(k, j))) / rows, 0
        )

    return Problem(inputs((rows, columns)), (rows, columns), element, tolerance=1e-3)


def batch_norm(n: int, c: int, h: int, w: int) -> Problem:
    def element(a: Input, i: Array, j: Array, y: Array, x: Array) -> Array:
        def image_mean(f: Callable[[Array], Array], image: int) -> Array:
            # An index past the end of a row runs on into the next.
            return total(h * w, lambda k: f(a(image, j, 0, k))) / (h * w)

        return normalised(
            a(i, j, y, x),
            lambda f: sum(image_mean(f, image) for image in range(n)) / n,
            EPSILON,
        )

    return Problem(inputs((n, c, h, w)), (n, c, h, w), element)


def layer_norm_bf16(rows: int) -> Problem:
    width = 5120

    def element(a: Input, gain: Input, bias: Input, i: Array, j: Array) -> Array:
        def row_mean(f: Callable[[Array], Array]) -> Array:
            return total(width, lambda k: f(a(i, k))) / width

        return normalised(a(i, j), row_mean, EPSILON) * gain(j) + bias(j)

    arrays = inputs((rows, width), (width,), (width,), dtype="bfloat16")
    return Problem(arrays, (rows, width), element, "bfloat16", BFLOAT16_TOLERANCE)


def gelu_bf16(n: int) -> Problem:
    def element(a: Input, i: Array) -> Array:
        inner = math.sqrt(2 / math.pi) * (a(i) + 0.044715 * a(i) ** 3)
        return a(i) / (1 + np.exp(-2 * inner))

    vector = inputs((n,), dtype="bfloat16")
    return Problem(vector, (n,), element, "bfloat16", BFLOAT16_TOLERANCE)


def cross_entropy(rows: int) -> Problem:
    classes = 1000

    def element(logits: Input, labels: Input, i: Array, only: Array) -> Array:
        picked = logits(i, labels(i, only).astype(int))
        return np.log(total(classes, lambda k: np.exp(logits(i, k)))) - picked

    arrays = [*inputs((rows, classes)), Input((rows, 1), "uint8", 1)]
    return Problem(arrays, (rows, 1), element)


WORK_PROBLEMS: dict[str, Callable[..., Problem]] = {
    "conv3x3": partial(convolved, (3, 3)),
    "conv7x7": partial(convolved, (7, 7)),
    "fir31": partial(convolved, (31,)),
    "stencil27": partial(box_sum, (3, 3, 3), 1),
    "star25": star25,
    "blur7_vertical": partial(box_sum, (7, 1), 1 / 7),
    "box5x5": partial(box_sum, (5, 5), 1 / 25),
    "reaction_diffusion": reaction_diffusion,
    "blur_u8_pixels": blur_u8_pixels,
    "sobel": sobel,
    "max_pool": partial(max_pool, 2),
    "max_pool3x3": partial(max_pool, 3),
    "stack_last": lambda n: Problem(
        inputs((n,), (n,), (n,)),
        (n, 3),
        lambda a, b, c, i, k: np.choose(k, [a(i), b(i), c(i)]),
        tolerance=0,
    ),
    "rgb_to_grey": lambda r, c: Problem(
        [Input((r, c, 3), "uint8", 1), *inputs((3,))],
        (r, c),
        lambda image, w, i, j: total(3, lambda k: image(i, j, k) * w(k)),
    ),
    "nearest_neighbours": lambda m, n: Problem(
        inputs((m, 3), (n, 3)),
        (m,),
        lambda q, p, i: squared_distance(q, i, p, over(n)).min(-1),
    ),
    "sum_crossed": lambda r, c: Problem(
        inputs((r, c), (c, r)),
        (r,),
        lambda a, b, i: total(c, lambda k: a(i, k) + b(k, i)),
    ),
    "cumsum_crossed": lambda r, c: Problem(
        inputs((r, c), (c, r)),
        (r, c),
        lambda a, b, i, j: total(j + 1, lambda k: a(i, k) + b(k, i)),
    ),
    "histogram": partial(histogram, 1),
    "histogram_one_bin": partial(histogram, 1023),
    "bincount": lambda n: Problem(
        inputs((n,), dtype="uint8"),
        (BINS,),
        lambda a, i: total(n, lambda k: a(k) == i),
        None,
        tolerance=0,
    ),
    # PyTorch and JAX add the weights up as floats.
    "weighted_bincount": lambda n: Problem(
        [Input((n,), "uint8", 1), *inputs((n,))],
        (BINS,),
        lambda labels, w, i: total(n, lambda k: (labels(k) == i) * w(k)),
        None,
        tolerance=1e-2,
    ),
    "filter": filtered,
    "standardise": standardise,
    "gelu_bf16": gelu_bf16,
    "swiglu_f16": lambda n: Problem(
        inputs((n,), (n,), dtype="float16"),
        (n,),
        lambda gate, x, i: gate(i) * x(i) / (1 + np.exp(-gate(i))),
        "float16",
        tolerance=2e-3,
    ),
    "layer_norm_bf16": layer_norm_bf16,
    "softmax_vocab": softmax_rows,
    "batch_norm": batch_norm,
    "cross_entropy": cross_entropy,
    "rand": partial(random_numbers, 0.5, math.sqrt(1 / 12)),
    "randn": partial(random_numbers, 0, 1),
    "randn_fast": partial(random_numbers, 0, 1),
    "horner_f64": lambda n: Problem(
        inputs((n,), dtype="float64"),
        (n,),
        lambda x, i: sum(x(i) ** power / (power + 1) for power in range(DEGREE + 1)),
        "float64",
        tolerance=1e-13,
    ),
    "nbody": nbody,
    "matmul_3x3": lambda n: Problem(
        inputs((n, 3, 3), (n, 3, 3)),
        (n, 3, 3),
        lambda a, b, m, i, j: total(3, lambda k: a(m, i, k) * b(m, k, j)),
        tolerance=PRODUCT_TOLERANCE,
    ),
}
