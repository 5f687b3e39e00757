"""The whole programs of bench/npbench and of bench/peers, against NumPy at small sizes."""

import importlib
import json
import os
import subprocess
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pytest
from peers.crew import LIBRARIES
from peers.libraries.with_numpy import NumPy
from peers.programs import PROGRAMS
from peers.programs.program import SAMPLE_SIZE, checksum
from peers.programs.timing import seconds_per_run
from peers.reference import Array

NUMPY = NumPy(on_gpu=False).dialect()


@cache
def ndcuda_results(device: str, loops: str) -> dict[str, Any]:
    # On the CPU, this finds a loop's body that a GPU could not replay.
    checks = {"NDCUDA_ITERATE": "check"} if device == "cpu" else {}
    command = [os.environ["NPBENCH_SAMPLES"], device, loops]
    output = subprocess.check_output(command, env=os.environ | checks)
    return {each["name"]: each for each in json.loads(output)}


def small_sizes(name: str) -> list[int]:
    return ndcuda_results("cpu", "plain")[name]["sizes"]


def numpy_run(name: str) -> tuple[Sequence[Array], Sequence[Array]]:
    """The inputs as they were, and the results."""
    program = PROGRAMS[name](*small_sizes(name))
    return NUMPY.inputs(program), program.run(NUMPY, *NUMPY.inputs(program))


def numpy_samples(name: str) -> list[Array]:
    results = numpy_run(name)[1]
    assert all(result.size <= SAMPLE_SIZE for result in results)
    return [NUMPY.sample(result) for result in results]


def test_both_languages_have_the_same_programs() -> None:
    assert list(ndcuda_results("cpu", "plain")) == list(PROGRAMS)


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("loops", ["plain", "iterate"])
@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_ndcuda_gives_numpy_s_elements(device: str, loops: str, name: str) -> None:
    if not ndcuda_results(device, loops):
        assert os.environ.get("NDCUDA_REQUIRE_GPU", "") in ("", "0")
        pytest.skip("needs a GPU")
    found = ndcuda_results(device, loops)[name]
    expected = numpy_samples(name)
    tolerance = 1e-5 if expected[0].dtype == np.float32 else 1e-11
    for parts, sample in zip(found["samples"], expected, strict=True):
        np.testing.assert_allclose(
            np.array(parts) @ [1, 1j],
            sample,
            rtol=0,
            atol=tolerance * abs(sample).max(),
            equal_nan=False,
        )
    assert found["checksum"] == pytest.approx(checksum(expected), abs=10 * tolerance)


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("library", ["numpy", "torch", "jax"])
def test_a_peer_is_timed_only_if_its_checksum_agrees(library: str, name: str) -> None:
    described = LIBRARIES[library]
    pytest.importorskip(described.package)
    module = importlib.import_module(f"peers.libraries.{described.module}")
    lib = getattr(module, described.peer)(on_gpu=False).dialect()
    program = PROGRAMS[name](*small_sizes(name))
    runner = lib.prepare(program)
    samples = numpy_samples(name)
    assert seconds_per_run(lib, program, runner, checksum(samples)) > 0
    samples[-1] = samples[-1] * 1.01
    with pytest.raises(ValueError, match="the checksum is"):
        seconds_per_run(lib, program, runner, checksum(samples))


def test_the_transform_is_fourier_s() -> None:
    [x], [y] = numpy_run("stockham_fft")
    np.testing.assert_allclose(y, np.fft.fft(x))


def test_the_solvers_solve() -> None:
    [lower, b], [x] = numpy_run("trisolv")
    np.testing.assert_allclose(np.tril(lower) @ x, b)
    [r], [y] = numpy_run("durbin")
    lags = np.arange(len(r))
    np.testing.assert_allclose(np.append(1, r)[abs(lags - lags[:, None])] @ y, -r)


def test_the_covariance_is_numpy_s() -> None:
    [data], [covariance] = numpy_run("covariance2")
    np.testing.assert_allclose(covariance, np.cov(data.T))
