"""What the tests of every client share."""

import os

import ndcuda_probe as probe
import numpy as np
import pytest

DTYPES = (
    "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 "
    "float16 float32 float64 complex64 complex128"
).split()

# Each picks a view of a 3 by 4 matrix, in the same words for every library.
FORWARD_VIEWS = {
    "whole": lambda a: a,
    "sliced": lambda a: a[1:, ::2],
    "transposed": lambda a: a.T,
    "column": lambda a: a[:, 2],
    "one_row": lambda a: a[1:2, 1:],
    "empty": lambda a: a[:0],
    "zero_d": lambda a: a[1, 2, ...],
}
VIEWS = {**FORWARD_VIEWS, "reversed": lambda a: a[::-1, ::-2]}


def for_each(views):
    return pytest.mark.parametrize("pick", views.values(), ids=views.keys())


def counting():
    return np.arange(12, dtype=np.float32).reshape(3, 4)


def incremented_through(pick):
    expected = counting()
    pick(expected)[...] += 1
    return expected


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def gpu_client(name):
    """Imports a library, or skips the whole file. A missing GPU may be a failure."""
    if not probe.gpu_available():
        if os.environ.get("NDCUDA_REQUIRE_GPU", "") not in ("", "0"):
            message = "NDCUDA_REQUIRE_GPU is set, but there is no usable GPU"
            pytest.fail(message, pytrace=False)
        pytest.skip("needs a GPU", allow_module_level=True)
    return pytest.importorskip(name)


class InterfaceOnly:
    """Offers an array through the CUDA array interface alone."""

    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = {**array.__cuda_array_interface__, **changes}


class LegacyOnly:
    """Offers an array as a producer from before DLPack 1.0 does."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)
