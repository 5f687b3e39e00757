"""The six example programs in plain CuPy, for the benchmark to compare with.

Usage: with_cupy.py NAME FOLDER. It reads the inputs 0.npy, 1.npy ... from FOLDER, and writes the
program's answer to result.npy there, and its median time in seconds to seconds.npy.
"""

import math
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

NO_CUPY = 77

try:
    import cupy as cp
    from cupyx.scipy import ndimage, special
except ImportError:
    sys.exit(NO_CUPY)

Array = Any
Program = Callable[[], Array]


def wave(start: Array, speed: Array) -> Program:
    stiffness = speed * speed

    def run() -> Array:
        now, before = start, start
        for _ in range(100):
            laplacian = (
                cp.roll(now, 1, 0)
                + cp.roll(now, -1, 0)
                + cp.roll(now, 1, 1)
                + cp.roll(now, -1, 1)
            ) - 4 * now
            now, before = 2 * now - before + stiffness * laplacian, now
        return now

    return run


def black_scholes(spot: Array, strike: Array, years: Array) -> Program:
    rate, volatility, count, paths = 0.02, 0.3, 64, 1 << 20
    generator = cp.random.default_rng(0)

    def run() -> Array:
        spread = volatility * cp.sqrt(years)
        d1 = (cp.log(spot / strike) + rate * years) / spread + spread / 2
        strike_today = strike * cp.exp(-rate * years)
        calls = spot * special.ndtr(d1) - strike_today * special.ndtr(d1 - spread)
        puts = calls - spot + strike_today

        shock = generator.standard_normal((count, paths), dtype=cp.float32)
        own_spread = spread[:count, None]
        outcome = spot[:count, None] * cp.exp(own_spread * (shock - own_spread / 2))
        cp.maximum(outcome - strike_today[:count, None], 0).mean(axis=1)
        return puts

    return run


def kmeans(points: Array, start: Array) -> Program:
    def run() -> Array:
        centres = start
        for _ in range(10):
            nearest = cp.square(points[:, None] - centres).sum(axis=2).argmin(axis=1)
            sums = cp.zeros_like(centres)
            counts = cp.zeros((len(centres), 1), dtype=cp.int32)
            cp.add.at(sums, nearest, points)
            cp.add.at(counts, nearest, 1)
            centres = cp.where(counts > 0, sums / counts.astype(cp.float32), centres)
        return centres

    return run


def image_prep(
    images: Array,
    top: Array,
    left: Array,
    size: Array,
    is_flipped: Array,
    *colours: Array,
) -> Program:
    mean, deviation = colours
    side = 224

    def resample(pixels: Array, at: Array, axis: int) -> Array:
        before = cp.clip(cp.floor(at), 0, pixels.shape[axis] - 2)
        index = before.astype(cp.int32)
        first = cp.take_along_axis(pixels, index, axis).astype(cp.float32, copy=False)
        second = cp.take_along_axis(pixels, index + 1, axis)
        return first + (at - before) * (second - first)

    def run() -> Array:
        across = cp.arange(side, dtype=cp.float32) / (side - 1)
        span = size[:, None] - 1
        y = top[:, None] + span * across
        x = left[:, None] + span * cp.where(is_flipped[:, None], 1 - across, across)
        resized = resample(
            resample(images, y[:, :, None, None], 1), x[:, None, :, None], 2
        )
        return cp.moveaxis((resized - mean) / deviation, 3, 1).astype(
            cp.float16, order="C"
        )

    return run


def conjugate_gradient(load: Array) -> Program:
    def apply(u: Array) -> Array:
        wide = cp.pad(u, 1)
        return (
            4 * u - wide[:-2, 1:-1] - wide[2:, 1:-1] - wide[1:-1, :-2] - wide[1:-1, 2:]
        )

    def run() -> Array:
        x, r, p = cp.zeros_like(load), load.copy(), load
        misfit = cp.vdot(r, r)
        for _ in range(50):
            pushed = apply(p)
            step = misfit / cp.vdot(p, pushed)
            x += step * p
            r -= step * pushed
            misfit, earlier = cp.vdot(r, r), misfit
            p = r + misfit / earlier * p
        return x

    return run


def radar(pulse: Array, echoes: Array) -> Program:
    samples = echoes.shape[2]
    matched = cp.conj(cp.fft.fft(pulse, n=samples)) / samples
    ring = 1 - cp.pad(cp.ones((3, 3), dtype=cp.float32), ((1, 1), (4, 4)))
    surroundings = ring / ring.sum()

    def run() -> Array:
        moving = cp.diff(echoes, axis=1)
        phase = cp.linspace(0, math.pi, moving.shape[1], dtype=cp.float32)
        cube = cp.fft.fft(moving * cp.square(cp.sin(phase))[:, None])
        cube = cp.fft.fft(cp.fft.ifft(cube * matched, norm="forward"), axis=1)
        power = cp.fft.fftshift(cp.square(cp.abs(cube)).sum(axis=0), axes=0)
        cp.greater(power, 10 * ndimage.convolve(power, surroundings, mode="constant"))
        return power

    return run


PROGRAMS: list[Callable[..., Program]] = [
    wave,
    black_scholes,
    kmeans,
    image_prep,
    conjugate_gradient,
    radar,
]


def seconds_of(run: Program) -> float:
    cp.cuda.Device().synchronize()
    start = time.perf_counter()
    run()
    cp.cuda.Device().synchronize()
    return time.perf_counter() - start


def main(name: str, folder: Path) -> None:
    set_up = next(each for each in PROGRAMS if each.__name__ == name)
    run = set_up(*(cp.load(path) for path in sorted(folder.glob("[0-9].npy"))))
    cp.save(folder / "result.npy", run())
    cp.save(
        folder / "seconds.npy",
        cp.array(statistics.median(seconds_of(run) for _ in range(5))),
    )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
