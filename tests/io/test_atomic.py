import os

import pytest

from widemargin.errors import InputError
from widemargin.io.atomic import atomic_write

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def write(path, then=None):
    with atomic_write(path) as file:
        file.write(b"new")
        if then:
            raise then


def test_an_interrupted_write_keeps_the_earlier_file(save):
    path = save("old")
    with pytest.raises(KeyboardInterrupt):
        write(path, then=KeyboardInterrupt)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_the_file_appears_only_at_the_end(tmp_path):
    with atomic_write(tmp_path / "out") as file:
        file.write(b"new")
        assert not (tmp_path / "out").exists()
    assert (tmp_path / "out").read_bytes() == b"new"


@posix
def test_permissions_are_ordinary_or_kept(save, tmp_path):
    ordinary = save("old")
    write(tmp_path / "out")
    assert (tmp_path / "out").stat().st_mode == ordinary.stat().st_mode
    ordinary.chmod(0o600)
    write(ordinary)
    assert ordinary.stat().st_mode & 0o777 == 0o600


@posix
def test_a_link_is_followed(save, tmp_path):
    target, link = save("old"), tmp_path / "link"
    link.symlink_to(target)
    write(link)
    assert link.is_symlink()
    assert target.read_text() == "new"


@pytest.mark.parametrize("name", [".", "absent/out"])
def test_an_unwritable_path_is_named(tmp_path, name):
    with pytest.raises(InputError, match="cannot be written"):
        write(tmp_path / name)
