"""Sets of points."""

from ..reference import Array
from .dialect import Dialect
from .program import Arrays, Input, Program


def nbody(n: int, steps: int) -> Program:
    dt, softening, gravity = 0.005, 0.1, 1.0

    def separations(position: Array) -> Arrays:
        return [position[:, axis] - position[:, axis, None] for axis in range(3)]

    def run(lib: Dialect, mass: Array, position: Array, velocity: Array) -> Arrays:
        xp = lib.xp

        def acceleration(position: Array) -> Array:
            dx, dy, dz = separations(position)
            square = dx * dx + dy * dy + dz * dz + softening**2
            pull = xp.where(square > 0, square**-1.5, square)
            parts = [gravity * (d * pull) @ mass for d in (dx, dy, dz)]
            return xp.concatenate(parts, axis=1)

        def noted(k: int, state: Arrays) -> Arrays:
            position, velocity, pull, kinetic, potential = state
            dx, dy, dz = separations(position)
            distance = xp.sqrt(dx * dx + dy * dy + dz * dz)
            nearness = xp.where(distance > 0, 1 / distance, distance)
            pairs = xp.triu(-(mass * mass.T) * nearness, 1)
            kinetic = lib.put_at(kinetic, k, 0.5 * (mass * velocity * velocity).sum())
            potential = lib.put_at(potential, k, gravity * pairs.sum())
            return position, velocity, pull, kinetic, potential

        def start(position: Array, velocity: Array) -> Arrays:
            velocity = velocity - (mass * velocity).mean(0) / mass.mean()
            energies = lib.zeros((steps + 1,)), lib.zeros((steps + 1,))
            return noted(0, (position, velocity, acceleration(position), *energies))

        def step(k: int, state: Arrays) -> Arrays:
            position, velocity, pull, *energies = state
            velocity = velocity + pull * (dt / 2)
            position = position + velocity * dt
            pull = acceleration(position)
            return noted(k + 1, (position, velocity + pull * (dt / 2), pull, *energies))

        return lib.loop(steps, step, lib.fuse(start, position, velocity))[3:]

    inputs = [Input((n, 1), 0.1, 0.3), Input((n, 3)), Input((n, 3))]
    return Program(inputs, run, 1e-7)


def azimint_naive(n: int, rings: int) -> Program:
    def run(lib: Dialect, data: Array, radius: Array) -> Arrays:
        reach = radius.max()

        def step(k: int, means: Array) -> Array:
            ring = (reach * k / rings <= radius) & (radius < reach * (k + 1) / rings)
            # `data[ring].mean()` would wait for the GPU.
            return lib.put_at(means, k, lib.xp.where(ring, data, 0).sum() / ring.sum())

        return (lib.loop(rings, step, lib.zeros((rings,))),)

    return Program([Input((n,))] * 2, run)


def arc_distance(n: int) -> Program:
    def run(lib: Dialect, *angles: Array) -> Arrays:
        xp = lib.xp

        def haversine(lat1: Array, lon1: Array, lat2: Array, lon2: Array) -> Arrays:
            across = xp.cos(lat1) * xp.cos(lat2) * xp.sin((lon2 - lon1) / 2) ** 2
            h = xp.sin((lat2 - lat1) / 2) ** 2 + across
            return (2 * xp.arctan2(xp.sqrt(h), xp.sqrt(1 - h)),)

        return lib.fuse(haversine, *angles)

    return Program([Input((n,))] * 4, run)


def mandelbrot1(n: int, steps: int) -> Program:
    horizon = 2.0

    def run(lib: Dialect) -> Arrays:
        where = lib.xp.where
        line = lib.arange(n, "float64") / (n - 1)
        cx, cy = 3 * line - 2.25, (2.5 * line - 1.25)[:, None]
        counts = lib.zeros((n, n), "int64")

        def step(k: int, state: Arrays) -> Arrays:
            counts, z, c = state
            inside = abs(z) < horizon
            return where(inside, k, counts), where(inside, z * z + c, z), c

        # torch.compile fuses no complex math, and JAX's `abs` is slow.
        def step_in_parts(k: int, state: Arrays) -> Arrays:
            counts, x, y = state
            inside = x * x + y * y < horizon**2
            x, y = (
                where(inside, x * x - y * y + cx, x),
                where(inside, 2 * x * y + cy, y),
            )
            return where(inside, k, counts), x, y

        if lib.compiles:
            start = counts, lib.zeros((n, n)), lib.zeros((n, n))
            counts, x, y = lib.loop(steps, step_in_parts, start)
            z = x + 1j * y
        else:
            start = counts, lib.zeros((n, n), "complex128"), cx + 1j * cy
            counts, z, _ = lib.loop(steps, step, start)
        return where(counts == steps - 1, 0, counts), z

    # Orbits near the set's edge magnify rounding.
    return Program([], run, 1e-4)


BUILDERS = (nbody, azimint_naive, arc_distance, mandelbrot1)
