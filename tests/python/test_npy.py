"""Files that NumPy writes are read, and the files written are those that NumPy would write."""

import io
import pickle

import ndcuda_probe as probe
import numpy as np
import pytest
from clients import DTYPES, VIEWS, assert_same, counting, for_each


def saved(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def sample(dtype, order="C"):
    values = np.random.default_rng(1).uniform(0, 100, (2, 2, 3, 4))
    if dtype == "bool":
        return np.asarray(values[0] < 50, order=order)
    mixed = values[0] + 1j * values[1] if "complex" in dtype else values[0]
    return mixed.astype(dtype, order=order)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order", ["C", "F"])
def test_every_version_and_byte_order_is_read_and_saved_again(tmp_path, dtype, order):
    a = sample(dtype, order)
    source, target = tmp_path / "in.npy", tmp_path / "out.npy"
    for version in (1, 0), (2, 0), (3, 0):
        for byte_order in "<>":
            with source.open("wb") as file:
                stored = a.astype(a.dtype.newbyteorder(byte_order))
                np.lib.format.write_array(file, stored, version)
            target.unlink(missing_ok=True)
            probe.resave(str(source), str(target))
            assert target.read_bytes() == saved(a)
            converted = np.from_dlpack(probe.load_as_complex(str(source)))
            assert_same(converted, a.astype(complex))


@for_each(VIEWS)
def test_views_are_saved_as_numpy_saves_them(tmp_path, pick):
    a = pick(counting().astype(float))
    probe.dump(str(tmp_path / "a.npy"), a)
    assert (tmp_path / "a.npy").read_bytes() == saved(a)


def test_headers_of_every_length_are_padded_as_numpy_pads_them(tmp_path):
    for long_axes in range(16):
        a = np.empty((0,) + (10,) * long_axes + (1,) * (15 - long_axes))
        probe.dump(str(tmp_path / "a.npy"), a)
        assert (tmp_path / "a.npy").read_bytes() == saved(a)


def test_zero_d_and_empty_files_are_read(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, np.float64(2.5))
    assert_same(np.from_dlpack(probe.load_scalar(str(path))), np.array(2.5))
    np.save(path, np.zeros((2, 0, 3)))
    assert probe.load_as_complex(str(path)).shape == (2, 0, 3)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda file: np.savez(file, a=counting()), r"\.npz"),
        (lambda file: np.savez_compressed(file), r"\.npz"),
        (lambda file: pickle.dump(counting(), file), "Python pickle"),
        (lambda file: np.save(file, np.array([{}])), "objects.*pickle"),
        (lambda file: np.save(file, np.zeros(2, "i4,f8")), "structured"),
        (lambda file: np.save(file, np.array(["abc"])), "type '<U3'"),
        (lambda file: np.save(file, np.zeros(2, "M8[s]")), r"type '<M8\[s\]'"),
        (lambda file: np.save(file, np.zeros((1,) * 17)), "more than 16 axes"),
        (lambda file: np.savetxt(file, counting()), r"not a \.npy file"),
    ],
)
def test_other_files_of_numpys_are_refused_by_name(tmp_path, write, cause):
    with (tmp_path / "a").open("wb") as file:
        write(file)
    with pytest.raises(RuntimeError, match=cause):
        probe.load_as_complex(str(tmp_path / "a"))
