"""Stencils on regular grids."""

from collections.abc import Callable

from ..reference import Array
from .dialect import Dialect
from .program import Arrays, Input, Program


ALL, INSIDE = slice(None), slice(1, -1)
BUT_FIRST, BUT_LAST = slice(1, None), slice(-1)


def inner(a: Array, *shifts: int) -> Array:
    """All but the border of the leading axes, moved by -1, 0 or 1 along each."""
    return a[tuple(slice(1 + by, n - 1 + by) for by, n in zip(shifts, a.shape))]


def relaxation(
    shape: tuple[int, ...], steps: int, relaxed: Callable[[Array], Array]
) -> Program:
    """Two grids, each of whose interiors is computed from the other in turn."""
    interior = (INSIDE,) * len(shape)

    def run(lib: Dialect, a: Array, b: Array) -> Arrays:
        def step(_: int, grids: Arrays) -> Arrays:
            a, b = grids
            b = lib.put(b, interior, relaxed(a))
            return lib.put(a, interior, relaxed(b)), b

        return lib.loop(steps, step, (a, b))

    return Program([Input(shape, is_written=True)] * 2, run)


def jacobi_2d(n: int, steps: int) -> Program:
    def relaxed(a: Array) -> Array:
        across = inner(a, 0, 0) + inner(a, 0, -1) + inner(a, 0, 1)
        return 0.2 * (across + inner(a, 1, 0) + inner(a, -1, 0))

    return relaxation((n, n), steps, relaxed)


def heat_3d(n: int, steps: int) -> Program:
    def relaxed(a: Array) -> Array:
        centre = inner(a, 0, 0, 0)

        def flow(i: int, j: int, k: int) -> Array:
            return 0.125 * (inner(a, i, j, k) - 2 * centre + inner(a, -i, -j, -k))

        return flow(1, 0, 0) + flow(0, 1, 0) + flow(0, 0, 1) + centre

    return relaxation((n, n, n), steps, relaxed)


def fdtd_2d(rows: int, columns: int, steps: int) -> Program:
    def run(lib: Dialect, ex: Array, ey: Array, hz: Array, source: Array) -> Arrays:
        def step(k: int, fields: Arrays) -> Arrays:
            ex, ey, hz = fields
            ey = lib.put(ey, 0, source[k])
            ey = lib.add(ey, BUT_FIRST, -0.5 * (hz[1:] - hz[:-1]))
            ex = lib.add(ex, (ALL, BUT_FIRST), -0.5 * (hz[:, 1:] - hz[:, :-1]))
            curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
            return ex, ey, lib.add(hz, (BUT_LAST, BUT_LAST), -0.7 * curl)

        return lib.loop(steps, step, (ex, ey, hz))

    field = Input((rows, columns), is_written=True)
    return Program([field, field, field, Input((steps,))], run)


def cavity_flow(n: int, steps: int, sweeps: int) -> Program:
    h, dt, density, viscosity = 2 / (n - 1), 0.1 / (n - 1) ** 2, 1.0, 0.1
    interior = INSIDE, INSIDE

    def slope(a: Array, i: int, j: int) -> Array:
        return (inner(a, i, j) - inner(a, -i, -j)) / (2 * h)

    def neighbours(a: Array) -> Array:
        return inner(a, 0, 1) + inner(a, 0, -1) + inner(a, 1, 0) + inner(a, -1, 0)

    def pressure_source(u: Array, v: Array) -> Array:
        ux, uy, vx, vy = slope(u, 0, 1), slope(u, 1, 0), slope(v, 0, 1), slope(v, 1, 0)
        return density * ((ux + vy) / dt - ux * ux - 2 * uy * vx - vy * vy)

    def advanced(a: Array, u: Array, v: Array, push: Array) -> Array:
        centre = inner(a, 0, 0)
        along = inner(u, 0, 0) * (centre - inner(a, 0, -1))
        across = inner(v, 0, 0) * (centre - inner(a, -1, 0))
        friction = viscosity * dt / (h * h) * (neighbours(a) - 4 * centre)
        return centre - dt / h * (along + across) - dt / density * push + friction

    def run(lib: Dialect, u: Array, v: Array, p: Array) -> Arrays:
        def sweep(_: int, state: Arrays) -> Arrays:
            p, source = state
            p = lib.put(p, interior, neighbours(p) / 4 - h * h / 4 * source)
            p = lib.put(p, (ALL, -1), p[:, -2])
            p = lib.put(p, 0, p[1])
            p = lib.put(p, (ALL, 0), p[:, 1])
            return lib.put(p, -1, 0), source

        def with_walls(a: Array, inside: Array, lid: int) -> Array:
            a = lib.put(a, interior, inside)
            for wall in (0, (ALL, 0), (ALL, -1)):
                a = lib.put(a, wall, 0)
            return lib.put(a, -1, lid)

        def move(u: Array, v: Array, p: Array) -> Arrays:
            next_u = advanced(u, u, v, slope(p, 0, 1))
            next_v = advanced(v, u, v, slope(p, 1, 0))
            return with_walls(u, next_u, 1), with_walls(v, next_v, 0), p

        def step(_: int, state: Arrays) -> Arrays:
            u, v, p = state
            start = (p, lib.fuse(pressure_source, u, v))
            return lib.fuse(move, u, v, lib.loop(sweeps, sweep, start)[0])

        return lib.outer_loop(steps, step, (u, v, p))

    return Program([Input((n, n), 0, 0.01, is_written=True)] * 3, run)


def hdiff(rows: int, columns: int, levels: int) -> Program:
    def run(lib: Dialect, field: Array, weight: Array) -> Arrays:
        def flux(laplacian_rise: Array, rise: Array) -> Array:
            return lib.xp.where(laplacian_rise * rise > 0, 0, laplacian_rise)

        def diffused(field: Array, weight: Array) -> Arrays:
            f = inner(field, 0, 0)
            around = inner(field, 1, 0) + inner(field, -1, 0)
            lap = 4 * f - (around + inner(field, 0, 1) + inner(field, 0, -1))
            down = flux(lap[1:, 1:-1] - lap[:-1, 1:-1], f[1:, 1:-1] - f[:-1, 1:-1])
            right = flux(lap[1:-1, 1:] - lap[1:-1, :-1], f[1:-1, 1:] - f[1:-1, :-1])
            outflow = down[1:] - down[:-1] + right[:, 1:] - right[:, :-1]
            return (inner(f, 0, 0) - weight * outflow,)

        return lib.fuse(diffused, field, weight)

    padded = (rows + 4, columns + 4, levels)
    return Program([Input(padded), Input((rows, columns, levels))], run)


BUILDERS = (jacobi_2d, heat_3d, fdtd_2d, cavity_flow, hdiff)
