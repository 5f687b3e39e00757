"""Programs built on matrix products and solvers."""

from ..reference import Array
from .dialect import Dialect
from .program import Arrays, Input, Program


def gemver(n: int) -> Program:
    alpha, beta = 1.5, 1.2

    def run(lib: Dialect, a: Array, *vectors: Array) -> Arrays:
        def update(a: Array, vectors: Arrays) -> Arrays:
            u1, v1, u2, v2, w, x, y, z = vectors
            a = lib.add(a, ..., lib.xp.outer(u1, v1) + lib.xp.outer(u2, v2))
            x = x + (beta * y) @ a + z
            return a, x, w + a @ (alpha * x)

        return lib.fuse(update, a, vectors)

    return Program([Input((n, n), is_written=True), *[Input((n,))] * 8], run)


def covariance2(samples: int, variables: int) -> Program:
    def covariance(data: Array) -> Arrays:
        centred = data - data.mean(0)
        return (centred.T @ centred / (samples - 1),)

    return Program(
        [Input((samples, variables))], lambda lib, data: lib.fuse(covariance, data)
    )


def doitgen(rows: int, columns: int, n: int) -> Program:
    def transformed(a: Array, basis: Array) -> Arrays:
        return ((a.reshape(-1, n) @ basis).reshape(a.shape),)

    return Program(
        [Input((rows, columns, n)), Input((n, n))],
        lambda lib, a, basis: lib.fuse(transformed, a, basis),
    )


def mlp(batch: int, features: int, width: int) -> Program:
    def run(lib: Dialect, *arrays: Array) -> Arrays:
        xp = lib.xp

        def forward(x: Array, layers: Arrays) -> Arrays:
            w1, b1, w2, b2, w3, b3 = layers
            x = (x @ w1 + b1).clip(0)
            x = (x @ w2 + b2).clip(0)
            x = x @ w3 + b3
            e = xp.exp(x - xp.amax(x, axis=1, keepdims=True))
            return (e / e.sum(axis=1, keepdims=True),)

        return lib.fuse(forward, arrays[0], arrays[1:])

    inputs = [Input((batch, features), dtype="float32")]
    for fan_in in (features, width, width):
        most = 2 / fan_in**0.5
        inputs += [
            Input((fan_in, width), -most, most, "float32"),
            Input((width,), dtype="float32"),
        ]
    # JAX's products round to 11 bits by default.
    return Program(inputs, run, 3e-3)


def contour_integral(n: int, columns: int, points: int) -> Program:
    def run(lib: Dialect, blocks: Array, y: Array, contour: Array) -> Arrays:
        def step(k: int, moments: Arrays) -> Arrays:
            z = contour[k]
            x = lib.xp.linalg.solve(z * blocks[0] + blocks[1] + blocks[2] / z, y)
            x = lib.xp.where(abs(z) < 1, -x, x)
            return moments[0] + x, moments[1] + z * x

        start = tuple(lib.zeros((n, columns), "complex128") for _ in range(2))
        return lib.loop(points, step, start)

    inputs = [
        Input((3, n, n), -1, 1, "complex128"),
        Input((n, columns), -1, 1, "complex128"),
        Input((points,), 0.3, 1, "complex128"),
    ]
    return Program(inputs, run, 1e-8)


BUILDERS = (gemver, covariance2, doitgen, mlp, contour_integral)
