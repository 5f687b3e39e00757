"""The example extension."""

import image_ops
import numpy as np
from clients import assert_same, counting


def test_edges_are_twice_numpys_gradient():
    image = np.random.default_rng(2).random((6, 7), np.float32)
    expected = 2 * np.hypot(*np.gradient(image))[1:-1, 1:-1]
    np.testing.assert_allclose(np.from_dlpack(image_ops.edges(image)), expected, 1e-5)


def test_brighten_works_in_place():
    image, expected = counting(), counting()
    image_ops.brighten(image[:2], 1.5)
    expected[:2] *= 1.5
    assert_same(image, expected)
