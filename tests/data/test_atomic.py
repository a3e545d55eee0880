import os
from contextlib import nullcontext
from pathlib import Path

import pytest

from widemargin.data.atomic import atomic_write, together
from widemargin.errors import InputError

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


@posix
@pytest.mark.parametrize("through_a_link", [False, True])
def test_the_file_behind_a_descriptor_keeps_earlier_and_later_output(tmp_path, through_a_link):
    """As in `widemargin predict --out /dev/stdout > log`."""
    with (tmp_path / "log").open("wb", buffering=0) as log:
        name = f"/dev/fd/{log.fileno()}"
        (tmp_path / "stdout").symlink_to(name)
        log.write(b"before ")
        write(tmp_path / "stdout" if through_a_link else name)
        log.write(b" after")
    assert (tmp_path / "log").read_text() == "before new after"


@pytest.mark.parametrize("block", [nullcontext, together])
def test_a_file_that_windows_holds_open_is_named_and_kept(save, monkeypatch, block):
    def refuse(draft, target):
        raise PermissionError(13, "Access is denied", str(draft))

    path = save("old")
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(InputError, match=f"{path.name}: cannot be replaced.*close it"), block():
        write(path)
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])
