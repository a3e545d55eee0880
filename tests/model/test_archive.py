import pickle
import time
import zipfile

import numpy as np
import pytest

from widemargin.data.dataset import read_dataset
from widemargin.errors import InputError
from widemargin.model import archive
from widemargin.model.archive import Archive, read_archive, write_archive

CONTENTS = Archive({"a": [1, "猫"]}, [np.arange(6.0).reshape(2, 3).T, np.array(["x", "猫"])])


@pytest.fixture
def save(tmp_path):
    def write(content, name="other.wm"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def path(tmp_path):
    write_archive(CONTENTS, tmp_path / "model.wm")
    return tmp_path / "model.wm"


def test_round_trip_and_numpy_as_a_second_reader(path):
    loaded = read_archive(path)
    assert loaded.document == CONTENTS.document
    with np.load(path) as members:
        for number, array in enumerate(CONTENTS.arrays):
            np.testing.assert_array_equal(loaded.arrays[number], array, strict=True)
            np.testing.assert_array_equal(members[f"arrays/{number}"], array)


def test_the_bytes_do_not_depend_on_the_time(path, monkeypatch):
    first = path.read_bytes()
    monkeypatch.setattr(time, "time", lambda: 2e9)
    write_archive(CONTENTS, path)
    assert path.read_bytes() == first


def test_every_truncation_is_named(path, save):
    whole = path.read_bytes()
    for size in range(1, len(whole), 13):
        with pytest.raises(InputError, match="truncated"):
            read_archive(save(whole[:size]))


def test_a_changed_byte_is_caught(path, save):
    changed = path.read_bytes().replace(np.float64(5).tobytes(), np.float64(6).tobytes())
    with pytest.raises(InputError, match="damaged"):
        read_archive(save(changed))


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("a,y\n1,2\n", "a data file"),
        ("svm_type c_svc\n", "a LIBSVM"),
        (pickle.dumps(1), "a pickle"),
    ],
)
def test_another_kind_of_file_is_named(save, content, kind):
    with pytest.raises(InputError, match=f"not a widemargin model, and looks like {kind}"):
        read_archive(save(content))


def test_data_and_models_are_told_apart(path, tmp_path):
    np.savez(tmp_path / "data.npz", X=np.eye(2))
    with pytest.raises(InputError, match="a data file"):
        read_archive(tmp_path / "data.npz")
    with pytest.raises(InputError, match="is a model file"):
        read_dataset(path)


def test_a_newer_format_asks_for_an_upgrade(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT_VERSION", 99)
        write_archive(CONTENTS, path)
    with pytest.raises(InputError, match="format 99 by a newer widemargin"):
        read_archive(path)


def test_a_pickled_array_is_never_loaded(path, tmp_path):
    with zipfile.ZipFile(path) as sound, zipfile.ZipFile(tmp_path / "bad.wm", "w") as bad:
        bad.writestr(archive.MANIFEST, sound.read(archive.MANIFEST))
        with bad.open("arrays/0.npy", "w") as member:
            np.save(member, np.array([{}]))
    with pytest.raises(InputError, match="not plain numbers"):
        read_archive(tmp_path / "bad.wm")
