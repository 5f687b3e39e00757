"""The layout suite in NumPy's idiom. A library replaces those that its users write otherwise."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..reference import Array

Statements = dict[str, Callable[..., Array]]


def stencil5(u: Array) -> Array:
    return 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])


def stencil7(u: Array) -> Array:
    return (
        u[:-2, 1:-1, 1:-1]
        + u[2:, 1:-1, 1:-1]
        + u[1:-1, :-2, 1:-1]
        + u[1:-1, 2:, 1:-1]
        + u[1:-1, 1:-1, :-2]
        + u[1:-1, 1:-1, 2:]
        - 6.0 * u[1:-1, 1:-1, 1:-1]
    )


def softmax_rows(xp: Any, a: Array) -> Array:
    e = xp.exp(a - a.max(1, keepdims=True))
    return e / e.sum(1, keepdims=True)


def statements_for(xp: Any, dense: Callable[[Array], Array]) -> Statements:
    """`xp` is the library's module. `dense` copies what is not already row-major."""
    return {
        "triad": lambda a, b: a + 2.5 * b,
        "chain": lambda a, b, c: xp.sqrt(a * a + b * b) * xp.exp(-c),
        "add": lambda a, b: a + b,
        "add_f16": lambda a, b: a + b,
        "add_u8": lambda a, b: a + b,
        "cast_u8_f32": lambda a: a.astype(xp.float32),
        "offset": lambda a, b: a[1:] + b[:-1],
        "offset_u8": lambda a, b: a[1:] + b[:-1],
        "bcast_row": lambda m, row: m + row,
        "bcast_col": lambda m, column: m + column,
        "outer": lambda column, row: column * row,
        "bcast_narrow": lambda m, row: m * row,
        "step2": lambda a: dense(a[::2]),
        "reverse": lambda a: dense(a[::-1]),
        "crop": lambda m: dense(m[1:-1, 1:-1]),
        "stencil5": stencil5,
        "stencil7": stencil7,
        "transpose": lambda m: dense(m.T),
        "transpose_odd": lambda m: dense(m.T),
        "transpose_f64": lambda m: dense(m.T),
        "transpose_f16": lambda m: dense(m.T),
        "transpose_u8": lambda m: dense(m.T),
        "add_transposed": lambda a, b: dense(a + b.T),
        "nchw_nhwc": lambda a: dense(a.transpose(0, 2, 3, 1)),
        "aos_soa": lambda m: dense(m.T),
        "soa_aos": lambda m: dense(m.T),
        "image_prep": lambda image, mean, scale: dense(
            ((image - mean) * scale).transpose(0, 3, 1, 2)
        ),
        "permute_3d": lambda a: dense(a.transpose(2, 1, 0)),
        "permute_6d": lambda a: dense(a.transpose(4, 1, 5, 0, 3, 2)),
        "sum_all": lambda a: a.sum(),
        "max_abs_diff": lambda a, b: xp.abs(a - b).max(),
        "sum_rows": lambda a: a.sum(1),
        "sum_cols": lambda a: a.sum(0),
        "sum_narrow_rows": lambda a: a.sum(1),
        "sum_narrow_cols": lambda a: a.sum(0),
        "sum_short_rows": lambda a: a.sum(1),
        "sum_few_rows": lambda a: a.sum(1),
        "sum_middle": lambda a: a.sum(1),
        "sum_channels": lambda a: a.sum((0, 2, 3)),
        "argmax_rows": lambda a: a.argmax(1),
        "var_cols": lambda a: a.var(0),
        "softmax_rows": partial(softmax_rows, xp),
        "cumsum": lambda a: a.cumsum(0),
        "cumsum_rows": lambda a: a.cumsum(1),
        "cumsum_cols": lambda a: a.cumsum(0),
    }
