"""The layout suite and the scaling cases."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .reference import Array, Input, Problem, inputs, over, total


def added(dtype: str, offset: int, n: int) -> Problem:
    def element(a: Input, b: Input, i: Array) -> Array:
        exact = a(i + offset) + b(i)
        return exact % 256 if dtype == "uint8" else exact

    tolerance = 1e-3 if dtype == "float16" else 0
    vectors = inputs((n,), (n,), dtype=dtype)
    return Problem(vectors, (n - offset,), element, dtype, tolerance)


def permuted(dtype: str, axes: tuple[int, ...], *shape: int) -> Problem:
    return Problem(
        inputs(shape, dtype=dtype),
        tuple(shape[axis] for axis in axes),
        lambda a, *index: a(*(index[axes.index(axis)] for axis in range(len(axes)))),
        dtype,
        tolerance=0,
    )


def summed(axis: int, *shape: int) -> Problem:
    return Problem(
        inputs(shape),
        shape[:axis] + shape[axis + 1 :],
        lambda a, *i: total(shape[axis], lambda k: a(*i[:axis], k, *i[axis:])),
    )


def scanned(axis: int, *shape: int) -> Problem:
    return Problem(
        inputs(shape),
        shape,
        lambda a, *i: total(i[axis] + 1, lambda k: a(*i[:axis], k, *i[axis + 1 :])),
    )


def stencil(neighbour_weight: float, centre_weight: float, *shape: int) -> Problem:
    def element(u: Input, *index: Array) -> Array:
        centre = [i + 1 for i in index]
        neighbours = (
            u(*centre[:axis], centre[axis] + step, *centre[axis + 1 :])
            for axis in range(len(shape))
            for step in (-1, 1)
        )
        return neighbour_weight * sum(neighbours) + centre_weight * u(*centre)

    return Problem(inputs(shape), tuple(n - 2 for n in shape), element)


def image_prep(n: int, h: int, w: int, c: int) -> Problem:
    return Problem(
        [Input((n, h, w, c), "uint8", 2), *inputs((c,), (c,))],
        (n, c, h, w),
        lambda image, mean, scale, i, k, y, x: (image(i, y, x, k) - mean(k)) * scale(k),
    )


def sum_channels(n: int, c: int, h: int, w: int) -> Problem:
    def element(a: Input, j: Array) -> Array:
        # An index past the end of a row runs on into the next.
        return sum(total(h * w, partial(a, i, j, 0)) for i in range(n))

    return Problem(inputs((n, c, h, w)), (c,), element)


def var_cols(rows: int, columns: int) -> Problem:
    def element(a: Input, j: Array) -> Array:
        mean = total(rows, lambda k: a(k, j)) / rows
        return total(rows, lambda k: (a(k, j) - mean) ** 2) / rows

    return Problem(inputs((rows, columns)), (columns,), element)


def softmax_rows(rows: int, columns: int) -> Problem:
    return Problem(
        inputs((rows, columns)),
        (rows, columns),
        lambda a, i, j: np.exp(a(i, j)) / total(columns, lambda k: np.exp(a(i, k))),
        tolerance=1e-4 / columns,
    )


LAYOUT_PROBLEMS: dict[str, Callable[..., Problem]] = {
    "triad": lambda n: Problem(
        inputs((n,), (n,)), (n,), lambda a, b, i: a(i) + 2.5 * b(i)
    ),
    "chain": lambda n: Problem(
        inputs((n,), (n,), (n,)),
        (n,),
        lambda a, b, c, i: np.hypot(a(i), b(i)) / np.exp(c(i)),
    ),
    "add": partial(added, "float32", 0),
    "add_f16": partial(added, "float16", 0),
    "add_u8": partial(added, "uint8", 0),
    "cast_u8_f32": lambda n: Problem(
        inputs((n,), dtype="uint8"), (n,), lambda a, i: a(i)
    ),
    "offset": partial(added, "float32", 1),
    "offset_u8": partial(added, "uint8", 1),
    "bcast_row": lambda r, c: Problem(
        inputs((r, c), (c,)), (r, c), lambda m, row, i, j: m(i, j) + row(j)
    ),
    "bcast_col": lambda r, c: Problem(
        inputs((r, c), (r, 1)), (r, c), lambda m, col, i, j: m(i, j) + col(i, 0)
    ),
    "outer": lambda r, c: Problem(
        inputs((r, 1), (c,)), (r, c), lambda col, row, i, j: col(i, 0) * row(j)
    ),
    "bcast_narrow": lambda r, c: Problem(
        inputs((r, c), (c,)), (r, c), lambda m, row, i, j: m(i, j) * row(j)
    ),
    "step2": lambda n: Problem(inputs((n,)), ((n + 1) // 2,), lambda a, i: a(2 * i)),
    "reverse": lambda n: Problem(inputs((n,)), (n,), lambda a, i: a(n - 1 - i)),
    "crop": partial(stencil, 0, 1),
    "stencil5": partial(stencil, 0.25, 0),
    "stencil7": partial(stencil, 1, -6),
    "transpose": partial(permuted, "float32", (1, 0)),
    "transpose_odd": partial(permuted, "float32", (1, 0)),
    "transpose_f64": partial(permuted, "float64", (1, 0)),
    "transpose_f16": partial(permuted, "float16", (1, 0)),
    "transpose_u8": partial(permuted, "uint8", (1, 0)),
    "add_transposed": lambda r, c: Problem(
        inputs((r, c), (c, r)), (r, c), lambda a, b, i, j: a(i, j) + b(j, i)
    ),
    "nchw_nhwc": partial(permuted, "float32", (0, 2, 3, 1)),
    "aos_soa": partial(permuted, "float32", (1, 0)),
    "soa_aos": partial(permuted, "float32", (1, 0)),
    "image_prep": image_prep,
    "permute_3d": partial(permuted, "float32", (2, 1, 0)),
    "permute_6d": partial(permuted, "float32", (4, 1, 5, 0, 3, 2)),
    "sum_all": partial(summed, 0),
    "max_abs_diff": lambda n: Problem(
        inputs((n,), (n,)), (), lambda a, b: np.abs(a(over(n)) - b(over(n))).max()
    ),
    "sum_rows": partial(summed, 1),
    "sum_cols": partial(summed, 0),
    "sum_narrow_rows": partial(summed, 1),
    "sum_narrow_cols": partial(summed, 0),
    "sum_short_rows": partial(summed, 1),
    "sum_few_rows": partial(summed, 1),
    "sum_middle": partial(summed, 1),
    "sum_channels": sum_channels,
    "argmax_rows": lambda r, c: Problem(
        inputs((r, c)), (r,), lambda a, i: a(i, over(c)).argmax(-1), None, tolerance=0
    ),
    "var_cols": var_cols,
    "softmax_rows": softmax_rows,
    "cumsum": partial(scanned, 0),
    "cumsum_rows": partial(scanned, 1),
    "cumsum_cols": partial(scanned, 0),
}
