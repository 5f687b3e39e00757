"""Loops whose steps pick rows, columns or elements by their number."""

from ..reference import Array
from .dialect import Dialect
from .program import Arrays, Input, Program


def floyd_warshall(n: int) -> Program:
    def run(lib: Dialect, lengths: Array) -> Arrays:
        def step(k: int, d: Array) -> Array:
            return lib.xp.minimum(d, lib.at(d, k, 1)[:, None] + d[k])

        return (lib.loop(n, step, lengths),)

    return Program([Input((n, n), 1, 1000, "int32", is_written=True)], run)


def vadv(rows: int, columns: int, levels: int) -> Program:
    """Implicit vertical advection: a tridiagonal system in each column of air."""
    rate, top = 1.0, levels - 1

    def run(
        lib: Dialect, out: Array, stage: Array, wind: Array, u: Array, forcing: Array
    ) -> Arrays:
        def level(a: Array, k: int) -> Array:
            return lib.at(a, k, 2)

        def put_level(a: Array, k: int, value: Array) -> Array:
            return lib.put_at(a, k, value, 2)

        def speed(k: int) -> Array:
            return 0.125 * (level(wind[1:], k) + level(wind[:-1], k))

        def known(k: int) -> Array:
            return rate * level(u, k) + level(forcing, k) + level(out, k)

        def rise(k: int, to: int) -> Array:
            return level(stage, to) - level(stage, k)

        def start() -> Arrays:
            above = speed(1)
            scale = 1 / (rate - above)
            c = put_level(lib.zeros(u.shape), 0, above * scale)
            right = known(0) - above * rise(0, 1)
            return c, put_level(lib.zeros(u.shape), 0, right * scale)

        def eliminate(k: int, state: Arrays) -> Arrays:
            c, d = state
            below, above = -speed(k + 1), speed(k + 2)
            right = known(k + 1) - below * rise(k + 1, k) - above * rise(k + 1, k + 2)
            scale = 1 / (rate - below - above - level(c, k) * below)
            d = put_level(d, k + 1, (right - level(d, k) * below) * scale)
            return put_level(c, k + 1, above * scale), d

        def turn(c: Array, d: Array) -> Arrays:
            below = -speed(top)
            right = known(top) - below * rise(top, top - 1)
            scale = 1 / (rate - below - level(c, top - 1) * below)
            x = (right - level(d, top - 1) * below) * scale
            return x, put_level(out, top, rate * (x - level(u, top)))

        c, d = lib.loop(levels - 2, eliminate, lib.fuse(start))

        def substitute(k: int, state: Arrays) -> Arrays:
            j = top - 1 - k
            x = level(d, j) - level(c, j) * state[0]
            return x, put_level(state[1], j, rate * (x - level(u, j)))

        return lib.loop(top, substitute, lib.fuse(turn, c, d))[1:]

    shape = (rows, columns, levels)
    field, wind = Input(shape), Input((rows + 1, columns, levels))
    return Program([Input(shape, is_written=True), field, wind, field, field], run)


def trisolv(n: int) -> Program:
    def run(lib: Dialect, lower: Array, b: Array) -> Arrays:
        def step(k: int, x: Array) -> Array:
            # The unknowns from k on are still zero.
            known = lower[k] @ x if lib.compiles else lower[k, :k] @ x[:k]
            return lib.put_at(x, k, (b[k] - known) / lower[k][k])

        return (lib.loop(n, step, lib.zeros((n,))),)

    return Program([Input((n, n), 1, 1.001), Input((n,))], run)


def durbin(n: int) -> Program:
    """Solves the Yule-Walker equations, given the autocorrelations from lag 1."""

    def run(lib: Dialect, r: Array) -> Arrays:
        def step(k: int, state: Arrays) -> Arrays:
            y, alpha, beta = state
            beta = beta * (1 - alpha * alpha)
            if lib.compiles:
                # Negative positions come round to elements of y that are still zero.
                back = k - 1 - lib.arange(n)
                alpha = -(r[k] + r[back] @ y) / beta
                y = y + alpha * y[back]
            else:
                alpha = -(r[k] + lib.xp.flip(r[:k], (0,)) @ y[:k]) / beta
                y = lib.add(y, slice(k), alpha * lib.xp.flip(y[:k], (0,)))
            return lib.put_at(y, k, alpha), alpha, beta

        start = lib.zeros((n,)), lib.zeros(()), lib.zeros(()) + 1
        return lib.loop(n, step, start)[:1]

    most = 0.1 / n**0.5
    return Program([Input((n,), -most, most)], run)


BUILDERS = (floyd_warshall, vadv, trisolv, durbin)
